"""The answers of `advisor mcp`. Each list is cut short, and says how much it leaves out."""

from collections.abc import Sequence
from datetime import date
from typing import Generic, Literal, Self, TypeVar

from pydantic import BaseModel

from reports.document.advice import Reader, Status

Each = TypeVar("Each")


class First(BaseModel, Generic[Each]):
    first: list[Each]
    more: int

    @classmethod
    def of(cls, items: Sequence[Each], most: int) -> Self:
        return cls(first=list(items[:most]), more=max(0, len(items) - most))


class Answer(BaseModel):
    log_ends: date  # nothing later is known
    warnings: First[str]


class Readers(Answer):
    status: Status
    reason: str
    asks: int
    people: int
    last_read: date | None
    readers: First[Reader]
    child_models: First[str]
    saved_content: First[str]  # dashboards, exposures, views and the like, whether or not they ran
    unused_columns: First[str]


class Need(BaseModel):
    model: str
    asks: int
    columns: First[str]


class Needs(Answer):
    reader: str
    needs: First[Need]
    tables_outside_dbt: First[str]


class Breakage(Answer):
    verdict: Literal["breaks", "cannot_tell", "nothing_known_breaks"]
    reasons: First[str]  # each with what would mend or settle it
    advised_by: list[str]  # the ids of recommendations that make this cut, with all that must go first


class Mart(BaseModel):
    sql: str | None  # with the same answer and output names
    apply_first: list[str]  # the ids of the recommendations that build its marts; none if they exist
    reason: str | None  # why it was not moved


class Item(BaseModel):
    id: str
    title: str
    why: str
    is_provisional: bool
    monthly_savings: float | None
    can_apply: bool


class Items(Answer):
    currency: str
    items: First[Item]
