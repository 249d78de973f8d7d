"""Queries that only group rows and add up columns, which a rollup could answer."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from sqlglot import exp

from usage_advisor.sql.binding.trace import Trace
from usage_advisor.sql.describing.date_parts import date_part_of
from usage_advisor.sql.reads import ANY, Aggregation, Column, Group, Measure

_MEASURES: dict[type, tuple[str, ...]] = {
    exp.Sum: ("sum",),
    exp.Count: ("count",),
    exp.Min: ("min",),
    exp.Max: ("max",),
    exp.Avg: ("sum", "count"),
}
_NOTED = (exp.Column, exp.DynamicIdentifier, exp.AggFunc)


@dataclass
class _Asked:
    groups: set[Group] = field(default_factory=set)
    filters: set[Group] = field(default_factory=set)
    measures: set[Measure] = field(default_factory=set)


def aggregations(trace: Trace) -> tuple[Aggregation, ...]:
    """What it asks of each of its tables. A count of rows goes to all, and the keys of joins to none."""
    doing = [each for each in trace.selects if not _only_passes_on(each)] if trace.is_model else trace.selects
    if not trace.aggregates or len(doing) != 1 or trace.stacks:
        return ()
    asked = {table: _Asked() for table in sorted(trace.tables)}
    for clause in doing[0].iter_expressions():
        if clause.arg_key in ("from_", "joins", "with_"):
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


def _only_passes_on(select: exp.Select) -> bool:
    """As a model's import CTEs do, and its closing `select * from final`."""
    clauses = {key for key, value in select.args.items() if value}
    return clauses <= {"with_", "expressions", "from_"} and select.expressions == [exp.Star()]


def _noted(clause: exp.Expr) -> Iterator[exp.Expr]:
    """Its aggregates, and the columns outside them."""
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
    if column := trace.origins.get(id(node)):
        table, name = column
        (asked[table].filters if is_filter else asked[table].groups).add(Group(name, date_part_of(node)))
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
