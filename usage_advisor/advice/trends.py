"""What only the report shows: weeks and the bus matrix."""

from collections import Counter
from datetime import timedelta

from reports.document import BusCell, Week
from usage_advisor.analysis.conventions import LAYER_ORDER
from usage_advisor.analysis.models import Model
from usage_advisor.analysis.project_usage import ProjectUsage
from usage_advisor.rules.naming import is_fact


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
        facts = [model for model in pair if is_fact(model, usage)]
        if len(facts) == 1:  # a join of two facts, or of two dimensions, has no cell
            fact, other = pair if pair[0] in facts else pair[::-1]
            asks[fact, other] += sum(demand.asks for demand in ways.values())
    return [
        BusCell(
            fact=fact.name,
            dimension=dimension.name,
            asks=count,
            is_gap={fact.layer, dimension.layer} != {"mart"},
        )
        for (fact, dimension), count in asks.most_common()
    ]
