"""Rows and columns, named after the furthest model upstream of which they are exact copies."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from usage_advisor.sql.blocks import Latest


class Entity(NamedTuple):
    """A set of rows: a model's, a block's of its SQL, or the latest of a model's."""

    model: str
    block: int | None = None
    latest: Latest | None = None


class Value(NamedTuple):
    """A column, as seen from one row. It is null if `via` finds no row."""

    via: "Hop | None"
    owner: Entity
    column: str

    def through(self, hop: "Hop | None") -> "Value":
        """As seen from a row that reaches this one by the hop."""
        if hop is None:
            return self
        return Value(self.via.through(hop) if self.via else hop, self.owner, self.column)


class Link(NamedTuple):
    ours: Value
    theirs: Value  # part of the key, as seen from its own row
    our_cast: str = ""
    their_cast: str = ""


class Hop(NamedTuple):
    """A many-to-one join. Its links hold the whole way to it, so two roles of one table are two hops."""

    entity: Entity
    links: frozenset[Link]

    def through(self, hop: "Hop") -> "Hop":
        return Hop(self.entity, frozenset(link._replace(ours=link.ours.through(hop)) for link in self.links))


class Fact(NamedTuple):
    """What holds in every row. A hop is `NOT_NULL` where it finds a row."""

    subject: Value | Hop
    test: str


@dataclass(frozen=True, eq=False)
class Form:
    """A relation with one row for each of an entity's."""

    own: Entity  # the relation itself, which owns the columns that are no copies
    entity: Entity
    keys: Sequence[tuple[str, ...]] = ()
    copies: Mapping[str, Value] = field(default_factory=dict)
    flags: Mapping[str, Hop] = field(default_factory=dict)  # columns that say whether a hop found a row
    types: Mapping[str, str] = field(default_factory=dict)  # where they are known

    def value(self, column: str) -> Value:
        return self.copies.get(column) or Value(None, self.own, column)


class Slice(NamedTuple):
    """The rows that one branch gives to a union."""

    column: str
    label: str


@dataclass(frozen=True, eq=False)
class Home:
    """A mart, built or advised, as a place to which queries could move."""

    name: str
    entity: Entity
    columns: Mapping[Value, str]
    names: frozenset[str]  # of all its columns
    flags: Mapping[Hop, str] = field(default_factory=dict)
    facts: frozenset[Fact] = frozenset()  # it has only the rows for which these hold
    slice: Slice | None = None
