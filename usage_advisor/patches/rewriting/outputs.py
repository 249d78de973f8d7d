"""Keeping the names of outputs that have no alias, which a warehouse makes from their SQL."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress

import duckdb
from sqlglot import Dialect, TokenType, exp, parse_one
from sqlglot.dialects import DuckDB
from sqlglot.errors import SqlglotError
from sqlglot.tokenizer_core import Token

from connectors.platforms import platform_of
from connectors.platforms.syntax import OutputNaming
from usage_advisor.sql import names
from usage_advisor.sql.parsing.words import NESTING

_AROUND_ITEMS = {TokenType.SELECT, TokenType.DISTINCT, TokenType.COMMA, TokenType.FROM}


class OutputNames:
    """Made before the tree is edited."""

    def __init__(self, tree: exp.Expr, text: str, dialect: str):
        self._dialect = dialect
        inner = (q.this for q in tree.find_all(exp.CTE, exp.Subquery) if _is_read_as_table(q))
        selects = {id(select): select for select in map(_first_select, (tree, *inner)) if select}
        items = [
            item
            for select in selects.values()
            for item in select.expressions
            if not isinstance(item, exp.Alias | exp.Column) and item.find(exp.Column, exp.AggFunc, exp.Table)
        ]
        texts = dict(self._parsed(_texts_of_items(text, dialect))) if items else {}
        self._names = [(item, self._name(item, texts.get(item) or item.sql(dialect))) for item in items]

    def restore(self, replaced: Mapping[int, exp.Expr]) -> None:
        for old, name in self._names:
            item = replaced.get(id(old), old)
            if name and name != self._name(item, names.sql(item, self._dialect)):
                item.replace(alias := exp.Alias(alias=name))
                alias.set("this", item)

    def _parsed(self, texts: Iterator[str]) -> Iterator[tuple[exp.Expr, str]]:
        """sqlglot keeps neither an item's text nor its place, so its text is the one that parses to it."""
        for text in texts:
            with suppress(SqlglotError):
                yield from ((item, text) for item in parse_one(f"select {text}", self._dialect).expressions)

    def _name(self, item: exp.Expr, text: str) -> exp.Identifier | None:
        naming = platform_of(self._dialect).syntax.output_naming
        inner = item.unnest()
        while isinstance(inner, exp.Cast) and naming is OutputNaming.FUNCTION:
            inner = inner.this.unnest()
        if isinstance(inner, exp.Column):
            name: exp.Identifier = inner.this.copy()
            return name
        if naming is OutputNaming.NUMBER:
            return None
        if naming is OutputNaming.FUNCTION:
            called = re.match(r"(\w+)\s*\(", text) if isinstance(item, exp.Func) else None
            return names.new(called[1].lower(), self._dialect) if called else None
        if isinstance(Dialect.get_or_raise(self._dialect), DuckDB):  # which can be asked
            with suppress(duckdb.Error):
                text = duckdb.SQLExpression(text).get_name()
        return exp.to_identifier(names.stored(text, self._dialect), quoted=True)


def _is_read_as_table(query: exp.Expr) -> bool:
    return isinstance(query.parent, exp.With | exp.From | exp.Join | exp.Lateral)


def _first_select(query: exp.Expr) -> exp.Select | None:
    while isinstance(query, exp.SetOperation | exp.Subquery):
        query = query.this
    return query if isinstance(query, exp.Select) else None


def _texts_of_items(text: str, dialect: str) -> Iterator[str]:
    """Of every select list."""
    tokens = Dialect.get_or_raise(dialect).tokenize(text)
    for place, token in enumerate(tokens):
        if token.token_type is TokenType.SELECT:
            yield from (text[item[0].start : item[-1].end + 1] for item in _items(tokens[place:]) if item)


def _items(tokens: list[Token]) -> Iterator[list[Token]]:
    item: list[Token] = []
    depth = 0
    for token in tokens:
        kind = token.token_type
        depth += NESTING.get(kind, 0)
        if depth > 0 or (depth == 0 and kind not in _AROUND_ITEMS):
            item.append(token)
            continue
        yield item
        if depth < 0 or kind is TokenType.FROM:
            return
        item = []
