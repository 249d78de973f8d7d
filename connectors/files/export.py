"""One exported file, whatever its format, as rows that DuckDB can select from."""

import csv
import errno
import glob
import re
import stat
import zlib
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import duckdb
import pyarrow as pa

from connectors.duck import literal
from connectors.errors import InputError
from connectors.files.decoding import (
    FORMATS,
    MAX_ROW_MB,
    chunks,
    ending,
    for_duckdb,
    is_gzipped,
    plain_name,
    temporary_file,
)
from connectors.files.delimited import to_parquet

# The libraries' messages quote the row, so they are only matched, never shown.
_CAUSES = {
    "No space left|File too large": "the temporary folder is full. Make room there, or set TMPDIR.",
    "Out of Memory": "there is not enough memory. Split the file.",
    "straddl|maximum_object_size": (
        f"a row is over {MAX_ROW_MB} MB, or a quote is never closed. Mend or remove that row."
    ),
    "codec can't|UTF-?8": "it mixes text encodings. Save it as UTF-8.",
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
        return _csv(path, readable, wanted, temporary_file(cleanup))


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn a fault in the file into a message that shows none of its contents."""
    try:
        yield
    except (duckdb.Error, pa.ArrowInvalid, OSError, EOFError, UnicodeError, zlib.error, csv.Error) as error:
        if isinstance(error, OSError) and error.strerror and error.errno not in (errno.ENOSPC, errno.EFBIG):
            remedy = "Check the path, its permissions and its disk."
            raise InputError(f"Cannot read {path}: {error.strerror}. {remedy}") from None
        text = str(error).replace(str(path), "")
        if own := re.match(r"[\w ]+ Error: (Column \w+ holds .*)", text):
            raise InputError(f"Cannot read {path}: {own[1]}") from None
        cause = next(cause for sign, cause in _CAUSES.items() if re.search(sign, text))
        row = re.search(r"(?:in line|in record/value) (\d+)", text)
        raise InputError(f"Cannot read {path}{f' near row {row[1]}' if row else ''}: {cause}") from None


def _parquet(db: duckdb.DuckDBPyConnection, path: Path, readable: Path, wanted: Collection[str]) -> Export:
    source = f"read_parquet({_file(readable)}, binary_as_string = true)"
    found = {}
    for name, kind, *_ in db.execute(f"describe from {source}").fetchall():
        found[plain_name(name)] = (
            f"to_json({_quoted(name)})" if re.search(r"^(STRUCT|MAP)|]$", kind) else _quoted(name)
        )
    return Export(path, frozenset(found).intersection(wanted), _select(wanted, found, source))


def _json(db: duckdb.DuckDBPyConnection, path: Path, readable: Path, wanted: Collection[str]) -> Export:
    compression = "gzip" if is_gzipped(readable) else "uncompressed"
    file = f"{_file(readable)}, compression = {compression!r}, maximum_object_size = {MAX_ROW_MB << 20}"
    sample = f"from read_json_objects({file}, format = 'auto') limit 2048"
    keys = db.execute(f"select distinct unnest(json_keys(json)) from ({sample}) order by all").fetchall()
    seen = {plain_name(key): key for (key,) in keys}
    # Exports leave out null keys, so those that the sample lacks are read too.
    spelled = {name: seen.get(name, name) for name in wanted}
    types = dict.fromkeys(spelled.values(), "varchar")
    source = (
        f"read_json({file}, format = 'auto', records = true, case_insensitive_keys = true, columns = {types})"
    )
    found = {name: _quoted(key) for name, key in spelled.items()}
    return Export(path, frozenset(seen).intersection(wanted), _select(wanted, found, source))


def _csv(path: Path, readable: Path, wanted: Collection[str], copy: Path) -> Export:
    header = to_parquet(path, readable, wanted, copy)
    found = {name: _quoted(name) for name in header}
    is_header = " and ".join(f"{found[name]} = {literal(spelling)}" for name, spelling in header.items())
    source = f"""read_parquet({_file(copy)})
        where trim(concat({", ".join(found.values())})) <> '' and ({is_header}) is not true"""
    # One space after each delimiter is dropped if the header has it: a column's name may start with one.
    for name in (name for name, spelling in header.items() if spelling.startswith(" ")):
        found[name] = rf"""nullif(regexp_replace({found[name]}, '^ (?:"(.*)"$)?', '\1'), '')"""
    return Export(path, frozenset(found), _select(wanted, found, source))


def _file(path: Path) -> str:
    return f"{literal(glob.escape(str(path.absolute())))}, hive_partitioning = false"


def _select(wanted: Collection[str], found: dict[str, str], source: str) -> str:
    columns = ", ".join(f"{found.get(name, 'null::varchar')} as {_quoted(name)}" for name in wanted)
    return f"(select {columns} from {source})"


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
