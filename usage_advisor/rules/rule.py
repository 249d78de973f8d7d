"""What a rule is: a function, and the traits by which the advice treats its findings."""

import inspect
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import Enum, auto
from typing import cast

from reports.document import Category
from usage_advisor.rules.context import Context
from usage_advisor.rules.finding import Finding

Find = Callable[[Context], Iterable[Finding]]


class Cuts(Enum):
    MODELS = auto()
    COLUMNS = auto()
    TABLES = auto()  # that are no part of the project


class Moves(Enum):
    """Where a rule sends a model's readers."""

    TO_NEW_COLUMNS = auto()
    TO_EXISTING_MART = auto()


@dataclass(frozen=True)
class Rule:
    name: str
    category: Category
    doc: str
    find: Find
    cuts: Cuts | None
    moves: Moves | None
    is_from_usage: bool  # else it is about the project alone: it ranks last, and shows no query

    @property
    def summary(self) -> str:
        return self.doc.partition("\n")[0]


def rule(
    *, cuts: Cuts | None = None, moves: Moves | None = None, is_from_usage: bool = True
) -> Callable[[Find], Rule]:
    """The function's name is the rule's, its folder the category, and its docstring the manual."""

    def make(find: Find) -> Rule:
        category = cast(Category, find.__module__.split(".")[-2])
        doc = inspect.cleandoc(find.__doc__ or "")
        return Rule(find.__name__.replace("_", "-"), category, doc, find, cuts, moves, is_from_usage)

    return make
