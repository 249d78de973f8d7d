"""What became of the advice: the week's news, and the cuts that are announced."""

from datetime import date
from typing import Literal

from pydantic import BaseModel

Fate = Literal["done", "withdrawn", "dismissed"]
# Of a deprecation. One is blocked if it is unread, but the cut is not advised or the log has a gap.
State = Literal["ready", "read", "blocked", "waiting"]


class Growth(BaseModel):
    id: str  # of a recommendation
    unit: Literal["monthly_asks", "monthly_savings", "columns"]
    before: float
    after: float
    detail: str  # a sentence with both


class Closed(BaseModel):
    """An item, or a part of one, that is no longer advised."""

    id: str  # a group's, if all of its members met the same fate
    title: str  # of the part, if the rest is still advised or met another fate
    fate: Fate
    detail: str = ""  # a sentence: why it was withdrawn or dismissed
    owners: list[str] = []


class Resolved(BaseModel):
    id: str
    title: str


class Adoption(BaseModel):
    """A promotion that was carried out, and whether people moved: asks in the last seven days."""

    model: str
    target: str
    asks_on_model: int
    asks_on_target: int
    moved: list[str] = []  # people, dashboards and jobs that read `model`, and now read `target` instead
    not_moved: list[str] = []  # those that still went to `model` in the last seven days
    detail: str = ""  # a sentence: who has moved, and who has not
    owners: list[str] = []


class Saving(BaseModel):
    """Of a cut that was made. Amounts are for a month, in the summary's currency."""

    id: str
    title: str
    done_on: date  # the last day of the week in which it was first seen
    promised: float
    promised_storage: float = 0  # the part of that which is storage, and which no log can measure
    measured: float | None = None  # negative if the cost rose
    days: int = 0  # since the cut, that `measured` rests on
    detail: str = ""  # the two figures in words, or why the saving cannot be measured
    owners: list[str] = []


class SinceLastWeek(BaseModel):
    previous_end: date
    previous_coverage: float | None
    new: list[str] = []  # ids
    growing: list[str] = []  # ids
    growth: list[Growth] = []  # one for each of `growing`
    closed: list[Closed] = []
    resolved: list[Resolved] = []  # the recommendations behind those of `closed` that are done
    adoption: list[Adoption] = []
    savings: list[Saving] = []


class Deprecation(BaseModel):
    """A model, or some of its columns, that the project marks for removal."""

    id: str  # which `advisor apply` takes once it is ready
    model: str
    columns: list[str] = []  # none if the model goes whole
    deprecated_on: date | None = None  # None for a `deprecation_date` that was set by hand
    remove_on: date
    state: State
    readers: list[str] = []  # since it was deprecated
    detail: str  # a sentence that explains the state, with the readers and the dates
    owners: list[str] = []
