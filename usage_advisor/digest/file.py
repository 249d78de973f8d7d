"""A digest as a file: JSON, gzipped unless its name ends in .json."""

import gzip
import io
import zlib
from array import array
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import msgspec
from sqlglot.dialects import DIALECT_MODULE_NAMES

from connectors.atomic_write import write_atomically
from connectors.catalog import Table
from connectors.errors import InputError
from usage_advisor.history.actors import Actor
from usage_advisor.history.summary import History
from usage_advisor.options import Options

FORMAT = 1
MAX_BYTES = 1 << 30  # unpacked

_MARK = "usage_advisor_digest"
_GZIP = b"\x1f\x8b"
_REMEDY = "Write it again with `advisor digest --out FILE`."


@dataclass(frozen=True)
class Digest:
    """What the store holds, summed up for one window."""

    dialect: str
    history: History
    tables: dict[str, Table]  # the warehouse's catalog
    warnings: list[str]
    has_pseudonyms: bool


def write_digest(digest: Digest, path: Path) -> int:
    """Returns its size. Each actor and statement is written once, and referred to by its place."""
    actors: dict[Actor, int] = {}
    statements: dict[Any, int] = {}

    def place(actor: Actor) -> Any:
        return _place_of(actor, actors)

    shapes = [
        replace(
            shape,
            statement=_place_of(shape.statement, statements),
            runs=[replace(r, actor=place(r.actor), actors=list(map(place, r.actors))) for r in shape.runs],
        )
        for shape in digest.history.shapes
    ]
    for actor in digest.history.actors:
        place(actor)
    history = replace(digest.history, shapes=shapes, actors=list(actors), hidden_names=())
    document = {_MARK: FORMAT, "statements": list(statements), "digest": replace(digest, history=history)}
    # Unsorted, since the order of columns matters. The hook is for `Runs.daily_costs`.
    content = msgspec.json.encode(document, enc_hook=array.tolist)
    content = content if path.suffix == ".json" else gzip.compress(content, mtime=0)
    write_atomically(path, content)
    return len(content)


def read_digest(path: Path, options: Options, *, pseudonyms: bool) -> Digest:
    document = _document(path)
    if document[_MARK] != FORMAT:
        raise InputError(
            f"{path} was written by another version of usage-advisor. Upgrade this one, or: {_REMEDY}"
        )
    try:
        digest = _decoded(document)
    except (msgspec.ValidationError, LookupError, TypeError) as error:
        raise InputError(f"{path} is damaged ({error}). {_REMEDY}") from None
    _require_window(digest.history, options, path)
    if options.dialect and options.dialect.lower() != digest.dialect:
        raise InputError(
            f"{path} holds {digest.dialect} queries. Leave out --dialect, or write it again with it."
        )
    if pseudonyms and not digest.has_pseudonyms:
        raise InputError(
            f"{path} has people's names. Write it with `advisor digest --pseudonyms --out FILE`."
        )
    return digest


def _place_of(thing: object, places: dict[Any, int]) -> Any:
    return places.setdefault(thing, len(places))


def _document(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            stream: io.BufferedIOBase = (
                gzip.GzipFile(fileobj=file) if file.peek(2).startswith(_GZIP) else file
            )
            content = stream.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise InputError(f"{path} holds more than {MAX_BYTES >> 30} GB, so it is no digest. {_REMEDY}")
        document = msgspec.json.decode(content)
    except (gzip.BadGzipFile, EOFError, zlib.error, ValueError, RecursionError):
        raise InputError(f"{path} is damaged, or is not a digest. {_REMEDY}") from None
    except OSError as error:
        raise InputError(f"Cannot read the digest {path}: {error.strerror}. Check the path.") from None
    if not isinstance(document, dict) or _MARK not in document:
        raise InputError(f"{path} is not a digest. {_REMEDY}")
    return document


def _decoded(document: dict[str, Any]) -> Digest:
    history = document["digest"]["history"]
    history["actors"] = actors = msgspec.convert(history["actors"], list[Actor])
    for shape in history["shapes"]:
        shape["statement"] = document["statements"][shape["statement"]]
        for runs in shape["runs"]:
            runs["actor"], runs["actors"] = actors[runs["actor"]], [actors[at] for at in runs["actors"]]
    digest = msgspec.convert(document["digest"], Digest)
    if not digest.history.days:
        raise LookupError("it has no days")
    if digest.dialect not in DIALECT_MODULE_NAMES:
        raise LookupError("its dialect is unknown")
    return digest


def _require_window(history: History, options: Options, path: Path) -> None:
    days = (history.end - history.start).days + 1
    if options.days not in (days, Options.days) or options.as_of not in (history.end, None):
        raise InputError(
            f"{path} sums up the {days} days to {history.end}, and no other window. "
            "Give --days and --as-of to `advisor digest` instead."
        )
