"""What one week hands on to the next."""

import hashlib
from datetime import date
from typing import Self

from pydantic import BaseModel, Field

from reports.document import Advice, Recommendation
from reports.document.follow import Fate
from usage_advisor.analysis.models import Model


class Sighting(BaseModel):
    """A model as it stood, to tell later whether it was changed."""

    table: str | None
    definition: str  # a digest
    columns: list[str] = []  # only of a model to which the advice would add some

    @classmethod
    def of(cls, model: Model, *, with_columns: bool = False) -> Self:
        text = f"{model.node.materialized} {model.node.raw_sql.split()}"
        return cls(
            table=model.table,
            definition=hashlib.sha256(text.encode(errors="replace")).hexdigest()[:12],
            columns=model.known_columns if with_columns else [],
        )


class Case(BaseModel):
    """A recommendation, or some of its columns, that has left the list and is still watched."""

    item: Recommendation  # as it was last advised
    advised_on: date
    before: dict[str, Sighting] = {}  # the models that it names, as they stood then
    is_part: bool = False
    group_title: str = ""
    group_size: int = 0
    fate: Fate = "withdrawn"
    reason: str = ""
    closed_on: date
    built: str | None = None  # the mart that a promotion made or extended
    daily_cost: float | None = None  # of what a cut was to save, before it


class Memory(Advice):
    """A week's file. The earliest have only the advice."""

    sightings: dict[str, Sighting] = Field(default_factory=dict)  # of every model
    cases: list[Case] = Field(default_factory=list)
