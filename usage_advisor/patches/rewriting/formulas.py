"""From a calculation to its column, and from a fact to its rollup."""

from sqlglot import Dialect, exp, parse_one
from sqlglot.dialects import Postgres

from usage_advisor.changes import AddCalculation, NewRollup
from usage_advisor.marts.rollups import Rollup, makes_up
from usage_advisor.patches.errors import Declined
from usage_advisor.patches.rewriting.groupings import group_keys
from usage_advisor.patches.rewriting.query import Query, Target, canonical, qualifier, require_flat
from usage_advisor.sql import names
from usage_advisor.sql.describing.aggregations import aggregations
from usage_advisor.sql.describing.date_parts import TRUNCATIONS, date_part_of
from usage_advisor.sql.reads import ANY, Group, Measure

_ROLLED_UP = {"expressions", "from_", "where", "group", "having", "distinct", "order", "limit", "offset"}
_NOT_ROLLED_UP = (exp.Window, exp.Rand, exp.Anonymous)


def use_calculation(query: Query, change: AddCalculation, table: str | None) -> None:
    formula, is_used = canonical(parse_one(change.sql, dialect=query.dialect)), False
    for select, instance in query.instances(table):
        own = {id(column) for column in query.columns(select, instance)}
        found = [
            node
            for node in select.find_all(type(formula))
            if canonical(node) == formula and all(id(column) in own for column in node.find_all(exp.Column))
        ]
        if not found:
            continue
        if _is_optional(instance, select):
            raise Declined("the table is on the optional side of a join")
        for node in found:
            prefix = next(node.find_all(exp.Column)).args.get("table")
            query.replace(node, exp.column(names.new(change.name, query.dialect), prefix))
        grouped = {column.name.lower() for key in group_keys(select) for column in key.find_all(exp.Column)}
        if grouped & {column.name for column in formula.find_all(exp.Column)}:
            raise Declined("it groups by what the calculation reads")
        is_used = True
    if not is_used:
        raise Declined("it does not have the calculation")


def _is_optional(table: exp.Expr, select: exp.Select) -> bool:
    """On a row that an outer join made up, the column is null and the calculation may not be."""
    is_outer_joined = isinstance(table.parent, exp.Join) and bool(table.parent.side)
    return is_outer_joined or any(join.side in ("RIGHT", "FULL") for join in select.args.get("joins") or [])


def roll_up(query: Query, change: NewRollup, table: str | None, target: Target) -> None:
    select = query.tree
    clauses = {key for key, value in select.args.items() if value}
    if not isinstance(select, exp.Select) or clauses - _ROLLED_UP or select.find(*_NOT_ROLLED_UP):
        raise Declined("it does more than aggregate one table")
    require_flat(select)
    dimensions, measures = _stored(change, query.dialect)
    rollup = Rollup({group.column: group.date_part for group in dimensions}, frozenset(measures))
    asked = aggregations(query.trace)
    [(_, fact)] = query.instances(table)
    own = [column for column in query.columns(select, fact) if not column.find_ancestor(exp.AggFunc)]
    if len(asked) != 1 or not rollup.answers(asked[0]):
        raise Declined(f"`{change.name}` cannot reproduce it exactly")
    _check_aliases(query, select, {*dimensions.values(), *measures.values()})
    alias = qualifier(fact)
    columns = {measure: exp.column(target.column(name), alias) for measure, name in measures.items()}
    for aggregate in list(select.find_all(exp.AggFunc)):
        query.replace(aggregate, _total(aggregate, columns, query.dialect))
    by_column = {group.column: (group.date_part, name) for group, name in dimensions.items()}
    for column in own:
        part, name = by_column.get(column.name.lower(), (None, ""))
        if part is None or not makes_up(part, date_part_of(column)):
            raise Declined(f"`{change.name}` lacks `{column.name}`")
        query.replace(column, exp.column(target.column(name), alias))
    moved = query.reference(target.table, fact)
    moved.set("alias", exp.TableAlias(this=alias))
    fact.replace(moved)


def _stored(change: NewRollup, dialect: str) -> tuple[dict[Group, str], dict[Measure, str]]:
    """The names of its dimensions and measures, as far as they are plain ones."""
    dimensions, measures = {}, {}
    for name, sql in change.dimensions:
        formula = parse_one(sql, dialect=dialect)
        if isinstance(formula, exp.Column):
            dimensions[Group(formula.name.lower(), "")] = name
        elif (
            isinstance(formula, TRUNCATIONS)
            and isinstance(formula.this, exp.Column)
            and (part := date_part_of(formula.this))
        ):
            dimensions[Group(formula.this.name.lower(), part)] = name
    for name, sql in change.measures:
        if measure := _measure(parse_one(sql, dialect=dialect)):
            measures[measure] = name
    return dimensions, measures


def _measure(aggregate: exp.Expr) -> Measure | None:
    if not isinstance(aggregate, exp.Sum | exp.Count | exp.Min | exp.Max):
        return None
    if len(list(aggregate.iter_expressions())) != 1:
        return None
    if isinstance(aggregate.this, exp.Column) and not aggregate.this.is_star:
        return Measure(aggregate.key, aggregate.this.name.lower())
    is_of_rows = isinstance(aggregate, exp.Count) and isinstance(aggregate.this, exp.Star | exp.Literal)
    return Measure("count", ANY) if is_of_rows else None


def _check_aliases(query: Query, select: exp.Select, stored: set[str]) -> None:
    """A column of the rollup would hide an alias of its name, except as a key of ORDER BY."""
    for column in select.find_all(exp.Column):
        is_alias = all(source is None for source, _ in query.binding(column))
        if is_alias and column.name.lower() in stored and not isinstance(column.parent, exp.Ordered):
            raise Declined(f"`{column.name}` would change its meaning")


def _total(aggregate: exp.Expr, measures: dict[Measure, exp.Column], dialect: str) -> exp.Expr:
    # There, integers divide as integers and a sum of sums is a decimal, which is just how AVG works.
    is_postgres = isinstance(Dialect.get_or_raise(dialect), Postgres)
    if isinstance(aggregate, exp.Avg):
        parts = exp.Sum(this=aggregate.this.copy()), exp.Count(this=aggregate.this.copy())
        total, rows = (_total(part, measures, dialect) for part in parts)
        divisor = exp.Nullif(this=rows, expression=exp.Literal.number(0))
        return exp.Paren(this=exp.Div(this=total, expression=divisor, typed=is_postgres))
    if is_postgres and isinstance(aggregate, exp.Sum) and aggregate.find_ancestor(exp.Div):
        raise Declined("a sum of sums may be a decimal, which divides differently")
    measure = _measure(aggregate)
    if measure not in measures or not measure:
        raise Declined("one of its measures does not add up")
    if not isinstance(aggregate, exp.Count):
        return type(aggregate)(this=measures[measure].copy())
    of_no_rows = exp.Literal.number(0)
    count = exp.Coalesce(this=exp.Sum(this=measures[measure].copy()), expressions=[of_no_rows])
    return exp.cast(count, "bigint")  # a sum may be a decimal, which divides differently
