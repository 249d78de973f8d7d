"""Types, only as finely as decides whether a use of a value fails. An unknown type is None."""

from collections.abc import Callable, Iterator
from enum import StrEnum, auto
from functools import lru_cache

from msgspec import Struct
from sqlglot import exp
from sqlglot.dialects.dialect import Dialect
from sqlglot.errors import SqlglotError
from sqlglot.optimizer.annotate_types import annotate_types


class Family(StrEnum):
    NUMBER = auto()
    TEXT = auto()
    BOOLEAN = auto()
    DATE = auto()
    TIMESTAMP = auto()
    ARRAY = auto()
    STRUCT = auto()


TEMPORAL = frozenset({Family.DATE, Family.TIMESTAMP})
NESTED = frozenset({Family.ARRAY, Family.STRUCT})

_Type = exp.DataType.Type
_MEMBERS = {
    Family.NUMBER: exp.DataType.NUMERIC_TYPES - {_Type.BIT},
    Family.TEXT: exp.DataType.TEXT_TYPES,
    Family.BOOLEAN: {_Type.BOOLEAN},
    Family.DATE: {_Type.DATE},
    Family.TIMESTAMP: {
        _Type[name] for name in _Type.__members__ if name.startswith(("TIMESTAMP", "DATETIME"))
    },
}
_FAMILIES = {member: family for family, members in _MEMBERS.items() for member in members}
_ZONED = (_Type.TIMESTAMPTZ, _Type.TIMESTAMPLTZ)
_LEAVES = (exp.Column, exp.Dot, exp.Query, exp.Cast, exp.Struct, exp.Sub, exp.Bracket)  # typed by us


class DataType(Struct, frozen=True):
    family: Family
    fields: tuple[tuple[str, "DataType | None"], ...] = ()  # of a struct, if they are known
    element: "DataType | None" = None  # of an array
    has_zone: bool = False  # of a timestamp
    is_recast: bool = False  # text that holds the very values which the column had under another type

    def __str__(self) -> str:
        if self.fields:
            return f"struct<{', '.join(f'{name} {found or None}' for name, found in self.fields)}>"
        return f"array<{self.element}>" if self.element else self.name

    @property
    def name(self) -> str:
        return "timestamptz" if self.has_zone else str(self.family)

    def paths(self) -> Iterator[str]:
        """Of its fields, however deep: `city`, `geo.lat`."""
        for name, found in self.fields:
            yield name
            yield from (f"{name}.{path}" for path in (found.paths() if found else ()))
        yield from self.element.paths() if self.element else ()


@lru_cache(maxsize=4096)
def parse_type(text: str, dialect: str) -> DataType | None:
    """As a catalog spells it."""
    try:
        return type_from(exp.DataType.build(text, dialect=dialect)) if text else None
    except (SqlglotError, ValueError, RecursionError):
        return None


def type_from(node: exp.Expr | None) -> DataType | None:
    if not isinstance(node, exp.DataType):
        return None
    if node.this is _Type.STRUCT:
        named = (field for field in node.expressions if isinstance(field, exp.ColumnDef))
        return DataType(Family.STRUCT, tuple((f.name.lower(), type_from(f.args.get("kind"))) for f in named))
    if node.this is _Type.ARRAY:
        return DataType(Family.ARRAY, element=type_from(next(iter(node.expressions), None)))
    family = _FAMILIES.get(node.this)
    return DataType(family, has_zone=node.this in _ZONED) if family else None


def common_type(types: set[DataType | None]) -> DataType | None:
    """Of a union's column, where its branches may differ at all."""
    known = [each for each in types if each]
    if len(known) < len(types) or len(known) == 1:
        return known[0] if len(types) == 1 and known else None
    widest = (Family.TEXT, Family.TIMESTAMP, Family.NUMBER)
    found = [each for family in widest for each in known if each.family is family]
    return min(found, key=lambda each: (widest.index(each.family), each.is_recast), default=None)


def infer(
    node: exp.Expr, type_of: Callable[[exp.Expr], DataType | None], dialect: Dialect
) -> DataType | None:
    """Of an expression other than a column. `type_of` gives the types of its parts."""
    match node:
        case exp.Cast():
            return type_from(node.args["to"])
        case exp.Null():
            return None
        case exp.Literal():
            return DataType(Family.TEXT if node.is_string else Family.NUMBER)
        case exp.Struct():
            return DataType(Family.STRUCT, _fields(node, type_of))
        case exp.ArrayAgg() | exp.Array():
            return DataType(Family.ARRAY, element=_element(node, type_of))
        case exp.Bracket():
            holder = type_of(node.this)
            return holder.element if holder else None
        case exp.Sub():  # sqlglot takes the difference of two dates for a date
            is_amount = isinstance(node.expression, exp.Literal | exp.Interval)
            is_number = type_of(node.expression) == DataType(Family.NUMBER)
            return type_of(node.this) if is_amount or is_number else None
        case exp.TimeToUnix():
            return DataType(Family.NUMBER)
        case exp.ArrayToString():
            return DataType(Family.TEXT)
    return _annotated(node, type_of, dialect)


def _fields(
    struct: exp.Struct, type_of: Callable[[exp.Expr], DataType | None]
) -> tuple[tuple[str, DataType | None], ...]:
    if any(entry.is_star for entry in struct.expressions):
        return ()
    return tuple(
        (entry.name.lower(), type_of(entry.expression))
        if isinstance(entry, exp.PropertyEQ)
        else (entry.alias_or_name.lower(), type_of(entry))
        for entry in struct.expressions
    )


def _element(array: exp.Expr, type_of: Callable[[exp.Expr], DataType | None]) -> DataType | None:
    first = next(array.iter_expressions(), None)
    while isinstance(first, exp.Order | exp.Limit | exp.Distinct | exp.IgnoreNulls):
        first = first.this or first.expressions[0]
    return type_of(first) if first and not isinstance(first, exp.Query) else None


def _annotated(
    node: exp.Expr, type_of: Callable[[exp.Expr], DataType | None], dialect: Dialect
) -> DataType | None:
    """sqlglot's verdict on a copy in which each column is a typed NULL."""
    copy = node.copy()
    walks = (tree.walk(prune=lambda part: isinstance(part, _LEAVES)) for tree in (node, copy))
    for original, part in list(zip(*walks, strict=True)):
        if isinstance(original, _LEAVES):
            part.replace(exp.Cast(this=exp.Null(), to=exp.DataType(this=_sqlglots(type_of(original)))))
    try:
        return type_from(annotate_types(copy, dialect=dialect).type)
    except Exception:  # its rules assume trees that its own optimizer has prepared
        return None


def _sqlglots(found: DataType | None) -> exp.DType:
    if not found or found.family in NESTED:
        return _Type.UNKNOWN
    if found.has_zone:
        return _Type.TIMESTAMPTZ
    return _Type.DOUBLE if found.family is Family.NUMBER else _Type[found.family.name]
