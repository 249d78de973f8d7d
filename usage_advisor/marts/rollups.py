"""Which aggregates a rollup can reproduce exactly."""

from collections.abc import Mapping
from typing import NamedTuple

from usage_advisor.analysis.models import Model
from usage_advisor.sql.reads import Aggregation, Measure

Dimensions = Mapping[str, str]  # a column, and the date part that it is cut to, or ""

_MAKES_UP = {"day": ("week", "month", "quarter", "year"), "month": ("quarter", "year"), "quarter": ("year",)}


class Rollup(NamedTuple):
    dimensions: Dimensions
    measures: frozenset[Measure]

    def answers(self, asked: Aggregation) -> bool:
        return asked.measures <= self.measures and all(
            column in self.dimensions and makes_up(self.dimensions[column], part)
            for column, part in asked.groups | asked.filters
        )


def as_rollup(model: Model, fact: Model) -> Rollup | None:
    """If it groups all of the fact's rows."""
    built = model.reads.aggregation if model.reads else None
    if not built or built.table != fact.table or built.filters:
        return None
    return Rollup(dict(built.groups), built.measures)


def makes_up(part: str, longer: str) -> bool:
    """Days make up every longer period, but weeks do not make up months."""
    return part in ("", longer) or longer in _MAKES_UP.get(part, ())


def finer(one: Dimensions, other: Dimensions) -> dict[str, str]:
    """The coarsest grain that makes up both."""
    both = {**one, **other}
    for column in one.keys() & other.keys():
        parts = one[column], other[column]
        both[column] = next(part for part in (*parts, "day") if all(makes_up(part, each) for each in parts))
    return both
