"""The rollups and calculations that models have already, read from their SQL."""

from sqlglot import exp, parse_one
from sqlglot.errors import SqlglotError

from usage_advisor.analysis.models import Model
from usage_advisor.analysis.storing import variance_of
from usage_advisor.changes import AddCalculation, NewRollup
from usage_advisor.marts.rollups import as_rollup
from usage_advisor.sql.quiet import quiet_sqlglot

_NOT_OF_ONE_ROW = (exp.AggFunc, exp.Window, exp.Query, exp.Rand, exp.Anonymous)


@quiet_sqlglot()
def built_rollup(mart: Model, fact: Model, dialect: str) -> NewRollup | None:
    """If it groups all of the fact's rows, and does no more."""
    key = mart.lineage.key if mart.lineage and as_rollup(mart, fact) else ()
    select = _last_select(mart, dialect) if key else None
    if not select or _clauses(select) != {"group"}:
        return None
    items = {item.output_name.lower(): item.unalias().sql(dialect) for item in select.expressions}
    dimensions = tuple((name, items.pop(name)) for name in key if name in items)
    return NewRollup(mart.name, fact.name, dimensions, tuple(items.items()))


@quiet_sqlglot()
def built_calculation(model: Model, name: str, dialect: str) -> AddCalculation | None:
    """If the column is made from others of the same row, which the model has too."""
    select = _last_select(model, dialect) if model.lineage and name in model.columns else None
    items = {item.output_name.lower(): item.unalias() for item in select.expressions} if select else {}
    formula = items.get(name)
    if not (select and formula) or formula.find(*_NOT_OF_ONE_ROW) or variance_of(formula.sql(dialect)):
        return None
    has_all = exp.Star() in select.expressions and not select.args.get("joins")
    outputs = {item: output for output, item in items.items()}
    copy = exp.Paren(this=formula.copy())
    for column in list(copy.find_all(exp.Column)):
        if not (output := outputs.get(column) or (has_all and column.name.lower())):
            return None
        column.replace(exp.column(output))
    return AddCalculation(model.name, name, copy.this.sql(dialect))


def _last_select(model: Model, dialect: str) -> exp.Select | None:
    """The one that makes its columns, behind any `select * from final`."""
    try:
        query: exp.Expr = parse_one(model.node.compiled_sql or "", dialect=dialect)
    except SqlglotError:
        return None
    ctes = {cte.alias.lower(): cte.this for cte in query.ctes} if isinstance(query, exp.Query) else {}
    while isinstance(query, exp.Select) and query.expressions == [exp.Star()] and not _clauses(query):
        table = query.args["from_"].this
        if table.text("db") or table.name.lower() not in ctes:
            break
        query = ctes.pop(table.name.lower())
    return query if isinstance(query, exp.Select) else None


def _clauses(select: exp.Select) -> set[str]:
    return {key for key, value in select.args.items() if value} - {"with_", "expressions", "from_"}
