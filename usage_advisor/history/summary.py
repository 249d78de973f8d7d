"""The store, summed up for one analysis. All that follows works on shapes, never on queries."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import date, timedelta
from functools import cached_property
from itertools import compress, pairwise
from typing import Any

import pyarrow as pa

from connectors.errors import InputError
from usage_advisor.config import Prices
from usage_advisor.history.actors import Actor
from usage_advisor.history.store import Store, script
from usage_advisor.sql.reads import Statement

HISTORY_DAYS = 400


@dataclass(slots=True, eq=False)
class Runs:
    """The successful, or the failed, runs of one shape by all consumers, by monitors, or by one dbt node."""

    succeeded: bool
    actor: Actor  # one of them
    first: date  # in the whole history
    last: date
    queries: int  # in the window, as are the costs and the asks
    cost: float
    seconds: float
    # Parallel lists, since a tuple for each ask would be most of a large run's memory.
    actors: list[Actor]
    history_days: list[int]
    asks: list[int]
    days: list[int]  # since the window's start
    daily_asks: list[int]

    @property
    def actor_days(self) -> Iterator[tuple[Actor, int]]:
        """On how many days of the whole history each ran it."""
        return zip(self.actors, self.history_days, strict=True)

    @property
    def actor_asks(self) -> Iterator[tuple[Actor, int]]:
        """Of those who ran it in the window."""
        return compress(zip(self.actors, self.asks, strict=True), self.asks)

    @property
    def day_asks(self) -> Iterator[tuple[int, int]]:
        return zip(self.days, self.daily_asks, strict=True)


@dataclass(slots=True, eq=False)
class Shape:
    statement: Statement
    destination: str | None
    runs: list[Runs] = field(default_factory=list)
    access_history: list[tuple[str, str | None]] = field(default_factory=list)


@dataclass(frozen=True)
class History:
    start: date  # of the window
    end: date
    days: list[date]  # with data, in the whole history
    shapes: list[Shape]
    actors: list[Actor]
    has_cost: bool
    cost_is_estimate: bool

    @cached_property
    def window_days(self) -> int:
        """Those with data."""
        return sum(self.start <= day <= self.end for day in self.days)

    @cached_property
    def gaps(self) -> list[tuple[date, date]]:
        """The first and last day of each stretch without data."""
        day = timedelta(1)
        return [(before + day, after - day) for before, after in pairwise(self.days) if after - before > day]


def summarise(
    store: Store,
    identify: Callable[[str, str, str, str], Actor],
    prices: Prices,
    days: int,
    as_of: date | None,
) -> History:
    db = store.db
    every_day = [day for (day,) in db.execute("select distinct day from runs order by day").fetchall()]
    if not every_day:
        raise InputError("The log has no queries. Export or sync a period in which the warehouse was used.")
    # A stray date in the future must not push the real history out of sight.
    end = as_of or max(
        (day for day in every_day if day <= date.today() + timedelta(1)), default=every_day[-1]
    )
    if end < every_day[0]:
        raise InputError(
            f"--as-of {end} is before the log, which runs from {every_day[0]} to {every_day[-1]}."
        )
    start = end - timedelta(min(days - 1, (end - date.min).days))
    oldest = min(start, min(end, every_day[-1]) - timedelta(HISTORY_DAYS))

    actors = _register_actors(store, identify)
    shapes = _shapes(store)
    query = script("runs.sql").format(start=start, end=end, oldest=oldest, **prices.model_dump())
    estimated = 0.0
    for shape, guessed, *fields in _rows(db.execute(query)):
        fields[1], fields[7] = actors[fields[1]], [actors[id] for id in fields[7]]
        shapes[shape].runs.append(Runs(*fields))
        estimated += guessed
    return History(
        start=start,
        end=end,
        days=[day for day in every_day if day >= oldest],
        shapes=[shape for shape in shapes.values() if shape.runs],
        actors=actors,
        has_cost=any(runs.cost for shape in shapes.values() for runs in shape.runs),
        cost_is_estimate=estimated > 0,
    )


def _register_actors(store: Store, identify: Callable[[str, str, str, str], Actor]) -> list[Actor]:
    """Give DuckDB the table `actors`: each sender's actor, and the lane in which its runs are summed."""
    senders = store.db.execute("from senders order by sender").fetchall()
    identified = [identify(*(part or "" for part in parts)) for _, *parts in senders]
    ids = {actor: id for id, actor in enumerate(dict.fromkeys(identified))}
    lanes: dict[Actor | None, int] = {}
    lane_of = [lanes.setdefault(a if a.kind in ("dbt", "monitor") else None, len(lanes)) for a in identified]
    columns = {
        "sender": pa.array([sender for sender, *_ in senders], pa.uint64()),
        "actor": pa.array([ids[actor] for actor in identified], pa.int32()),
        "lane": pa.array(lane_of, pa.int32()),
    }
    store.db.register("actors", pa.table(columns))
    return list(ids)


def _shapes(store: Store) -> dict[int, Shape]:
    others: dict[int, dict[int, str]] = defaultdict(dict)
    later = "select shape, position, query_text from samples where position > 0"
    for shape, position, text in _rows(store.db.execute(later)):
        others[shape][position] = text
    firsts = (
        "select shape, query_text, database_name, schema_name, destination from samples where position = 0"
    )
    shapes = {}
    for shape, text, database, schema, destination in sorted(_rows(store.db.execute(firsts))):
        samples = tuple(text for _, text in sorted(others.pop(shape, {}).items()))
        shapes[shape] = Shape(Statement(text, database, schema, other_samples=samples), destination)
    for shape, table, column in _rows(store.db.execute("from access_history order by all")):
        shapes[shape].access_history.append((table, column))
    return shapes


def _rows(result: Any) -> Iterator[Any]:
    while rows := result.fetchmany(10_000):
        yield from rows
