"""The tables that exist in the warehouse."""

from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True, slots=True)
class CatalogColumn:
    spelling: str  # in the warehouse's own case
    data_type: str = ""


@dataclass(frozen=True, slots=True)
class Table:
    name: str  # see `table_name`
    columns: dict[str, CatalogColumn]  # by lower-cased name, in the table's order
    is_view: bool = False
    definition: str | None = None  # SQL that the warehouse keeps for it: a view's, a dynamic table's
    size_bytes: int | None = None
    created: datetime | None = None
    hidden_reader: str | None = None  # a reader that leaves no query in the log: "share PARTNERS"
    spelling: tuple[str, ...] = ()  # the parts of its name, in the warehouse's own case


def table_name(*parts: str | None) -> str:
    """The name by which the whole product knows a table: lower-cased `database.schema.table`."""
    return ".".join(part for part in parts if part).lower()
