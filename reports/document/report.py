"""What only the report and the Slack post show."""

from datetime import date

from pydantic import BaseModel

from reports.document.advice import Advice, Layer
from reports.document.follow import Deprecation, SinceLastWeek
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


class Report(BaseModel):
    """What the HTML report and the Slack post show."""

    advice: Advice
    weeks: list[Week] = []
    models: list[ModelUsage] = []  # by demand
    joins: list[JoinUsage] = []  # by asks
    bus_matrix: list[BusCell] = []
    since_last_week: SinceLastWeek | None = None  # None until a week has been remembered
    deprecations: list[Deprecation] = []  # those that are ready come first
