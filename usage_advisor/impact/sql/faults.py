"""The record of something that makes a statement fail, or mean something else."""

from enum import StrEnum, auto

from msgspec import Struct

from usage_advisor.sql.reads import NO_COLUMNS, Columns


class FaultKind(StrEnum):
    NO_TABLE = auto()
    OTHER_TABLE = auto()  # a name finds another table than it did
    NO_COLUMN = auto()
    NO_FIELD = auto()
    OTHER_CASE = auto()
    AMBIGUOUS = auto()
    OTHER_COLUMN = auto()  # a name finds another column than it did
    WIDTH = auto()
    ORDER = auto()
    TYPE = auto()


class Fault(Struct, frozen=True, array_like=True):
    kind: FaultKind
    name: str  # as the statement has it; of a table, in full
    inputs: Columns = NO_COLUMNS  # among which is the cause
    is_sure: bool = False  # it is a fault even if no change brought it about
