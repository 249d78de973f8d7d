"""A dbt project's files with edits held in memory, to be shown as a patch or written all at once."""

import codecs
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher, unified_diff
from pathlib import Path

from usage_advisor.patches import journal
from usage_advisor.patches.errors import Declined

BOM = codecs.BOM_UTF8.decode()


@dataclass(frozen=True)
class Patch:
    files: list[journal.FileChange]

    @property
    def diff(self) -> str:
        """For `git apply`, to be run in the project's folder."""
        return "".join(line for change in self.files for line in _unified(change))


class Workspace:
    """Paths run from the project's root. Editors see text without a BOM, its lines ending in LF."""

    def __init__(self, root: Path, others: Sequence[Path] = ()) -> None:
        """`others` are the folders outside it that may be edited too."""
        self.root, self._others = root.resolve(), others
        self._found: dict[str, bytes | None] = {}
        self._edited: dict[str, str | None] = {}
        self._listed: dict[str, set[str]] = {}

    def read(self, path: str) -> str | None:
        """The file as the edits so far have left it, or None if there is none."""
        if path in self._edited:
            return self._edited[path]
        text = self._original(path)
        return text and text.removeprefix(BOM).replace("\r\n", "\n")

    def write(self, path: str, text: str | None) -> None:
        """Replace a file's text, or remove the file."""
        if text != self.read(path):
            journal.inside(self.root, path, self._others)
            self._edited[path] = text

    def create(self, path: str, text: str) -> None:
        if self.read(path) is not None:
            raise Declined(f"{path} exists already, and is never overwritten")
        self.write(path, text)

    def discard(self) -> None:
        self._edited.clear()

    def files(self, folder: str, *suffixes: str) -> list[str]:
        """Those under a folder, new ones included. Like dbt, it leaves out hidden files."""
        if folder not in self._listed:
            found = (path for path in (self.root / folder).rglob("[!.]*") if path.is_file())
            self._listed[folder] = {Path(os.path.relpath(path, self.root)).as_posix() for path in found}
        names = self._listed[folder] | {path for path in self._edited if Path(path).is_relative_to(folder)}
        return sorted(
            name for name in names if name.endswith(suffixes) and self._edited.get(name, "") is not None
        )

    def patch(self) -> Patch:
        edited = (
            journal.FileChange(path, self._found[path], self._encoded(path)) for path in sorted(self._edited)
        )
        return Patch([change for change in edited if change.before != change.after])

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
        text, original = self._edited[path], self._original(path) or ""
        if text is None:
            return None
        old, new = _lines(original.removeprefix(BOM)), _lines(text)
        ending = "\r\n" if 2 * original.count("\r\n") > original.count("\n") else "\n"
        lines = [line.replace("\n", ending) for line in new]
        if 0 < original.count("\r\n") < original.count("\n"):
            plain = [line.replace("\r\n", "\n") for line in old]
            for i, j, size in SequenceMatcher(None, plain, new).get_matching_blocks():
                lines[j : j + size] = old[i : i + size]
        return ((BOM if original.startswith(BOM) else "") + "".join(lines)).encode()


def _lines(text: str) -> list[str]:
    """As git sees them: `str.splitlines` also breaks at form feeds."""
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def _unified(change: journal.FileChange) -> Iterator[str]:
    # With a `diff --git` line, git would silently skip a project that is in a subfolder of its repository.
    path = change.path + "\t" * (" " in change.path)
    for line in unified_diff(
        _lines((change.before or b"").decode()),
        _lines((change.after or b"").decode()),
        "/dev/null" if change.before is None else f"a/{path}",
        "/dev/null" if change.after is None else f"b/{path}",
    ):
        yield line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n"
