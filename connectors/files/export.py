"""One exported file, whatever its format, as rows that DuckDB can select from."""

import codecs
import csv
import glob
import gzip
import io
import re
import shutil
import stat
import tempfile
import zlib
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, cast

import charset_normalizer
import duckdb

from connectors.errors import InputError

MAX_ROW_MB = 16
_CHUNK = 1 << 20
_TITLE_LINES = 30
_FORMATS = "CSV, TSV, JSON, JSON Lines or Parquet"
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
    "unterminated quote": f"a quote is misplaced or never closed. {_QUOTING}",
    "Expected Number of Columns": f"a row has more or fewer fields than the header. {_QUOTING}",
    "state machine": "it mixes line endings, or has a stray quote. Save it with one kind of line ending.",
    "JSON": "its JSON is malformed or cut short. Export it again, as an array of objects or one to a line.",
    "": f"it is damaged or cut short. Export it again, as {_FORMATS}.",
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
        readable = _for_duckdb(path, cleanup)
        with _open(readable) as stream:
            head = stream.read(_CHUNK).decode(errors="replace")
            compression = "gzip" if isinstance(stream, gzip.GzipFile) else "uncompressed"
        if re.fullmatch(r"\s*(\[\s*\]\s*)?", head):
            raise InputError(f"{path} is empty. Export it again or, if it had no rows to hold, remove it.")
        file = f"{literal(glob.escape(str(readable.absolute())))}, hive_partitioning = false"
        if head.startswith("PAR1"):
            return _parquet(db, path, file, wanted)
        file += f", compression = '{compression}'"
        if re.match(r"\s*(\[\s*)?\{", head):
            return _json(db, path, file, wanted)
        return _csv(head, path, file, wanted)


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


def _open(path: Path) -> IO[bytes]:
    with path.open("rb") as stream:
        is_gzipped = stream.read(2) == b"\x1f\x8b"
    return cast(IO[bytes], gzip.open(path)) if is_gzipped else path.open("rb")


def _for_duckdb(path: Path, cleanup: ExitStack) -> Path:
    """The file itself or, for gzipped Parquet and for text that is not plain UTF-8, a converted copy."""
    with _open(path) as stream:
        encoding = None if stream.read(4) == b"PAR1" else _encoding(path)
        if encoding == "utf_8" or not (encoding or isinstance(stream, gzip.GzipFile)):
            return path
        stream.seek(0)
        copy = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="advisor-"))) / "export"
        with copy.open("wb") as target:
            shutil.copyfileobj(codecs.EncodedFile(stream, "utf_8", encoding) if encoding else stream, target)
        return copy


def _encoding(path: Path) -> str:
    with _open(path) as stream:
        chunks = iter(lambda: stream.read(_CHUNK), b"")
        sample = next((chunk for chunk in chunks if not chunk.isascii() or b"\0" in chunk), b"")
        if b"\0" not in sample:
            sample += stream.readline(_CHUNK)  # so as not to end inside a character
    match = charset_normalizer.from_bytes(
        sample, cp_isolation=["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252"], threshold=1
    ).best()
    if not match:
        raise InputError(f"{path} is not text in a known encoding. Save it as {_FORMATS}, in UTF-8.")
    return "utf_8_sig" if match.encoding == "utf_8" and match.bom else match.encoding


def _parquet(db: duckdb.DuckDBPyConnection, path: Path, file: str, wanted: Collection[str]) -> Export:
    source = f"read_parquet({file}, binary_as_string = true)"
    found = {}
    for name, kind, *_ in db.execute(f"describe from {source}").fetchall():
        found[_plain(name)] = (
            f"to_json({_quoted(name)})" if re.search(r"^(STRUCT|MAP)|]$", kind) else _quoted(name)
        )
    return Export(path, frozenset(found).intersection(wanted), _select(wanted, found, source))


def _json(db: duckdb.DuckDBPyConnection, path: Path, file: str, wanted: Collection[str]) -> Export:
    file += f", maximum_object_size = {MAX_ROW_MB << 20}"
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


def _csv(head: str, path: Path, file: str, wanted: Collection[str]) -> Export:
    # Nothing is left to DuckDB's sniffer, which skips the rows that do not fit its guess.
    for skip, line in enumerate(io.StringIO(head, newline=None).readlines()[:_TITLE_LINES]):  # noqa: B007
        splits = {mark: next(csv.reader([line[:50_000]], delimiter=mark)) for mark in ",\t;|"}
        delimiter = max(splits, key=lambda mark: sum(_plain(name) in wanted for name in splits[mark]))
        header = splits[delimiter]
        if any(_plain(name) in wanted for name in header):
            break
    else:
        raise InputError(
            f"{path} has no header row with {next(iter(wanted))}, or is not {_FORMATS}. {_QUOTING}"
        )
    types = {f"c{index}": "varchar" for index in range(len(header))}
    found = {_plain(name): f"c{index}" for index, name in reversed(list(enumerate(header)))}
    is_header = " and ".join(f"c{index} = {literal(name)}" for index, name in enumerate(header) if name)
    source = rf"""read_csv({file}, auto_detect = false, header = true, skip = {skip}, columns = {types},
        delim = '{delimiter}', quote = '"', escape = '"', nullstr = ['', '\N', '\\N'],
        max_line_size = {MAX_ROW_MB << 20}, buffer_size = {MAX_ROW_MB << 21})
        where coalesce({", ".join(types)}) is not null and ({is_header}) is not true"""
    return Export(path, frozenset(found).intersection(wanted), _select(wanted, found, source))


def _select(wanted: Collection[str], found: dict[str, str], source: str) -> str:
    columns = ", ".join(f"{found.get(name, 'null::varchar')} as {_quoted(name)}" for name in wanted)
    return f"(select {columns} from {source})"


def _plain(header: str) -> str:
    return "_".join(re.findall(r"[^\W_]+", header.lower()))


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"
