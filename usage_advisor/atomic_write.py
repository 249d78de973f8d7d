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
            with draft.open("wb") as stream:
                stream.write(content.encode() if isinstance(content, str) else content)
                stream.flush()
                os.fsync(stream.fileno())  # a network disk may say only now that it is full
            if private:
                draft.chmod(0o600)
            elif target.is_file():
                shutil.copymode(target, draft)
            draft.replace(target)
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror}. Check that its folder exists, is writable and has room."
        ) from None


def own_folder(folder: Path) -> Path:
    """A folder that only we write to: private, and out of git's sight."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    (folder / ".gitignore").write_text("*\n")
    return folder
