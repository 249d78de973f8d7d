"""Rewrites a query for one change."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from sqlglot import Dialect, exp

from connectors.names import table_name
from usage_advisor.changes import AddCalculation, Change, NewFlatMart, NewRollup
from usage_advisor.patches.errors import Declined
from usage_advisor.patches.rewriting import formulas, joins
from usage_advisor.patches.rewriting.query import Query, require_flat
from usage_advisor.sql import names
from usage_advisor.sql.catalog import Catalog
from usage_advisor.sql.quiet import quiet_sqlglot
from usage_advisor.sql.reads import Statement
from usage_advisor.sql.resolver import resolve


@dataclass(frozen=True)
class Move:
    model: str  # that queries read today
    target: exp.Table
    tables: Mapping[str, str | None]  # each model's
    change: Change | None = None
    columns: Mapping[str, str] = field(default_factory=dict)  # the model's that the target has, by what name
    other_columns: tuple[str, ...] = ()  # of the target


@quiet_sqlglot()
def rewrite(statement: Statement, move: Move, catalog: Catalog, dialect: str) -> str | None:
    """With the query's real values: mask it before it is shown. None unless it is certain."""
    try:
        query = Query(statement, catalog, dialect)
        match move.change:
            case NewFlatMart():
                joins.unjoin(query, move.change, move.tables, move.target)
            case NewRollup():
                formulas.roll_up(query, move.change, move.tables[move.model], move.target)
            case AddCalculation():
                formulas.use_calculation(query, move.change, move.tables[move.model])
            case _:
                _swap(query, move)
        return query.tree.sql(dialect, comments=False)
    except (Declined, RecursionError):
        return None


def _swap(query: Query, move: Move) -> None:
    """One table for another. The resolver must then find that each name means what it meant before."""
    table = move.tables[move.model] or ""
    target = table_name(move.target.catalog, move.target.db, move.target.name)
    for select, instance in query.instances(table):
        for column in list(query.columns(select, instance)):
            if (name := move.columns.get(column.name.lower(), "")) and name != column.name.lower():
                require_flat(select)
                query.replace(column, exp.column(names.new(name, query.dialect), column.args.get("table")))
        query.retarget(instance, move.target)
    columns = dict.fromkeys([*move.columns.values(), *move.other_columns], "")
    catalog, dialect = Catalog({**query.catalog.tables, target: columns}), Dialect.get_or_raise(query.dialect)
    moved = Statement(query.tree.sql(dialect), query.statement.database, query.statement.schema)
    before, after = resolve(query.statement, query.catalog, dialect), resolve(moved, catalog, dialect)
    is_same = all(
        {(target, move.columns.get(name)) if owner == table else (owner, name) for owner, name in old} == new
        for old, new in [
            (before.columns, after.columns),
            (before.star_columns | before.pinned, after.star_columns | after.pinned),
        ]
    )
    # A star shows its columns in the table's own order.
    is_starred = any(owner == table for owner, _ in before.star_columns | before.pinned)
    if before.problem or after.problem or table not in before.tables or is_starred or not is_same:
        raise Declined("the mart does not have just what it reads")
