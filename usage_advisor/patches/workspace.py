"""A dbt project's files with edits held in memory, to be shown as a patch or written all at once."""

import codecs
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from connectors.text_edits import Edit
from usage_advisor.patches import journal
from usage_advisor.patches.diffs import LineMatcher, lines_of, unified
from usage_advisor.patches.errors import Declined
from usage_advisor.patches.source.text import edited

BOM = codecs.BOM_UTF8.decode()


Result = TypeVar("Result")


class Span(NamedTuple):
    start: int
    end: int


@dataclass(frozen=True)
class Patch:
    files: list[journal.FileChange]

    @property
    def diff(self) -> str:
        """For `git apply`, to be run in the project's folder."""
        return "".join(line for change in self.files for line in unified(change))


class Workspace:
    """Paths run from the project's root. Editors see text without a BOM, its lines ending in LF."""

    def __init__(self, root: Path, others: Sequence[Path] = ()) -> None:
        """`others` are the folders outside it that may be edited too."""
        self.root, self._others = root.resolve(), others
        self._found: dict[str, bytes | None] = {}
        self._texts: dict[str, str | None] = {}  # as found
        self._edited: dict[str, str | None] = {}
        self._spliced: dict[str, dict[Span, str]] = {}  # on top of those
        self._listed: dict[str, set[str]] = {}
        self._remembered: dict[object, Any] = {}

    def read(self, path: str) -> str | None:
        """The file as the edits so far have left it, or None if there is none."""
        text, parts = self.base(path), self._spliced.get(path)
        return edited(text, (Edit(*span, new) for span, new in parts.items())) if text and parts else text

    def write(self, path: str, text: str | None) -> None:
        """Replace a file's text, or remove the file."""
        if text != self.read(path):
            journal.inside(self.root, path, self._others)
            self._edited[path] = text
            self._spliced.pop(path, None)

    def base(self, path: str) -> str | None:
        """The text to which spans refer. It stays as it is until the whole file is written."""
        if path in self._edited:
            return self._edited[path]
        if path not in self._texts:
            text = self._original(path)
            self._texts[path] = text and text.removeprefix(BOM).replace("\r\n", "\n")
        return self._texts[path]

    def read_part(self, path: str, span: Span) -> str:
        return self._spliced.get(path, {}).get(span, (self.base(path) or "")[span.start : span.end])

    def write_part(self, path: str, span: Span, text: str) -> None:
        """In time that does not grow with the file. A file's spans must not overlap."""
        journal.inside(self.root, path, self._others)
        self._spliced.setdefault(path, {})[span] = text

    def remembered(self, find: Callable[["Workspace"], Result]) -> Result:
        """What `find` makes of the files before any edit. It is called once."""
        if find not in self._remembered:
            with self.as_found():
                self._remembered[find] = find(self)
        result: Result = self._remembered[find]
        return result

    @contextmanager
    def as_found(self) -> Iterator[None]:
        """Sets the edits aside meanwhile."""
        edits = self._edited, self._spliced
        self._edited, self._spliced = {}, {}
        try:
            yield
        finally:
            self._edited, self._spliced = edits

    def rewritten(self) -> list[str]:
        """The files that were written whole, made or removed."""
        return list(self._edited)

    def created(self) -> list[str]:
        return [path for path in self._edited if self._found[path] is None]

    def create(self, path: str, text: str) -> None:
        if self.read(path) is not None:
            raise Declined(f"{path} exists already, and is never overwritten")
        self.write(path, text)

    def discard(self) -> None:
        self._edited.clear()
        self._spliced.clear()

    def files(self, folder: str, *suffixes: str) -> list[str]:
        """Those under a folder, new ones included. Like dbt, it leaves out hidden files."""
        if folder not in self._listed:
            found = (path for path in (self.root / folder).rglob("[!.]*") if path.is_file())
            self._listed[folder] = {Path(os.path.relpath(path, self.root)).as_posix() for path in found}
        names = {name for name in self._listed[folder] if name.endswith(suffixes)} - self._edited.keys()
        written = (
            path for path, text in self._edited.items() if text is not None and path.endswith(suffixes)
        )
        return sorted(names.union(path for path in written if Path(path).is_relative_to(folder)))

    def patch(self) -> Patch:
        changes = (
            journal.FileChange(path, self._found[path], self._encoded(path))
            for path in sorted({*self._edited, *self._spliced})
        )
        return Patch([change for change in changes if change.before != change.after])

    def _original(self, path: str) -> str | None:
        try:
            if path not in self._found:
                file = self.root / path
                self._found[path] = file.read_bytes() if file.exists() else None
            content = self._found[path]
            return None if content is None else content.decode()
        except (OSError, UnicodeDecodeError) as error:
            raise Declined(f"{path} cannot be read as UTF-8 text ({error})") from error

    def _encoded(self, path: str) -> bytes | None:
        """Lines that stay keep their own ending, and new ones take the file's usual one."""
        text, original = self.read(path), self._original(path) or ""
        if text is None:
            return None
        old, new = lines_of(original.removeprefix(BOM)), lines_of(text)
        ending = "\r\n" if 2 * original.count("\r\n") > original.count("\n") else "\n"
        lines = [line.replace("\n", ending) for line in new]
        if 0 < original.count("\r\n") < original.count("\n"):
            plain = [line.replace("\r\n", "\n") for line in old]
            for i, j, size in LineMatcher(plain, new).get_matching_blocks():
                lines[j : j + size] = old[i : i + size]
        return ((BOM if original.startswith(BOM) else "") + "".join(lines)).encode()
