"""Our own records as bytes. Only classes of the given modules are written, so nothing else is let out with
them; and only those are built, so a planted file runs no code.
"""

import io
import pickle
from array import array
from collections.abc import Collection, Sequence
from importlib import import_module
from typing import Any


def dumps(value: object, modules: Collection[str], shared: Sequence[object] = ()) -> bytes:
    """An object of `shared` is written as its place there, so `loads` must be given the same sequence."""
    stream = io.BytesIO()
    pickler = _SharingPickler(stream, modules, shared) if shared else _Pickler(stream, modules)
    pickler.dump(value)
    return stream.getvalue()


def loads(content: bytes, modules: Collection[str], shared: Sequence[object] = ()) -> Any:
    try:
        return _Unpickler(content, modules, shared).load()
    except Exception as error:  # a forged pickle may raise anything
        raise pickle.UnpicklingError(type(error).__name__) from error


class _Pickler(pickle.Pickler):
    def __init__(self, stream: io.BytesIO, modules: Collection[str]):
        super().__init__(stream)
        self._modules = modules

    def reducer_override(self, value: object) -> Any:
        if isinstance(value, type) and value.__module__ not in self._modules:
            raise pickle.PicklingError(f"{value} is not a record that may be kept")
        if isinstance(value, array):  # whose own way needs a function
            return array, (value.typecode, value.tobytes())
        return NotImplemented


class _SharingPickler(_Pickler):
    """Apart, since `persistent_id` is called even for each number."""

    def __init__(self, stream: io.BytesIO, modules: Collection[str], shared: Sequence[object]):
        super().__init__(stream, modules)
        self._places = {id(each): place for place, each in enumerate(shared)}

    def persistent_id(self, value: object) -> int | None:
        return self._places.get(id(value))


class _Unpickler(pickle.Unpickler):
    def __init__(self, content: bytes, modules: Collection[str], shared: Sequence[object]):
        super().__init__(io.BytesIO(content))
        self._modules, self._shared = modules, shared

    def persistent_load(self, place: int) -> object:
        return self._shared[place]

    def find_class(self, module: str, name: str) -> type:
        record = vars(import_module(module)).get(name) if module in self._modules else None
        if not (isinstance(record, type) and record.__module__ == module):
            raise pickle.UnpicklingError(name)
        return record
