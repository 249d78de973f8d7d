"""What a Jinja expression may come to, over all compilations. A known value is itself."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TypeAlias

from connectors.dbt.jinja.syntax import Unreadable

THIS = "this"  # in place of an id, so that one reading of a hook serves every model that has it
MAX_TEXT = 10_000  # longer strings stay in their parts
MAX_STEPS = 200_000


@dataclass(frozen=True, slots=True)
class Relation:
    """What `ref`, `source` or `this` gives."""

    ids: tuple[str, ...]
    is_bare: bool = False  # its name alone, as in `this.name`


@dataclass(frozen=True, slots=True, eq=False)
class Joined:
    parts: tuple["Value", ...]


@dataclass(frozen=True, slots=True, eq=False)
class Either:
    """One of these, or with a single option perhaps nothing. It may differ from run to run."""

    options: tuple["Value", ...]


@dataclass(frozen=True, slots=True, eq=False)
class Unknown:
    made_of: tuple["Value", ...] = ()


Scalar = str | int | float | bool | None
Value: TypeAlias = Scalar | Relation | Joined | Either | Unknown | list["Value"] | dict["Value", "Value"]

VARYING = Unknown((Either(()),))
FETCHED = Unknown((VARYING,))  # from the warehouse, so not known while dbt parses the project
CHOSEN = Unknown()  # by the command line or the environment


class Budget:
    """Loops and macros multiply the work, so that a short template can ask for any amount of it."""

    def __init__(self) -> None:
        self.spent = 0

    def spend(self, steps: int = 1) -> None:
        self.spent += steps
        if self.spent > MAX_STEPS:
            raise Unreadable("it has too many paths to follow")


def is_scalar(value: Value) -> bool:
    return value is None or isinstance(value, str | int | float)


def parts_of(value: Value) -> Iterable[Value]:
    match value:
        case Joined(parts) | Either(parts) | Unknown(parts):
            return parts
        case dict():
            return [*value, *value.values()]
    return value if isinstance(value, list) else ()


def within(value: Value) -> Iterator[Value]:
    """The value and all that it is made of."""
    pending, seen = [value], set()
    while pending:
        if id(part := pending.pop()) not in seen:
            seen.add(id(part))
            yield part
            pending += parts_of(part)


def varies(value: Value) -> bool:
    return any(isinstance(part, Either) for part in within(value))


def is_fetched(value: Value) -> bool:
    parts = set(map(id, within(value)))
    return id(FETCHED) in parts and id(CHOSEN) not in parts


def derived(*operands: Value) -> Value:
    """What an operation makes of them. If one varies, so may which of the others show in the result."""
    result = Unknown(operands)
    return Either((result,)) if varies(result) else result


def is_known(value: Value) -> bool:
    return all(is_scalar(part) or isinstance(part, list | dict) for part in within(value))


def truth(value: Value) -> bool | None:
    """None if it may be either."""
    if isinstance(value, list | dict):
        return None if value and all(isinstance(item, Either) for item in value) else bool(value)
    return bool(value) if is_scalar(value) else None


def joined(values: Iterable[Value]) -> Value:
    parts: list[Value] = []
    for value in values:
        part = str(value) if is_scalar(value) else value
        last = parts[-1] if parts else None
        if isinstance(part, str) and isinstance(last, str) and len(last) < MAX_TEXT:
            parts[-1] = last + part
        elif part != "":
            parts.append(part)
    return Joined(tuple(parts)) if len(parts) > 1 else parts[0] if parts else ""


def either(options: Iterable[Value]) -> Value:
    """Of alternatives, one of which is taken."""
    distinct = list({id(option): option for option in options}.values())
    return distinct[0] if len(distinct) == 1 else Either(tuple(distinct))


def options_of(value: Value) -> list[Value]:
    """Its alternatives, none of which is an `Either`."""
    found: dict[int, Value] = {}
    pending = [value]
    while pending:
        if id(option := pending.pop()) not in found:
            found[id(option)] = option
            pending += reversed(option.options) if isinstance(option, Either) else ()
    return [option for option in found.values() if not isinstance(option, Either)]
