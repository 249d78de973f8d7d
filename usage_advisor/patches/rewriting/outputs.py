"""Keeping the names of outputs that have no alias, which a warehouse makes from their SQL."""

import duckdb
from sqlglot import Dialect, exp
from sqlglot.dialects import DuckDB

from connectors.platforms import platform_of
from usage_advisor.sql import names


class OutputNames:
    """Made before the tree is edited."""

    def __init__(self, tree: exp.Expr, dialect: str):
        self._dialect = dialect
        selects = [_first_select(tree)]
        if selects[0] and selects[0].is_star:
            selects = [_first_select(inner.this) for inner in tree.find_all(exp.CTE, exp.Subquery)] + selects
        self._before = [
            (item, item.copy())
            for select in dict.fromkeys(filter(None, selects))
            for item in select.expressions
            if not isinstance(item, exp.Alias | exp.Column) and item.find(exp.Column)
        ]

    def restore(self) -> None:
        for item, before in self._before:
            if item.arg_key == "expressions" and item != before and (name := self._name(before)):
                item.replace(alias := exp.Alias(alias=name))
                alias.set("this", item)

    def _name(self, item: exp.Expr) -> exp.Identifier | None:
        is_by_text = platform_of(self._dialect).syntax.names_outputs_by_text
        inner = item.unnest()
        while isinstance(inner, exp.Cast) and not is_by_text:
            inner = inner.this.unnest()
        if isinstance(inner, exp.Column):
            name: exp.Identifier = inner.this.copy()
            return name
        if not is_by_text:
            return None
        text = item.sql(self._dialect, comments=False)
        if isinstance(Dialect.get_or_raise(self._dialect), DuckDB):  # which can be asked
            return exp.to_identifier(duckdb.SQLExpression(text).get_name(), quoted=True)
        return exp.to_identifier(names.stored(text, self._dialect), quoted=True)


def _first_select(query: exp.Expr) -> exp.Select | None:
    while isinstance(query, exp.SetOperation | exp.Subquery):
        query = query.this
    return query if isinstance(query, exp.Select) else None
