"""Writes several files, all or none.

A journal lists the files first. New contents and backups are then staged beside each file, where dbt
ignores them, and moved into place. Undoing takes only renames, so it works on a full disk too.
"""

import json
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from connectors.atomic_write import own_folder, write_draft
from connectors.errors import InputError
from usage_advisor.config import APPLY_PENDING
from usage_advisor.patches.errors import Declined

LOCK, PENDING, DONE = ".advisor/apply.lock", APPLY_PENDING, ".advisor/apply.done"
LOCK_WAIT_SECONDS = 30


class FileChange(NamedTuple):
    path: str
    before: bytes | None
    after: bytes | None


def inside(root: Path, path: str, others: Sequence[Path] = ()) -> Path:
    """The file at a path, if it is safe to write: in the project or `others`, and not behind a link."""
    file = Path(os.path.normpath(root / path))
    if file.resolve() != file or not any(map(file.is_relative_to, (root, *others))):
        raise Declined(f"{path} is outside the dbt project, or behind a symbolic link")
    return file


@contextmanager
def locked(root: Path, others: Sequence[Path] = ()) -> Iterator[None]:
    """Keeps other runs out, and first undoes one that was cut short."""
    try:
        own_folder(inside(root, LOCK).parent)
        with FileLock(root / LOCK, timeout=LOCK_WAIT_SECONDS):
            _settle(root, others)
            yield
    except Timeout as error:
        raise InputError("Another `advisor apply` is writing to this project. Wait for it to end.") from error
    except OSError as error:
        raise InputError(
            f"Could not write to the project: {error}. Check its permissions and the free space, "
            "then run `advisor apply` again."
        ) from error


def was_interrupted(root: Path) -> bool:
    return (root / PENDING).exists()


def write(root: Path, changes: list[FileChange], others: Sequence[Path] = ()) -> None:
    """To be called while `locked`."""
    journal = inside(root, PENDING)
    try:
        entries = {change.path: _digest(change.after) for change in changes}
        _stage(journal, json.dumps(entries).encode()).replace(journal)
        for path, before, after in changes:
            file = inside(root, path, others)
            if _content(file) != before:
                raise InputError(f"{path} was edited meanwhile. Run `advisor apply` again.")
            if after is not None:
                _stage(file, after)
            if before is not None:
                shutil.copy2(file, _beside(file, "old"))
        for path, _, after in changes:
            if after is None:
                (root / path).unlink()
            else:
                _beside(root / path, "new").replace(root / path)
        journal.replace(inside(root, DONE))
    finally:
        _settle(root, others)


def _settle(root: Path, others: Sequence[Path]) -> None:
    """Undo what is pending, except in files that were edited since, and clear away what was staged."""
    for name in (PENDING, DONE):
        journal = inside(root, name)
        for path, digest in _entries(journal).items():
            file = inside(root, path, others)
            new, old = _beside(file, "new"), _beside(file, "old")
            if name == PENDING and _digest(_content(file)) == digest:
                if old.exists():
                    old.replace(file)
                else:
                    file.unlink(missing_ok=True)
            new.unlink(missing_ok=True)
            old.unlink(missing_ok=True)
        _beside(journal, "new").unlink(missing_ok=True)
        journal.unlink(missing_ok=True)


def _entries(journal: Path) -> dict[str, str | None]:
    try:
        return dict(json.loads(_content(journal) or "{}"))
    except (ValueError, TypeError) as error:
        raise InputError(f"{journal} is damaged. Check `git status`, then remove it.") from error


def _stage(file: Path, content: bytes) -> Path:
    staged = _beside(file, "new")
    staged.parent.mkdir(parents=True, exist_ok=True)
    staged.unlink(missing_ok=True)
    write_draft(staged, content, like=file)
    return staged


def _beside(file: Path, role: str) -> Path:
    return file.with_name(f".{file.name}.advisor-{role}")


def _content(file: Path) -> bytes | None:
    return file.read_bytes() if file.exists() else None


def _digest(content: bytes | None) -> str | None:
    return None if content is None else sha256(content).hexdigest()
