"""Changes to a dbt project: what a rule asks for, and `advisor apply` carries out.

Models go by `Node.name`, and columns by their lower-cased names.
"""

from dataclasses import dataclass
from typing import NamedTuple

from usage_advisor.sql.blocks import Latest


@dataclass(frozen=True)
class NewMart:
    """A table with some of one model's columns, and all of its rows."""

    name: str
    source: str
    key: tuple[str, ...]  # empty if unknown
    columns: tuple[str, ...]  # the key's included
    role: str = "base"  # the source's alias


class Casts(NamedTuple):
    """The types under which two columns are compared, if any."""

    ours: str = ""
    theirs: str = ""


@dataclass(frozen=True)
class Lookup:
    """A many-to-one join: `on` pairs its parent's columns with a whole key of `model`."""

    model: str
    on: tuple[tuple[str, str], ...]
    columns: tuple[tuple[str, str], ...]  # each column of `model`, and its name in the new mart
    role: str = "lookup"  # its alias
    parent: str = ""  # the role that it is joined to, unless that is the fact
    flag: str = ""  # the column that says whether it found a row, if one is wanted
    casts: tuple[Casts, ...] = ()  # for each pair of `on`
    latest: Latest | None = None  # it reads only these rows of `model`

    @property
    def names(self) -> list[str]:
        """Of the columns that it gives the mart."""
        return [*(name for _, name in self.columns), *filter(None, [self.flag])]


@dataclass(frozen=True)
class NewFlatMart:
    """A fact, left-joined to its lookups, so that its rows stay as they are."""

    name: str
    fact: str
    key: tuple[str, ...]
    columns: tuple[str, ...]
    lookups: tuple[Lookup, ...]
    role: str = "base"  # the fact's alias
    latest: Latest | None = None  # it has only these rows of the fact


class Branch(NamedTuple):
    model: str
    role: str  # its alias
    label: str
    columns: tuple[str | None, ...]  # the model's, for each of the union's


@dataclass(frozen=True)
class NewUnion:
    """Like tables, one under another."""

    name: str
    column: str  # that holds each branch's label
    columns: tuple[str, ...]
    branches: tuple[Branch, ...]
    key: tuple[str, ...]  # within a branch; empty if unknown
    types: tuple[
        tuple[str, str], ...
    ] = ()  # of the columns, where known: a bare null may be taken for a text


@dataclass(frozen=True)
class NewRollup:
    """A fact, aggregated to a coarser grain. The dimensions together are its key."""

    name: str
    fact: str
    dimensions: tuple[tuple[str, str], ...]  # name, and SQL over the fact's unqualified columns
    measures: tuple[tuple[str, str], ...]  # name, and an aggregate in SQL
    role: str = "base"  # the fact's alias


@dataclass(frozen=True)
class AddColumns:
    """Columns of `source` for a mart at the same grain."""

    model: str
    source: str
    columns: tuple[str, ...]
    on: tuple[tuple[str, str], ...]  # the mart's key columns, paired with the source's


@dataclass(frozen=True)
class AddLookups:
    """Joins for a mart that exists, which is both the name and the fact of `mart`."""

    mart: NewFlatMart
    first: AddColumns | None  # columns of its own grain that it lacks

    @property
    def model(self) -> str:
        return self.mart.name

    @property
    def columns(self) -> tuple[str, ...]:
        """All that are new."""
        looked_up = (name for lookup in self.mart.lookups for name in lookup.names)
        return (*(self.first.columns if self.first else ()), *looked_up)


@dataclass(frozen=True)
class AddCalculation:
    model: str
    name: str
    sql: str  # over the model's own unqualified output columns


@dataclass(frozen=True)
class DropColumns:
    """Remove the select items that define the columns, and nothing further up in the model's SQL.

    A column that only passes through stars has no such item: the outermost star is then spelled
    out. (`EXCLUDE` would name the column, and break when it is cut upstream too.)
    """

    model: str
    columns: tuple[str, ...]


@dataclass(frozen=True)
class RemoveModels:
    models: tuple[str, ...]


@dataclass(frozen=True)
class Materialize:
    model: str


Change = (
    NewMart
    | NewFlatMart
    | NewUnion
    | NewRollup
    | AddColumns
    | AddLookups
    | AddCalculation
    | DropColumns
    | RemoveModels
    | Materialize
)
