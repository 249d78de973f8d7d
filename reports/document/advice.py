"""The JSON of `advisor recommend`."""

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
    joins: int = 0  # that consumers wrote, each counted once for every ask
    monthly_savings: float | None = None  # of the recommendations that are listed, none counted twice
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
    queries: int | None = 0  # None for one reader: like days, they are summed over all who ran a shape
    asks: int = 0
    people: int = 0
    days: int | None = 0
    dashboards: int = 0
    last_read: date | None = None
    readers: list[Reader] = []  # the busiest few


class Impact(BaseModel):
    mart_coverage_after: float | None = None  # with this change, and what it requires, alone
    monthly_savings: float | None = None  # net of new build costs
    monthly_storage_savings: float | None = None  # the part of those that is storage
    joins_removed: int = 0  # of `Summary.joins`, with this change alone


class MartJoin(BaseModel):
    """A many-to-one left join."""

    role: str  # its alias in the mart's SQL: `ship_date`
    model: str
    parent: str | None = None  # the role that it is joined to, which comes before it; None for the base
    on: list[tuple[str, str]]  # the parent's columns, each with the model's
    columns: list[str]  # that it gives, by their names in the mart


class MartDesign(BaseModel):
    """A designed mart, as data for a diagram."""

    name: str
    bases: list[str]  # the model that gives its rows or, for a union, the models
    columns: list[str]  # from the bases
    joins: list[MartJoin] = []
    sql: str  # of the dbt model, in a plain style; `diff` has the team's own


class Recommendation(BaseModel):
    id: str
    rule: str
    category: Category
    model: str
    target: str | None = None
    columns: list[str] = []
    related: list[str] = []
    requires: list[str] = []
    alternatives: list[str] = []  # ids that serve the same demand another way: take only one
    confidence: Confidence
    is_provisional: bool = False  # a cut with open doubts, which `advisor apply` takes only with --force
    doubts: list[str] = []  # their ids, up to 20
    group: str | None = None  # the id of the `Group` with which it is one piece of work
    rank_reason: str = ""  # why it, or its group, stands where it does
    is_trivial: bool = False  # worth so little that renderings for people only sum it up
    owners: list[str] = []
    title: str  # what to do
    why: str  # the evidence, in a sentence
    notes: list[str] = []  # caveats, and related findings folded into this one
    evidence: Evidence = Evidence()
    impact: Impact = Impact()
    sample_query: str | None = None  # with placeholders for its values, and no comments
    statement: str | None = None  # SQL for a person to run: an ALTER TABLE, a DROP
    mart: MartDesign | None = None
    can_apply: bool = False  # whether `advisor apply` takes it
    has_edit: bool = False  # also where the edit is untried, or needs --force
    diff: str | None = None  # in a report: what `advisor apply` would write
    rewritten_query: str | None = None  # in a report: the sample query, on the new mart


class Group(BaseModel):
    """Recommendations with one cause, which stand together in the list. `apply` and `dismiss` take its id."""

    id: str
    rule: str
    title: str
    members: list[str]  # ids, each after those that it requires
    monthly_savings: float | None = None
    can_apply: bool = False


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
    is_promise: bool = False  # such as an exposure: meant to be kept, and so the last thing to settle
    models: list[str] = []  # whose cuts it reaches; none if it leaves every cut provisional
    frees: int = 0  # how many of those cuts nothing else stands in the way of


class PlanStep(BaseModel):
    id: str  # of a recommendation
    title: str
    mart_coverage_after: float  # with this step and all before it
    joins_removed: int = 0  # of `Summary.joins`, beyond those that the steps before it remove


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
    groups: list[Group] = []
    held: list[Held] = []
    doubts: list[Doubt] = []  # those that would free the most come first
    hidden: int = 0  # recommendations that --rule or --select leaves out
    trust: Trust
