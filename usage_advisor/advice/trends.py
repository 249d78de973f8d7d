"""What only the report shows: weeks, the bus matrix, and what has changed since last week."""

from collections import Counter
from datetime import timedelta

from reports.document import Adoption, Advice, BusCell, Resolved, SinceLastWeek, Week
from usage_advisor.analysis.conventions import LAYER_ORDER
from usage_advisor.analysis.models import Model
from usage_advisor.analysis.project_usage import ProjectUsage
from usage_advisor.rules.naming import is_fact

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
    for (left, right), ways in usage.joins.items():
        pair = (right, left) if is_fact(right, usage) and not is_fact(left, usage) else (left, right)
        if pair[0].layer != "mart" and pair[1].layer == "mart":
            pair = pair[1], pair[0]  # what a mart's readers go to staging for is a gap in its row
        if (
            left is not right
            and pair[0].layer == "mart"
            and (is_fact(pair[0], usage) or pair[1].layer != "mart")
        ):
            asks[pair] += sum(demand.asks for demand in ways.values())
    return [
        BusCell(fact=fact.name, dimension=dimension.name, asks=count, is_gap=dimension.layer != "mart")
        for (fact, dimension), count in asks.most_common()
    ]


def since(previous: Advice, advice: Advice, usage: ProjectUsage, is_silenced: set[str]) -> SinceLastWeek:
    """`is_silenced`: ids that are gone only because they were dismissed or are not selected."""
    before = {r.id: r for r in previous.recommendations}
    now = {r.id: r for r in advice.recommendations}
    held = {f"{cut.rule}:{cut.model}" for cut in advice.held}
    # A promotion that was carried out turns into advice to use the new mart, until people have moved.
    built = {
        (r.model, r.target) for r in previous.recommendations if r.rule in ("promote-model", "extend-mart")
    }
    built = {
        (m, t)
        for m, t in built
        if not {f"promote-model:{m}", f"extend-mart:{m}"} & (now.keys() | is_silenced)
    }
    young = {model.name for model in usage.ages.young}
    built |= {
        (r.model, r.target) for r in previous.recommendations if r.rule == "use-mart" and r.target in young
    }
    growth = _GROWTH * advice.window.days_with_data / max(previous.window.days_with_data, 1)
    return SinceLastWeek(
        previous_end=previous.window.end,
        previous_coverage=previous.summary.mart_coverage,
        new=[id for id in now if id not in before],
        growing=[
            id
            for id, r in now.items()
            if id in before
            and r.category != "prune"
            and r.evidence.asks > growth * before[id].evidence.asks + 2
        ],
        resolved=[
            Resolved(id=id, title=r.title)
            for id, r in before.items()
            if id not in now and id not in held | is_silenced
        ],
        adoption=[
            Adoption(
                model=model,
                target=target,
                asks_on_model=_last_week(model, usage),
                asks_on_target=_last_week(target, usage),
            )
            for model, target in sorted(built)
            if target and {model, target} <= usage.by_name.keys()
        ],
    )


def _last_week(name: str, usage: ProjectUsage) -> int:
    first = (usage.history.end - usage.history.start).days - 6
    queries = usage.demand(usage.by_name[name]).queries
    return sum(asks for query in queries for day, asks in query.runs.day_asks if day >= first)
