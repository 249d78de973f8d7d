"""What only the report and the Slack post show."""

from datetime import date

from pydantic import BaseModel

from reports.document.advice import Advice, Layer
from reports.document.follow import Deprecation, SinceLastWeek
from reports.document.ledger import Audience, Ledger
from reports.document.usage import JoinUsage, ModelUsage, OutsideTable


class Week(BaseModel):
    start: date  # weeks count back from the window's last day, so the last one is whole
    asks: dict[Layer, int]  # each ask under the earliest layer that it reads
    mart_coverage: float | None


class BusCell(BaseModel):
    fact: str
    dimension: str
    asks: int
    is_gap: bool  # one of the two is not a mart


class RuleManual(BaseModel):
    name: str
    text: str


class Report(BaseModel):
    """What the HTML report and the Slack post show."""

    advice: Advice
    ledger: Ledger = Ledger()  # who reads the models, the joins and the tables
    weeks: list[Week] = []
    models: list[ModelUsage] = []  # by demand
    joins: list[JoinUsage] = []  # by asks
    bus_matrix: list[BusCell] = []
    outside_dbt: list[OutsideTable] = []  # by asks
    audiences: dict[str, Audience] = {}  # by the recommendation's id
    rules: list[RuleManual] = []
    arguments: list[str] = []  # that a command needs to come to the same advice, such as --log
    since_last_week: SinceLastWeek | None = None  # None until a week has been remembered
    deprecations: list[Deprecation] = []  # those that are ready come first
