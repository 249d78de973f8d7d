"""The store, summed up for one analysis. All that follows works on shapes, never on queries."""

from array import array
from collections import defaultdict, namedtuple
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from functools import cached_property
from itertools import compress, groupby, pairwise
from operator import lshift
from typing import Any, NamedTuple

import pyarrow as pa
from duckdb import DuckDBPyConnection

from connectors.errors import InputError
from connectors.log import JobType
from connectors.notices import Notice
from usage_advisor.config import Prices
from usage_advisor.history.actors import Actor, ActorKind, Sender
from usage_advisor.history.folding import script
from usage_advisor.history.store import Store
from usage_advisor.sql.reads import Reads, Statement, Variants

HISTORY_DAYS = 400

Identify = Callable[[Sequence[Sender]], list[Actor]]

_APART = (ActorKind.DBT, ActorKind.MONITOR, ActorKind.LOADER)  # whose runs are not summed with others
_DEFINES = (
    r"\b(create|alter|drop)\s+(\w+\s+){0,5}"
    r"(view|dynamic|function|procedure|macro|task|alert|policy|stream|service|rule|trigger)\b"
    r"|\b(create|alter)\b[^;(]*\b(clone|swap\s+with|rename\s+to)\b|\brename\s+table\b"
    r"|\b(create|alter|to)\s+(share|datashare|publication)\b"
    r"|\b(replication|failover)\s+(group|to)\b|\b(add|set)\s+(\w+\s+){1,2}policy\b"
)
_SENDERS = """
    select sender, last_day, coalesce(user_name, '') as user_name, coalesce(role_name, '') as role_name,
        coalesce(user_type, '') as user_type, coalesce(client_tags, '') as client_tags
    from senders join (select sender, max(day) as last_day from runs group by sender) using (sender)
    order by sender"""


@dataclass(slots=True, eq=False)
class Runs:
    """The successful, or the failed, runs of one shape by all consumers, or by one actor that is `_APART`."""

    succeeded: bool
    actor: Actor  # one of them
    first: date  # in the whole history
    last_at: datetime  # UTC; the end of the day, where only that is known
    queries: int  # in the window, as are the costs and the asks
    cost: float
    seconds: float
    # Parallel, since a record for each ask would be most of a large run's memory.
    actors: Sequence[Actor]
    history_days: Sequence[int]
    asks: Sequence[int]
    last_days: Sequence[int]  # on which each last ran it, since the window's start; negative if before it
    days: Sequence[int]  # since the window's start
    daily_asks: Sequence[int]
    day_bits: int = 0  # bit n is set if it ran n days after `History.first_day`
    daily_costs: Sequence[float] = ()  # beside `days`; empty if it cost nothing
    unpriced: int = 0  # of `queries`: they used compute, and `cost` has nothing for them
    last_week: int = 0  # of `queries`: those in the window's last seven whole days
    usual_daily: int = 0  # on one of those days, if it ran on three or more

    @property
    def last(self) -> date:
        return self.last_at.date()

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


class Accessed(NamedTuple):
    """What the warehouse itself recorded as read."""

    table: str
    column: str | None


@dataclass(slots=True, eq=False)
class Shape:
    statement: Statement
    destination: str | None
    runs: list[Runs] = field(default_factory=list)
    access_history: list[Accessed] = field(default_factory=list)
    job_type: JobType = JobType.QUERY
    reads: Reads | None = None  # in a digest, where the masked text no longer shows them


@dataclass(frozen=True)
class History:
    start: date  # of the window
    end: date
    days: list[date]  # with data, in the whole history
    shapes: list[Shape]  # those that ran on these days, and older ones that may define an object
    actors: list[Actor]
    has_cost: bool
    cost_is_estimate: bool
    sampled_days: frozenset[date] = frozenset()  # on which a log held only slow or sampled statements
    traced: Mapping[str, Sequence[str]] = field(default_factory=dict)  # see `_traced`
    notices: Sequence[Notice] = ()  # what the last sync could not see
    user_count: int = 0  # of the warehouse's accounts
    hidden_names: Sequence[str] = ()  # behind the pseudonyms; never written to a digest

    @property
    def first_day(self) -> date:
        return self.days[0]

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
    identify: Identify,
    prices: Prices,
    days: int,
    as_of: date | None,
) -> History:
    db = store.db
    is_sampled = dict(db.execute("select day, bool_or(is_sampled) from runs group by day").fetchall())
    every_day = sorted(is_sampled)
    end = _window_end(every_day, as_of)
    start = end - timedelta(min(days - 1, (end - date.min).days))
    oldest = min(start, min(end, every_day[-1]) - timedelta(HISTORY_DAYS))
    history_days = [day for day in every_day if day >= oldest]

    actors = _register_actors(db, identify)
    _register_prices(db, prices)
    shapes = _shapes(db)
    last_day = max(day for day in every_day if day <= end)
    query = script("runs.sql").format(
        start=start, end=end, first_day=history_days[0], last_day=last_day, defines=_DEFINES
    )
    has_cost = cost_is_estimate = False
    for row in _rows(db, query):
        shapes[row.shape].runs.append(_runs(row, actors))
        has_cost |= bool(row.cost)
        cost_is_estimate |= bool(row.is_estimate)
    return History(
        start=start,
        end=end,
        days=history_days,
        shapes=[shape for shape in shapes.values() if shape.runs and shape.job_type is not JobType.TRACE],
        notices=store.notices(),
        user_count=_user_count(db),
        traced=_traced(shapes.values()),
        actors=actors,
        has_cost=has_cost,
        cost_is_estimate=cost_is_estimate,
        sampled_days=frozenset(day for day in history_days if is_sampled[day]),
    )


def _window_end(every_day: list[date], as_of: date | None) -> date:
    if not every_day:
        raise InputError("The log has no queries. Export or sync a period in which the warehouse was used.")
    first, last = every_day[0], every_day[-1]
    if as_of and as_of < first:
        raise InputError(f"--as-of {as_of} is before the log, which runs from {first} to {last}.")
    # A stray date in the future must not push the real history out of sight.
    tomorrow = date.today() + timedelta(1)
    return as_of or max((day for day in every_day if day <= tomorrow), default=last)


def _register_actors(db: DuckDBPyConnection, identify: Identify) -> list[Actor]:
    """Give DuckDB the table `actors`: each sender's actor, and the lane in which its runs are summed."""
    senders = list(_rows(db, _SENDERS))
    identified = identify(
        [Sender(s.user_name, s.role_name, s.user_type, s.client_tags, s.last_day) for s in senders]
    )
    ids = {actor: id for id, actor in enumerate(dict.fromkeys(identified))}
    lanes: dict[Actor | None, int] = {}
    lane_of = [lanes.setdefault(a if a.kind in _APART else None, len(lanes)) for a in identified]
    columns = {
        "sender": pa.array([row.sender for row in senders], pa.uint64()),
        "actor": pa.array([ids[actor] for actor in identified], pa.int32()),
        "lane": pa.array(lane_of, pa.int32()),
    }
    db.register("actors", pa.table(columns))
    return list(ids)


def _traced(shapes: Iterable[Shape]) -> dict[str, list[str]]:
    """The tables that traces show to have been read, by the database in which the jobs ran."""
    tables: dict[str, set[str]] = defaultdict(set)
    for shape in shapes:
        if shape.runs and shape.job_type is JobType.TRACE:
            database = (shape.statement.database or "unnamed").lower()
            tables[database].update(access.table for access in shape.access_history)
    return {database: sorted(tables[database]) for database in sorted(tables)}


def _user_count(db: DuckDBPyConnection) -> int:
    [(users,)] = db.execute("select count(distinct user_name) from senders").fetchall()
    return int(users)


def _register_prices(db: DuckDBPyConnection, prices: Prices) -> None:
    by_unit = prices.model_dump(exclude={"currency", "storage"})
    db.register("prices", pa.table({"cost_unit": list(by_unit), "price": list(by_unit.values())}))


def _shapes(db: DuckDBPyConnection) -> dict[int, Shape]:
    shapes = {}
    for key, samples in groupby(_rows(db, "from samples order by shape, position"), lambda row: row.shape):
        first, *others = samples
        variants = Variants.of(first.query_text, [row.query_text for row in others]) if others else ()
        statement = Statement(
            first.query_text, first.database_name, first.schema_name, other_samples=variants
        )
        shapes[key] = Shape(statement, first.destination, job_type=JobType(first.job_type))
    for row in _rows(db, "from access_history order by all"):
        shapes[row.shape].access_history.append(Accessed(row.table_name, row.column_name))
    return shapes


def _runs(row: Any, actors: list[Actor]) -> Runs:
    return Runs(
        succeeded=row.succeeded,
        actor=actors[row.actor],
        first=row.first,
        last_at=row.last_at,
        queries=row.queries,
        cost=row.cost,
        seconds=row.seconds,
        actors=tuple([actors[id] for id in row.actors]),
        history_days=tuple(row.history_days),
        asks=tuple(row.asks),
        last_days=tuple(row.last_days),
        days=tuple(row.days or ()),
        daily_asks=tuple(row.daily_asks or ()),
        daily_costs=array("d", row.daily_costs or ()),
        day_bits=sum(map(lshift, row.words or (), row.shifts or ())),
        unpriced=row.unpriced,
        last_week=row.last_week or 0,
        usual_daily=row.usual_daily or 0,
    )


def _rows(db: DuckDBPyConnection, query: str) -> Iterator[Any]:
    """With their columns by name."""
    result = db.execute(query)
    record: Any = namedtuple("record", [name for name, *_ in result.description])  # type: ignore[misc]
    while rows := result.fetchmany(10_000):
        yield from map(record._make, rows)
