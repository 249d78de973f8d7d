"""Business logic in select lists, in a form that matches across aliases, case and layout."""

import re
from collections.abc import Iterator
from itertools import islice

from sqlglot import exp

from connectors.credentials import holds_credential
from usage_advisor.sql.binding.search import nodes_of
from usage_advisor.sql.binding.trace import Trace
from usage_advisor.sql.reads import Calculation, Statement

_LOGIC = {
    exp.Case,
    exp.If,
    exp.Add,
    exp.Sub,
    exp.Mul,
    exp.Div,
    exp.SafeDivide,
    exp.DateDiff,
    exp.TimestampDiff,
}
_NOT_OF_ONE_ROW = (exp.AggFunc, exp.Window, exp.Query, exp.Placeholder, exp.Parameter, exp.Star)
_CLOCKS = (exp.CurrentDate, exp.CurrentTimestamp, exp.CurrentDatetime, exp.Rand)
_MAX_NODES = 500  # of a select item
_MARK = re.compile(r"\S")


def find_calculations(trace: Trace, statement: Statement) -> tuple[Calculation, ...]:
    found: dict[Calculation, None] = {}
    for select in trace.selects:
        for item in select.expressions:
            for node in _candidates(item):
                if _is_constant(node, statement) and (each := _describe(node, item, trace)):
                    found[each] = None
    return tuple(found)


def _is_constant(node: exp.Expr, statement: Statement) -> bool:
    """A literal that differs between runs is a parameter, and no part of a definition.

    The runs of one shape differ only in their values, so it is enough to look for the same text in each.
    """
    if not statement.other_samples or not node.find(exp.Literal):
        return True
    places = [part.meta for part in node.find_all(exp.Literal, exp.Identifier) if "start" in part.meta]
    if not places:
        return True
    start, end = min(place["start"] for place in places), max(place["end"] for place in places) + 1
    next_mark = _MARK.search(statement.text, end)  # which tells 10 from 100, and a list from a longer one
    written = statement.text[start : next_mark.end() if next_mark else end]
    return all(written in sample for sample in statement.other_samples)


def _candidates(item: exp.Expr) -> Iterator[exp.Expr]:
    """The outermost pieces of logic, under whatever aggregates, casts and defaults wrap them."""
    if isinstance(item.unalias(), exp.Column) or not any(nodes_of(item, _LOGIC)):
        return
    if next(islice(item.bfs(), _MAX_NODES, None), None):
        return
    stack = [item]
    while stack:
        node = stack.pop()
        # Looker's symmetric aggregates hide under SUM(DISTINCT ...).
        if isinstance(node, exp.Column | exp.Query) or (
            isinstance(node, exp.Sum) and isinstance(node.this, exp.Distinct)
        ):
            continue
        if type(node) in _LOGIC and not node.find(*_NOT_OF_ONE_ROW):
            if not _is_measure_filter(node):
                yield node
        else:
            stack.extend(node.iter_expressions())


def _is_measure_filter(node: exp.Expr) -> bool:
    """`sum(case when status = 'won' then amount end)` is a filter, and its values are a filter's."""
    if isinstance(node, exp.Case) and len(node.args["ifs"]) == 1:
        otherwise = node.args.get("default")
    elif isinstance(node, exp.If):
        otherwise = node.args.get("false")
    else:
        return False
    is_nothing = otherwise is None or isinstance(otherwise, exp.Null) or otherwise.name == "0"
    return is_nothing and node.find_ancestor(exp.AggFunc) is not None


def _describe(node: exp.Expr, item: exp.Expr, trace: Trace) -> Calculation | None:
    origins = [trace.origins.get(id(column)) for column in node.find_all(exp.Column)]
    columns = [origin for origin in origins if origin]
    tables = {table for table, _ in columns}
    if len(columns) < len(origins) or len(tables) != 1:
        return None
    if node.find(*_CLOCKS):
        return None  # as a column it would freeze at build time
    if len(set(columns)) == 1 and not isinstance(node, exp.Case | exp.If | exp.Mul | exp.Div):
        return None  # a shift, such as a time zone's
    names = [name for _, name in columns]
    sql = _canonical(node, names).sql(trace.dialect, comments=False, copy=False)
    if "'" in sql and holds_credential(sql, type(trace.dialect).__name__.lower()):
        return None  # the store has masked it, and no model should spell it
    return Calculation(
        tables.pop(), sql, tuple(sorted(set(names))), item.alias.lower(), _is_only_input(node, item)
    )


def _is_only_input(node: exp.Expr, item: exp.Expr) -> bool:
    while node is not item and node.parent:
        node = node.parent
        if type(node) in _LOGIC or (isinstance(node, exp.Avg) and not item.alias.lower().startswith("avg_")):
            return True
    return False


def _canonical(node: exp.Expr, names: list[str]) -> exp.Expr:
    """A copy with these names for its columns, and no needless brackets."""
    canonical = node.copy()
    for column, name in zip(list(canonical.find_all(exp.Column)), names, strict=True):
        column.replace(exp.column(name))
    for paren in list(canonical.find_all(exp.Paren)):
        is_operand = isinstance(paren.parent, exp.Binary | exp.Unary | exp.Predicate)
        if isinstance(paren.this, exp.Column | exp.Literal | exp.Paren) or not is_operand:
            paren.replace(paren.this)
    return canonical
