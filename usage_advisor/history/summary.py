"""The store, summed up for one analysis. All that follows works on shapes, never on queries."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import date, timedelta
from functools import cached_property
from itertools import pairwise
from typing import Any

import pyarrow as pa

from connectors.errors import InputError
from usage_advisor.config import Prices
from usage_advisor.history.actors import Actor
from usage_advisor.history.store import Store, script
from usage_advisor.sql.reads import Statement

HISTORY_DAYS = 400

_EPOCH = date(1970, 1, 1)


@dataclass(slots=True, eq=False)
class Runs:
    """The successful, or the failed, runs of one shape by all consumers, by monitors, or by one dbt node."""

    succeeded: bool
    actor: Actor  # one of them
    first: date  # in the whole history
    last: date
    actor_days: list[tuple[Actor, int]]  # in the whole history: on how many days each ran it
    queries: int  # this and the rest: in the window
    cost: float
    seconds: float
    actor_asks: list[tuple[Actor, int]]
    day_asks: list[tuple[int, int]]  # by days since the window's start


@dataclass(slots=True, eq=False)
class Shape:
    statement: Statement
    destination: str | None
    runs: list[Runs] = field(default_factory=list)
    witnessed: list[tuple[str, str | None]] = field(default_factory=list)


@dataclass(frozen=True)
class History:
    start: date  # of the window
    end: date
    days: list[date]  # with data, in the whole history
    shapes: list[Shape]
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
    estimated = priced = 0.0
    for (
        shape,
        succeeded,
        first,
        last,
        ids,
        actor_days,
        asks,
        queries,
        cost,
        guessed,
        seconds,
        offsets,
        day_asks,
    ) in _rows(db.execute(query)):
        who = [actors[id] for id in ids]
        shapes[shape].runs.append(
            Runs(
                succeeded, who[0], _EPOCH + timedelta(first), _EPOCH + timedelta(last),
                list(zip(who, actor_days, strict=True)), queries, cost, seconds,
                [pair for pair in zip(who, asks, strict=True) if pair[1]],
                list(zip(offsets or (), day_asks or (), strict=True)),
            )
        )  # fmt: skip
        priced += cost
        estimated += guessed
    return History(
        start=start,
        end=end,
        days=[day for day in every_day if day >= oldest],
        shapes=[shape for shape in shapes.values() if shape.runs],
        has_cost=priced > 0,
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
    texts: dict[int, list[str]] = defaultdict(list)
    sessions: dict[int, tuple[str | None, str | None, str | None]] = {}
    for shape, _, database, schema, destination, text in _rows(
        store.db.execute("from samples order by shape, position")
    ):
        texts[shape].append(text)
        sessions.setdefault(shape, (database, schema, destination))
    shapes = {}
    for shape, (database, schema, destination) in sessions.items():
        first, *others = dict.fromkeys(texts[shape])
        shapes[shape] = Shape(Statement(first, database, schema, other_samples=tuple(others)), destination)
    for shape, table, column in _rows(store.db.execute("from witnessed order by all")):
        shapes[shape].witnessed.append((table, column))
    return shapes


def _rows(result: Any) -> Iterator[Any]:
    while rows := result.fetchmany(10_000):
        yield from rows
