from collections import defaultdict
from collections.abc import Iterator

from connectors.project import NodeKind
from usage_advisor.analysis.doubts.doubt import Cause, Doubt
from usage_advisor.analysis.grain import Pairs
from usage_advisor.analysis.models import Model
from usage_advisor.analysis.project_usage import ProjectUsage
from usage_advisor.analysis.traffic.demand import Demand
from usage_advisor.changes import Lookup, NewFlatMart
from usage_advisor.history.actors import ActorKind
from usage_advisor.rules import phrases
from usage_advisor.rules.context import Context
from usage_advisor.rules.finding import Finding
from usage_advisor.rules.naming import stem, unused, unused_model_name
from usage_advisor.rules.rule import rule


@rule()
def prejoin(context: Context) -> Iterator[Finding]:
    """Offer a join between marts that people keep writing by hand.

    Fires when `min_people` people, on `min_days` days, write the same many-to-one join between marts,
    or when a BI tool's queries with that join take `slow_seconds` on average and cost more than
    building the fact again. It advises the join in the BI tool, which costs nothing, unless the
    cost justifies a flat mart. `advisor apply` writes the flat mart, with left joins on whole keys.

    Ignore it if your team prefers a plain star schema and the joins are cheap.
    """
    usage = context.usage
    by_hand = {actor for actor in usage.history.actors if actor.kind is ActorKind.PERSON}
    lookups: dict[Model, dict[Model, tuple[Pairs, Demand]]] = defaultdict(dict)
    for (fact, dimension), joins in usage.row_joins.items():
        on, demand = max(joins.items(), key=lambda pair: pair[1].asks)
        is_wanted = usage.is_demand(demand.of(by_hand)) or _is_costly(demand, fact, usage)
        if is_wanted and _is_lookup(fact, dimension, on, usage):
            lookups[fact][dimension] = on, demand
    for fact, dimensions in lookups.items():
        demand = Demand(dict.fromkeys(query for _, joined in dimensions.values() for query in joined.queries))
        change = _flat_mart(fact, dimensions, demand, context)
        if any(_has_the_join(mart, change, usage) for mart in fact.children if mart.is_served):
            continue  # it has been built, and people have yet to move
        others = phrases.names(dimension.name for dimension in dimensions)
        is_costly = _is_costly(demand, fact, usage)
        cost = f", at {phrases.a_month(usage.monthly(demand.cost), usage)}" if is_costly else ""
        yield Finding(
            model=fact.name,
            title=f"Build `{change.name}`: `{fact.name}` joined to {others}"
            if is_costly
            else f"Offer `{fact.name}` joined to {others} in the BI tool",
            why=f"{phrases.crowd(demand)} ran this many-to-one join {phrases.how_often(demand)}{cost}.",
            score=demand.breadth / 2,
            confidence="high" if is_costly else "medium",
            demand=demand,
            target=change.name,
            columns=[name for lookup in change.lookups for _, name in lookup.columns],
            related=[dimension.name for dimension in dimensions],
            notes=[]
            if is_costly
            else [
                "The cost does not call for a flat mart. If you want one, "
                f"`advisor apply` writes `{change.name}`."
            ],
            change=change if fact.node.kind is NodeKind.MODEL else None,
            keeps=[Doubt(Cause.ADVISED_INPUT, change.name, {fact: change.columns})],
        )


def _has_the_join(mart: Model, wanted: NewFlatMart, usage: ProjectUsage) -> bool:
    """Whether a mart keeps the fact's rows, with every column that the flat mart would have."""
    columns = {(wanted.fact, column) for column in wanted.columns}
    columns |= {(lookup.model, column) for lookup in wanted.lookups for column, _ in lookup.columns}
    copied = {(m.name, c) for column in mart.columns for m, c in usage.grain.ancestry(mart, column)}
    is_flat = mart.lineage and mart.lineage.base and not mart.lineage.is_filtered
    return (
        bool(is_flat)
        and columns <= copied
        and {w.model for w in wanted.lookups} <= {p.name for p in mart.parents}
    )


def _is_lookup(fact: Model, dimension: Model, on: Pairs, usage: ProjectUsage) -> bool:
    """Many-to-one, between two marts, and in one role only."""
    grain, (ours, theirs) = usage.grain, zip(*on, strict=True)
    if not (fact.is_served and dimension.is_served) or fact is dimension or fact in grain.validity:
        return False
    return (
        grain.is_unique(dimension, theirs)
        and len(set(theirs)) == len(theirs)
        and not grain.is_unique(fact, ours)
    )


def _is_costly(demand: Demand, fact: Model, usage: ProjectUsage) -> bool:
    thresholds = usage.config.thresholds
    if sum(query.runs.seconds for query in demand.queries) < thresholds.slow_seconds * demand.runs:
        return False
    excess = usage.monthly(demand.cost) - usage.build_cost(fact)
    return demand.days >= thresholds.min_days and excess >= thresholds.min_monthly_savings


def _flat_mart(
    fact: Model, dimensions: dict[Model, tuple[Pairs, Demand]], demand: Demand, context: Context
) -> NewFlatMart:
    def used(model: Model) -> list[str]:
        wanted = {column for query in demand.queries for column in query.columns_by_model.get(model, ())}
        return [column for column in model.columns if column in wanted]

    key = context.usage.grain.key(fact)
    columns = list(dict.fromkeys([*key, *used(fact)]))
    taken, lookups = set(columns), []
    for dimension, (on, _) in dimensions.items():
        named = []
        for column in used(dimension):
            if column not in {theirs for _, theirs in on}:
                name = unused(f"{stem(dimension)}_{column}" if column in taken else column, taken)
                taken.add(name)
                named.append((column, name))
        lookups.append(Lookup(dimension.name, on, tuple(named)))
    name = unused_model_name(f"mart_{stem(fact)}_wide", context)
    return NewFlatMart(name, fact.name, key, tuple(columns), tuple(lookups))
