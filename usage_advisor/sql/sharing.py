"""Keeping the equal parts of many records once. Decoded, each mention of a name is a copy of it."""

import sys
from collections.abc import Callable
from operator import call
from types import NoneType, UnionType
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

from msgspec import Struct
from msgspec.structs import astuple

Record = TypeVar("Record", bound=Struct)
Share = Callable[[Any], Any]


class Sharing:
    """It goes by the declared types, since a named tuple equals any other tuple of the same values."""

    def __init__(self) -> None:
        self._shares: dict[Any, Share] = {str: sys.intern}

    def of(self, record: Record) -> Record:
        """An equal record, built of the parts that were met before."""
        shared: Record = self._share(type(record))(record)
        return shared

    def _share(self, kind: Any) -> Share:
        if kind not in self._shares:
            self._shares[kind] = self._new_share(kind)
        return self._shares[kind]

    def _new_share(self, kind: Any) -> Share:
        origin, arguments = get_origin(kind), get_args(kind)
        if origin is UnionType:
            [present] = (self._share(each) for each in arguments if each is not NoneType)
            return lambda value: value and present(value)
        if origin is dict:
            key, entry = map(self._share, arguments)
            return lambda value: {key(name): entry(part) for name, part in value.items()}
        if origin is frozenset:  # made from a set, it has less room to spare
            member = self._share(arguments[0])
            return _once(lambda value: frozenset(set(map(member, value))))
        if origin is tuple:  # whose items are all of one type
            item = self._share(arguments[0])
            return _once(lambda value: tuple(map(item, value)))
        if origin or not issubclass(kind, Struct | tuple):
            return lambda value: value
        hints = get_type_hints(kind)
        fields = [self._share(hint) for hint in hints.values()]
        parts_of: Share = astuple if issubclass(kind, Struct) else iter

        def rebuild(value: Any) -> Any:
            return kind(*map(call, fields, parts_of(value)))

        is_hashable = all(get_origin(hint) is not dict for hint in hints.values())
        return _once(rebuild) if is_hashable else rebuild


def _once(rebuild: Share) -> Share:
    return _Known(rebuild).__getitem__


class _Known(dict[Any, Any]):
    def __init__(self, rebuild: Share):
        self._rebuild = rebuild

    def __missing__(self, value: Any) -> Any:
        shared = self._rebuild(value)
        self[shared] = shared
        return shared
