"""Who reads each model and column."""

from dataclasses import dataclass
from datetime import date
from typing import Literal

from pydantic import BaseModel, Field

from reports.document.advice import Evidence, Layer, Reader, Status, Window

# Only `reads` is demand for columns. A peek is demand for the model alone.
Role = Literal["reads", "peeks", "earlier", "failed", "monitors", "machinery"]
Focus = Literal["models", "model", "column"]
DependentKind = Literal["dashboard", "exposure", "field", "view", "routine", "project", "file"]


@dataclass(frozen=True, slots=True)
class ColumnRead:
    name: str
    asks: int
    last_read: date


class Reading(Reader):
    """One reader's use of one thing, through one tool or dashboard. `asks` are the window's."""

    is_person: bool = False
    role: Role = "reads"
    days: int = 1  # of the whole history, on which it ran its most frequent query
    last_read: date
    columns: list[ColumnRead] = Field(default_factory=list)  # of a model


class Dependent(BaseModel):
    """Something saved that needs a model, whether or not it has run."""

    kind: DependentKind
    name: str
    tool: str | None = None
    columns: list[str] = []
    owners: list[str] = []
    place: str | None = None  # a file and line
    url: str | None = None
    last_viewed: date | None = None

    @property
    def is_content(self) -> bool:
        """People look at it."""
        return self.kind in ("dashboard", "exposure")

    def needs(self, column: str) -> bool:
        """An exposure names no columns, so it may need any."""
        return column in self.columns or self.kind == "exposure"


@dataclass(frozen=True)
class ColumnName:
    model: str
    column: str


class ColumnUsage(BaseModel):
    name: str
    status: Status
    reason: str  # the chain that keeps it live, why it is held, or the proof that nothing reads it
    asks: int = 0
    people: int = 0
    queries: int | None = 0  # as in `Evidence`
    days: int | None = 0
    uses: list[str] = []  # select, filter, join, group, sort, star
    last_read: date | None = None
    sources: list[ColumnName] = []  # from which its value derives


class JoinUsage(BaseModel):
    left: str  # models; for a many-to-one join, the many side
    right: str
    left_layer: Layer
    right_layer: Layer
    on: list[tuple[str, str]]
    many_to_one: bool
    asks: int
    people: int
    bi_asks: int = 0  # those of `asks` that came through a BI tool
    readings: list[Reading] = []

    @property
    def key(self) -> str:
        return f"{self.left} {self.right} {self.on}"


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
    owners: list[str] = []
    parents: list[str] = []
    children: list[str] = []
    columns: list[ColumnUsage] = []
    joins: list[JoinUsage] = []
    readings: list[Reading] = []  # all of them, the busiest first; not in the list of all models
    dependents: list[Dependent] = []


class OutsideTable(BaseModel):
    """A table that consumers read, and that is no part of the dbt project."""

    name: str
    evidence: Evidence
    readings: list[Reading] = []


class Downstream(BaseModel):
    """A dashboard or an exposure that is reached through other models."""

    name: str
    tool: str | None
    through: list[str]  # the models, or columns, that it reads


class Touching(BaseModel):
    """A recommendation."""

    id: str
    title: str
    is_provisional: bool = False


class Usage(BaseModel):
    """The JSON of `advisor usage`: the models by demand, one model, or one model with one column."""

    schema_version: Literal[1] = 1
    window: Window
    models: list[ModelUsage]
    warnings: list[str] = []
    focus: Focus = "models"
    reader: str | None = None  # the asks are then theirs alone, and queries and days are None
    outside_dbt: list[OutsideTable] = []  # with --reader
    sources: list[str] = []  # of one model or column: where its lineage starts
    downstream: list[Downstream] = []  # likewise, where it ends
    advice: list[Touching] = []  # that touches the model, the column or the reader
