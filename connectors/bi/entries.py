"""YAML and JSON as entries that know their place, so that one of the wrong shape can be reported."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Any

import yaml

from connectors.bi.files import read_text
from connectors.bi.record import Place, Unreadable
from connectors.yaml_text.loading import Keys, Loader

MAX_DEPTH = 100
MAX_VALUES = 1_000_000  # with each alias counted as all that it stands for


class UnreadableError(Exception):
    def __init__(self, place: Place, problem: str) -> None:
        super().__init__(f"{place}: {problem}")
        self.place, self.problem = place, problem


@dataclass(frozen=True, eq=False)
class Document:
    path: str  # or the call that an API answered
    text: str = ""
    node: yaml.Node | None = None

    @cached_property
    def lines(self) -> dict[Keys, int]:
        return dict(_lines(self.node, ()))


@dataclass(frozen=True, eq=False)
class Entry:
    """A missing entry has the value None, and so has all below it."""

    value: Any
    document: Document
    keys: Keys = ()

    def __bool__(self) -> bool:
        return bool(self.value)

    def __getitem__(self, key: str) -> "Entry":
        return Entry(self._mapping().get(key), self.document, (*self.keys, key))

    def __contains__(self, key: str) -> bool:
        return key in self._mapping()

    @property
    def key(self) -> str:
        return str(self.keys[-1]) if self.keys else ""

    @property
    def place(self) -> Place:
        lines, keys = self.document.lines, self.keys
        while keys and keys not in lines:
            keys = keys[:-1]
        return Place(self.document.path, lines.get(keys, 0))

    @property
    def text(self) -> str:
        if isinstance(self.value, dict | list):
            raise self.error("should be text")
        return "" if self.value is None else str(self.value)

    @property
    def name(self) -> str:
        return self.text.strip().lower()

    @property
    def day(self) -> date | None:
        """Of an ISO date or time."""
        try:
            return date.fromisoformat(self.text[:10])
        except ValueError:
            return None

    def children(self) -> list["Entry"]:
        """Of a mapping."""
        return [self[key] for key in self._mapping()]

    def items(self) -> list["Entry"]:
        """Of a list. Anything else is a list of one."""
        if not isinstance(self.value, list):
            return [] if self.value is None else [self]
        return [Entry(item, self.document, (*self.keys, index)) for index, item in enumerate(self.value)]

    def walk(self, *skipped: str) -> Iterator["Entry"]:
        """Itself and all below it, but for the keys that are skipped."""
        yield self
        if isinstance(self.value, dict | list):
            for entry in self.children() if isinstance(self.value, dict) else self.items():
                if entry.key not in skipped:
                    yield from entry.walk(*skipped)

    def strings(self, *skipped: str) -> list["Entry"]:
        return [entry for entry in self.walk(*skipped) if isinstance(entry.value, str)]

    def error(self, problem: str) -> UnreadableError:
        named = [key for key in self.keys if isinstance(key, str)]
        return UnreadableError(self.place, f"`{named[-1]}` {problem}" if named else f"it {problem}")

    def _mapping(self) -> dict[str, Any]:
        if self.value is not None and not isinstance(self.value, dict):
            raise self.error("should be a mapping")
        return self.value or {}


class Faults:
    """Collects what cannot be read, so that the reading goes on."""

    def __init__(self) -> None:
        self._found: dict[Unreadable, None] = {}

    def __iter__(self) -> Iterator[Unreadable]:
        return iter(self._found)

    def add(self, place: Place, problem: str, text: str = "") -> None:
        self._found[Unreadable(place=place, problem=problem, text=text)] = None

    def add_template(self, place: Place, problem: str, sql: str, view: str | None) -> None:
        """It may name any column of its view, or of a table in its SQL."""
        self._found[Unreadable(place=place, problem=problem, text=sql, is_total=True, view=view)] = None

    @contextmanager
    def caught(self, text: str = "") -> Iterator[None]:
        """`text` spells all that the block might have needed. Without it, that is anything."""
        try:
            yield
        except UnreadableError as error:
            self.add(error.place, error.problem, text)


def text_at(folder: Path, path: str) -> str:
    text = read_text(folder, path)
    if isinstance(text, Unreadable):
        raise UnreadableError(text.place, text.problem)
    return text


def parse(text: str, path: str) -> Entry:
    """The message of a fault quotes nothing, since a file may hold a filter's value."""
    loader = Loader(text)
    try:
        _check_size(text, path)
        node = loader.get_single_node()
        return Entry(node and loader.construct_document(node), Document(path, text, node))
    except (yaml.YAMLError, ValueError, KeyError, AttributeError) as error:  # the last three: a wrong tag
        mark = getattr(error, "problem_mark", None)
        raise UnreadableError(Place(path, mark.line + 1 if mark else 1), "it is not valid YAML") from None


def _check_size(text: str, path: str) -> None:
    """Before anything recurses into it."""
    total, sizes = 0, dict[str | None, int]()
    opened: list[tuple[str | None, int]] = []
    for event in yaml.parse(text, Loader):
        total += sizes.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, total))
            sizes[event.anchor] = MAX_VALUES  # an alias inside its own anchor has no end
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = opened.pop()
            sizes[anchor] = total - start
        if total > MAX_VALUES or len(opened) > MAX_DEPTH:
            problem = f"it has over {MAX_VALUES:,} values, or over {MAX_DEPTH} levels"
            raise UnreadableError(Place(path, event.start_mark.line + 1 if event.start_mark else 1), problem)


def _lines(node: yaml.Node | None, keys: Keys) -> Iterator[tuple[Keys, int]]:
    if isinstance(node, yaml.MappingNode):
        for key, value in node.value:
            yield (*keys, str(key.value)), key.start_mark.line + 1
            yield from _lines(value, (*keys, str(key.value)))
    elif isinstance(node, yaml.SequenceNode):
        for index, item in enumerate(node.value):
            yield (*keys, index), item.start_mark.line + 1
            yield from _lines(item, (*keys, index))
    if node and not keys:
        yield (), 1
