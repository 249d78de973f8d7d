"""Query blocks: each SELECT's tables, joins, filters and columns, exactly enough to move it onto a mart.

`Reads.joins` has every comparison that may join. A block has only what is certain.
"""

from enum import StrEnum, auto
from typing import NamedTuple

from msgspec import Struct

NOT_NULL = "is not null"
TRY = "try "


class Ordering(NamedTuple):
    column: str
    descends: bool
    nulls_first: bool


class Latest(NamedTuple):
    """Of the rows that share `key`, only the first in `order`."""

    key: tuple[str, ...]
    order: tuple[Ordering, ...]

    @property
    def columns(self) -> list[str]:
        return [*self.key, *(ordering.column for ordering in self.order)]


class Role(Struct, frozen=True, array_like=True, gc=False):
    """An entry of FROM. A CTE or subquery that only renames and filters one table stands for that table."""

    table: str | None
    inner: int | None = None  # the block that it reads, if it is a CTE or a subquery
    latest: Latest | None = None
    is_optional: bool = False  # it is left-joined
    is_conditional: bool = False  # and on more than equal columns
    is_padded: bool = False  # it stands before or in a right or full join, which may make up rows for it
    is_fixed: bool = False  # it is read in a way that no other table could stand in for


class Operand(NamedTuple):
    role: int
    column: str
    cast: str = ""  # the type, in SQL; after `TRY` if a value that does not fit becomes null


class Equality(NamedTuple):
    """Between two roles, and required of every row or, with `on`, of every match of a left join."""

    one: Operand
    other: Operand
    on: int | None  # the optional role


class Joins(Struct, frozen=True, array_like=True, cache_hash=True):
    """A FROM clause. Many blocks share one, so what follows from it is worked out once."""

    roles: tuple[Role, ...]
    equalities: tuple[Equality, ...] = ()
    is_plain: bool = True  # its joins are inner and left ones


class Filter(NamedTuple):
    """What holds for a column in every row."""

    role: int
    column: str
    test: str  # `is null`, `is true`, `= 'paid'`


class ItemKind(StrEnum):
    COPY = auto()
    NOT_NULL = auto()  # whether the column has a value
    TEXT = auto()  # a string, which stands in `column`
    OTHER = auto()


class Item(NamedTuple):
    """One column of a block's result."""

    name: str
    kind: ItemKind
    role: int = 0
    column: str = ""


class Result(Struct, frozen=True, array_like=True, gc=False):
    """What a block of a model's SQL gives."""

    items: tuple[Item, ...]
    key: tuple[str, ...]  # unique by construction
    is_exact: bool  # its rows are those that pass its equalities and filters, each once


class Block(Struct, frozen=True, array_like=True, gc=False):
    joins: Joins
    columns: tuple[tuple[str, ...], ...]  # what it reads of each role, but for its equalities; sorted
    filters: tuple[Filter, ...] = ()
    readers: int = 0  # how many roles read it
    is_branch: bool = False  # of a UNION ALL
    result: Result | None = None


class Stack(Struct, frozen=True, array_like=True, gc=False):
    """A UNION ALL."""

    branches: tuple[int, ...]  # blocks
    columns: tuple[tuple[str, ...], ...]  # for each branch, the columns that it copies; "" for a string


class Blocks(Struct, frozen=True, array_like=True, gc=False):
    blocks: tuple[Block, ...] = ()  # each after those that it reads
    stacks: tuple[Stack, ...] = ()
    final: tuple[int, ...] = ()  # of a model: the block that gives its rows, or the branches that do
