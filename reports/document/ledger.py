"""Who reads what, in numbers. Readings outnumber all else, so they become records only when asked for."""

from collections.abc import Container, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import compress, count
from typing import Annotated, get_args

from pydantic import BaseModel, PlainSerializer, SkipValidation

from reports.document.advice import Window
from reports.document.usage import ColumnRead, JoinUsage, ModelUsage, OutsideTable, Reading, Role

ROLES: tuple[Role, ...] = get_args(Role)
# There are millions, so they come in arrays.
Numbers = Annotated[SkipValidation[Sequence[int]], PlainSerializer(list)]
_OF_A_READING, _OF_A_READ = 5, 3  # numbers


@dataclass(frozen=True)
class Who:
    name: str
    kind: str
    tool: str | None = None
    dashboard: str | None = None
    is_person: bool = False


class Tallies(BaseModel):
    """The readings of one thing, the busiest first. An age is in days before the window's end."""

    readings: Numbers = []  # of each: its place in `Ledger.readers` and in `ROLES`, its asks, days and age
    columns: dict[str, Numbers] = {}  # of each read: the place of its reading, its asks and its age

    @property
    def places(self) -> Sequence[int]:
        """Of its readers, in `Ledger.readers`."""
        return self.readings[::_OF_A_READING]


class Ledger(BaseModel):
    end: date = date.min  # of the window
    readers: list[Who] = []
    models: dict[str, Tallies] = {}
    joins: dict[str, Tallies] = {}  # by `JoinUsage.key`
    tables: dict[str, Tallies] = {}  # outside dbt

    def readings(self, tallies: Tallies, only: Container[int] | None = None) -> list[Reading]:
        """With `only`, of the readers in those places."""
        found = {}
        for place, (reader, role, asks, days, age) in _rows(tallies.readings, _OF_A_READING, only):
            who, last = vars(self.readers[reader]), self._day(age)
            found[place] = Reading(**who, role=ROLES[role], asks=asks, days=days, last_read=last)
        for column in sorted(tallies.columns) if found else ():
            for _, (place, asks, age) in _rows(tallies.columns[column], _OF_A_READ, found):
                found[place].columns.append(ColumnRead(column, asks, self._day(age)))
        return list(found.values())

    def readers_of(self, tallies: Tallies, column: str | None = None) -> list[Who]:
        readers = [self.readers[reader] for reader in tallies.places]
        if not column:
            return readers
        return [readers[place] for place in tallies.columns.get(column, [])[::_OF_A_READ]]

    def _day(self, age: int) -> date:
        return self.end - timedelta(age)


class Audience(BaseModel):
    """What a recommendation touches, and whom it concerns."""

    title: str = ""
    model: str = ""
    is_provisional: bool = False
    touches: dict[str, list[str]] = {}  # the columns that it names, by each model or table that it involves
    removes: dict[str, list[str]] = {}  # for a cut: columns by model, and none where the whole model goes
    readers: Tallies = Tallies()  # whose queries it is about
    bystanders: Tallies = Tallies()  # who need nothing that it removes, but would notice


class CompleteUsage(BaseModel):
    """All that `advisor usage` answers from. Its records leave their readings to the ledger."""

    window: Window
    warnings: list[str]
    models: list[ModelUsage]  # by demand, and without their joins
    joins: list[JoinUsage]  # by asks
    outside_dbt: list[OutsideTable]
    ledger: Ledger
    audiences: dict[str, Audience]  # by the recommendation's id


def _rows(numbers: Sequence[int], width: int, only: Container[int] | None) -> list[tuple[int, Sequence[int]]]:
    """Each with its place. With `only`, those that start with one of these; the rest are never unpacked."""
    firsts = numbers[::width]
    places = range(len(firsts)) if only is None else compress(count(), map(only.__contains__, firsts))
    return [(place, numbers[place * width : (place + 1) * width]) for place in places]
