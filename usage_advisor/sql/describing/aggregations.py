"""Queries that only group rows and add up columns, which a rollup could answer."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from sqlglot import exp

from usage_advisor.sql.binding.trace import Trace
from usage_advisor.sql.reads import ANY, Aggregation, Column, Group, Measure

_MEASURES: dict[type, tuple[str, ...]] = {
    exp.Sum: ("sum",),
    exp.Count: ("count",),
    exp.Min: ("min",),
    exp.Max: ("max",),
    exp.Avg: ("sum", "count"),
}
_TRUNCATIONS = (exp.DateTrunc, exp.TimestampTrunc, exp.DatetimeTrunc)
_NOTED = (exp.Column, exp.DynamicIdentifier, exp.AggFunc, *_TRUNCATIONS)
_TIME_OF_DAY = re.compile(
    r"\d[ T](?!00:00(:00)?(?![:\d])|23:59)\d\d:\d\d|^(\d+ )?(hour|minute|second)s?$", re.IGNORECASE
)
_DATE_PARTS = ("day", "week", "month", "quarter", "year")


@dataclass
class _Asked:
    groups: set[Group] = field(default_factory=set)
    filters: set[str] = field(default_factory=set)
    measures: set[Measure] = field(default_factory=set)


def aggregations(select: exp.Select, trace: Trace) -> tuple[Aggregation, ...]:
    """What it asks of each of its tables. A count of rows goes to all, and the keys of joins to none."""
    if not trace.aggregates or len(trace.selects) > 1:
        return ()
    asked = {table: _Asked() for table in sorted(trace.tables)}
    for clause in select.iter_expressions():
        if clause.arg_key in ("from_", "joins"):
            continue
        for node in _noted(clause):
            if not _note(node, clause.arg_key == "where", asked, trace):
                return ()
    if not any(each.measures for each in asked.values()):
        return ()
    return tuple(
        Aggregation(table, frozenset(each.groups), frozenset(each.filters), frozenset(each.measures))
        for table, each in asked.items()
    )


def _noted(clause: exp.Expr) -> Iterator[exp.Expr]:
    """Its aggregates and truncations, and the columns outside them."""
    stack = [clause]
    for node in stack:
        if isinstance(node, _NOTED):
            yield node
        else:
            stack += node.iter_expressions()


def _note(node: exp.Expr, is_filter: bool, asked: dict[str, _Asked], trace: Trace) -> bool:
    """Says whether a rollup could still answer."""
    if isinstance(node, exp.AggFunc):
        return _note_measure(node, trace.origins.get(id(node.this)), asked)
    if isinstance(node, _TRUNCATIONS):
        column, part = trace.origins.get(id(node.this)), node.text("unit").lower()
        if not column or part not in _DATE_PARTS:
            return not node.find(exp.Column)
        table, name = column
        asked[table].groups.add(Group(name, part))
    elif column := trace.origins.get(id(node)):
        table, name = column
        if is_filter:
            asked[table].filters.add(name)
            return not _splits_days(node.find_ancestor(exp.Predicate) or node)
        asked[table].groups.add(Group(name, ""))
    return True


def _note_measure(node: exp.Expr, column: Column | None, asked: dict[str, _Asked]) -> bool:
    if type(node) not in _MEASURES or isinstance(node.parent, exp.Window | exp.Filter):
        return False
    if column:
        table, name = column
        asked[table].measures.update(Measure(function, name) for function in _MEASURES[type(node)])
        return True
    for each in asked.values():
        each.measures.add(Measure("count", ANY))
    return isinstance(node, exp.Count) and isinstance(node.this, exp.Star | exp.Literal)


def _splits_days(test: exp.Expr) -> bool:
    """It goes by the time of day, which no daily rollup keeps."""
    return bool(test.find(exp.Hour, exp.Minute)) or any(
        _TIME_OF_DAY.search(part.name) for part in test.find_all(exp.Literal, exp.Var)
    )
