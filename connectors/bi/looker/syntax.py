"""LookML's syntax, as nodes that know their place in the file.

The lkml package is not used, since its tree has no offsets, gives a comment to the wrong field and refuses a
repeated parameter, and its lexer takes seconds on a large project.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from connectors.bi.record import Place

MAX_DEPTH = 40

_EXPRESSION_KEY = r"(?:sql|sql_\w+|html|expression|expression_custom_filter):"
_TOKEN = re.compile(
    rf"""(?:[ \t\n]++|\#.*+)*+
    (?:(?P<expression>{_EXPRESSION_KEY}(?s:.*?);;+)
    |(?P<open_expression>{_EXPRESSION_KEY})
    |(?P<quoted>"(?:[^"\\]++|\\(?s:.))*+")
    |(?P<open_quote>")
    |(?P<mark>[{{}}\[\],:]|;;)
    |(?P<semicolon>;)
    |(?P<word>[^ \t\n:{{}},\]]+)
    |(?P<end>\Z))""",
    re.VERBOSE,
)
_FAULTS = {
    "open_expression": "a `;;` is missing",
    "open_quote": "a quote is not closed",
    "semicolon": "a `;` is out of place",
}
_SPACED_KEY = re.compile(r"(?m)^([ \t]*(?:sql\w*|html))([ \t]+):")
_ODD_SPACES = str.maketrans(dict.fromkeys("\r\f\xa0\ufeff\u200b", " "))


class Shape(Enum):
    PAIR = auto()  # `key: value`, or an item of a list
    LIST = auto()
    BLOCK = auto()


@dataclass(eq=False, slots=True)
class Node:
    key: str  # empty for a plain item of a list
    value: str  # of a block, its name
    shape: Shape
    path: str
    line: int
    start: int
    end: int
    children: list["Node"] = field(default_factory=list)
    merged: tuple["Node", ...] = ()  # the blocks that it was put together from, if several

    @property
    def name(self) -> str:
        return self.value.removeprefix("+").lower()

    @property
    def place(self) -> Place:
        return Place(self.path, self.line)

    @property
    def blocks(self) -> tuple["Node", ...]:
        return self.merged or (self,)

    def all(self, *keys: str) -> list["Node"]:
        return [child for child in self.children if child.key in keys]

    def text(self, key: str) -> str:
        """The parameter's value, or empty."""
        return next((child.value for child in reversed(self.children) if child.key == key), "")

    def listed(self, *keys: str) -> list[str]:
        """The values of these parameters, be each a list or a single one."""
        items = (each for c in self.all(*keys) for each in (c.children if c.shape is Shape.LIST else [c]))
        return [item.value for item in items]

    def walk(self) -> Iterator["Node"]:
        for child in self.children:
            yield child
            if child.children:
                yield from child.walk()


class LookmlError(Exception):
    def __init__(self, problem: str, line: int):
        self.problem, self.line = problem, line


def parse(text: str, path: str) -> Node:
    """The file, as a block. Raises `LookmlError`."""
    same_length = _SPACED_KEY.sub(r"\1:\2", text.translate(_ODD_SPACES))
    parser = _Parser(_tokens(same_length), path)
    return Node("", "", Shape.BLOCK, path, 1, 0, len(text), parser.parameters(until="end"))


class _Token(NamedTuple):
    kind: str  # a group of `_TOKEN`, or the mark itself
    value: str
    line: int
    start: int
    end: int


def _tokens(text: str) -> Iterator[_Token]:
    if "\0" in text:
        raise LookmlError("it is not text", 1)
    line, counted = 1, 0
    for found in _TOKEN.finditer(text):
        kind = found.lastgroup or ""
        start, value = found.start(kind), found[kind]
        line, counted = line + text.count("\n", counted, start), start
        if kind in _FAULTS:
            raise LookmlError(_FAULTS[kind], line)
        yield _Token(value if kind == "mark" else kind, value, line, start, found.end())


class _Parser:
    def __init__(self, stream: Iterator[_Token], path: str):
        self._stream, self._path = stream, path
        self._ahead = self._last = next(stream)
        self._depth = 0

    def parameters(self, until: str) -> list[Node]:
        found = []
        while not self._takes(until):
            found.append(self._expression() if self._takes("expression") else self._parameter())
        return found

    def _expression(self) -> Node:
        key, _, expression = self._last.value.partition(":")
        value = expression.removesuffix(";;").strip().rstrip(";")
        return self._node(self._last._replace(value=key), value, Shape.PAIR, [])

    def _parameter(self) -> Node:
        key = self._expect("word")
        self._expect(":")
        if self._takes("["):
            return self._node(key, "", Shape.LIST, self._items())
        value = "" if self._ahead.kind == "{" else self._value()
        if not self._takes("{"):
            return self._node(key, value, Shape.PAIR, [])
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise LookmlError(f"its blocks are nested more than {MAX_DEPTH} deep", key.line)
        children = self.parameters(until="}")
        self._depth -= 1
        return self._node(key, value, Shape.BLOCK, children)

    def _items(self) -> list[Node]:
        items = []
        while not self._takes("]"):
            if not self._takes(","):
                first, key, value = self._ahead, "", self._value()
                if self._takes(":"):
                    key, value = value, self._value()
                items.append(self._node(first._replace(value=key), value, Shape.PAIR, []))
        return items

    def _value(self) -> str:
        if self._takes("quoted"):
            return self._last.value[1:-1].replace('\\"', '"')
        value = self._expect("word").value
        return f"-{self._expect('word').value}" if value == "-" else value

    def _node(self, key: _Token, value: str, shape: Shape, children: list[Node]) -> Node:
        return Node(key.value, value, shape, self._path, key.line, key.start, self._last.end, children)

    def _takes(self, kind: str) -> bool:
        if self._ahead.kind != kind:
            return False
        self._last, self._ahead = self._ahead, next(self._stream, self._ahead)
        return True

    def _expect(self, kind: str) -> _Token:
        if not self._takes(kind):
            is_over = self._ahead.kind == "end"
            raise LookmlError("a `}` or `]` is missing" if is_over else "it is not LookML", self._ahead.line)
        return self._last
