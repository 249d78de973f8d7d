"""One exported file, whatever its format, as rows that DuckDB can select from."""

import csv
import glob
import re
import stat
import zlib
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import duckdb

from connectors.errors import InputError
from connectors.files.decoding import (
    FORMATS,
    chunks,
    ending,
    for_duckdb,
    is_gzipped,
    temporary_copy,
    unzipped,
)

MAX_ROW_MB = 16
_TITLE_LINES = 30
_QUOTING = (
    "Export it again with a header, and with fields enclosed in double quotes "
    "(Snowflake: HEADER = TRUE, FIELD_OPTIONALLY_ENCLOSED_BY = '\"')."
)
# DuckDB's messages quote the row, so they are only matched, never shown.
_CAUSES = {
    "Out of Memory": "there is not enough memory. Split the file.",
    "Maximum line size|maximum_object_size": (
        f"a row is over {MAX_ROW_MB} MB, or a quote is never closed. Mend or remove that row."
    ),
    "Invalid unicode|codec can't|UTF-8": "it mixes text encodings. Save it as UTF-8.",
    "\nValue with unterminated quote": f"a quote is misplaced or open, or line endings are mixed. {_QUOTING}",
    "\nExpected Number of Columns": f"a row has more or fewer fields than the header. {_QUOTING}",
    "state machine": "it mixes line endings, or has a stray quote. Save it with one kind of line ending.",
    "JSON": "its JSON is malformed or cut short. Export it again, as an array of objects or one to a line.",
    "": f"it is damaged or cut short. Export it again, as {FORMATS}.",
}


@dataclass(frozen=True)
class Export:
    path: Path
    columns: frozenset[str]  # the wanted ones that it has
    rows: str  # a subquery with every wanted column, null where the file lacks it

    def require(self, *names: str, remedy: str) -> None:
        """Fail unless the file has one of these columns."""
        if self.columns.isdisjoint(names):
            raise InputError(f"{self.path} has no {' or '.join(names)} column. {remedy}")


def open_export(
    db: duckdb.DuckDBPyConnection, path: Path, wanted: Collection[str], cleanup: ExitStack
) -> Export:
    """Look at the start of a file. Any temporary copy of it lasts until `cleanup` closes."""
    with reading(path):
        if not stat.S_ISREG(path.stat().st_mode):
            raise InputError(f"{path} is a folder or a pipe. Give the path of a saved file.")
        readable = for_duckdb(path, cleanup)
        head = next(chunks(readable), b"")
        if re.fullmatch(rb"\s*(\[\s*\]\s*)?", head):
            raise InputError(f"{path} is empty. Export it again or, if it had no rows to hold, remove it.")
        if head.startswith(b"PAR1"):
            return _parquet(db, path, readable, wanted)
        if re.match(rb"\s*(\[\s*)?\{", head):
            if head.lstrip().startswith(b"[") and not ending(readable).endswith(b"]"):
                raise EOFError  # DuckDB accepts an array that is cut after a comma
            return _json(db, path, readable, wanted)
        start, delimiter, header = _header(path, head, wanted)
        if start:  # DuckDB's `skip` can lose rows when a title has quotes
            with unzipped(readable) as stream:
                stream.seek(start)
                readable = temporary_copy(stream, cleanup)
        return _csv(path, readable, delimiter, header, wanted)


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn a fault in the file into a message that shows none of its contents."""
    try:
        yield
    except (duckdb.Error, OSError, EOFError, UnicodeError, zlib.error, csv.Error) as error:
        if isinstance(error, OSError) and error.strerror:
            raise InputError(f"Cannot read {path}: {error.strerror}. Check the path and its disk.") from None
        text = str(error).replace(str(path), "")
        if own := re.match(r"[\w ]+ Error: (Column \w+ holds .*)", text):
            raise InputError(f"Cannot read {path}: {own[1]}") from None
        cause = next(cause for sign, cause in _CAUSES.items() if re.search(sign, text))
        row = re.search(r"(?:on Line:|in line|in record/value) (\d+)", text)
        raise InputError(f"Cannot read {path}{f' near row {row[1]}' if row else ''}: {cause}") from None


def _parquet(db: duckdb.DuckDBPyConnection, path: Path, readable: Path, wanted: Collection[str]) -> Export:
    source = f"read_parquet({_file(readable)}, binary_as_string = true)"
    found = {}
    for name, kind, *_ in db.execute(f"describe from {source}").fetchall():
        found[_plain(name)] = (
            f"to_json({_quoted(name)})" if re.search(r"^(STRUCT|MAP)|]$", kind) else _quoted(name)
        )
    return Export(path, frozenset(found).intersection(wanted), _select(wanted, found, source))


def _json(db: duckdb.DuckDBPyConnection, path: Path, readable: Path, wanted: Collection[str]) -> Export:
    file = f"{_text_file(readable)}, maximum_object_size = {MAX_ROW_MB << 20}"
    sample = f"from read_json_objects({file}, format = 'auto') limit 2048"
    keys = db.execute(f"select distinct unnest(json_keys(json)) from ({sample}) order by all").fetchall()
    seen = {_plain(key): key for (key,) in keys}
    # Exports leave out null keys, so those that the sample lacks are read too.
    spelled = {name: seen.get(name, name) for name in wanted}
    types = dict.fromkeys(spelled.values(), "varchar")
    source = (
        f"read_json({file}, format = 'auto', records = true, case_insensitive_keys = true, columns = {types})"
    )
    found = {name: _quoted(key) for name, key in spelled.items()}
    return Export(path, frozenset(seen).intersection(wanted), _select(wanted, found, source))


def _header(path: Path, head: bytes, wanted: Collection[str]) -> tuple[int, str, list[str]]:
    """The offset, delimiter and fields of the first line that names a wanted column."""
    start = 0
    for line in head.splitlines(keepends=True)[:_TITLE_LINES]:
        text = line[:50_000].decode(errors="replace")
        splits = {mark: next(csv.reader([text], delimiter=mark)) for mark in ",\t;|"}
        known = {mark: sum(_plain(name) in wanted for name in names) for mark, names in splits.items()}
        delimiter = max(known, key=known.__getitem__)
        if known[delimiter]:
            return start, delimiter, splits[delimiter]
        start += len(line)
    raise InputError(f"{path} has no header row with {next(iter(wanted))}, or is not {FORMATS}. {_QUOTING}")


def _csv(path: Path, readable: Path, delimiter: str, header: list[str], wanted: Collection[str]) -> Export:
    # Nothing is left to DuckDB's sniffer, which skips the rows that do not fit its guess,
    # or to its parallel reader, which can take a line of SQL for the start of a row.
    if [_plain(name) for name in header].count(key := next(iter(wanted))) > 1:
        raise InputError(f"{path} has two {key} columns. Remove one.")
    if sum(chunk.count(b'"') for chunk in chunks(readable)) % 2:  # DuckDB would drop the rest in silence
        raise InputError(f"{path} has a quote that is never closed, or is cut short. {_QUOTING}")
    if header[1:] and all(name.startswith(" ") for name in header[1:]):
        delimiter += " "  # values cannot be trimmed instead: a column's name may start with a space
    types = {f"c{index}": "varchar" for index in range(len(header))}
    found = {_plain(name): f"c{index}" for index, name in reversed(list(enumerate(header)))}
    is_header = " and ".join(f"c{index} = {literal(name)}" for index, name in enumerate(header) if name)
    source = rf"""read_csv({_text_file(readable)}, auto_detect = false, header = true, columns = {types},
        delim = '{delimiter}', quote = '"', escape = '"', nullstr = ['', '\N', '\\N'],
        max_line_size = {MAX_ROW_MB << 20}, buffer_size = {MAX_ROW_MB << 21}, parallel = false)
        where coalesce({", ".join(types)}) is not null and ({is_header}) is not true"""
    return Export(path, frozenset(found).intersection(wanted), _select(wanted, found, source))


def _file(path: Path) -> str:
    return f"{literal(glob.escape(str(path.absolute())))}, hive_partitioning = false"


def _text_file(path: Path) -> str:
    return f"{_file(path)}, compression = '{'gzip' if is_gzipped(path) else 'uncompressed'}'"


def _select(wanted: Collection[str], found: dict[str, str], source: str) -> str:
    columns = ", ".join(f"{found.get(name, 'null::varchar')} as {_quoted(name)}" for name in wanted)
    return f"(select {columns} from {source})"


def _plain(header: str) -> str:
    return "_".join(re.findall(r"[^\W_]+", header.lower()))


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"
