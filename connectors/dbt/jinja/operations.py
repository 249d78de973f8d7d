"""Jinja's operators, filters and methods, worked out where their operands are known."""

import operator
import re
from collections.abc import Callable, Sequence
from typing import Any

from connectors.dbt.jinja.values import (
    MAX_TEXT,
    Either,
    Relation,
    Unknown,
    Value,
    derived,
    is_known,
    is_scalar,
    joined,
    options_of,
    truth,
)

# None of these makes much more than it is given.
_PURE: dict[str, Callable[..., Any]] = {
    **{name: getattr(str, name) for name in ("lower", "upper", "strip", "split", "startswith", "endswith")},
    **{name: getattr(operator, name) for name in ("eq", "ne", "gt", "lt")},
    "gteq": operator.ge,
    "lteq": operator.le,
    "in": lambda item, holder: item in holder,
    "notin": lambda item, holder: item not in holder,
    "-": operator.sub,
    "trim": str.strip,
    "length": len,
    "list": list,
    "replace": lambda text, old, new: text.replace(old, new, 100),
    "is defined": lambda _: True,
    "is none": lambda value: value is None,
    "is string": lambda value: isinstance(value, str),
    "is mapping": lambda value: isinstance(value, dict),
}
_MAX_OPTIONS = 20
_PLACEHOLDER = re.compile(r"%(?:\(\w+\))?[sd]|\{\w*\}")


def apply(name: str, operands: Sequence[Value]) -> Value:
    first, *rest = operands
    if name in _PURE and isinstance(first, Either) and len(options := options_of(first)) <= _MAX_OPTIONS:
        return Either(tuple(apply(name, [option, *rest]) for option in options))
    if name in _PURE and all(is_known(operand) for operand in operands):
        try:
            result: Value = _PURE[name](*operands)
        except (TypeError, AttributeError, ValueError):
            return derived(*operands)
        return derived(*operands) if isinstance(result, str) and len(result) > MAX_TEXT else result
    return _laid_out(name, first, rest)


def _laid_out(name: str, holder: Value, arguments: list[Value]) -> Value:
    match name, holder, arguments:
        case "join", list() as items, [separator]:
            return joined([part for item in items for part in (separator, item)][1:])
        case "items", dict() as entries, []:
            return [_like(key, [key, value]) for key, value in entries.items()]
        case "format", str() as template, _:
            first, *others = _PLACEHOLDER.split(template)
            return joined([first, *(part for text in others for part in (derived(*arguments), text))])
        case "keys", dict() as entries, []:
            return list(entries)
    return derived(holder, *arguments)


def _like(key: Value, value: Value) -> Value:
    return Either((value,)) if isinstance(key, Either) else value


def add(left: Value, right: Value) -> Value:
    if isinstance(left, list) and isinstance(right, list) and len(left) + len(right) < MAX_TEXT:
        return left + right
    if isinstance(left, str) or isinstance(right, str):
        return joined([left, right])
    return left + right if isinstance(left, int) and isinstance(right, int) else Unknown((left, right))


def negated(value: Value) -> Value:
    return Unknown((value,)) if truth(value) is None else not truth(value)


def item_of(holder: Value, key: Value) -> Value:
    """`holder[key]` or `holder.key`."""
    if isinstance(holder, dict) and is_scalar(key) and key in holder and all(map(is_scalar, holder)):
        return holder[key]
    if isinstance(holder, Relation) and key in ("name", "identifier", "table"):
        return Relation(holder.ids, is_bare=True)
    if isinstance(holder, Relation):
        return Unknown()
    if isinstance(holder, dict) and is_scalar(key):
        return derived(*holder.values())
    is_fixed = isinstance(holder, list) and not any(isinstance(item, Either) for item in holder)
    if is_fixed and isinstance(holder, list) and isinstance(key, int) and 0 <= key < len(holder):
        return holder[key]
    return derived(holder) if is_scalar(key) else derived(holder, key)


def mutate(holder: Value, method: str, arguments: list[Value], is_certain: bool) -> None:
    """A change that cannot be followed leaves a doubtful item, so that nothing relies on the rest."""
    for container in options_of(holder):
        is_sure = is_certain and container is holder
        if isinstance(container, list) and method == "append":
            container += arguments if is_sure else [Either((argument,)) for argument in arguments]
        elif isinstance(container, list):
            container[:] = [Either((item,)) for item in (*container, Unknown(tuple(arguments)))]
        elif isinstance(container, dict):
            container[Either((Unknown(tuple(arguments)),))] = Unknown(tuple(arguments))
