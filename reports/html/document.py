"""What the page's script is given. `make lint` checks the script against these classes.

Readings stay the lists of numbers that `Tallies` describes, and `script/data.js` unpacks them.
"""

from datetime import date

from pydantic import BaseModel

from reports.document import Confidence, Doubt, Held, Layer, Recommendation, Status, Window
from reports.document.ledger import Numbers, Who
from reports.document.report import RuleManual
from reports.document.usage import Dependent, Role
from reports.news import News


class Model(BaseModel):
    name: str
    table: str | None
    layer: Layer
    materialized: str
    status: Status
    reason: str
    asks: int
    people: int
    days: int
    last_read: date | None
    build_cost: float | None
    read_cost: float | None
    owners: list[str]
    parents: list[str]
    columns: list[str]
    held_columns: int
    unused_columns: int
    readings: Numbers


class Column(BaseModel):
    status: Status
    reason: str
    asks: int
    people: int
    uses: list[str]
    age: int | None  # of its last read
    sources: list[list[str]]  # each a model and a column
    reads: Numbers


class ModelDetail(BaseModel):
    """Parsed only when it is needed."""

    columns: list[Column]  # in the order of their names
    dependents: list[Dependent]


class Saved(BaseModel):
    """A dashboard that a BI tool has, or a dbt exposure."""

    content: Dependent
    needs: dict[str, list[str]]  # columns, by model


class Join(BaseModel):
    left: str
    right: str
    keys: str
    many_to_one: bool
    asks: int
    bi_asks: int
    readings: Numbers


class Table(BaseModel):
    name: str
    asks: int
    people: int
    last_read: date | None
    readings: Numbers


class Member(BaseModel):
    advice: Recommendation
    particulars: list[str]
    demand: str
    readings: Numbers
    touches: dict[str, list[str]]
    removes: dict[str, list[str]]
    bystanders: Numbers


class Item(BaseModel):
    id: str
    rank: int
    title: str
    why: str
    confidence: Confidence
    is_listed: bool
    is_alternative: bool
    doubts: list[str]
    owners: list[str]
    savings: float
    gains: list[str]
    caveats: list[str]
    members: list[Member]


class Step(BaseModel):
    remedy: str
    gain: str
    doubts: list[Doubt]


class Page(BaseModel):
    window: Window
    history_days: int
    money: str  # an amount of 0, as a pattern
    arguments: str  # that each command ends in, quoted for a shell
    roles: dict[Role, str]
    blind_spots: list[str]
    no_advice: str
    trivia: str
    readers: list[Who]
    models: list[Model]
    saved: list[Saved]
    joins: list[Join]
    tables: list[Table]
    items: list[Item]
    plan: list[str]  # ids
    news: list[News]
    steps: list[Step]
    held: list[Held]
    rules: list[RuleManual]
