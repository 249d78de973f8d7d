"""Finished answers, kept beside the store under a key made from the content of every input.

The folder is disposable: any fault in it only costs time.
"""

import hashlib
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from datetime import date
from importlib.metadata import version
from pathlib import Path
from typing import TypeVar

import msgspec
from pydantic import BaseModel, ValidationError

import connectors
import reports
from connectors.atomic_write import own_folder, write_atomically
from connectors.dbt.files import project_files
from connectors.errors import InputError
from connectors.files.finding import find_files
from connectors.folders import files_under
from usage_advisor.config import APPLY_PENDING, DISMISSALS, FILE_NAME
from usage_advisor.inputs import Inputs

Document = TypeVar("Document", bound=BaseModel)

_MOST_KEPT = 12
_LIBRARIES = ("duckdb", "jinja2", "lkml", "sqlglot")


class Kept:
    """The answers that were made from the inputs as they are now. Only those from a store are kept."""

    def __init__(self, inputs: Inputs):
        options, store = inputs.options, inputs.store_path
        leaves_nothing_behind = options.log or options.digest or not store.is_file()
        self._options = options
        self._key = None if leaves_nothing_behind else content_key(inputs)
        self._folder = store.with_name(f"{store.stem}-answers")

    def get(self, question: str, kind: type[Document]) -> Document | None:
        if not self._key:
            return None
        with suppress(OSError, ValidationError):
            stamp, _, content = self._path(question).read_bytes().partition(b"\n")
            if stamp == _stamp(self._key, content):
                return kind.model_validate(msgspec.json.decode(content))  # twice as fast as pydantic's own
        return None

    def put(self, answers: Mapping[str, Callable[[], BaseModel]]) -> None:
        if not self._key:
            return
        contents = {question: _packed(answer()) for question, answer in answers.items()}
        if content_key(Inputs(self._options)) != self._key:  # an input changed while it was being read
            return
        with suppress(OSError, InputError):
            own_folder(self._folder)
            for question, content in contents.items():
                stamped = _stamp(self._key, content) + b"\n" + content
                write_atomically(self._path(question), stamped, private=True)
            _drop_oldest(self._folder)

    def _path(self, question: str) -> Path:
        asked = f"{question} {self._options!r}"
        return self._folder / hashlib.sha256(asked.encode(errors="replace")).hexdigest()[:32]


def content_key(inputs: Inputs) -> bytes | None:
    """For an analysis of the store or a digest. None if an input cannot be read."""
    # Dismissals end by the calendar.
    key = hashlib.sha256(f"{date.today()} {[version(name) for name in _LIBRARIES]}".encode())
    try:
        places = [place.absolute() for place in _places(inputs) if place.exists()]
        key.update(repr(places).encode(errors="replace"))
        for path in (*_own_code(), *(file for place in places for file in _files_at(place))):
            key.update(os.fsencode(path) + _content_hash(path))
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
    if root := inputs.project_root:
        yield root / APPLY_PENDING
        yield from (root / site.tool for site in config.bi if not site.path)  # as Lightdash downloads it
    configured = [*config.scan, config.actors.names]
    for site in config.bi:
        configured += [site.path, *site.imports.values()]
    yield from (inputs.folder / path.expanduser() for path in configured if path)


def _files_at(place: Path) -> list[Path]:
    return files_under(place) if place.is_dir() else [place]


def _content_hash(path: Path) -> bytes:
    if not path.is_file():  # a broken link counts too, since it can raise a doubt
        return b""
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").digest()


def _own_code() -> list[Path]:
    """Rather than a version, so that an install from git is told from the one before."""
    packages = (Path(connectors.__file__).parent, Path(reports.__file__).parent, Path(__file__).parent)
    return sorted(path for package in packages for kind in ("*.py", "*.sql") for path in package.rglob(kind))


def _packed(document: BaseModel) -> bytes:
    return document.model_dump_json(exclude_defaults=True).encode()


def _stamp(key: bytes, content: bytes) -> bytes:
    return hashlib.sha256(key + content).hexdigest().encode()


def _drop_oldest(folder: Path) -> None:
    answers = sorted(folder.glob("[0-9a-f]" * 32), key=lambda path: path.stat().st_mtime)
    for path in answers[:-_MOST_KEPT]:
        path.unlink()
