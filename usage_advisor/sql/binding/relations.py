"""Tables, CTEs and subqueries as the resolver sees them: fields that know their physical columns."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from usage_advisor.sql.reads import ANY, NO_COLUMNS, Column, Columns

if TYPE_CHECKING:
    from usage_advisor.sql.binding.scope import Source


@dataclass(slots=True, eq=False)
class Item:
    """An explicit entry of a select list, which a cut could remove."""

    names: set[Column] = field(default_factory=set)
    is_needed: bool = False  # other SQL refers to it, or the rows depend on it


@dataclass(slots=True, eq=False)
class Field:
    """A column of a relation. `Output` explains the sets. One called `ANY` stands for all unknown ones."""

    name: str
    sources: Columns = NO_COLUMNS
    origins: Columns = NO_COLUMNS
    starred: Columns = NO_COLUMNS
    items: tuple[Item, ...] = ()  # that define it: one for each branch of a union
    is_grain: bool = False  # it was grouped by, or made distinct
    is_narrowed: bool = False

    @staticmethod
    def of(name: str, tables: Iterable[str]) -> "Field":
        columns = frozenset((table, name) for table in tables)
        return Field(name, columns, columns, columns)

    @staticmethod
    def merged(name: str, fields: Sequence["Field"]) -> "Field":
        return Field(
            name,
            sources_of(fields),
            NO_COLUMNS.union(*(f.origins for f in fields)),
            NO_COLUMNS.union(*(f.starred for f in fields)),
            tuple(item for f in fields for item in f.items),
            any(f.is_grain for f in fields),
            any(f.is_narrowed for f in fields),
        )

    def called(self, name: str) -> "Field":
        """One of the unknown columns that this field stands for."""
        columns = frozenset((table, name) for table, _ in self.starred)
        return Field(name, self.sources - self.starred | columns, columns, columns)


def sources_of(fields: Iterable[Field]) -> Columns:
    return NO_COLUMNS.union(*[f.sources for f in fields])


@dataclass(slots=True, eq=False)
class Relation:
    fields: list[Field]
    row_determining: Columns = NO_COLUMNS
    from_stars: Sequence[Field] = ()  # the fields whose place a star decided
    key: tuple[Field, ...] = ()
    base: str | None = None
    is_filtered: bool = False
    is_regrained: bool = False  # its rows are no longer those of its tables
    tables: tuple[str, ...] = ()  # if it is physical; several for a wildcard or an ambiguous name
    ranges: Sequence["Source"] = ()  # the tables under its star, which a pipe's next step may still name
    joined: Sequence["Source"] = ()  # the FROM clause whose join gave its rows
    _index: dict[str, list[Field]] | None = field(default=None, init=False)

    def named(self, name: str) -> list[Field]:
        if self._index is None:
            self._index = {}
            for f in self.fields:
                self._index.setdefault(f.name, []).append(f)
        return self._index.get(name, [])

    def maybe_named(self, name: str) -> list[Field]:
        """The field, or failing that what it would be if it were among the unknown ones."""
        return self.named(name) or [unknown.called(name) for unknown in self.named(ANY)]


def opaque(sources: Iterable[Column] = ()) -> Relation:
    """The result of a table function: unknown columns, all derived from its arguments."""
    columns = frozenset(sources)
    return Relation([Field(ANY, columns)], row_determining=columns, is_regrained=True)
