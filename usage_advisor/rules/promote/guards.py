"""A calculation that can fail keeps the filter under which people ran it, since a column takes every row."""

import re
from collections.abc import Collection, Iterable

from sqlglot import exp, parse_one
from sqlglot.errors import SqlglotError

from usage_advisor.analysis.models import Model
from usage_advisor.analysis.storing import variance_of
from usage_advisor.analysis.traffic.demand import Query
from usage_advisor.sql.binding.conditions import conjuncts
from usage_advisor.sql.quiet import quiet_sqlglot

_MAY_FILTER = re.compile(r"\b(where|having|qualify|join|filter)\b", re.IGNORECASE)
_PARTIAL = (exp.Ln, exp.Log, exp.Sqrt, exp.ToNumber, exp.StrToDate, exp.StrToTime, exp.ParseJSON)
_DIVISIONS = (exp.Div, exp.IntDiv, exp.Mod)
_NOT_OF_THE_ROW = (exp.Query, exp.Placeholder, exp.Parameter)
_MOST_PARSED = 50


@quiet_sqlglot()
def guarded(sql: str, model: Model, queries: Collection[Query], dialect: str) -> str | None:
    """The calculation, made safe for every row. None if no one filter was common to its queries."""
    formula = parse_one(sql, dialect=dialect)
    risks = [node for node in formula.walk() if _can_fail(node) and not node.find_ancestor(exp.Case, exp.If)]
    statements = [query.shape.statement for query in queries]
    if not risks or not all(_MAY_FILTER.search(statement.text) for statement in statements):
        return sql
    if all(isinstance(risk, _DIVISIONS) for risk in risks):
        for risk in risks:
            risk.set(
                "expression", exp.Nullif(this=risk.expression.unnest(), expression=exp.Literal.number(0))
            )
        return formula.sql(dialect)
    texts = [text for each in statements[:_MOST_PARSED] for text in (each.text, *each.other_samples)]
    common = set.intersection(*(set(_filters(text, model, dialect)) for text in texts))
    if not common:
        return None
    return exp.case().when(exp.and_(*sorted(common), dialect=dialect), formula).sql(dialect)


def _can_fail(node: exp.Expr) -> bool:
    if isinstance(node, _DIVISIONS):
        return not isinstance(node.expression.unnest(), exp.Literal | exp.Nullif) and not node.args.get(
            "safe"
        )
    if type(node) is exp.Cast:
        return not node.is_type(*exp.DataType.TEXT_TYPES) and node.find(exp.Column) is not None
    return isinstance(node, _PARTIAL) and not node.args.get("safe")


def _filters(text: str, model: Model, dialect: str) -> Iterable[str]:
    """Of a plain select from the model alone, over its bare columns."""
    try:
        select = parse_one(text, dialect=dialect)
    except (SqlglotError, RecursionError):
        return
    if not isinstance(select, exp.Select) or len(list(select.find_all(exp.Select, exp.Table))) > 2:
        return
    for test in conjuncts(select):
        names = [column.name.lower() for column in test.find_all(exp.Column)]
        if names and set(names) <= set(model.columns) and not test.find(*_NOT_OF_THE_ROW):
            bare = test.transform(lambda n: exp.column(n.name.lower()) if isinstance(n, exp.Column) else n)
            if not variance_of(sql := bare.sql(dialect, comments=False)):
                yield sql
