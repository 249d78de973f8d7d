"""Who reads a thing, in full: through what, how often, when last, and which columns."""

from array import array
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from reports.document.ledger import ROLES, Ledger, Tallies, Who
from reports.document.usage import Role
from usage_advisor.analysis.models import Model
from usage_advisor.analysis.project_usage import ProjectUsage
from usage_advisor.analysis.references import Parts, SqlReference
from usage_advisor.analysis.traffic.demand import Demand
from usage_advisor.history.actors import Actor, ActorKind
from usage_advisor.history.summary import Runs

_READS, _EARLIER = ROLES.index("reads"), ROLES.index("earlier")


class _Visit(NamedTuple):
    """The runs of one shape, as they bear on one thing."""

    role: Role
    runs: Runs
    columns: Collection[str] = ()


@dataclass(slots=True)
class _Tally:
    """Of one reader in one role."""

    reader: int
    role: int
    age: int
    asks: int = 0
    days: int = 0
    column_asks: dict[str, int] = field(default_factory=dict)
    column_ages: dict[str, int] = field(default_factory=dict)

    def add(self, asks: int, days: int, age: int, columns: Collection[str]) -> None:
        self.asks += asks
        self.days, self.age = max(self.days, days), min(self.age, age)
        column_asks, column_ages = self.column_asks, self.column_ages
        for column in columns:
            column_asks[column] = column_asks.get(column, 0) + asks
            if age <= column_ages.get(column, age):
                column_ages[column] = age


class Readings:
    def __init__(self, usage: ProjectUsage):
        self.usage = usage

    @cached_property
    def ledger(self) -> Ledger:
        """With every reader, and as yet no tallies."""
        readers = sorted(
            set(self._who.values()), key=lambda who: [str(value) for value in vars(who).values()]
        )
        return Ledger(end=self.usage.history.end, readers=readers)

    def of_demand(self, demand: Demand) -> Tallies:
        tallies = self._summed(_Visit("reads", query.runs) for query in demand.queries)
        return _packed(tally for tally in tallies if tally.asks)

    def of_model(self, model: Model) -> Tallies:
        return _packed(self._summed(self._visits(model)))

    def of_bystanders(self, removes: Parts) -> Tallies:
        """Those who peeked, and monitors with the removed columns that they name."""
        visits: dict[Runs, _Visit] = {}
        for model, removed in removes.items():
            for role, runs, columns in self._visits(model):
                named = [column for column in columns if column in removed] if role == "monitors" else []
                if role == "peeks" or (role == "monitors" and (named or not removed)):
                    visits.setdefault(runs, _Visit(role, runs, named))
        return _packed(self._summed(visits.values()))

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

    @cached_property
    def _who(self) -> dict[Actor, Who]:
        traffic = self.usage.traffic
        every = [each.runs for each in traffic.references] + [runs for _, runs in traffic.monitoring]
        every += [query.runs for query in traffic.queries]
        return {actor: _who(actor) for actor in set().union(*(runs.actors for runs in every if runs))}

    @cached_property
    def _places(self) -> dict[Actor, int]:
        places = {who: place for place, who in enumerate(self.ledger.readers)}
        return {actor: places[who] for actor, who in self._who.items()}

    def _summed(self, visits: Iterable[_Visit]) -> list[_Tally]:
        tallies: dict[tuple[int, int], _Tally] = {}
        places, end = self._places, (self.usage.history.end - self.usage.history.start).days
        for visit in visits:
            runs, role = visit.runs, ROLES.index(visit.role)
            each = zip(runs.actors, runs.asks, runs.history_days, runs.last_days, strict=True)
            for actor, asks, days, last_day in each:
                if (key := (places[actor], role)) not in tallies:
                    tallies[key] = _Tally(*key, end - last_day)
                tallies[key].add(asks, days, end - last_day, visit.columns)
        return sorted(tallies.values(), key=lambda tally: (-tally.asks, tally.reader, tally.role))


def _who(actor: Actor) -> Who:
    """Less how it was recognised."""
    is_person = actor.is_person or actor.kind is ActorKind.PERSON
    return Who(
        name=actor.name, kind=actor.kind, tool=actor.tool, dashboard=actor.dashboard, is_person=is_person
    )


def _packed(tallies: Iterable[_Tally]) -> Tallies:
    readings: list[int] = []
    columns: dict[str, list[int]] = defaultdict(list)
    for place, tally in enumerate(tallies):
        role = _EARLIER if tally.role == _READS and not tally.asks else tally.role
        readings += tally.reader, role, tally.asks, tally.days, tally.age
        for column, asks in tally.column_asks.items():
            columns[column] += place, asks, tally.column_ages[column]
    return Tallies(
        readings=array("i", readings), columns={name: array("i", reads) for name, reads in columns.items()}
    )


def _is_read_of(model: Model, reference: SqlReference) -> bool:
    """Not the making of a view, nor a query that only spells the model's name."""
    return not reference.is_definition and model in reference.named
