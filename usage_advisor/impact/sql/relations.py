"""A table or a query's result: its columns, how each is computed, and what decides its rows."""

import hashlib
from collections.abc import Mapping

from msgspec import Struct
from msgspec.structs import replace

from usage_advisor.impact.sql.data_types import DataType
from usage_advisor.sql.reads import ANY, NO_COLUMNS, Columns

ROWS = ""  # as a column's name: the choice of a table's rows


class Term(Struct, frozen=True, array_like=True):
    """A computation. Two have the same digest whatever their layout, aliases and CTEs."""

    digest: str
    inputs: Columns = NO_COLUMNS  # of the tables that the statement reads

    @staticmethod
    def of(label: str, *parts: "Term") -> "Term":
        text = " ".join([label, *(part.digest for part in parts)])
        digest = hashlib.blake2b(text.encode(errors="replace"), digest_size=8).hexdigest()
        return Term(digest, NO_COLUMNS.union(*(part.inputs for part in parts)))


class Slot(Struct, frozen=True, array_like=True):
    """A column. One called `ANY` stands for all that are unknown."""

    name: str  # lower-cased
    term: Term
    core: str  # the digest of its value, less any casts
    spelling: str | None = None  # as the warehouse compares it, if that is known
    type: DataType | None = None

    @staticmethod
    def computed(name: str, term: Term) -> "Slot":
        return Slot(name, term, term.digest)


class Relation(Struct, frozen=True, array_like=True):
    slots: tuple[Slot, ...]
    grain: Term  # its sources, joins and grouping
    filters: frozenset[Term] = frozenset()
    keys: frozenset[frozenset[str]] = frozenset()  # each a set of digests
    is_exact: bool = False  # SQL lists its columns, so that no stale catalog can hide one

    @staticmethod
    def opaque(term: Term) -> "Relation":
        return Relation((Slot.computed(ANY, term),), term)

    @property
    def names(self) -> list[str]:
        return [slot.name for slot in self.slots]

    @property
    def is_open(self) -> bool:
        return any(slot.name == ANY for slot in self.slots)

    @property
    def rows(self) -> Term:
        return Term.of("rows", self.grain, *sorted(self.filters, key=lambda term: term.digest))

    @property
    def named_keys(self) -> list[tuple[str, ...]]:
        """Those whose columns it has."""
        names = {slot.term.digest: slot.name for slot in self.slots}
        return [tuple(names[digest] for digest in key) for key in self.keys if key <= names.keys()]

    def named(self, name: str) -> Slot | None:
        return next((slot for slot in self.slots if slot.name == name), None)

    def maybe_named(self, name: str) -> Slot:
        """The column, or failing that what it would be if it were among the unknown ones."""
        if found := self.named(name):
            return found
        unknown = self.named(ANY)
        return Slot.computed(name, Term.of(name, unknown.term) if unknown else Term.of(name))

    def with_keys(self, keys: list[tuple[str, ...]]) -> "Relation":
        """And these too, given by their columns' names."""
        digests = (frozenset(self.maybe_named(name).term.digest for name in key) for key in keys if key)
        return replace(self, keys=self.keys.union(digests))

    def stored_as(self, table: str) -> "Relation":
        """As the statements that read the table see it."""

        def own(term: Term, column: str) -> Term:
            return Term(term.digest, frozenset({(table, column)}))

        return replace(
            self,
            slots=tuple(replace(slot, term=own(slot.term, slot.name)) for slot in self.slots),
            grain=own(self.grain, ROWS),
            filters=frozenset(own(term, ROWS) for term in self.filters),
        )


Schema = Mapping[str, Relation]  # by the tables' names
