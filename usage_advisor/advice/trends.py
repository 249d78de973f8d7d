"""What only the report shows: weeks, the bus matrix, and what has changed since last week."""

from collections import Counter
from collections.abc import Iterator
from datetime import timedelta

from reports.document import Adoption, Advice, BusCell, Recommendation, Resolved, SinceLastWeek, Week
from usage_advisor.analysis.conventions import LAYER_ORDER
from usage_advisor.analysis.models import Model
from usage_advisor.analysis.project_usage import ProjectUsage
from usage_advisor.rules import all_rules
from usage_advisor.rules.context import Context
from usage_advisor.rules.naming import is_fact
from usage_advisor.rules.rule import Moves

_GROWTH = 1.2  # in asks a day, for advice to count as growing


def weeks(usage: ProjectUsage) -> list[Week]:
    history = usage.history
    last = (history.end - history.start).days
    # By days ago: asks under their earliest layer, and those that marts answered.
    asks = {layer: [0] * (last + 1) for layer in LAYER_ORDER}
    served = [0] * (last + 1)
    for query in usage.project_queries:
        daily = asks[min((model.layer for model in query.columns_by_model), key=LAYER_ORDER.index)]
        is_served = all(model.is_served for model in query.columns_by_model)
        for day, count in query.runs.day_asks:
            daily[last - day] += count
            served[last - day] += count * is_served
    found: list[Week] = []
    for ago in reversed(range(0, max(last - 5, 1), 7)):  # whole weeks only
        by_layer = {layer: sum(daily[ago : ago + 7]) for layer, daily in asks.items()}
        if (total := sum(by_layer.values())) or found:
            coverage = round(sum(served[ago : ago + 7]) / total, 4) if total else None
            found.append(Week(start=history.end - timedelta(ago + 6), asks=by_layer, mart_coverage=coverage))
    return found


def bus_matrix(usage: ProjectUsage) -> list[BusCell]:
    asks: Counter[tuple[Model, Model]] = Counter()
    for pair, ways in usage.joins.items():
        # What a mart's readers go to staging for is a gap in its row.
        fact, other = sorted(pair, key=lambda model: (model.layer != "mart", not is_fact(model, usage)))
        if fact is not other and fact.layer == "mart" and (is_fact(fact, usage) or other.layer != "mart"):
            asks[fact, other] += sum(demand.asks for demand in ways.values())
    return [
        BusCell(fact=fact.name, dimension=dimension.name, asks=count, is_gap=dimension.layer != "mart")
        for (fact, dimension), count in asks.most_common()
    ]


def since(previous: Advice, advice: Advice, context: Context, silenced: set[str]) -> SinceLastWeek:
    """`silenced`: ids that are gone only because they were dismissed or are not selected."""
    before = {item.id: item for item in previous.recommendations}
    now = {item.id: item for item in advice.recommendations}
    not_resolved = {*now, *silenced, *(f"{cut.rule}:{cut.model}" for cut in advice.held)}
    growth = _GROWTH * advice.window.days_with_data / max(previous.window.days_with_data, 1)

    def is_growing(item: Recommendation) -> bool:
        return item.category != "prune" and item.evidence.asks > growth * before[item.id].evidence.asks + 2

    return SinceLastWeek(
        previous_end=previous.window.end,
        previous_coverage=previous.summary.mart_coverage,
        new=[id for id in now if id not in before],
        growing=[id for id, item in now.items() if id in before and is_growing(item)],
        resolved=[Resolved(id=id, title=item.title) for id, item in before.items() if id not in not_resolved],
        adoption=list(_adoption(previous, {*now, *silenced}, context)),
    )


def _adoption(previous: Advice, still_open: set[str], context: Context) -> Iterator[Adoption]:
    """A promotion that was carried out turns into advice to use the new mart, until people have moved."""
    usage, rules = context.usage, all_rules()
    building = [rule.name for rule in rules.values() if rule.moves is Moves.TO_NEW_COLUMNS]
    for item in sorted(previous.recommendations, key=lambda item: item.model):
        target = usage.by_name.get(item.target or "")
        if not (target and item.model in usage.by_name and item.rule in rules and rules[item.rule].moves):
            continue
        is_built = item.rule in building and still_open.isdisjoint(
            f"{rule}:{item.model}" for rule in building
        )
        if is_built or (item.rule not in building and context.is_young(target)):
            yield Adoption(
                model=item.model,
                target=target.name,
                asks_on_model=_last_week(item.model, usage),
                asks_on_target=_last_week(target.name, usage),
            )


def _last_week(name: str, usage: ProjectUsage) -> int:
    first = (usage.history.end - usage.history.start).days - 6
    queries = usage.demand(usage.by_name[name]).queries
    return sum(asks for query in queries for day, asks in query.runs.day_asks if day >= first)
