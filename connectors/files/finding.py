"""The files that a path, a folder or a glob stands for."""

import glob
import re
from collections.abc import Sequence
from pathlib import Path

from connectors.errors import InputError

# What a folder may hold beside its exports. Anything else must be one, so that none is passed over.
_NO_EXPORT = re.compile(
    r"^(\.|~\$|__MACOSX/|_SUCCESS$|README|Thumbs\.db$|desktop\.ini$)|\.(md|sql|manifest)$"
)


def find_files(paths: Sequence[str | Path], what: str = "log") -> list[Path]:
    found: dict[Path, Path] = {}
    for given in paths:
        try:
            inside = _files_at(Path(given).expanduser())
        except OSError as error:
            raise InputError(
                f"Cannot read {error.filename}: {error.strerror}. Check its permissions, or give a copy."
            ) from None
        if not inside:
            raise InputError(f"There is no {what} file at {given}. Check the path.")
        for file in inside:
            found.setdefault(file.resolve(), file)
    return list(found.values())


def _files_at(path: Path) -> list[Path]:
    matches = [path] if path.exists() else map(Path, sorted(glob.glob(str(path), recursive=True)))  # noqa: PTH207
    return [file for match in matches for file in (_files_in(match) if match.is_dir() else [match])]


def _files_in(folder: Path) -> list[Path]:
    """Unlike `rglob`, it does not pass over a folder that it may not open."""
    inside = []
    for entry in sorted(folder.iterdir()):
        if not entry.is_dir():
            inside += [] if _NO_EXPORT.search(entry.name) else [entry]
        elif not (entry.is_symlink() or _NO_EXPORT.search(f"{entry.name}/")):
            inside += _files_in(entry)
    return inside
