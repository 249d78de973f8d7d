"""The tables that exist in the warehouse."""

from dataclasses import dataclass
from datetime import date, datetime
from enum import StrEnum, auto


class ObjectKind(StrEnum):
    TABLE = auto()  # it holds its own rows
    VIEW = auto()
    MATERIALIZED_VIEW = auto()
    DYNAMIC_TABLE = auto()
    ROUTINE = auto()  # a function, procedure, task, alert or policy; see `routine_name`
    UNKNOWN = auto()  # only its columns were listed


@dataclass(frozen=True, slots=True)
class CatalogColumn:
    spelling: str  # in the warehouse's own case
    data_type: str = ""


@dataclass(frozen=True, slots=True)
class Table:
    name: str  # see `connectors.names`
    columns: dict[str, CatalogColumn]  # by lower-cased name, in the table's order
    kind: ObjectKind = ObjectKind.UNKNOWN
    definition: str | None = None  # SQL that the warehouse keeps for it: a view's, a routine's
    size_bytes: int | None = None
    created: datetime | None = None
    hidden_reader: str | None = None  # a reader that leaves no query in the log: "share PARTNERS"
    spelling: tuple[str, ...] = ()  # the parts of its name, in the warehouse's own case
    listed_on: date | None = None  # by a sync, where the warehouse does not say when it was `created`


def kind_of(table_type: str | None) -> ObjectKind:
    """From `table_type`, as INFORMATION_SCHEMA and dbt's catalog spell it."""
    words = (table_type or "").lower().replace("_", " ").split()
    if "view" in words:
        return ObjectKind.MATERIALIZED_VIEW if "materialized" in words else ObjectKind.VIEW
    if "dynamic" in words:
        return ObjectKind.DYNAMIC_TABLE
    return ObjectKind.TABLE if words else ObjectKind.UNKNOWN


def unlogged_reader(*, is_iceberg: bool, is_hybrid: bool = False) -> str | None:
    """The `hidden_reader` of a table that is stored so that not every read of it is logged."""
    if is_iceberg:
        return "any engine that opens its Iceberg files"
    return "any short lookup in its hybrid storage" if is_hybrid else None
