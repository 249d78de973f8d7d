"""What a rule is, and what it yields."""

import inspect
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import cast

from reports.document import Category, Confidence
from usage_advisor.analysis.demand import Demand
from usage_advisor.analysis.liveness import Hold
from usage_advisor.analysis.models import Model
from usage_advisor.changes import Change


@dataclass(eq=False, kw_only=True)
class Finding:
    model: str
    title: str  # what to do
    why: str  # the evidence, in a sentence
    score: float  # on the scale of `Demand.breadth`
    confidence: Confidence = "high"
    demand: Demand = field(default_factory=lambda: Demand(()))
    detail: str = ""  # tells it from the rule's other findings on the model, in its id
    target: str | None = None
    columns: list[str] = field(default_factory=list)
    related: list[str] = field(default_factory=list)
    requires: list[str] = field(default_factory=list)  # ids
    notes: list[str] = field(default_factory=list)
    change: Change | None = None
    statement: str | None = None  # SQL for a person to run
    savings: float | None = None  # per month
    serves: tuple[Model, frozenset[str]] | None = (
        None  # marts would then answer for these columns of the model
    )
    keeps: list[Hold] = field(default_factory=list)  # what it relies on, and no other advice may cut
    merged_into: tuple[str, ...] = ()  # rules whose finding on the same model has the same cause
    rests_on_few_readers: bool = False  # and so is moot if other advice sends more
    rule: str = ""  # set when the rule runs

    @property
    def id(self) -> str:
        return f"{self.rule}:{self.model}" + (f".{self.detail}" if self.detail else "")


class LacksData(Exception):
    """Raised by a rule that cannot judge, so that its silence does not read as a clean bill."""


@dataclass(frozen=True)
class Rule:
    name: str
    category: Category
    doc: str
    find: Callable[..., Iterable[Finding]]  # takes the warehouse and, unless it promotes, its liveness

    @property
    def summary(self) -> str:
        return self.doc.partition("\n")[0]


def rule(find: Callable[..., Iterable[Finding]]) -> Rule:
    """The function's name is the rule's, its folder the category, and its docstring the manual."""
    category = cast(Category, find.__module__.split(".")[-2])
    return Rule(find.__name__.replace("_", "-"), category, inspect.cleandoc(find.__doc__ or ""), find)
