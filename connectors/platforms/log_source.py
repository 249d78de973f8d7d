"""What a sync reads: a warehouse's catalog, and its log, by the day or from files.

Methods raise ServiceError or InputError, with the remedy.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Protocol

from connectors.catalog import Table
from connectors.log import Log
from connectors.notices import Notice

TAG = "usage-advisor"  # on our own queries, as a query tag or a label
UNTIL_AGAIN = "until a `sync --again`"  # in the words of a notice that lasts
SAMPLE_DAYS = 14


@dataclass(frozen=True)
class Patterns:
    """What the warehouse must know to group its log without losing anything."""

    client_tags: str  # see connectors.client_tags
    verbatim: str  # where this matches a lower-cased text, only equal texts are grouped


@dataclass(frozen=True)
class Access:
    """The outcome of trying one thing that a sync reads."""

    what: str  # in words that name nothing of the user's
    required: bool
    problem: str | None  # the cause and the remedy
    place: str = ""
    code: str = ""  # the warehouse's own for the problem


@dataclass(frozen=True)
class Forecast:
    """Of a first sync, from the last `SAMPLE_DAYS`."""

    queries: int
    scanned_bytes: int
    cost: float | None
    cost_unit: str


class Warehouse(Protocol):
    notices: list[Notice]  # what could not be seen, so far

    def catalog(self, described: Collection[str]) -> list[Table]:
        """Every table, view and routine. `described` names those whose SQL the caller has from elsewhere."""

    def check(self) -> Iterator[Access]:
        """Send the statements of a sync, for no day or few rows."""


class LogSource(Protocol):
    """A query log that the warehouse keeps, and groups for us."""

    kept_days: int  # how far back the log reaches
    lag: timedelta  # how long after its end a day's rows may still arrive or change

    @property
    def source(self) -> str:
        """Names the log in the store, alike however the warehouse was reached."""

    @property
    def if_unread(self) -> Notice | None:
        """What is lost without it. None if a sync cannot go on."""

    def check(self) -> Iterator[Access]: ...

    def forecast(self) -> Forecast | None: ...

    def log(self, first: date, last: date) -> Log:
        """These whole UTC days, grouped. Read it to its end before asking for more."""


class FileSource(Protocol):
    """A query log in files that come and go, so that it only ever adds to the store."""

    source: str  # where they are
    notices: list[Notice]

    def log(self) -> Log:
        """All that they now hold."""

    def check(self) -> Iterator[Access]: ...
