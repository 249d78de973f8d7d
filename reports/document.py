"""The advice document: everything that any rendering shows, already computed and ranked.

`Advice` is the JSON of `advisor recommend`. Within one `schema_version`, fields are only added.
In prose (`title`, `why`, `notes`, `reason`, ...) names stand between backticks. Shares run from 0 to 1.
"""

from datetime import date
from typing import Literal

from pydantic import BaseModel

Layer = Literal["source", "staging", "intermediate", "mart"]
Category = Literal["promote", "prune", "guard"]
Confidence = Literal["high", "medium", "low"]
Status = Literal["live", "held", "unused"]


class Window(BaseModel):
    start: date
    end: date
    days_with_data: int


class TableAsks(BaseModel):
    name: str
    asks: int
    people: int


class DemandShare(BaseModel):
    """The asks that read some kind of table."""

    asks: int = 0
    share: float = 0
    most_read: list[TableAsks] = []


class Summary(BaseModel):
    queries: int  # every successful query in the window
    consumer_queries: int
    understood_share: float  # of the consumers' queries
    mart_coverage: float | None  # None if no consumer read the project
    coverage_target: float
    asks: int  # that read the project
    people: int
    models: int
    monthly_savings: float | None = None  # of all recommendations, none counted twice
    currency: str = "USD"
    cost_is_estimate: bool = False
    outside_dbt: DemandShare = DemandShare()  # of all asks that read a table
    marts_by_default: DemandShare = DemandShare()  # of `asks`: on models that no name or folder places


class Reader(BaseModel):
    name: str
    kind: str  # person, bi or job; for machinery, build or monitor
    tool: str | None = None
    dashboard: str | None = None
    asks: int


class Evidence(BaseModel):
    queries: int = 0
    asks: int = 0
    people: int = 0
    days: int = 0
    dashboards: int = 0
    last_read: date | None = None
    readers: list[Reader] = []  # the busiest few


class Impact(BaseModel):
    mart_coverage_after: float | None = None  # with this change, and what it requires, alone
    monthly_savings: float | None = None  # net of new build costs


class Recommendation(BaseModel):
    id: str
    rule: str
    category: Category
    model: str
    target: str | None = None
    columns: list[str] = []
    related: list[str] = []
    requires: list[str] = []
    confidence: Confidence
    is_provisional: bool = False  # a cut with open doubts, which `advisor apply` takes only with --force
    doubts: list[str] = []  # their ids
    title: str  # what to do
    why: str  # the evidence, in a sentence
    notes: list[str] = []  # caveats, and related findings folded into this one
    evidence: Evidence = Evidence()
    impact: Impact = Impact()
    sample_query: str | None = None  # with placeholders for its values, and no comments
    statement: str | None = None  # SQL for a person to run: an ALTER TABLE, a DROP
    can_apply: bool = False  # whether `advisor apply` takes it
    diff: str | None = None  # in a report: what `advisor apply` would write
    rewritten_query: str | None = None  # in a report: the sample query, on the new mart


class Held(BaseModel):
    rule: str
    model: str
    columns: list[str] = []
    reason: str
    doubt: str | None = None  # the id of the one that `reason` ends in


class Doubt(BaseModel):
    """Something unexplained that stands in the way of a cut."""

    id: str  # which `advisor dismiss` takes
    code: str
    effect: Literal["holds", "provisional"]
    reason: str  # a sentence
    remedy: str  # the one step that would settle it, in a sentence; doubts of one code may share it
    models: list[str] = []  # whose cuts it reaches
    frees: int = 0  # how many of those cuts nothing else stands in the way of


class PlanStep(BaseModel):
    id: str  # of a recommendation
    title: str
    mart_coverage_after: float  # with this step and all before it


class Gap(BaseModel):
    start: date
    end: date


class NotUnderstood(BaseModel):
    cause: str
    queries: int
    models: list[str]  # those in which it holds a cut


class Machinery(BaseModel):
    name: str
    kind: str
    tool: str | None = None
    queries: int


class SuspectedMachinery(BaseModel):
    """Unknown accounts that only profile tables. They are no demand, but keep what they read."""

    accounts: list[str]
    setting: str  # the line that declares them, under [actors] in advisor.toml
    frees: list[str]  # the ids of the cuts that would then be advised, or grow


class Trust(BaseModel):
    """How far the advice can be trusted."""

    history_days: int  # on which consumers can be seen, in all of the history: cuts rest on these
    gaps: list[Gap] = []
    not_understood: list[NotUnderstood] = []
    machinery: list[Machinery] = []
    suspected_machinery: SuspectedMachinery | None = None
    warnings: list[str] = []  # faults of the input, each with its remedy: show them prominently
    blind_spots: list[str] = []  # what no log shows: say it beside the cuts
    skipped_rules: dict[str, str] = {}  # rule to the data that it lacked
    failed_rules: dict[str, str] = {}  # rule to the error that ended it, which is our fault
    dismissed: int = 0
    synthetic: bool = False  # the demo's log


class Advice(BaseModel):
    schema_version: Literal[1] = 1
    project: str
    window: Window
    summary: Summary
    plan: list[PlanStep] = []
    recommendations: list[Recommendation] = []
    held: list[Held] = []
    doubts: list[Doubt] = []  # those that would free the most come first
    hidden: int = 0  # recommendations that --rule or --select leaves out
    trust: Trust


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


class Removal(BaseModel):
    id: str
    model: str
    column: str | None
    title: str
    why: str
    evidence: Evidence


class Unasked(BaseModel):
    model: str
    columns: list[str]


class Check(BaseModel):
    """The JSON of `advisor check`, which fails if there is any removal."""

    schema_version: Literal[1] = 1
    removals: list[Removal]
    dismissed: int = 0
    unasked: list[Unasked] = []  # new mart columns that nobody has asked for
    warnings: list[str] = []
