"""The one matcher: which roles of a query's blocks a mart can stand in for, with no change to the answer."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from usage_advisor.marts.forms import REMEMBERED, Forms
from usage_advisor.marts.trees import Member, compared_columns
from usage_advisor.marts.values import Entity, Fact, Home
from usage_advisor.sql.blocks import NOT_NULL, Block, Joins, Role


class Stored(NamedTuple):
    """Where a mart has a role's column."""

    name: str
    is_twin: bool  # it is the foreign key, which has a value even where the role found no row


class Match(NamedTuple):
    """The column of a mart that says whether a role found a row."""

    name: str
    is_flag: bool  # it is true if so; else it is not null if so


class Fit:
    """One mart in the place of one root and its lookups, whichever columns a block reads of them."""

    def __init__(self, joins: Joins, members: Sequence[Member], home: Home, may_move_alone: bool):
        self.joins, self.members, self.home = joins, members, home
        self._may_move_alone = may_move_alone

    def stored(self, member: Member, column: str) -> Stored | None:
        columns = self.home.columns
        if name := columns.get(member.value(column)):
            return Stored(name, False)
        twin = member.twin(column)
        can_tell = member.is_inner or self.is_always_matched(member) or self.match(member)
        return Stored(columns[twin], True) if twin and twin in columns and can_tell else None

    def is_always_matched(self, member: Member) -> bool:
        return member.hop is not None and Fact(member.hop, NOT_NULL) in self.home.facts

    def match(self, member: Member) -> Match | None:
        """A foreign key does not say so: it may match nothing."""
        if member.hop in self.home.flags and member.hop:
            return Match(self.home.flags[member.hop], True)
        keys = (self.home.columns.get(member.value(column)) for column in member.links)
        return next((Match(name, False) for name in keys if name), None)

    def needs_test(self, member: Member, block: Block) -> bool:
        """An inner join drops the rows without a match, unless a filter drops them anyway."""
        if not member.is_inner or self.is_always_matched(member):
            return False
        strict = {f.column for f in block.filters if f.role == member.role and f.test == NOT_NULL}
        return strict <= member.links.keys()

    def lacking(self, block: Block) -> frozenset[int] | None:
        """The roles of which the block needs more than the mart has. None if it cannot answer at all."""
        if not self.has_rows_for(block) or (
            self.home.slice and not (block.is_branch and self.joins.is_plain)
        ):
            return None
        roles = frozenset(member.role for member in self.members if not self._serves(member, block))
        return None if self.members[0].role in roles else roles

    def has_rows_for(self, block: Block) -> bool:
        """The mart's filter must follow from the block's."""
        return not self.home.facts or self.home.facts <= set(self._facts(block))

    def missing_columns(self, block: Block) -> list[str]:
        compared = list(compared_columns(self.joins, self.members))
        return [
            column
            for member in self.members
            for column in sorted(
                {*block.columns[member.role], *(each.column for each in compared if each.role == member.role)}
            )
            if not self.stored(member, column)
        ]

    def _serves(self, member: Member, block: Block) -> bool:
        if not all(self.stored(member, column) for column in block.columns[member.role]):
            return False
        return not member.is_inner or bool(self.match(member)) or not self.needs_test(member, block)

    def _facts(self, block: Block) -> Iterator[Fact]:
        """What holds for every row of the root that the block uses."""
        root = self.joins.roles[self.members[0].role]
        if root.is_optional or root.is_padded:
            return
        for member in self.members:
            if member.is_inner and member.hop:
                yield Fact(member.hop, NOT_NULL)
            for each in block.filters:
                if each.role == member.role and not member.is_conditional:
                    yield Fact(member.value(each.column), each.test)

    def taking(self, but: frozenset[int]) -> tuple[Member, ...]:
        """The members that can move. The joins that stay must find their columns in the mart too."""
        moved: dict[int, Member] = {}
        for member in self.members:
            if member.role not in but and (member.parent is None or member.parent.role in moved):
                moved[member.role] = member
        compared = compared_columns(self.joins, list(moved.values()))
        short = {
            role for role, column, _ in compared if role in moved and not self.stored(moved[role], column)
        }
        if short:
            return self.taking(but | short)
        return tuple(moved.values()) if len(moved) > 1 or self._may_move_alone else ()


class Option(NamedTuple):
    fit: Fit
    lacking: frozenset[int]


class Choices(NamedTuple):
    """All that matters of a block, once its columns and filters have been weighed. Many blocks share one."""

    joins: Joins
    readers: int
    options: tuple[Option, ...]


class Move(NamedTuple):
    block: int
    fit: Fit
    members: tuple[Member, ...]  # the root first


class Outcome(NamedTuple):
    moves: list[Move]  # of each block before those that it reads
    left: list[Role]  # the tables that are still read as before

    @property
    def joins_removed(self) -> int:
        return sum(len(move.members) - 1 for move in self.moves)


class Matcher:
    def __init__(self, forms: Forms, homes: Iterable[Home]):
        self._forms = forms
        self._homes: dict[Entity, list[Home]] = defaultdict(list)
        for home in homes:
            self._homes[home.entity].append(home)
        self.fits = lru_cache(REMEMBERED)(self._find_fits)

    def choices(self, block: Block) -> Choices:
        weighed = ((fit, fit.lacking(block)) for fit in self.fits(block.joins))
        options = tuple(Option(fit, lacking) for fit, lacking in weighed if lacking is not None)
        return Choices(block.joins, block.readers, options)

    def _find_fits(self, joins: Joins) -> list[Fit]:
        return [
            Fit(joins, members, home, self._is_worth_moving(joins.roles[members[0].role], home))
            for members in self._forms.trees(joins)
            for home in self._homes.get(members[0].form.entity, ())
        ]

    def _is_worth_moving(self, role: Role, home: Home) -> bool:
        """With no join removed. Where a CTE stands for the table, it is the CTE's own block that moves."""
        model = self._forms.model(role)
        if role.latest or not model:
            return bool(model)
        return role.inner is None and model.name != home.name and (not model.is_served or bool(home.slice))


def choose(blocks: Sequence[Choices], homes: Collection[Home]) -> Outcome:
    """In each block, the move that removes the most joins, and then the next, on the homes that are given."""
    outcome = Outcome([], [])
    lost: Counter[int] = Counter()  # how many of a block's readers no longer read it
    for place, block in reversed(list(enumerate(blocks))):
        roles = block.joins.roles
        taken = frozenset(range(len(roles)) if 0 < block.readers <= lost[place] else ())
        options = [option for option in block.options if option.fit.home in homes]
        while options and (move := _best(place, options, taken)):
            outcome.moves.append(move)
            taken |= {member.role for member in move.members}
        for index, role in enumerate(roles):
            if role.inner is not None:
                lost[role.inner] += index in taken
            elif role.table and index not in taken:
                outcome.left.append(role)
    return outcome


def _best(block: int, options: Sequence[Option], taken: frozenset[int]) -> Move | None:
    moves = (Move(block, fit, fit.taking(lacking | taken)) for fit, lacking in options)
    return max(
        (move for move in moves if move.members),
        key=lambda move: (len(move.members), bool(move.fit.home.slice), -len(move.fit.home.names)),
        default=None,
    )
