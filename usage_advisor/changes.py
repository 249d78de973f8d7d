"""Changes to a dbt project: what a rule asks for, and `advisor apply` carries out.

Models go by `Node.name`, and columns by their lower-cased names.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class NewMart:
    """A table with some of one model's columns, and all of its rows."""

    name: str
    source: str
    key: tuple[str, ...]  # empty if unknown
    columns: tuple[str, ...]  # the key's included


@dataclass(frozen=True)
class Lookup:
    """A many-to-one join: `on` pairs the fact's columns with a whole key of `model`."""

    model: str
    on: tuple[tuple[str, str], ...]
    columns: tuple[tuple[str, str], ...]  # each column of `model`, and its name in the new mart


@dataclass(frozen=True)
class NewFlatMart:
    """A fact, left-joined to its lookups, so that its rows stay as they are."""

    name: str
    fact: str
    key: tuple[str, ...]
    columns: tuple[str, ...]
    lookups: tuple[Lookup, ...]


@dataclass(frozen=True)
class NewRollup:
    """A fact, aggregated to a coarser grain. The dimensions together are its key."""

    name: str
    fact: str
    dimensions: tuple[tuple[str, str], ...]  # name, and SQL over the fact's unqualified columns
    measures: tuple[tuple[str, str], ...]  # name, and an aggregate in SQL


@dataclass(frozen=True)
class AddColumns:
    """Columns of `source` for a mart at the same grain."""

    model: str
    source: str
    columns: tuple[str, ...]
    on: tuple[tuple[str, str], ...]  # the mart's key columns, paired with the source's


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
    NewMart | NewFlatMart | NewRollup | AddColumns | AddCalculation | DropColumns | RemoveModels | Materialize
)
