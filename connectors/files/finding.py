"""The files that a path, a folder or a glob stands for."""

import glob
import re
from collections.abc import Sequence
from pathlib import Path

from connectors.errors import InputError

# What a folder may hold beside its exports. Anything else must be one, so that none is passed over.
_NO_EXPORT = re.compile(
    r"(^|/)(\.|~\$|__MACOSX/|_SUCCESS$|README|Thumbs\.db$|desktop\.ini$)|\.(md|sql|manifest)$"
)


def find_files(paths: Sequence[str | Path], what: str = "log") -> list[Path]:
    found: dict[Path, Path] = {}
    for given in paths:
        path = Path(given).expanduser()
        matches = [path] if path.exists() else map(Path, sorted(glob.glob(str(path), recursive=True)))  # noqa: PTH207
        inside = [file for match in matches for file in (_files_in(match) if match.is_dir() else [match])]
        if not inside:
            raise InputError(f"There is no {what} file at {given}. Check the path.")
        for file in inside:
            found.setdefault(file.resolve(), file)
    return list(found.values())


def _files_in(folder: Path) -> list[Path]:
    inside = sorted(file for file in folder.rglob("*") if not file.is_dir())
    return [file for file in inside if not _NO_EXPORT.search(file.relative_to(folder).as_posix())]
