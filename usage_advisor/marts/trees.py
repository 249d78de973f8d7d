"""The many-to-one joins that lead out from one role of a block."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from usage_advisor.marts.values import Form, Hop, Link, Value
from usage_advisor.sql.blocks import Joins, Operand

_LOSSLESS_CASTS = ("", "text", "varchar")


@dataclass(eq=False, slots=True)
class Member:
    """A role in a tree. The root has no parent and no hop."""

    role: int
    form: Form
    parent: "Member | None" = None
    hop: Hop | None = None
    links: Mapping[str, Link] = field(default_factory=dict)  # by its own key's columns
    foreign_key: Mapping[str, str] = field(default_factory=dict)  # the parent's column for each of those
    equalities: tuple[int, ...] = ()  # the places of those that the hop stands for
    is_inner: bool = False
    is_conditional: bool = False  # its ON asks more than the key, which blanks its columns

    def value(self, column: str) -> Value:
        return self.form.value(column).through(self.hop)

    def twin(self, column: str) -> Value | None:
        """The foreign key that equals this column of its key, wherever the hop finds a row."""
        link = self.links.get(column)
        if not (link and self.parent) or link.our_cast or link.their_cast:
            return None
        types = {self.form.types.get(column), self.parent.form.types.get(self.foreign_key[column])}
        return link.ours if len(types - {None}) < 2 else None


class Pair(NamedTuple):
    place: int  # of the equality
    ours: Operand
    theirs: Operand


def tree(joins: Joins, forms: Sequence[Form | None], root: int) -> list[Member]:
    """Parents first. `forms` has one for each role that may take part."""
    members = [Member(root, form)] if (form := forms[root]) else []
    # Rows that an outer join pads have no root, so what comes before an optional root must stay.
    roles = joins.roles
    first = root + 1 if roles[root].is_optional or roles[root].is_padded else 0
    waiting = {
        role: form
        for role, form in enumerate(forms)
        if form and role != root and role >= first and (roles[role].is_optional or not roles[role].is_padded)
    }
    for parent in members:
        for role in () if parent.is_conditional else list(waiting):
            if member := _looked_up(joins, parent, role, waiting[role]):
                members.append(member)
                del waiting[role]
    return members


def lookup_tree(joins: Joins, forms: Sequence[Form | None], root: int) -> list[Member]:
    """Going back to a copy of the same row is no join for a mart to make."""
    kept: list[Member] = []
    for member in tree(joins, forms, root):
        if member.parent is None or (member.parent in kept and not is_same_row(member)):
            kept.append(member)
    return kept


def pairs_between(joins: Joins, parent: int, role: int) -> Iterator[Pair]:
    """The equalities by which the role is joined to the parent."""
    on = role if joins.roles[role].is_optional else None
    for place, (one, other, required_of) in enumerate(joins.equalities):
        if required_of == on:
            if one.role == parent and other.role == role:
                yield Pair(place, one, other)
            elif one.role == role and other.role == parent:
                yield Pair(place, other, one)


def compared_columns(joins: Joins, members: Sequence[Member]) -> Iterator[Operand]:
    """What the equalities still read, once the members' own are gone."""
    gone = {place for member in members for place in member.equalities}
    for place, equality in enumerate(joins.equalities):
        if place not in gone:
            yield from (equality.one, equality.other)


def _looked_up(joins: Joins, parent: Member, role: int, form: Form) -> Member | None:
    """A cast on the key's side, as from a time to a date, could make two keys one."""
    pairs = {
        pair.theirs.column: pair
        for pair in pairs_between(joins, parent.role, role)
        if pair.theirs.cast in _LOSSLESS_CASTS
    }
    if not pairs:
        return None
    key = min((key for key in form.keys if key and pairs.keys() >= set(key)), key=len, default=None)
    if key is None:
        return None
    used = [pairs[column] for column in key]
    links = {
        theirs.column: Link(parent.value(ours.column), form.value(theirs.column), ours.cast, theirs.cast)
        for _, ours, theirs in used
    }
    places = tuple(pair.place for pair in used)
    asks_more = any(
        equality.on == role and place not in places for place, equality in enumerate(joins.equalities)
    )
    return Member(
        role,
        form,
        parent,
        Hop(form.entity, frozenset(links.values())),
        links,
        {pair.theirs.column: pair.ours.column for pair in used},
        places,
        is_inner=not joins.roles[role].is_optional,
        is_conditional=asks_more or joins.roles[role].is_conditional,
    )


def is_same_row(member: Member) -> bool:
    """It joins a copy of its parent key to key, and so finds the parent's own row."""
    parent, links = member.parent, member.links.values()
    if not (parent and parent.form.entity == member.form.entity):
        return False
    return all(link.ours == link.theirs.through(parent.hop) and not link.our_cast for link in links)
