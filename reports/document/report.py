"""What only the report and the Slack post show."""

from datetime import date

from pydantic import BaseModel

from reports.document.advice import Advice, Layer
from reports.document.usage import JoinUsage, ModelUsage


class Week(BaseModel):
    start: date  # weeks count back from the window's last day, so the last one is whole
    asks: dict[Layer, int]  # each ask under the earliest layer that it reads
    mart_coverage: float | None


class BusCell(BaseModel):
    fact: str
    dimension: str
    asks: int
    is_gap: bool  # the dimension is not a mart


class Adoption(BaseModel):
    """A promotion that was carried out, and whether people moved: asks in the last seven days."""

    model: str
    target: str
    asks_on_model: int
    asks_on_target: int


class Resolved(BaseModel):
    id: str
    title: str


class SinceLastWeek(BaseModel):
    previous_end: date
    previous_coverage: float | None
    new: list[str] = []  # ids
    growing: list[str] = []  # ids
    resolved: list[Resolved] = []
    adoption: list[Adoption] = []


class Report(BaseModel):
    """What the HTML report and the Slack post show."""

    advice: Advice
    weeks: list[Week] = []
    models: list[ModelUsage] = []  # by demand
    joins: list[JoinUsage] = []  # by asks
    bus_matrix: list[BusCell] = []
    since_last_week: SinceLastWeek | None = None  # None until a week has been remembered
