"""Writing a file so that a kill or a full disk leaves the old one whole."""

import os
import shutil
import tempfile
from pathlib import Path

from connectors.errors import InputError


def write_atomically(path: Path, content: str | bytes, *, private: bool = False) -> None:
    target = path.resolve()  # through a symbolic link, not over it
    if target.exists() and not target.is_file():
        raise InputError(f"Cannot write {path}: it is a folder or a device. Give the path of a file.")
    try:
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".new-") as folder:
            draft = Path(folder, "draft")
            write_draft(draft, content, like=target)
            if private:
                draft.chmod(0o600)
            draft.replace(target)
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror}. Check that its folder exists, is writable and has room."
        ) from None


def write_draft(draft: Path, content: str | bytes, *, like: Path) -> None:
    """A new file, safely on the disk, with the permissions of the file that it is to replace."""
    with draft.open("xb") as stream:
        stream.write(content.encode() if isinstance(content, str) else content)
        stream.flush()
        os.fsync(stream.fileno())  # a network disk may say only now that it is full
    if like.is_file():
        shutil.copymode(like, draft)


def own_folder(folder: Path) -> Path:
    """A folder that only we write to: private, and out of git's sight."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    (folder / ".gitignore").write_text("*\n")
    return folder
