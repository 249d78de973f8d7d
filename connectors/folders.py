"""The files under a folder that a user named."""

import os
from pathlib import Path


def files_under(root: Path) -> list[Path]:
    """Sorted, and less git's own. Unlike `rglob`, it follows a link to a folder elsewhere, once."""
    inside, followed = root.resolve(), set[Path]()

    def is_new(folder: Path) -> bool:
        if folder.is_symlink():
            target = folder.resolve()
            if any(target.is_relative_to(known) for known in (inside, *followed)):
                return False
            followed.add(target)
        return folder.name != ".git"

    files: list[Path] = []
    for parent, folders, names in os.walk(root, followlinks=True):
        folders[:] = [name for name in sorted(folders) if is_new(Path(parent, name))]
        files += (Path(parent, name) for name in names)
    return sorted(files)
