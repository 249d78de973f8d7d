"""Kinds of query that the rules care about: peeks, probes, flag filters and plain aggregations."""

import re
from collections.abc import Iterator

from sqlglot import exp

from usage_advisor.sql.reads import ANY, ONE_VALUE, Aggregation, Column, Purpose
from usage_advisor.sql.trace import Trace

PEEK_ROWS = 1000

_MEASURES = {
    exp.Sum: ("sum",),
    exp.Count: ("count",),
    exp.Min: ("min",),
    exp.Max: ("max",),
    exp.Avg: ("sum", "count"),
}
_TRUNCATIONS = (exp.DateTrunc, exp.TimestampTrunc, exp.DatetimeTrunc)
_TIME_OF_DAY = re.compile(
    r"\d[ T](?!00:00(:00)?(?![:\d])|23:59)\d\d:\d\d|^(\d+ )?(hour|minute|second)s?$", re.IGNORECASE
)
_DATE_PARTS = ("day", "week", "month", "quarter", "year")


def purpose(select: exp.Select) -> Purpose:
    if is_probe(select):
        return Purpose.PROBE
    return Purpose.PEEK if is_peek(select) else Purpose.ROWS


def is_peek(select: exp.Select) -> bool:
    """`select * from t limit 100`"""
    clauses = {name for name, content in select.args.items() if content}
    rows = _limit(select)
    return (
        clauses == {"expressions", "from_", "limit"}
        and isinstance(table := select.args["from_"].this, exp.Table)
        and not table.args.get("pivots")
        and all(e.is_star for e in select.expressions)
        and rows is not None
        and rows <= PEEK_ROWS
    )


def is_probe(select: exp.Select) -> bool:
    """`limit 0` or `where 1 = 0`: how tools ask for a result's columns."""
    return _limit(select) == 0 or any(
        (isinstance(test, exp.Boolean) and not test.this)
        or (isinstance(test, exp.EQ) and len({_integer(test.left), _integer(test.right)} - {None}) == 2)
        for test in conjuncts(select)
    )


def flag_filters(trace: Trace) -> frozenset[tuple[Column, str]]:
    flags = set()
    for select in trace.selects:
        for test in conjuncts(select):
            is_slice = trace.is_model and isinstance(test, exp.EQ) and test.right.is_string
            node, state = (test.this, ONE_VALUE) if is_slice else _flag(test)
            if column := trace.origins.get(id(node)):
                flags.add((column, state))
    return frozenset(flags)


def aggregation(select: exp.Select, trace: Trace) -> Aggregation | None:
    """Describe a query that only groups one table and adds up its columns."""
    if not trace.aggregates or len(trace.selects) > 1 or len(trace.tables) != 1 or select.args.get("joins"):
        return None
    groups, filters, measures = set(), set(), set()
    in_where = set(map(id, select.args["where"].find_all(exp.Column))) if select.args.get("where") else set()
    for node in select.walk(prune=lambda n: isinstance(n, (exp.AggFunc, *_TRUNCATIONS))):
        if isinstance(node, exp.AggFunc):
            column = trace.origins.get(id(node.this))
            is_row_count = isinstance(node, exp.Count) and isinstance(node.this, exp.Star | exp.Literal)
            if (
                type(node) not in _MEASURES
                or not (column or is_row_count)
                or isinstance(node.parent, exp.Window | exp.Filter)
            ):
                return None
            measures |= {(function, column[1] if column else ANY) for function in _MEASURES[type(node)]}
        elif isinstance(node, _TRUNCATIONS):
            column, part = trace.origins.get(id(node.this)), node.text("unit").lower()
            if column and part in _DATE_PARTS:
                groups.add((column[1], part))
            elif node.find(exp.Column):
                return None
        elif column := trace.origins.get(id(node)):
            if id(node) in in_where:
                if _splits_days(node.find_ancestor(exp.Predicate) or node):
                    return None
                filters.add(column[1])
            else:
                groups.add((column[1], ""))
    if not measures:
        return None
    return Aggregation(next(iter(trace.tables)), frozenset(groups), frozenset(filters), frozenset(measures))


def _splits_days(test: exp.Expr) -> bool:
    """It goes by the time of day, which no daily rollup keeps."""
    return bool(test.find(exp.Hour, exp.Minute)) or any(
        _TIME_OF_DAY.search(part.name) for part in test.find_all(exp.Literal, exp.Var)
    )


def _limit(select: exp.Select) -> int | None:
    limit = select.args.get("limit")
    return _integer(limit and (limit.args.get("expression") or limit.args.get("count")))


def _integer(node: exp.Expr | None) -> int | None:
    return int(node.name) if isinstance(node, exp.Literal) and node.is_int else None


def conjuncts(select: exp.Select) -> Iterator[exp.Expr]:
    stack = [select.args["where"].this] if select.args.get("where") else []
    while stack:
        node = stack.pop().unnest()
        if isinstance(node, exp.And):
            stack += [node.left, node.right]
        else:
            yield node


def _flag(test: exp.Expr) -> tuple[exp.Expr, str]:
    """The column that a test is about, and the state that it asks for."""
    opposite = {"true": "false", "false": "true", "null": "not null", "not null": "null"}
    test = test.unnest()
    if isinstance(test, exp.Not):
        node, state = _flag(test.this)
        return node, opposite[state]
    if isinstance(test, exp.Coalesce):
        return _flag(test.this)
    if isinstance(test, exp.Is) and isinstance(test.right, exp.Null):
        return test.left.unnest(), "not null" if test.args.get("negate") else "null"
    if isinstance(test, exp.Is | exp.EQ | exp.NEQ) and isinstance(test.right, exp.Boolean):
        node, state = _flag(test.left)
        return node, state if test.right.this != isinstance(test, exp.NEQ) else opposite[state]
    return test, "true"
