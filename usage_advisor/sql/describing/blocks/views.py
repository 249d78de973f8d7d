"""Seeing through the CTEs and subqueries that only rename, filter or de-duplicate one table."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from sqlglot import exp

from usage_advisor.sql.binding.conditions import conjuncts
from usage_advisor.sql.binding.relations import Field
from usage_advisor.sql.binding.trace import Resolved
from usage_advisor.sql.blocks import Latest, Ordering

_RENAMING_CLAUSES = {"expressions", "from_", "where", "with_"}
_UNSTEADY = (exp.Query, exp.Window, exp.Rand, exp.Uuid, exp.Anonymous)

FieldOf = Callable[[exp.Expr], Field | None]  # what a column of one select's only source is bound to


@dataclass(slots=True)
class Condition:
    """From a view's WHERE."""

    node: exp.Expr
    columns: list[str]  # the table's, for each column in the node


@dataclass(slots=True)
class View:
    table: str
    base: "View | None" = None  # None for the table itself
    items: dict[Field, str | None] = field(default_factory=dict)  # the column that each copies, if it does
    conditions: Sequence[Condition] = ()
    latest: Latest | None = None  # which comes before the conditions
    numbering: dict[Field, Latest] = field(default_factory=dict)  # row numbers, of which a reader may keep 1

    def column(self, meant: Field | None) -> str | None:
        """The table's column of which a field is a copy."""
        if meant is None or meant in self.items:
            return self.items[meant] if meant else None
        if self.base:
            return self.base.column(meant)
        return meant.name if meant.origins == {(self.table, meant.name)} else None

    def keeping_first(self, test: exp.Expr, field_of: FieldOf) -> "View | None":
        """What is left after `row_number = 1`, if that is the test."""
        number = field_of(test.this) if self.numbering and is_first_row(test) else None
        if number not in self.numbering or number is None:
            return None
        return replace(self, latest=self.numbering[number], numbering={})


def is_first_row(test: exp.Expr) -> bool:
    return isinstance(test, exp.EQ | exp.LTE) and test.right == exp.Literal.number(1)


def view_of(select: Resolved, base: View, field_of: FieldOf) -> View | None:
    """Of a select whose only source is `base`."""
    node = select.node
    if any(value.is_aggregate or value.makes_rows for _, value in select.items.values()):
        return None
    view = _filtered(node, base, field_of)
    clauses = {key for key, value in node.args.items() if value} - _RENAMING_CLAUSES
    if view is None or (not (latest := _deduplication(node, clauses, view, field_of)) and clauses):
        return None
    items, numbering = {}, {}
    for output, (item, _) in select.items.items():
        items[output] = base.column(field_of(item.unalias()))
        if numbered := first_rows(item.unalias(), view, field_of):
            numbering[output] = numbered
    if not clauses and len(view.conditions) == len(base.conditions):
        numbering |= view.numbering
    return View(base.table, base, items, view.conditions, latest or view.latest, {} if latest else numbering)


def _filtered(node: exp.Select, view: View, field_of: FieldOf) -> View | None:
    for test in conjuncts(node):
        if first := view.keeping_first(test, field_of):
            view = first
            continue
        columns = [view.column(field_of(column)) for column in test.find_all(exp.Column)]
        if not all(columns) or test.find(*_UNSTEADY, exp.Star, exp.Parameter, exp.PositionalColumn):
            return None
        view = replace(view, conditions=[*view.conditions, Condition(test, list(filter(None, columns)))])
    return view


def _deduplication(node: exp.Select, clauses: set[str], view: View, field_of: FieldOf) -> Latest | None:
    if clauses == {"qualify"} and is_first_row(test := node.args["qualify"].this.unnest()):
        window = test.this
        if isinstance(window, exp.Column) and not field_of(window):
            window = next((item.this for item in node.expressions if item.alias == window.name), window)
        return first_rows(window, view, field_of)
    if clauses == {"distinct", "order"} and isinstance(on := node.args["distinct"].args.get("on"), exp.Tuple):
        return _latest(on.expressions, node.args["order"].expressions, view, field_of)
    return None


def first_rows(window: exp.Expr, view: View, field_of: FieldOf) -> Latest | None:
    """Those to which a window gives the number 1."""
    if not (isinstance(window, exp.Window) and isinstance(window.this, exp.RowNumber)):
        return None
    order = window.args.get("order")
    if not order or window.args.get("alias"):
        return None
    return _latest(window.args.get("partition_by") or [], order.expressions, view, field_of)


def _latest(key: list[exp.Expr], order: list[exp.Expr], view: View, field_of: FieldOf) -> Latest | None:
    """Filtering before a de-duplication is not filtering after it, so the rows must be all of the table's."""
    columns = [view.column(field_of(part)) or "" for part in key]
    orderings = [
        Ordering(
            view.column(field_of(o.this)) or "", bool(o.args.get("desc")), bool(o.args.get("nulls_first"))
        )
        for o in order
    ]
    orderings = [ordering for ordering in orderings if ordering.column not in columns]
    if view.conditions or view.latest or not (columns and orderings):
        return None
    if "" in columns or not all(ordering.column for ordering in orderings):
        return None
    return Latest(tuple(sorted(set(columns))), tuple(orderings))
