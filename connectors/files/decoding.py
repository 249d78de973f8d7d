"""A file's bytes, brought to what DuckDB reads: Parquet, or UTF-8 that may be gzipped."""

import codecs
import gzip
import re
import shutil
import tempfile
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import IO, cast

import charset_normalizer

from connectors.errors import InputError

CHUNK = 1 << 20
MAX_ROW_MB = 16
FORMATS = "CSV, TSV, JSON, JSON Lines or Parquet"


def plain_name(header: str) -> str:
    """`Query Text` as `query_text`."""
    return "_".join(re.findall(r"[^\W_]+", header.lower()))


def is_gzipped(path: Path) -> bool:
    with path.open("rb") as stream:
        return stream.read(2) == b"\x1f\x8b"


def unzipped(path: Path) -> IO[bytes]:
    return cast(IO[bytes], gzip.open(path)) if is_gzipped(path) else path.open("rb")


def temporary_file(cleanup: ExitStack) -> Path:
    return Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="advisor-"))) / "export"


def _copy(stream: IO[bytes], cleanup: ExitStack) -> Path:
    copy = temporary_file(cleanup)
    with copy.open("wb") as target:
        shutil.copyfileobj(stream, target)
    return copy


def chunks(path: Path) -> Iterator[bytes]:
    with unzipped(path) as stream:
        yield from iter(lambda: stream.read(CHUNK), b"")


def ending(path: Path) -> bytes:
    return b"".join(deque(chunks(path), maxlen=2)).rstrip()


def for_duckdb(path: Path, cleanup: ExitStack) -> Path:
    """The file itself or, for gzipped Parquet and for text that is not plain UTF-8, a converted copy."""
    with unzipped(path) as stream:
        is_parquet = stream.read(4) == b"PAR1"
        stream.seek(0)
        if is_parquet:
            return _copy(stream, cleanup) if is_gzipped(path) else path
        if (encoding := _encoding(path)) == "utf_8":
            return path
        return _copy(cast(IO[bytes], codecs.EncodedFile(stream, "utf_8", encoding)), cleanup)


def _encoding(path: Path) -> str:
    with unzipped(path) as stream:
        parts = iter(lambda: stream.read(CHUNK), b"")
        sample = next((chunk for chunk in parts if not chunk.isascii() or b"\0" in chunk), b"")
        if b"\0" not in sample:
            sample += stream.readline(CHUNK)  # so as not to end inside a character
    match = charset_normalizer.from_bytes(
        sample, cp_isolation=["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252"], threshold=1
    ).best()
    if not match:
        raise InputError(f"{path} is not text in a known encoding. Save it as {FORMATS}, in UTF-8.")
    if match.encoding == "cp1252" and _is_mostly_utf_8(sample):
        return "utf_8"  # whose reader refuses the stray bytes, where Windows-1252 would misspell every name
    return "utf_8_sig" if match.encoding == "utf_8" and match.bom else match.encoding


def _is_mostly_utf_8(sample: bytes) -> bool:
    accented = re.findall(r"[^\x00-\x7f]", sample.decode(errors="replace"))
    return accented.count("\ufffd") < len(accented) / 2
