"""What a script does, one step at a time."""

from dataclasses import dataclass

from sqlglot import exp

from usage_advisor.sql.problems import Problem
from usage_advisor.sql.reads import Purpose, WriteKind


@dataclass(slots=True)
class Parsed:
    """A statement that sqlglot has a tree for."""

    tree: exp.Expr
    purpose: Purpose | None = None  # if a wrapper, such as EXPLAIN or COPY TO, settles it


@dataclass(slots=True)
class Failed:
    problem: Problem


@dataclass(slots=True)
class Unread:
    """Names and strings that nothing has explained. None may spell a known table."""

    texts: list[str]


@dataclass(slots=True)
class Spelled:
    """A statement about these tables, any of whose words may be one of their columns."""

    tables: list[exp.Table]
    words: list[str]
    purpose: Purpose


@dataclass(slots=True)
class Call:
    name: list[str]  # its parts, lower-cased
    is_procedure: bool = False


@dataclass(slots=True)
class Definition:
    """Of something whose body runs later."""

    name: exp.Table
    body: list["Step"]
    kind: WriteKind = WriteKind.ROUTINE
    is_conditional: bool = False
    runs_as_caller: bool = False  # and so looks names up in the caller's database


@dataclass(slots=True)
class Assignment:
    """Of strings to a variable or a setting."""

    name: str | None = None  # None if any variable may have changed
    values: list[str] | None = None  # None unless they are constants


@dataclass(slots=True)
class Renaming:
    kind: str  # TABLE, VIEW, SCHEMA or DATABASE
    old: exp.Table
    new: exp.Table
    is_swap: bool


@dataclass(slots=True)
class Dropping:
    name: str  # of a table or view, without its schema


Step = Parsed | Failed | Unread | Spelled | Call | Definition | Assignment | Renaming | Dropping
