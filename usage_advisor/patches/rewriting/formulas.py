"""From a calculation to its column, and from a fact to its rollup."""

import re

from sqlglot import exp, parse_one

from usage_advisor.changes import AddCalculation, NewRollup
from usage_advisor.patches.errors import Declined
from usage_advisor.patches.rewriting.query import Query, canonical, qualifier, require_flat
from usage_advisor.sql import names

_TRUNCATIONS = (exp.DateTrunc, exp.TimestampTrunc, exp.DatetimeTrunc)
_MADE_OF = {
    "hour": {"day", "week", "month", "quarter", "year"},
    "day": {"week", "month", "quarter", "year"},
    "month": {"quarter", "year"},
    "quarter": {"year"},
}


def use_calculation(query: Query, change: AddCalculation, table: str | None) -> None:
    formula, is_used = canonical(parse_one(change.sql, dialect=query.dialect)), False
    for select, instance in query.instances(table):
        own = {id(column) for column in query.columns(select, instance)}
        found = [
            node
            for node in select.find_all(type(formula))
            if canonical(node) == formula and all(id(column) in own for column in node.find_all(exp.Column))
        ]
        sides = {join.side for join in select.args.get("joins") or []}
        # On a row that an outer join made up, the column is null and the calculation may not be.
        if found and (
            sides & {"RIGHT", "FULL"} or (isinstance(instance.parent, exp.Join) and instance.parent.side)
        ):
            raise Declined("the table is on the optional side of a join")
        for node in found:
            prefix = next(node.find_all(exp.Column)).args.get("table")
            query.replace(node, exp.column(names.new(change.name, query.dialect), prefix))
        grouped = {column.name.lower() for key in _keys(select) for column in key.find_all(exp.Column)}
        if found and grouped & {column.name for column in formula.find_all(exp.Column)}:
            raise Declined("it groups by what the calculation reads")
        is_used |= bool(found)
    if not is_used:
        raise Declined("it does not have the calculation")


def _keys(select: exp.Select) -> list[exp.Expr]:
    group = select.args.get("group")
    keys = list(group.iter_expressions()) if group else []
    return [
        item for number, item in enumerate(select.expressions, 1) if exp.Literal.number(number) in keys
    ] + keys


def roll_up(query: Query, change: NewRollup, table: str | None, target: exp.Table) -> None:
    instances = query.instances(table)
    if len(instances) != 1 or instances[0][0].args.get("joins"):
        raise Declined("it does not read the fact alone")
    [(select, fact)] = instances
    require_flat(select)
    aggregates = list(select.find_all(exp.AggFunc))
    if not aggregates or select.find(exp.Window, exp.Filter, exp.Rand):
        raise Declined("it does more than aggregate")
    dimensions, measures = (
        {
            canonical(parse_one(sql, dialect=query.dialect)): exp.column(names.new(name, query.dialect))
            for name, sql in part
        }
        for part in (change.dimensions, change.measures)
    )
    own = [column for column in query.columns(select, fact) if not column.find_ancestor(exp.AggFunc)]
    keys = {key.name.lower() for key in _keys(select) if isinstance(key, exp.Column) and not key.table}
    for item in select.expressions:  # an alias that the rollup's column of that name would capture
        name, meant = item.alias.lower(), dimensions.get(canonical(item.unalias()), exp.null())
        if name in keys and name in dict(change.dimensions + change.measures) and meant.name.lower() != name:
            raise Declined(f"`{name}` would change its meaning")
    for aggregate in aggregates:
        total = _total(aggregate, measures)
        if aggregate.find_ancestor(exp.Having, exp.Order):  # where an alias may have the measure's name
            for column in total.find_all(exp.Column):
                column.set("table", qualifier(fact))
        query.replace(aggregate, total)
    for column in own:
        query.replace(*_dimension(column, dimensions))
    query.retarget(fact, target)


def _total(aggregate: exp.Expr, measures: dict[exp.Expr, exp.Column]) -> exp.Expr:
    def stored(wanted: exp.Expr) -> exp.Column:
        for formula, column in measures.items():
            if type(formula) is type(wanted) and formula.this == canonical(wanted).this:
                return column.copy()
        raise Declined("the rollup lacks one of its measures")

    if isinstance(aggregate, exp.Count):
        is_of_rows = isinstance(aggregate.this, exp.Literal)
        count = stored(exp.Count(this=exp.Star()) if is_of_rows else aggregate)
        group = aggregate.parent_select and aggregate.parent_select.args.get("group")
        if group and not group.find(exp.Rollup, exp.Cube, exp.GroupingSets):
            return exp.Sum(this=count)
        return exp.Coalesce(this=exp.Sum(this=count), expressions=[exp.Literal.number(0)])  # of no rows
    if isinstance(aggregate, exp.Sum | exp.Min | exp.Max):
        return type(aggregate)(this=stored(aggregate))
    if isinstance(aggregate, exp.Avg):
        total, rows = (
            exp.Sum(this=stored(part(this=aggregate.this.copy()))) for part in (exp.Sum, exp.Count)
        )
        return exp.Paren(this=exp.Div(this=total, expression=rows))
    raise Declined("one of its measures does not add up")


def _dimension(column: exp.Column, dimensions: dict[exp.Expr, exp.Column]) -> tuple[exp.Expr, exp.Column]:
    """The part of the query that a dimension stands in for."""
    parent = column.parent
    for node in (column, parent):
        if node and canonical(node) in dimensions:
            same = canonical(node) == canonical(dimensions[canonical(node)])
            return node, column.copy() if same else dimensions[canonical(node)].copy()
    for formula, dimension in dimensions.items():
        if isinstance(formula, _TRUNCATIONS) and formula.this == canonical(column):
            unit = formula.text("unit").lower()
            is_coarser = isinstance(parent, _TRUNCATIONS) and parent.text("unit").lower() in _MADE_OF.get(
                unit, ()
            )
            if (is_coarser and parent and not parent.args.get("zone")) or (
                unit == "day" and _cuts_at_midnight(column)
            ):
                return column, dimension.copy()
    raise Declined(f"the rollup lacks `{column.name}`")


def _cuts_at_midnight(column: exp.Column) -> bool:
    """As `column >= '2026-01-31'` does, which a whole day passes or fails."""
    if not isinstance(test := column.parent, exp.GTE | exp.LT) or column.arg_key != "this":
        return False
    bound = test.right.this if isinstance(test.right, exp.Cast) else test.right
    return isinstance(bound, exp.Literal) and re.fullmatch(r"\d{4}-\d\d-\d\d", bound.name) is not None
