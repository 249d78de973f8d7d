"""The files of --log: a server's own log, exported rows, or both."""

from collections.abc import Sequence
from itertools import chain
from pathlib import Path

from connectors.errors import InputError
from connectors.files import logs as exports
from connectors.files.decoding import chunks
from connectors.files.export import reading
from connectors.files.finding import find_files
from connectors.log import Log
from connectors.platforms import platforms


def read_logs(
    paths: Sequence[str | Path], tag_pattern: str, *, text_only: bool = False, dialect: str | None = None
) -> Log:
    """Stream files, folders and globs. With `text_only`, an export needs no time or user."""
    files = find_files(paths)
    for platform in platforms().values():
        reader = platform.server_log() if platform.server_log else None
        if reader and (own := dict.fromkeys(file for file in files if reader.recognises(file))):
            log = reader.read(list(own), tag_pattern)
            # A server makes its next file before it has anything to write there.
            others = [file for file in files if file not in own and not _is_empty(file)]
            if not others:
                return log
            exported = exports.read_logs(others, tag_pattern, text_only=text_only)
            if exported.dialect and exported.dialect != log.dialect:
                raise InputError(
                    f"{next(iter(own))} is from {platform.title}, and other files are from "
                    f"{platforms()[exported.dialect].title}. Analyse one warehouse at a time."
                )
            return Log(chain(log.batches, exported.batches), log.dialect)
    return exports.read_logs(files, tag_pattern, text_only=text_only, dialect=dialect)


def _is_empty(file: Path) -> bool:
    with reading(file):
        return file.is_file() and not next(chunks(file), b"").strip()
