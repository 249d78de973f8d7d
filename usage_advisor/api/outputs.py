"""A mistyped path must not cost a user a log, a store or a model."""

import zlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from connectors.errors import InputError
from usage_advisor.options import PathLike


@dataclass(frozen=True)
class Output:
    """A kind of file that a command writes."""

    option: str
    noun: str
    word: str  # in the name of a file that is meant to be one, though it may be damaged
    start: bytes  # of its content, lower-cased

    def at(self, given: PathLike) -> Path:
        """The path, unless a file of another kind is there."""
        path = Path(given)
        if path.is_file() and path.stat().st_size and not self._is_one(path):
            raise InputError(
                f"{path} exists and is not {self.noun}, so {self.option} will not overwrite it. "
                "Give another name."
            )
        return path

    def _is_one(self, path: Path) -> bool:
        from connectors.files.decoding import unzipped

        if self.word in path.name.lower():
            return True
        with suppress(OSError, EOFError, zlib.error), unzipped(path) as stream:
            return stream.read(len(self.start)).lower() == self.start
        return False


REPORT = Output("--out", "HTML", ".htm", b"<!doctype html")
DIGEST = Output("--out", "a digest", "digest", b'{"usage_advisor_digest"')
BUNDLE = Output("--bundle", "a bundle", "bundle", b'{\n  "system"')
