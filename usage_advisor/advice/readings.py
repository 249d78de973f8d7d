"""Who reads a thing, in full: through what, how often, when last, and which columns."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from datetime import timedelta
from functools import cached_property
from typing import NamedTuple

from reports.document.usage import ColumnRead, Reading, Role
from usage_advisor.analysis.models import Model
from usage_advisor.analysis.project_usage import ProjectUsage
from usage_advisor.analysis.references import SqlReference
from usage_advisor.analysis.traffic.demand import Demand
from usage_advisor.history.actors import Actor, ActorKind
from usage_advisor.history.summary import Runs

_LONG_AGO = -(10**6)


class _Visit(NamedTuple):
    """The runs of one shape, as they bear on one thing."""

    role: Role
    runs: Runs
    columns: Collection[str] = ()


class _Who(NamedTuple):
    """An actor, less how it was recognised."""

    name: str
    kind: ActorKind
    tool: str | None
    dashboard: str | None
    is_person: bool


@dataclass(slots=True)
class _Tally:
    asks: int = 0
    days: int = 0
    last_day: int = _LONG_AGO  # since the window's start
    column_asks: Counter[str] = field(default_factory=Counter)
    column_last_days: dict[str, int] = field(default_factory=dict)

    def add(self, asks: int, days: int, last_day: int, columns: Collection[str]) -> None:
        self.asks += asks
        self.days, self.last_day = max(self.days, days), max(self.last_day, last_day)
        for column in columns:
            self.column_asks[column] += asks
            self.column_last_days[column] = max(self.column_last_days.get(column, _LONG_AGO), last_day)


class Readings:
    def __init__(self, usage: ProjectUsage, only: Collection[Actor] | None = None):
        self.usage, self._only = usage, only

    def of_demand(self, demand: Demand) -> list[Reading]:
        readings = self._summed(_Visit("reads", query.runs) for query in demand.queries)
        return [reading for reading in readings if reading.asks]

    def of_model(self, model: Model) -> list[Reading]:
        return self._summed(self._visits(model))

    def of_bystanders(self, model: Model) -> list[Reading]:
        """Those who look at it and keep none of it."""
        return self._summed(visit for visit in self._visits(model) if visit.role in ("peeks", "monitors"))

    def _visits(self, model: Model) -> Iterator[_Visit]:
        queries = self.usage.demand(model).queries
        for query in queries:
            yield _Visit(
                "peeks" if query.reads.is_peek else "reads", query.runs, query.columns_by_model[model]
            )
        counted = {query.runs for query in queries}
        for reference in self.usage.readers.get(model, ()):
            if reference.runs and reference.runs not in counted and _is_read_of(model, reference):
                columns = {*reference.named[model], *reference.starred.get(model, ())}
                yield _Visit(self._role(reference, reference.runs), reference.runs, sorted(columns))
        yield from self._monitoring.get(model, ())

    def _role(self, reference: SqlReference, runs: Runs) -> Role:
        if not runs.succeeded:
            return "failed"
        if runs not in self._consumer_runs:
            return "machinery"
        return "peeks" if reference.reads.is_peek else "reads"

    @cached_property
    def _consumer_runs(self) -> set[Runs]:
        return set(self.usage.traffic.consumer_runs)

    @cached_property
    def _monitoring(self) -> dict[Model, list[_Visit]]:
        visits = defaultdict(list)
        for reads, runs in self.usage.traffic.monitoring:
            for model, columns in self.usage.copies.parts(reads.tables, reads.columns).items():
                visits[model].append(_Visit("monitors", runs, columns))
        return visits

    def _summed(self, visits: Iterator[_Visit]) -> list[Reading]:
        tallies: dict[tuple[_Who, Role], _Tally] = defaultdict(_Tally)
        for role, runs, columns in visits:
            each = zip(runs.actors, runs.asks, runs.history_days, runs.last_days, strict=True)
            for actor, asks, days, last_day in each:
                if self._only is None or actor in self._only:
                    who = _Who(actor.name, actor.kind, actor.tool, actor.dashboard, actor.is_person)
                    tallies[who, role].add(asks, days, last_day, columns)
        readings = [self._reading(who, role, tally) for (who, role), tally in tallies.items()]
        return sorted(readings, key=lambda r: (-r.asks, r.name, r.tool or "", r.dashboard or "", r.role))

    def _reading(self, who: _Who, role: Role, tally: _Tally) -> Reading:
        start = self.usage.history.start
        return Reading(
            name=who.name,
            kind=who.kind,
            tool=who.tool,
            dashboard=who.dashboard,
            is_person=who.is_person or who.kind is ActorKind.PERSON,
            role="earlier" if role == "reads" and not tally.asks else role,
            asks=tally.asks,
            days=tally.days,
            last_read=start + timedelta(tally.last_day),
            columns=[
                ColumnRead(name, tally.column_asks[name], start + timedelta(last_day))
                for name, last_day in sorted(tally.column_last_days.items())
            ],
        )


def _is_read_of(model: Model, reference: SqlReference) -> bool:
    """Not the making of a view, nor a query that only spells the model's name."""
    return not reference.is_definition and model in reference.named
