"""A string that is handed to the user's own function may name a table, so it must not be masked.

No pattern tells `export_of('orders')` from `date_part('day', x)`. So the functions that new shapes call
are looked up by name, and the few shapes that hand a string to an unknown one are split by those strings.
"""

import re
from functools import cache

import pyarrow as pa
from duckdb import DuckDBPyConnection
from sqlglot.dialects.dialect import Dialect

from connectors.duck import literal
from connectors.platforms import platform_of

_STRING = r"'[^']*'|\$\$(?:[^$]|\$[^$])*\$\$"
_DEEPEST = 5  # of parentheses within a call
_MAY_NAME = r"^(?:'\s*[a-z_`\"]|\$)"


def split_by_handed_strings(db: DuckDBPyConnection, chunk: pa.Table, tried: pa.Table, dialect: str) -> None:
    """Change the shapes in `folded`. `tried` has a row for each new shape of `chunk`."""
    if platform_of(dialect).syntax.routines_need_schema:  # which the fingerprint's own patterns see
        return
    calls = db.sql(r"""
        select shape,
            rtrim(unnest(list_distinct(regexp_extract_all(lower(query_text), '\w+ ?\('))), ' (') as name
        from tried where contains(query_text, chr(39)) or contains(query_text, '$$')""").to_arrow_table()
    own = [name for name in calls["name"].unique().to_pylist() if not _is_built_in(name, dialect)]
    if not own:
        return
    suspects = db.execute(
        """select shape, name, lower(query_text) from calls join tried using (shape)
        where name in (select unnest(?))""",
        [own],
    ).fetchall()
    found = {(shape, name) for shape, name, text in suspects if _hands_a_string(name, text)}
    if not found:
        return
    shapes = pa.table({"shape": pa.array({shape for shape, _ in found}, pa.uint64())})  # noqa: F841
    names = "|".join(sorted({name for _, name in found}))
    call = literal(rf"\b(?:{names}) ?\({_arguments('*')}")
    handed = f"array_to_string(regexp_extract_all(lower(query_text), {call}), ' ')"
    db.execute(f"""
        update folded set shape = key_of(concat_ws(chr(0), shape, list_filter(
            regexp_extract_all({handed}, {literal(_STRING)}),
            lambda each: regexp_matches(each, {literal(_MAY_NAME)}))))
        from chunk where folded.number = chunk.number and shape in (from shapes)""")


def _arguments(repeat: str) -> str:
    """The pattern of what stands between a call's parentheses. Python's must not backtrack."""
    inside = ""
    for _ in range(_DEEPEST):
        inside = rf"(?:{_STRING}|[^()'$]|\$\w|\({inside}\)){repeat}"
    return inside


_ARGUMENTS = re.compile(_arguments("*+"))


def _hands_a_string(name: str, text: str) -> bool:
    starts = (found.end() for found in re.finditer(rf"\b{name} ?\(", text))
    calls = filter(None, (_ARGUMENTS.match(text, start) for start in starts))
    return any("'" in call[0] or "$$" in call[0] for call in calls)


@cache
def _is_built_in(name: str, dialect: str) -> bool:
    """Or a keyword that a parenthesis may follow."""
    known = Dialect.get_or_raise(dialect)
    lists = (
        known.parser_class.FUNCTIONS,
        known.parser_class.FUNCTION_PARSERS,
        known.tokenizer_class.KEYWORDS,
    )
    if any(name.upper() in words for words in (*lists, ("BY", "GROUP"))):
        return True
    return bool(re.fullmatch("|".join(platform_of(dialect).syntax.value_functions), name))
