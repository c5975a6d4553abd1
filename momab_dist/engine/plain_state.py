"""Saving what a plain-Python policy keeps on `self`, where that can be restored exactly.

It is pickled, but only NumPy's arrays, the usual containers and the policy's own classes may occur. So
restoring a snapshot from a results folder calls no other code.
"""

import io
import pickle
import sys
from collections import deque
from collections.abc import Iterable, Sequence
from enum import Enum
from numbers import Number
from types import FunctionType, SimpleNamespace
from typing import Any

import numpy as np

_ALLOWED = {
    "builtins": {"bool", "complex", "dict", "float", "int", "list", "range", "slice", "tuple"},
    "collections": {"Counter", "OrderedDict", "defaultdict", "deque"},
    "types": {"SimpleNamespace"},
    "numpy": {"dtype", "ndarray"},
    "numpy._core.multiarray": {"_reconstruct", "scalar"},
    "numpy._core.numeric": {"_frombuffer"},
}


class CannotSave(Exception):
    """The runs under way cannot be saved. The message says why."""


def dumps(value: Any, provided: Sequence[Any], policy: type) -> bytes:
    """`value` as bytes. The `provided` objects are saved as their places in that list."""
    content = io.BytesIO()
    try:
        _Pickler(content, provided, _defined_in(policy.__module__)).dump(value)
        loads(content.getvalue(), provided, policy)
    except Exception as error:  # pickle raises errors of many kinds
        raise CannotSave(f"what {policy.__name__} keeps on self cannot be saved: {error}") from None
    return content.getvalue()


def loads(saved: bytes, provided: Sequence[Any], policy: type) -> Any:
    """What `dumps` was given, with the objects at the same places of this `provided`."""
    return _Unpickler(io.BytesIO(saved), provided, policy.__module__).load()


def _defined_in(module: str) -> dict[int, Any]:
    """By `id`, the objects that a module holds: in variables, classes and default arguments, at any depth."""
    found: dict[int, Any] = {}
    waiting = [value for name, value in vars(sys.modules[module]).items() if not name.startswith("__")]
    while waiting:
        if id(value := waiting.pop()) not in found and not isinstance(value, Number):
            found[id(value)] = value
            waiting += _contents(value, module)
    return found


def _contents(value: Any, module: str) -> Iterable[Any]:
    if isinstance(value, dict):
        return [*value, *value.values()]
    if isinstance(value, list | tuple | deque | set | frozenset):
        return value
    if isinstance(value, FunctionType):
        return [value.__defaults__, value.__kwdefaults__] if value.__module__ == module else []
    owner = value if isinstance(value, type) else type(value)
    if owner.__module__ == module or isinstance(value, SimpleNamespace):
        return list(getattr(value, "__dict__", {}).values())
    return []


def _keeps_its_identity(value: Any) -> bool:
    """Whether unpickling gives this very object, and not a copy."""
    is_empty_tuple = type(value) is tuple and not value
    return value is None or is_empty_tuple or isinstance(value, type | FunctionType | Enum | np.dtype)


class _Pickler(pickle.Pickler):
    def __init__(self, file: io.BytesIO, provided: Sequence[Any], defined: dict[int, Any]) -> None:
        super().__init__(file)
        self._defined = defined
        self._places = {id(item): place for place, item in enumerate(provided)}
        self._array_by_memory = {id(_memory(item)): item for item in provided if isinstance(item, np.ndarray)}

    def persistent_id(self, value: Any) -> int | bytes | None:
        """A number stands for a provided object, and bytes for a text that the module holds too."""
        if id(value) in self._places:
            return self._places[id(value)]
        if id(value) in self._defined and not _keeps_its_identity(value):
            if type(value) is str:
                return value.encode()
            raise ValueError(
                f"a {type(value).__name__} belongs to its file or class as well, and would come back as "
                "a copy. Keep a copy of it, or use an Enum"
            )
        if isinstance(value, set | frozenset):
            raise ValueError("a set could come back in another order, so use a list or a dict")
        if (
            isinstance(value, np.ndarray)
            and self._array_by_memory.setdefault(id(_memory(value)), value) is not value
        ):
            raise ValueError("one array is a view of another, and would come back as a copy")
        return None


def _memory(array: Any) -> Any:
    """The array that owns this one's memory."""
    return _memory(array.base) if isinstance(array.base, np.ndarray) else array


class _Unpickler(pickle.Unpickler):
    def __init__(self, file: io.BytesIO, provided: Sequence[Any], own_module: str) -> None:
        super().__init__(file)
        self._provided, self._own_module = provided, own_module
        self._texts = {text.encode(): text for text in _defined_in(own_module).values() if type(text) is str}

    def persistent_load(self, place: Any) -> Any:
        return self._provided[place] if isinstance(place, int) else self._texts.get(place, place.decode())

    def find_class(self, module: str, name: str) -> Any:
        if name in _ALLOWED.get(module, ()):
            return super().find_class(module, name)
        found = vars(sys.modules[module]).get(name) if module == self._own_module else None
        if isinstance(found, type | FunctionType) and found.__module__ == module:
            return found
        raise ValueError(f"{module}.{name} is not an array, a container or a class of its own file")
