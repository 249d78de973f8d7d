"""Demand: asks, weighed by the people and days behind them."""

import math
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property

from usage_advisor.analysis.models import Model
from usage_advisor.history.actors import Actor
from usage_advisor.history.summary import Runs, Shape
from usage_advisor.sql.reads import Reads


@dataclass(slots=True, eq=False)
class Query:
    """A shape, as consumers ran it with success in the window."""

    shape: Shape
    reads: Reads
    runs: Runs
    needs: dict[Model, set[str]]  # the models that it reads, and their columns; a peek needs no column
    asks: int
    people: frozenset[str]
    days: int  # a bit for each day of the window


class Demand:
    def __init__(self, queries: Iterable[Query]):
        self.queries = list(queries)

    def __bool__(self) -> bool:
        return bool(self.queries)

    @cached_property
    def asks(self) -> int:
        return sum(query.asks for query in self.queries)

    @cached_property
    def runs(self) -> int:
        return sum(query.runs.queries for query in self.queries)

    @cached_property
    def people(self) -> frozenset[str]:
        """A BI account that hides its viewers counts as one, and a job as none."""
        return frozenset().union(*(query.people for query in self.queries))

    @cached_property
    def days(self) -> int:
        bits = 0
        for query in self.queries:
            bits |= query.days
        return bits.bit_count()

    @cached_property
    def readers(self) -> list[tuple[Actor, int]]:
        """With their asks, the busiest first."""
        asks: Counter[Actor] = Counter()
        for query in self.queries:
            for actor, count in query.runs.actor_asks:
                asks[actor] += count
        return sorted(asks.items(), key=lambda pair: (-pair[1], pair[0].label, pair[0].name, pair[0].kind))

    @property
    def dashboards(self) -> list[str]:
        return list(dict.fromkeys(actor.label for actor, _ in self.readers if actor.dashboard))

    @property
    def cost(self) -> float:
        return sum(query.runs.cost for query in self.queries)

    @property
    def last_read(self) -> date | None:
        return max((query.runs.last for query in self.queries), default=None)

    @property
    def breadth(self) -> float:
        """People count in full and days by their root, so no schedule outranks a crowd."""
        return max(len(self.people), 0.5) * math.sqrt(self.days)

    @property
    def commonest(self) -> Query | None:
        return max(self.queries, key=lambda query: query.asks, default=None)

    def of(self, is_wanted: Callable[[Actor], bool]) -> "Demand":
        """The part from some actors. Days, runs and cost are known only by shape, so are apportioned."""
        parts = []
        for query in self.queries:
            if chosen := [pair for pair in query.runs.actor_asks if is_wanted(pair[0])]:
                asks, days = sum(count for _, count in chosen), query.days
                while days.bit_count() > asks:
                    days &= days - 1
                share = asks / query.asks
                runs = replace(
                    query.runs,
                    actor_asks=chosen,
                    queries=round(query.runs.queries * share),
                    cost=query.runs.cost * share,
                )
                people = query.people.intersection(actor.name for actor, _ in chosen)
                parts.append(replace(query, runs=runs, asks=asks, people=people, days=days))
        return Demand(parts)
