"""LookML's syntax, as nodes that know their place in the file.

The tokens are lkml's. Its tree is not used, since that has no offsets, gives a comment to the wrong
field, and refuses a repeated parameter.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from lkml import tokens
from lkml.lexer import Lexer

from connectors.bi.record import Place

MAX_DEPTH = 40

_EXPRESSION_KEY = re.compile(r"(sql|sql_\w+|html|expression|expression_custom_filter):")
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
    return Node("", "", Shape.BLOCK, path, 1, 0, len(text), parser.parameters(until=tokens.StreamEndToken))


class _Lexer(Lexer):
    def check_for_expression_block(self, string: str) -> bool:  # type: ignore[override]
        return string[0] in "she" and bool(_EXPRESSION_KEY.match(self.text, self.index))

    def peek_multiple(self, length: int) -> str:
        ahead = self.text[self.index : self.index + length]
        if ahead[0] == ";" and ahead != ";;":  # on which lkml would spin for ever
            raise LookmlError("a `;` is out of place", self.line_number)
        return ahead

    def scan_expression_block(self) -> tokens.ExpressionBlockToken:
        end = self.text.find(";;", self.index)
        while self.text.startswith(";;;", end):  # the first is the SQL's own
            end += 1
        expression = self.text[self.index : end]
        if end < 0:
            raise LookmlError("a `;;` is missing", self.line_number)
        self.index = end
        self.line_number += expression.count("\n")
        return tokens.ExpressionBlockToken(expression, self.line_number)


class _Token(NamedTuple):
    kind: type[tokens.Token]
    value: str
    line: int
    start: int
    end: int


_WIDTHS = {tokens.StreamStartToken: 0, tokens.ExpressionBlockEndToken: 2}
_TRIVIA = {tokens.CommentToken, tokens.LinebreakToken, tokens.InlineWhitespaceToken, tokens.StreamStartToken}


def _tokens(text: str) -> Iterator[_Token]:
    if "\0" in text:
        raise LookmlError("it is not text", 1)
    lexer = _Lexer(text)
    try:
        scanned = lexer.scan()
    except IndexError:
        raise LookmlError("a quote is not closed", lexer.tokens[-1].line_number) from None
    end = 0
    for token in scanned:
        kind, value, start = type(token), getattr(token, "value", None), end
        end += _WIDTHS.get(kind, 1) if value is None else len(value) + 2 * (kind is tokens.QuotedLiteralToken)
        if kind not in _TRIVIA:
            yield _Token(kind, value or "", token.line_number, start, end)


class _Parser:
    def __init__(self, stream: Iterator[_Token], path: str):
        self._stream, self._path = stream, path
        self._ahead = self._last = next(stream)
        self._depth = 0

    def parameters(self, until: type[tokens.Token]) -> list[Node]:
        found = []
        while not self._takes(until):
            key = self._expect(tokens.LiteralToken)
            self._expect(tokens.ValueToken)
            found.append(self._parameter(key))
        return found

    def _parameter(self, key: _Token) -> Node:
        if self._takes(tokens.ListStartToken):
            return self._node(key, "", Shape.LIST, self._items())
        if self._takes(tokens.ExpressionBlockToken):
            expression = self._last.value
            self._expect(tokens.ExpressionBlockEndToken)
            return self._node(key, expression.strip().rstrip(";"), Shape.PAIR, [])
        value = "" if self._ahead.kind is tokens.BlockStartToken else self._value()
        if not self._takes(tokens.BlockStartToken):
            return self._node(key, value, Shape.PAIR, [])
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise LookmlError(f"its blocks are nested more than {MAX_DEPTH} deep", key.line)
        children = self.parameters(until=tokens.BlockEndToken)
        self._depth -= 1
        return self._node(key, value, Shape.BLOCK, children)

    def _items(self) -> list[Node]:
        items = []
        while not self._takes(tokens.ListEndToken):
            if not self._takes(tokens.CommaToken):
                first, key, value = self._ahead, "", self._value()
                if self._takes(tokens.ValueToken):
                    key, value = value, self._value()
                items.append(self._node(first._replace(value=key), value, Shape.PAIR, []))
        return items

    def _value(self) -> str:
        if self._takes(tokens.QuotedLiteralToken):
            return self._last.value.replace('\\"', '"')
        value = self._expect(tokens.LiteralToken).value
        return f"-{self._expect(tokens.LiteralToken).value}" if value == "-" else value

    def _node(self, key: _Token, value: str, shape: Shape, children: list[Node]) -> Node:
        return Node(key.value, value, shape, self._path, key.line, key.start, self._last.end, children)

    def _takes(self, kind: type[tokens.Token]) -> bool:
        if self._ahead.kind is not kind:
            return False
        self._last, self._ahead = self._ahead, next(self._stream, self._ahead)
        return True

    def _expect(self, kind: type[tokens.Token]) -> _Token:
        if not self._takes(kind):
            is_over = self._ahead.kind is tokens.StreamEndToken
            raise LookmlError("a `}` or `]` is missing" if is_over else "it is not LookML", self._ahead.line)
        return self._last
