"""Replaying the log: which asks marts would answer alone after some promotions, and the shortest plan."""

from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import combinations

from usage_advisor.analysis.models import Model
from usage_advisor.analysis.traffic.demand import Query
from usage_advisor.rules.finding import Finding

_EXHAUSTIVE_UP_TO = 12  # promotions; beyond it the plan is greedy


class Replay:
    def __init__(self, queries: Iterable[Query], findings: Iterable[Finding]):
        serving = {f.serves.model: f for f in findings if f.serves}
        self._total = 0
        self._asks: Counter[frozenset[str]] = Counter()  # by the promotions that they all need
        for query in queries:
            self._total += query.asks
            if (needed := _promotions_for(query, serving)) is not None:
                self._asks[needed] += query.asks

    def coverage(self, applied: Iterable[str] = ()) -> float | None:
        return self._answered(frozenset(applied)) / self._total if self._total else None

    def plan(self, target: float) -> list[str]:
        """The fewest promotions that reach the target or, if none do, all that help; the best first."""
        useful = frozenset[str]().union(*self._asks)
        goal = min(target * self._total - 1e-9, self._answered(useful))
        steps = self._fewest(useful, goal) if len(useful) <= _EXHAUSTIVE_UP_TO else self._greedy(useful, goal)
        order = self._greedy(frozenset(steps), self._answered(frozenset(steps)))
        return [*order, *sorted(set(steps) - set(order))]

    def _answered(self, applied: frozenset[str]) -> int:
        return sum(asks for needed, asks in self._asks.items() if needed <= applied)

    def _fewest(self, useful: frozenset[str], goal: float) -> list[str]:
        for size in range(len(useful)):
            best = max(map(frozenset, combinations(sorted(useful), size)), key=self._answered)
            if self._answered(best) >= goal:
                return sorted(best)
        return sorted(useful)

    def _greedy(self, allowed: frozenset[str], goal: float) -> list[str]:
        """Take the bundle with the most asks for each step, since a join of two staging models needs both."""
        steps: list[str] = []
        while self._answered(frozenset(steps)) < goal:
            gains: Counter[frozenset[str]] = Counter()
            for needed, asks in self._asks.items():
                if needed <= allowed and (rest := needed.difference(steps)):
                    gains[rest] += asks
            alone = {id: gains[frozenset([id])] for bundle in gains for id in bundle}
            worth = {
                b: (gains[b] + (sum(map(alone.__getitem__, b)) if len(b) > 1 else 0)) / len(b) for b in gains
            }
            best = min(worth, key=lambda b: (-worth[b], sorted(b)))
            steps += sorted(best, key=lambda id: (-alone[id], id))
        for id in reversed(steps.copy()):
            if self._answered(frozenset(steps) - {id}) >= goal:
                steps.remove(id)
        return steps


def _promotions_for(query: Query, serving: Mapping[Model, Finding]) -> frozenset[str] | None:
    """The ids of those after which marts alone would answer it; None if they never would."""
    needed = set()
    for model, columns in query.columns_by_model.items():
        if model.is_served:
            continue
        finding = serving.get(model)
        # A peek is a look at the staging model itself, and would not move.
        if query.reads.is_peek or not (
            finding and finding.serves and finding.serves.columns.issuperset(columns)
        ):
            return None
        needed.add(finding.id)
    return frozenset(needed)
