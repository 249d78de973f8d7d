"""Jinja as dbt extends it: a template's tree, and the place of each of its tags."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from jinja2 import Environment, TemplateSyntaxError, nodes
from jinja2.ext import Extension
from jinja2.parser import Parser


class Unreadable(Exception):
    """A template that does not parse, or has more paths than can be followed."""


class _DbtBlocks(Extension):
    tags = {"snapshot", "test", "data_test", "materialization", "docs"}  # noqa: RUF012

    def parse(self, parser: Parser) -> nodes.Node | list[nodes.Node]:
        tag = next(parser.stream)
        name = parser.stream.expect("name").value
        prefix = "test" if tag.value == "data_test" else tag.value
        macro = nodes.Macro(f"{prefix}_{name}", [], [], [], lineno=tag.lineno)
        if parser.stream.current.type == "lparen":
            parser.parse_signature(macro)
        while parser.stream.current.type not in ("block_end", "eof"):  # a materialization's options
            next(parser.stream)
        macro.body = parser.parse_statements((f"name:end{tag.value}",), drop_needle=True)
        return macro.body if tag.value == "snapshot" else macro


_JINJA = Environment(
    keep_trailing_newline=True, extensions=["jinja2.ext.do", "jinja2.ext.loopcontrols", _DbtBlocks]
)


def parse(source: str) -> nodes.Template:
    try:
        return _JINJA.parse(source)
    except (TemplateSyntaxError, ValueError) as error:
        raise Unreadable(str(error)) from error
    except RecursionError:
        raise Unreadable("it is nested too deeply") from None


def has_tags(text: str) -> bool:
    return "{{" in text or "{%" in text or "{#" in text


def braced(text: str) -> str:
    """YAML may hold `ref('orders')` without braces."""
    function, bracket, _ = text.partition("(")
    is_call = bracket and function.strip() in ("ref", "source", "var", "env_var")
    return f"{{{{ {text} }}}}" if is_call else text


def expression_of(tag: str) -> nodes.Expr | None:
    """What a single `{{ tag }}` puts out."""
    match parse(tag).body:
        case [nodes.Output(nodes=[expression])]:
            return expression
    return None


def dotted_name(expression: nodes.Node) -> str:
    """Such as `dbt_utils.star`; empty for any other kind of expression."""
    if isinstance(expression, nodes.Getattr) and (holder := dotted_name(expression.node)):
        return f"{holder}.{expression.attr}"
    return expression.name if isinstance(expression, nodes.Name) else ""


class Lexeme(NamedTuple):
    text: str
    start: int

    @property
    def end(self) -> int:
        return self.start + len(self.text)


@dataclass(frozen=True)
class Tag:
    """A tag, or the literal text between two."""

    kind: str  # "data", "variable", "block" or "comment"
    start: int
    end: int
    lexemes: tuple[Lexeme, ...] = ()  # between its delimiters

    @property
    def words(self) -> list[str]:
        return [lexeme.text for lexeme in self.lexemes]


def tags(source: str) -> Iterator[Tag]:
    """The tree has line numbers only, so an edit takes its places from here."""
    try:
        yield from _tags(source)
    except (TemplateSyntaxError, ValueError) as error:
        raise Unreadable(str(error)) from error


def _tags(source: str) -> Iterator[Tag]:
    start = position = 0
    inside: list[Lexeme] = []
    for _, kind, value in _JINJA.lex(source):
        if kind.endswith("_end") or kind == "raw_begin":
            value = value.rstrip()  # with `-%}` it has swallowed the whitespace that follows
        found = source.index(value, position)
        position = found + len(value)
        if kind == "data":
            yield Tag(kind, found, position)
        elif kind in ("raw_begin", "raw_end"):
            yield Tag("block", found, position, (Lexeme("raw" if kind == "raw_begin" else "endraw", found),))
        elif kind.endswith("_begin"):
            start, inside = found, []
        elif kind.endswith("_end"):
            yield Tag(kind.removesuffix("_end"), start, position, tuple(inside))
        elif kind != "whitespace":
            inside.append(Lexeme(value, found))
