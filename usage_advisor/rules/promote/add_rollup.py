import re
from collections import defaultdict
from collections.abc import Iterator

from connectors.project import NodeKind
from usage_advisor.analysis.models import Model
from usage_advisor.analysis.project_usage import ProjectUsage
from usage_advisor.analysis.traffic.demand import Demand, Query
from usage_advisor.changes import NewRollup
from usage_advisor.rules import phrases
from usage_advisor.rules.context import Context
from usage_advisor.rules.finding import Finding, LacksData
from usage_advisor.rules.naming import column_sql, stem, unused_model_name
from usage_advisor.rules.rule import rule
from usage_advisor.rules.savings import cost_of_rebuilding, typical_read_cost
from usage_advisor.sql.reads import ANY, Aggregation

MAX_DIMENSIONS = 4
MAX_ROLLUPS = 2  # for one fact

_BALANCE = re.compile(
    r"(^|_)(balance|inventory|on_hand|stock|headcount|mrr|arr|outstanding|running|cumulative)(_|$)"
)
_TIME = re.compile(r"_(at|on|date|time|timestamp|ts)$|^(date|day)$")

Dimensions = dict[str, str]  # a column, and the date part that it is cut to, or ""


@rule()
def add_rollup(context: Context) -> Iterator[Finding]:
    """Build a small aggregate table for costly queries that sum one fact to a coarser grain.

    Fires when two or more shapes, on `min_days` days, aggregate one stored mart by the same few
    columns, and a rollup would save `min_monthly_savings` after its own builds. Measures are
    additive: sums, counts, minima and maxima, and an average as its sum and count. Queries with a
    distinct count, that sum a balance over time, or that filter by the time of day are left out.

    Ignore it if the warehouse's own materialized views or the BI tool's aggregates already do this.
    """
    usage = context.usage
    if not usage.history.has_cost:
        raise LacksData("the log has no cost")
    for fact in usage.models:
        if not (fact.is_served and fact.is_stored):
            continue
        grains = {
            query: dimensions
            for query in usage.demand(fact).queries
            if (asked := query.reads.aggregation) and asked.table == fact.table
            if (dimensions := _dimensions(asked, fact, usage)) is not None
        }
        for number in range(1, MAX_ROLLUPS + 1):
            dimensions, demand = _best_grain(grains)
            for query in demand.queries:
                del grains[query]
            if dimensions and len(demand.queries) > 1 and demand.days >= usage.config.thresholds.min_days:
                yield from _finding(fact, dimensions, demand, number, context)


def _dimensions(asked: Aggregation, fact: Model, usage: ProjectUsage) -> Dimensions | None:
    """The coarsest grain that answers the query, if it is coarser than the fact's."""

    def is_time(column: str) -> bool:
        known = (usage.data_type(fact, column) or "").lower()
        return "time" in known or "date" in known if known else bool(_TIME.search(column))

    dimensions: Dimensions = {}
    for column, part in sorted(asked.groups):
        dimensions = _finer(dimensions, {column: part})
    for column, part in sorted(asked.filters):
        if is_time(column) and not part and (usage.data_type(fact, column) or "").lower() != "date":
            return None  # it may cut inside a day
        dimensions = _finer(dimensions, {column: (part or "day") if is_time(column) else ""})
    sums_balance = any(function == "sum" and _BALANCE.search(column) for function, column in asked.measures)
    keeps_time = any(is_time(column) and not part for column, part in asked.groups)
    whole = [column for column, part in dimensions.items() if not part]
    if (sums_balance and not keeps_time) or usage.grain.is_unique(fact, whole):
        return None
    if len(dimensions) > MAX_DIMENSIONS or any(
        column == measured for _, measured in asked.measures for column in whole
    ):
        return None
    return dimensions


def _finer(one: Dimensions, other: Dimensions) -> Dimensions:
    """Days make up every longer period, but weeks do not make up months."""
    both = {**one, **other}
    for column in one.keys() & other.keys():
        parts = {one[column], other[column]}
        both[column] = parts.pop() if len(parts) == 1 else "" if "" in parts else "day"
    return both


def _best_grain(grains: dict[Query, Dimensions]) -> tuple[Dimensions, Demand]:
    """Start from the costliest grain, and take in others while the rollup stays narrow."""
    queries: dict[tuple[tuple[str, str], ...], list[Query]] = defaultdict(list)
    for query, grain in grains.items():
        queries[tuple(sorted(grain.items()))].append(query)
    costs = {grain: Demand(found).cost for grain, found in queries.items()}
    chosen: Dimensions = {}
    answered = []
    for candidate in sorted(queries, key=lambda grain: (-costs[grain], grain)):
        wider = _finer(chosen, dict(candidate))
        is_worth_it = wider == chosen or costs[candidate] >= 0.05 * sum(costs.values())
        if len(wider) <= MAX_DIMENSIONS and is_worth_it:
            chosen = wider
            answered += queries[candidate]
    return dict(sorted(chosen.items(), key=lambda pair: (not pair[1], pair[0]))), Demand(answered)


def _finding(
    fact: Model, dimensions: Dimensions, demand: Demand, number: int, context: Context
) -> Iterator[Finding]:
    usage = context.usage
    cost = usage.monthly(demand.cost)
    after = usage.monthly(demand.runs) * typical_read_cost(context, but=fact) + cost_of_rebuilding(
        fact, demand, usage
    )
    if cost - after < usage.config.thresholds.min_monthly_savings:
        return
    measures = sorted(
        {m for query in demand.queries if query.reads.aggregation for m in query.reads.aggregation.measures}
    )
    for built in (child.reads.aggregation for child in fact.children if child.is_served and child.reads):
        if (
            built
            and not built.filters
            and built.groups >= dimensions.items()
            and built.measures >= {*measures}
        ):
            return  # it has been built, and people have yet to move
    grain = [part or column for column, part in dimensions.items()]
    name = unused_model_name(re.sub(r"\W", "_", f"agg_{stem(fact)}_by_{'_'.join(grain)}"), context)
    change = NewRollup(
        name,
        fact.name,
        tuple((f"{c}_{part}" if part else c, _cut(fact, c, part, usage)) for c, part in dimensions.items()),
        tuple(
            ("row_count", "count(*)")
            if column == ANY
            else (f"{function}_{column}", f"{function}({column_sql(fact, column, usage)})")
            for function, column in measures
        ),
    )
    has_key = bool(usage.grain.key(fact))
    yield Finding(
        model=fact.name,
        detail="_".join(grain) if number > 1 else "",
        title=f"Build `{name}`, a rollup of `{fact.name}`",
        why=f"{len(demand.queries)} queries that sum it by {phrases.listed(grain)} ran "
        f"{phrases.how_often(demand)}, at {phrases.a_month(cost, usage)}.",
        score=demand.breadth / 4,
        confidence="medium" if has_key else "low",
        notes=[]
        if has_key
        else [f"`{fact.name}` has no known key: check that the rollup has far fewer rows."],
        demand=demand,
        target=name,
        columns=list(dict.fromkeys([*dimensions, *(column for _, column in measures if column != ANY)])),
        change=change if fact.node.kind is NodeKind.MODEL else None,
        savings=cost - after,
    )


def _cut(fact: Model, column: str, part: str, usage: ProjectUsage) -> str:
    sql = column_sql(fact, column, usage)
    return usage.platform.ddl.truncate_date.format(column=sql, part=part) if part else sql
