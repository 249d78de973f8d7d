"""A model under one choice of its Jinja branches: parsed SQL, each token traceable to the file."""

from bisect import bisect_right
from collections.abc import Callable
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from sqlglot import Dialect, TokenType, exp
from sqlglot.errors import SqlglotError

from usage_advisor.patches.errors import Declined
from usage_advisor.patches.source import template
from usage_advisor.sql import names
from usage_advisor.sql.parsing.words import NESTING

UNKNOWN = "__unknown_macro__"  # stands for a macro that the last compilation did not show
_OPEN = {kind for kind, step in NESTING.items() if step > 0}
_CLOSE = NESTING.keys() - _OPEN
_AFTER_ITEMS = {
    *(TokenType.FROM, TokenType.WHERE, TokenType.GROUP_BY, TokenType.ORDER_BY, TokenType.LIMIT),
    *(TokenType.UNION, TokenType.INTERSECT, TokenType.EXCEPT, TokenType.SEMICOLON),
}


class Tokens(NamedTuple):
    first: int
    last: int


class Rendering:
    """Identifiers in `tree` are lower-cased; each keeps its stored spelling in `meta`."""

    def __init__(self, text: str, choices: template.Choices, expand: Callable[[str], str], dialect: str):
        self.text, self.choices, self.dialect = text, choices, dialect
        self.sql, self._placed = template.render(template.parse(text), choices, expand)
        self.tree = self._parse()

    def _parse(self) -> exp.Query:
        dialect = Dialect.get_or_raise(self.dialect)
        try:
            self.tokens = dialect.tokenize(self.sql)
            for index, token in enumerate(self.tokens):
                # The parser keeps no position for a select, but hands it the comments of its keyword.
                token.comments = [str(index)] if token.token_type is TokenType.SELECT else []
            trees = dialect.parser().parse(self.tokens, self.sql)
        except (SqlglotError, RecursionError) as error:
            cause = "it relies on a macro whose output is unknown" if UNKNOWN in self.sql else None
            raise Declined(cause or "its SQL cannot be parsed") from error
        tree = trees[0] if len(trees) == 1 else None
        if not isinstance(tree, exp.Query):
            raise Declined("it is not one query, or a macro writes it")
        for name in tree.find_all(exp.Identifier):
            if name.name == UNKNOWN and (name.arg_key == "alias" or isinstance(name.parent, exp.TableAlias)):
                raise Declined("it relies on a macro whose output is unknown")
            name.meta["stored"] = names.stored(name.name, self.dialect, quoted=name.quoted)
            name.set("this", name.name.lower())
        return tree

    @property
    def unknown_tags(self) -> list[str]:
        return [placed.piece.text for placed in self._placed if self.sql.startswith(UNKNOWN, placed.at)]

    def keyword(self, select: exp.Select) -> int:
        """The index of the token that opens a select."""
        if not select.comments:
            raise Declined("one of its queries does not start with `select`")
        return int(select.comments[0])

    def items(self, select: exp.Select) -> list[Tokens]:
        """The tokens of each item of a select. A comma is the token between two items."""
        first = self.keyword(select) + 1
        if self.kind(first) in (TokenType.DISTINCT, TokenType.ALL):
            first = self.closing(first + 2) + 1 if self.kind(first + 1) is TokenType.ON else first + 1
        bounds, index = [first - 1], first
        while not self._ends_items(index):
            if self.kind(index) is TokenType.COMMA:
                bounds.append(index)
            index = (self.closing(index) if self.kind(index) in _OPEN else index) + 1
        items = [Tokens(a + 1, b - 1) for a, b in pairwise([*bounds, index]) if b > a + 1]
        if (
            len(items) != len(select.expressions)
            or select.args.get("kind")
            or self.kind(first) is TokenType.TOP
        ):
            raise Declined("the items of its select cannot be told apart")
        return items

    def _ends_items(self, index: int) -> bool:
        kind = self.kind(index)
        if kind is TokenType.FROM:  # `is distinct from`
            return self.kind(index - 1) is not TokenType.DISTINCT
        if self.kind(index - 1) in (TokenType.DOT, TokenType.COLON, TokenType.ALIAS):
            return kind is None
        if kind is TokenType.EXCEPT and self.kind(index - 1) is TokenType.STAR:
            return False
        return kind is None or kind in _CLOSE or kind in _AFTER_ITEMS

    def copy_of_tree(self) -> tuple[exp.Query, dict[int, exp.Expr]]:
        """With its nodes, by the ids of those that they copy."""
        copy = self.tree.copy()
        return copy, {id(node): twin for node, twin in zip(self.tree.walk(), copy.walk(), strict=True)}

    def kind(self, index: int) -> TokenType | None:
        return self.tokens[index].token_type if 0 <= index < len(self.tokens) else None

    def closing(self, index: int) -> int:
        """The bracket that closes the one at an index."""
        depth = 0
        while depth := depth + (self.kind(index) in _OPEN) - (self.kind(index) in _CLOSE):
            index += 1
        return index

    @cached_property
    def stray_commas(self) -> int:
        """sqlglot overlooks these, and a warehouse may not."""
        ends = {TokenType.COMMA, None, *_CLOSE, *_AFTER_ITEMS}
        return sum(
            self.kind(index + 1) in ends or self.kind(index - 1) in (TokenType.SELECT, TokenType.DISTINCT)
            for index, token in enumerate(self.tokens)
            if token.token_type is TokenType.COMMA
        )

    def token_of(self, node: exp.Expr) -> int:
        """The index of an identifier's or literal's token."""
        return bisect_right(self.tokens, node.meta["start"], key=lambda token: token.start) - 1

    def origin(self, index: int) -> template.Placed:
        return self._origin_at(self.tokens[index].start)

    def is_literal(self, index: int) -> bool:
        """Whether the file spells out the whole token."""
        origin = self.origin(index)
        return origin.piece.kind is template.Kind.TEXT and origin is self._origin_at(self.tokens[index].end)

    def span(self, first: int, last: int | None = None) -> tuple[int, int]:
        """The part of the file that puts out these tokens and no others, with each `if` in it whole."""
        last = first if last is None else last
        begin, finish = self.tokens[first].start, self.tokens[last].end
        head, tail = self._origin_at(begin), self._origin_at(finish)
        start, end = head.piece.start, tail.piece.end
        if head.piece.kind is template.Kind.TEXT:
            start += begin - head.at
        if tail.piece.kind is template.Kind.TEXT:
            end = tail.piece.start + finish - tail.at + 1
        start = min([start, *(block.start for block, _ in set(head.nesting) - set(tail.nesting))])
        end = max([end, *(block.end for block, _ in set(tail.nesting) - set(head.nesting))])
        for neighbour in (first - 1, last + 1):
            piece = self.origin(neighbour).piece if self.kind(neighbour) else None
            if piece and start <= piece.start and piece.end <= end:
                raise Declined("that part of its SQL comes from a macro or a loop")
        return start, end

    def _origin_at(self, offset: int) -> template.Placed:
        return self._placed[bisect_right(self._placed, offset, key=lambda placed: placed.at) - 1]
