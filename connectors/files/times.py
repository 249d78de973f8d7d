"""Times that are not written in ISO 8601, as a spreadsheet leaves them."""

import re

from duckdb import DuckDBPyConnection

from connectors.errors import InputError
from connectors.files.export import Export

_DATES = ("%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%d %b %Y", "%d-%b-%Y", "%b %d %Y", "%d %B %Y", "%B %d %Y")
_CLOCKS = (" %H:%M:%S", " %H:%M", " %H:%M:%S.%n", " %I:%M:%S %p", " %I:%M %p", " %I:%M:%S.%n %p", "")
_EITHER_ORDER = r"^\s*(\d\d?)[/-](\d\d?)[/-]\d"


def time_formats(db: DuckDBPyConnection, export: Export, column: str) -> list[str]:
    """The file's possible formats. 01/02/2026 has one only if another date in the file settles the order."""
    dates = list(_DATES)
    parts = f"select regexp_extract({column}::varchar, '{_EITHER_ORDER}', ['a', 'b']) as p from {export.rows}"
    if db.execute(f"from ({parts} limit 100) where p.a <> ''").fetchall():
        [(day_first, month_first)] = db.execute(
            f"select max(try_cast(p.a as int)) > 12, max(try_cast(p.b as int)) > 12 from ({parts})"
        ).fetchall()
        if day_first != month_first:
            order = "%d/%m/%Y" if day_first else "%m/%d/%Y"
            dates = [order, order.replace("/", "-"), *dates]
    # %Y would take 26 for the year 26, so the short year is tried first.
    short = [date.replace("%Y", "%y") for date in dates if date.endswith("%Y")]
    return [date + clock for date in short + dates for clock in _CLOCKS]


def bad_time(export: Export, column: str, number: int, written: str | None) -> InputError:
    """Why the time of the file's `number`th query could not be read."""
    if not written:
        cause = "is empty"
    elif not re.fullmatch(r"(?!.*select)[\w /:.,+-]{1,48}", written, re.IGNORECASE):
        cause = "is not a time"  # and may be SQL in the wrong column, so it is not shown
    elif re.match(_EITHER_ORDER, written):
        cause = f"is {written!r}, which is ambiguous: the file does not show whether day or month comes first"
    else:
        cause = f"is {written!r}, which is not a time in this century and in a known zone"
    return InputError(
        f"In {export.path}, the {column} of query {number:,} {cause}. "
        "Write times like 2026-01-31 14:05:00 +00:00."
    )
