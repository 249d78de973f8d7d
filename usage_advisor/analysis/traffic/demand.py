"""Demand: asks, weighed by the people and days behind them."""

import heapq
import math
import sys
from collections import defaultdict
from collections.abc import Container, Iterable
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property
from itertools import compress

from usage_advisor.analysis.references import Parts
from usage_advisor.history.actors import PEOPLE, Actor
from usage_advisor.history.summary import Runs, Shape
from usage_advisor.sql.reads import Reads

MOST_PER_ASK = 0.4  # of breadth


@dataclass(slots=True, eq=False)
class Query:
    """A shape, as consumers ran it with success in the window."""

    shape: Shape
    reads: Reads
    runs: Runs
    columns_by_model: Parts  # a peek needs no column
    days: int  # a bit for each day of the window
    asks: int = field(init=False)
    people: tuple[str, ...] = field(init=False)  # a BI account that hides its viewers counts as one
    jobs: tuple[str, ...] = field(init=False)
    dashboards: tuple[str, ...] = field(init=False)

    def __post_init__(self) -> None:
        actors = list(compress(self.runs.actors, self.runs.asks))
        self.asks = sum(self.runs.asks)
        self.people = tuple([actor.name for actor in actors if actor.kind in PEOPLE])
        self.jobs = tuple([actor.name for actor in actors if actor.kind not in PEOPLE])
        self.dashboards = tuple({sys.intern(actor.label) for actor in actors if actor.dashboard})

    @property
    def cost_per_table(self) -> float:
        """A query's cost is split evenly among the tables that it reads."""
        return self.runs.cost / max(len(self.columns_by_model), len(self.reads.tables))

    def is_from(self, tools: Container[str | None]) -> bool:
        return any(actor.tool in tools for actor, _ in self.runs.actor_asks)

    def by(self, actors: set[Actor]) -> "Query | None":
        """Their part of it. Days, runs and cost are known only by shape, so are apportioned."""
        runs = self.runs
        chosen = [asks if actor in actors else 0 for actor, asks in zip(runs.actors, runs.asks, strict=True)]
        if not (asks := sum(chosen)):
            return None
        days, share = self.days, asks / self.asks
        while days.bit_count() > asks:
            days &= days - 1  # less its earliest
        queries, cost = round(runs.queries * share), runs.cost * share
        runs = replace(runs, asks=chosen, queries=queries, cost=cost, daily_costs=())
        return Query(self.shape, self.reads, runs, self.columns_by_model, days)


class Demand:
    def __init__(self, queries: Iterable[Query] = ()):
        self.queries = list(queries)

    def __getstate__(self) -> object:
        return {"queries": self.queries}  # less the sums, which are many times as large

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
        return frozenset().union(*(query.people for query in self.queries))

    @cached_property
    def days(self) -> int:
        bits = 0
        for query in self.queries:
            bits |= query.days
        return bits.bit_count()

    @cached_property
    def asks_by_actor(self) -> dict[Actor, int]:
        asks: dict[Actor, int] = defaultdict(int)
        for query in self.queries:
            for actor, count in query.runs.actor_asks:
                asks[actor] += count
        return asks

    @cached_property
    def actors(self) -> set[Actor]:
        return set().union(*(compress(query.runs.actors, query.runs.asks) for query in self.queries))

    def readers(self, most: int | None = None) -> list[tuple[Actor, int]]:
        """With their asks, the busiest first."""
        asks = self.asks_by_actor
        least = min(heapq.nlargest(most, asks.values()), default=0) if most else 0
        busiest = [(actor, count) for actor, count in asks.items() if count >= least]
        return sorted(busiest, key=_busiest_first)[:most]

    @cached_property
    def jobs(self) -> frozenset[str]:
        return frozenset().union(*(query.jobs for query in self.queries))

    @cached_property
    def dashboards(self) -> list[str]:
        return sorted(frozenset().union(*(query.dashboards for query in self.queries)))

    @property
    def cost(self) -> float:
        return sum(query.runs.cost for query in self.queries)

    @property
    def seconds(self) -> float:
        return sum(query.runs.seconds for query in self.queries)

    @property
    def last_read(self) -> date | None:
        return max((query.runs.last for query in self.queries), default=None)

    @property
    def breadth(self) -> float:
        """People count in full and days by their root, so no schedule outranks a crowd that keeps coming."""
        return min(max(len(self.people), 0.5) * math.sqrt(self.days), self.asks * MOST_PER_ASK)

    @property
    def commonest(self) -> Query | None:
        return max(self.queries, key=lambda query: query.asks, default=None)

    def of(self, actors: set[Actor]) -> "Demand":
        """Their part of it."""
        theirs = (query for query in self.queries if not actors.isdisjoint(query.runs.actors))
        return Demand(filter(None, (query.by(actors) for query in theirs)))

    def without_peeks(self) -> "Demand":
        return Demand(query for query in self.queries if not query.reads.is_peek)


def _busiest_first(reader: tuple[Actor, int]) -> tuple[int, str, str, str]:
    actor, asks = reader
    return -asks, actor.label, actor.name, actor.kind
