"""What a sync reads: a warehouse's catalog, and its log, by the day or from files.

Methods raise ServiceError or InputError, with the remedy.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Protocol

from connectors.catalog import Table
from connectors.log import Log

TAG = "usage-advisor"  # on our own queries, as a query tag or a label
UNTIL_AGAIN = "until a `sync --again`"  # in the words of a notice that lasts


@dataclass(frozen=True)
class Patterns:
    """What the warehouse must know to group its log without losing anything."""

    client_tags: str  # see connectors.client_tags
    verbatim: str  # where this matches a lower-cased text, only equal texts are grouped


@dataclass(frozen=True)
class Notice:
    """Something that a sync could not see. The store keeps it, and the advice repeats it."""

    code: str  # tells it from others, whatever its words: "no-costs"
    text: str  # the loss, then its cause and remedy
    lasts: bool = False  # the stored days lack it too, so it holds until `sync --again` has replaced them


@dataclass(frozen=True)
class Access:
    """The outcome of trying one thing that a sync reads."""

    what: str
    required: bool
    problem: str | None  # the cause and the remedy


class Warehouse(Protocol):
    notices: list[Notice]  # what could not be seen, so far

    def catalog(self, described: Collection[str]) -> list[Table]:
        """Every table, view and routine. `described` names those whose SQL the caller has from elsewhere."""

    def check(self) -> Iterator[Access]:
        """Try, cheaply, everything that a sync reads."""


class LogSource(Protocol):
    """A query log that the warehouse keeps, and groups for us."""

    kept_days: int  # how far back the log reaches
    lag: timedelta  # how long after its end a day's rows may still arrive or change

    @property
    def source(self) -> str:
        """Names the log in the store, alike however the warehouse was reached."""

    def log(self, first: date, last: date) -> Log:
        """These whole UTC days, grouped. Read it to its end before asking for more."""


class FileSource(Protocol):
    """A query log in files that come and go, so that it only ever adds to the store."""

    source: str  # where they are
    notices: list[Notice]

    def log(self) -> Log:
        """All that they now hold."""

    def check(self) -> Iterator[Access]: ...
