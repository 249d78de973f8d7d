"""Calls as a file spells them, for those who edit it or look for a `ref` in it."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import yaml
from jinja2 import nodes

from connectors.dbt.jinja.macros import words_in
from connectors.dbt.jinja.syntax import Lexeme, Unreadable, braced, dotted_name, expression_of, parse, tags

_OPENING, _CLOSING = ("(", "[", "{"), (")", "]", "}")


class Ref(NamedTuple):
    name: str
    line: int


@dataclass(frozen=True)
class Argument:
    key: str | None  # of a keyword, or of an entry in a dict that is passed
    start: int
    value: list[Lexeme]


@dataclass(frozen=True)
class Call:
    """A `{{ tag }}` that is one call."""

    tag: str
    node: nodes.Call

    @staticmethod
    def of(tag: str) -> "Call | None":
        node = expression_of(tag)
        return Call(tag, node) if isinstance(node, nodes.Call) else None

    @property
    def name(self) -> str:
        return dotted_name(self.node.node)

    @property
    def constants(self) -> tuple[object, ...] | None:
        """All its arguments' values, if all are constants."""
        values = [*self.node.args, *(keyword.value for keyword in self.node.kwargs)]
        constants = tuple(value.value for value in values if isinstance(value, nodes.Const))
        return constants if len(constants) == len(values) and not self.is_spread else None

    @property
    def is_spread(self) -> bool:
        return bool(self.node.dyn_args or self.node.dyn_kwargs)

    @property
    def brackets(self) -> list[Lexeme]:
        """Those around its arguments, and all between."""
        lexemes = [lexeme for tag in tags(self.tag) for lexeme in tag.lexemes]
        return lexemes[[lexeme.text for lexeme in lexemes].index("(") :]

    @property
    def arguments(self) -> list[Argument]:
        return list(_arguments(self.brackets))


def _arguments(bracketed: list[Lexeme]) -> Iterator[Argument]:
    for part in items_in(bracketed):
        if part[0].text == "{":
            yield from _arguments(part)
        elif len(part) > 2 and part[1].text in ("=", ":"):
            yield Argument(part[0].text.strip("'\""), part[0].start, part[2:])
        else:
            yield Argument(None, part[0].start, part)


def items_in(bracketed: list[Lexeme]) -> list[list[Lexeme]]:
    """What commas part, inside a pair of brackets."""
    items: list[list[Lexeme]] = [[]]
    depth = 0
    for lexeme in bracketed[1:-1]:
        depth += (lexeme.text in _OPENING) - (lexeme.text in _CLOSING)
        if depth == 0 and lexeme.text == ",":
            items.append([])
        else:
            items[-1].append(lexeme)
    return [item for item in items if item]


def refs_in(path: str, text: str) -> list[Ref]:
    """Those with a constant name. In a file that does not parse, any word may be one."""
    try:
        if path.endswith(".py"):
            return list(_in_python(text))
        return list(_in_yaml(text) if path.endswith((".yml", ".yaml")) else _in_jinja(text))
    except (Unreadable, yaml.YAMLError, SyntaxError, ValueError, RecursionError):
        lines = enumerate(text.split("\n"), 1)
        return [Ref(word, number) for number, line in lines for word in sorted(words_in(line))]


def _in_jinja(text: str, first_line: int = 1) -> Iterator[Ref]:
    for call in parse(text).find_all(nodes.Call):
        if dotted_name(call.node).removeprefix("builtins.") == "ref" and call.args:
            # Each constant counts, as in `ref('a' if x else 'b')`.
            for constant in (call.args[-1], *call.args[-1].find_all(nodes.Const)):
                if isinstance(constant, nodes.Const):
                    yield Ref(str(constant.value), first_line + call.lineno - 1)
        elif dotted_name(call.node) == "config":  # a hook is Jinja in a string
            for constant in call.find_all(nodes.Const):
                yield from _in_jinja(str(constant.value), first_line + constant.lineno - 1)


def _in_yaml(text: str) -> Iterator[Ref]:
    for event in yaml.parse(text, yaml.SafeLoader):
        if isinstance(event, yaml.ScalarEvent) and "ref" in event.value and event.start_mark:
            yield from _in_jinja(braced(event.value), event.start_mark.line + 1)


def _in_python(text: str) -> Iterator[Ref]:
    for node in ast.walk(ast.parse(text)):
        match node:
            case ast.Call(func=ast.Attribute(attr="ref"), args=[*_, ast.Constant(value=str(name))]):
                yield Ref(name, node.lineno)
