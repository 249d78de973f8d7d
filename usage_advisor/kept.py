"""Finished answers, kept beside the store under a key made from the content of every input.

The folder is disposable: any fault in it only costs time.
"""

import hashlib
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import date
from importlib.metadata import version
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

import connectors
import reports
from connectors.atomic_write import own_folder, write_atomically
from connectors.dbt.files import project_files
from connectors.errors import InputError
from connectors.files.finding import find_files
from usage_advisor.config import DISMISSALS, FILE_NAME
from usage_advisor.inputs import Inputs

Document = TypeVar("Document", bound=BaseModel)

_MOST_KEPT = 16
_LIBRARIES = ("duckdb", "jinja2", "lkml", "sqlglot")


def kept(inputs: Inputs, question: str, kind: type[Document], answer: Callable[[], Document]) -> Document:
    """`answer()`, unless the same question was answered from the same inputs."""
    leaves_nothing_behind = inputs.options.log or inputs.options.digest or not inputs.store_path.is_file()
    if leaves_nothing_behind or not (key := content_key(inputs)):
        return answer()
    asked = f"{question} {inputs.options!r}"
    folder = inputs.store_path.with_name(f"{inputs.store_path.stem}-answers")
    path = folder / hashlib.sha256(asked.encode(errors="replace")).hexdigest()[:32]
    with suppress(OSError, ValidationError):
        stamp, _, content = path.read_bytes().partition(b"\n")
        if stamp == _stamp(key, content):
            return kind.model_validate_json(content)

    document = answer()
    if content_key(Inputs(inputs.options)) == key:  # or an input changed while it was being read
        content = document.model_dump_json().encode()
        with suppress(OSError, InputError):
            _make_room(own_folder(folder))
            write_atomically(path, _stamp(key, content) + b"\n" + content, private=True)
    return document


def content_key(inputs: Inputs) -> bytes | None:
    """For an analysis of the store or a digest. None if an input cannot be read."""
    # Dismissals end by the calendar.
    key = hashlib.sha256(f"{date.today()} {[version(name) for name in _LIBRARIES]}".encode())
    try:
        places = [place.absolute() for place in _places(inputs) if place.exists()]
        key.update(repr(places).encode(errors="replace"))
        for path in (*_own_code(), *(file for place in places for file in _files_at(place))):
            with path.open("rb") as stream:
                key.update(os.fsencode(path) + hashlib.file_digest(stream, "sha256").digest())
    except (OSError, InputError):
        return None
    return key.digest()


def _places(inputs: Inputs) -> Iterator[Path]:
    """The files and folders that an analysis may read."""
    store, config = inputs.options.digest or inputs.store_path, inputs.config
    yield from (store, store.with_name(f"{store.name}.wal"), inputs.bi_folder)
    yield from map(inputs.locate, (FILE_NAME, DISMISSALS))
    yield from find_files([inputs.options.catalog], "catalog") if inputs.options.catalog else ()
    for project in filter(None, (inputs.manifest_path, inputs.project_root, *inputs.other_project_paths)):
        yield from project_files(project)
    configured = [*config.scan, config.actors.names]
    for site in config.bi:
        configured += [site.path, *site.imports.values()]
    yield from (inputs.folder / path.expanduser() for path in configured if path)


def _files_at(place: Path) -> list[Path]:
    inside = sorted(place.rglob("*")) if place.is_dir() else [place]
    return [path for path in inside if path.is_file() and ".git" not in path.parts]


def _own_code() -> list[Path]:
    """Rather than a version, so that an install from git is told from the one before."""
    packages = (Path(connectors.__file__).parent, Path(reports.__file__).parent, Path(__file__).parent)
    return sorted(path for package in packages for kind in ("*.py", "*.sql") for path in package.rglob(kind))


def _stamp(key: bytes, content: bytes) -> bytes:
    return hashlib.sha256(key + content).hexdigest().encode()


def _make_room(folder: Path) -> None:
    answers = sorted(folder.glob("[0-9a-f]" * 32), key=lambda path: path.stat().st_mtime)
    for path in answers[: -_MOST_KEPT + 1]:
        path.unlink()
