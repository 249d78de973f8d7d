import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from connectors.project import NodeKind
from reports.formatting import count
from usage_advisor.analysis.models import Model
from usage_advisor.analysis.traffic.demand import Demand, Query
from usage_advisor.changes import AddCalculation
from usage_advisor.rules import phrases
from usage_advisor.rules.context import Context
from usage_advisor.rules.finding import Finding
from usage_advisor.rules.naming import unused
from usage_advisor.rules.promote.incremental import explain_new_columns
from usage_advisor.rules.rule import rule
from usage_advisor.sql.reads import NO_COLUMNS, Calculation

_TOOL_ALIAS = re.compile(r"[a-z]?_*\d*|(sum|avg|min|max|count|col|expr|calculation|value|total)_?\d*")


@rule()
def promote_calculation(context: Context) -> Iterator[Finding]:
    """Make a column of business logic that people keep rewriting.

    Fires when `min_people` people, on `min_days` days and in two or more shapes, compute the same
    CASE or arithmetic over one model's columns. Aliases, case and layout do not matter. Casts, date
    truncation, defaults, plain and filtered aggregates and Looker's symmetric aggregates are not
    business logic; nor is an expression whose literals vary between runs. Rival definitions that go
    by the same name are shown.

    Ignore it if the logic belongs in a semantic layer.
    """
    usage = context.usage
    queries: dict[tuple[Model, str], dict[Query, Calculation]] = defaultdict(dict)
    rivals: dict[tuple[Model, str], set[str]] = defaultdict(set)
    for query in usage.project_queries:
        for calculation in query.reads.calculations:
            if model := usage.owners.get(calculation.table):
                queries[model, calculation.sql][query] = calculation
                rivals[model, _alias(calculation)].add(calculation.sql)
    taken: dict[Model, set[str]] = {}
    shown: set[tuple[Model, str]] = set()
    demands = {key: Demand(found) for key, found in queries.items() if len(found) > 1}
    for (model, sql), demand in sorted(demands.items(), key=lambda pair: (-pair[1].breadth, pair[0])):
        if not usage.is_demand(demand) or (model, sql) in shown or model.layer == "source":
            continue
        aliases: Counter[str] = Counter()
        for query, calculation in queries[model, sql].items():
            aliases[_alias(calculation)] += query.asks
        del aliases[""]
        columns = next(iter(queries[model, sql].values())).columns
        unnamed = f"{columns[0]}_{hashlib.sha256(sql.encode()).hexdigest()[:4]}"
        alias = min(aliases, key=lambda name: (-aliases[name], name), default=unnamed)
        if _is_column(model, alias, columns):
            continue  # people have yet to move to it
        name = unused(alias, taken.setdefault(model, set(model.columns)))
        taken[model].add(name)
        others = sorted({other for known in aliases for other in rivals[model, known]} - {sql})
        shown |= {(model, other) for other in others}
        finding = Finding(
            model=model.name,
            detail=name,
            title=f"Add `{name}` to `{model.name}` as a column",
            why=f"{phrases.crowd(demand)} computed it {phrases.how_often(demand)}, "
            f"in {len(demand.queries)} different queries"
            + (f", against {count(len(others), 'rival definition')}." if others else "."),
            score=demand.breadth / 2 + 5 * bool(others),
            confidence="medium" if others else "high",
            demand=demand,
            target=model.name,
            columns=list(columns),
            notes=[
                f"The definition: `{sql}`",
                *(_rival(other, Demand(queries[model, other])) for other in others[:5]),
            ],
            change=AddCalculation(model.name, name, sql) if model.node.kind is NodeKind.MODEL else None,
        )
        explain_new_columns(finding, model, {name: ""}, usage)
        yield finding


def _is_column(model: Model, alias: str, columns: tuple[str, ...]) -> bool:
    """The model has a calculation of this name, or one so named that is made from the same inputs."""
    if model.reads and alias in model.columns and any(c.alias == alias for c in model.reads.calculations):
        return True
    inputs = NO_COLUMNS.union(*(model.outputs[c].sources for c in columns if c in model.outputs))
    return any(
        re.fullmatch(rf"{re.escape(alias)}(_\d+)?", name) and name not in columns and output.sources == inputs
        for name, output in model.outputs.items()
        if not output.origins
    )


def _alias(calculation: Calculation) -> str:
    """Less what BI tools add: `orders.net`, `sum_net`, `c1`."""
    alias = re.sub(r"\W+", "_", calculation.alias.rpartition(".")[2]).strip("_")
    alias = re.sub(r"^(sum|avg|total)_", "", alias)
    return "" if _TOOL_ALIAS.fullmatch(alias) or alias[0].isdigit() else alias


def _rival(sql: str, demand: Demand) -> str:
    # Where few use it, nothing shows that the strings it tests for are not someone's data.
    shown = (
        sql
        if len(demand.people) > 2
        else re.sub(r"((?:THEN|ELSE) )?'(?:\\.|[^'\\])*'", lambda m: m[0] if m[1] else "?", sql)
    )
    return f"A rival, by {phrases.who(demand)}: `{shown}`"
