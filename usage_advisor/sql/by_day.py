"""Whether a SELECT could work on its input's latest days alone, and leave older rows as they are."""

from typing import NamedTuple

from sqlglot import exp, parse_one
from sqlglot.errors import SqlglotError

from usage_advisor.sql.quiet import quiet_sqlglot

_ACROSS_ROWS = (exp.Join, exp.Window, exp.Limit, exp.Fetch, exp.Except, exp.Intersect, exp.Pivot)
_ACROSS_GROUPS = (exp.Rollup, exp.Cube, exp.GroupingSets)
_CLOCKS = (exp.CurrentDate, exp.CurrentTimestamp, exp.CurrentDatetime, exp.Localtimestamp)


class Flow(NamedTuple):
    """Each row comes from one row of the input or, if it `aggregates`, from one group of them."""

    aggregates: bool


@quiet_sqlglot()
def flow_of(sql: str, dialect: str) -> Flow | None:
    """None if a new row of the input, or the passing of time, could change any older row."""
    try:
        tree = parse_one(sql, dialect=dialect)
    except (SqlglotError, RecursionError):
        return None
    if tree.find(*_ACROSS_ROWS, *_ACROSS_GROUPS) or not all(map(_ends_a_range, tree.find_all(*_CLOCKS))):
        return None
    selects = list(tree.find_all(exp.Select))
    grouping = [select for select in selects if _aggregates(select)]
    if any(map(_is_lookup, selects)) or len(grouping) > 1:
        return None
    return Flow(aggregates=bool(grouping))


def _ends_a_range(clock: exp.Expr) -> bool:
    """As in `where sent_at <= current_timestamp`, which only keeps out the future."""
    return isinstance(clock.parent, exp.LT | exp.LTE) and clock.arg_key == "expression"


def _aggregates(select: exp.Select) -> bool:
    return bool(select.args.get("group")) or any(item.find(exp.AggFunc) for item in select.expressions)


def _is_lookup(select: exp.Select) -> bool:
    """A subquery in a condition or a column, and not in FROM."""
    return isinstance(select.find_ancestor(exp.From, exp.CTE, exp.Select), exp.Select)
