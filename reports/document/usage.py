"""Who reads each model and column."""

from datetime import date
from typing import Literal

from pydantic import BaseModel

from reports.document.advice import Evidence, Layer, Status, Window


class ColumnUsage(BaseModel):
    name: str
    status: Status
    reason: str  # the chain that keeps it live, why it is held, or the proof that nothing reads it
    asks: int = 0
    people: int = 0
    uses: list[str] = []  # select, filter, join, group, sort, star
    last_read: date | None = None


class JoinUsage(BaseModel):
    left: str  # models; for a many-to-one join, the many side
    right: str
    left_layer: Layer
    right_layer: Layer
    on: list[tuple[str, str]]
    many_to_one: bool
    asks: int
    people: int


class ModelUsage(BaseModel):
    name: str
    table: str | None
    layer: Layer
    materialized: str
    status: Status
    reason: str
    evidence: Evidence
    monthly_build_cost: float | None = None
    monthly_read_cost: float | None = None
    parents: list[str] = []
    children: list[str] = []
    columns: list[ColumnUsage] = []
    joins: list[JoinUsage] = []


class Usage(BaseModel):
    """The JSON of `advisor usage`: the models by demand, one model, or one model with one column."""

    schema_version: Literal[1] = 1
    window: Window
    models: list[ModelUsage]
    warnings: list[str] = []
