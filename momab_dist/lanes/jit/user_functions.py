"""Compiling a user's methods, from copies that hold the values of one moment.

Numba fixes a function's globals when it first compiles the function, and keeps that machine code for good. So
each version of a class is compiled from its own copies of the user's functions, which hold the values that
the version was taken from.
"""

from collections.abc import Iterable
from types import CellType, FunctionType, ModuleType
from typing import Any
from weakref import WeakKeyDictionary

import numba
import numpy as np

from momab_dist.lanes.jit.checks import CheckingCompiler
from momab_dist.lanes.types import KERNEL_OPTIONS
from momab_dist.user_code import UserCode, closure, is_jitted, names_in, origin, package_name, references

_PLAIN_OPTIONS = {"forceinline": True, **KERNEL_OPTIONS}


copies: "WeakKeyDictionary[type, UserFunctions]" = WeakKeyDictionary()
"""The copies that each user's class is compiled from."""


class UserFunctions:
    """Copies of some `methods` of a class and of all that they call, as Numba functions not yet compiled."""

    def __init__(self, cls: type, methods: Iterable[str], version: str) -> None:
        self.version = version
        self.is_complete = True
        """False if it calls compiled code that could not be copied, and so may be older than the version."""
        self._code = UserCode(cls)
        self._copies: dict[Any, Any] = {}
        self._declared: list[tuple[Any, list[Any]]] = []
        self._methods = {name: self._function(self._code.methods[name]) for name in methods}

    def method(self, name: str) -> Any:
        """The Numba function for a method, or None if the user did not write it."""
        while self._declared:  # an @njit function with signatures takes those and no others
            function, signatures = self._declared[0]
            for signature in signatures:
                function.compile(signature)
            function.disable_compile()
            del self._declared[0]
        return self._methods.get(name)

    def _value(self, value: Any) -> Any:
        if is_jitted(value):
            return value if origin(value.py_func) == "library" else self._function(value)
        if isinstance(value, FunctionType):
            return self._function(value) if self._code.owns(value) else value
        if type(value) is tuple:
            return tuple(map(self._value, value))
        if package_name(type(value)) == "numba" and origin(getattr(value, "__wrapped__", value)) != "library":
            self.is_complete = False  # made by @vectorize, @jitclass or the like
        return value.copy() if isinstance(value, np.ndarray) else value

    def _function(self, original: Any) -> Any:
        if original in self._copies:
            return self._copies[original]
        function = original.py_func if is_jitted(original) else original
        code = function.__code__
        scope, cells = {"__name__": __name__}, {name: CellType() for name in code.co_freevars}
        copy = FunctionType(code, scope, None, self._value(function.__defaults__), tuple(cells.values()))
        copy.__kwdefaults__ = function.__kwdefaults__
        copy.__qualname__ = f"{function.__name__}_{self.version}"  # symbols in cached code must not clash

        options = _PLAIN_OPTIONS
        if is_jitted(original):
            options = original.targetoptions | {"locals": original.locals}
            options["no_cpython_wrapper"] = original._can_compile  # then it is compiled for each width
        if self._code.owns(function):
            options = options | {"boundscheck": True, "pipeline_class": CheckingCompiler}
        self._copies[original] = compiled = numba.jit(**options)(copy)

        values = self._outside_values(function)
        for name, value in values.items():
            if name in cells:
                cells[name].cell_contents = value
            else:
                scope[name] = value
        if is_jitted(original) and not original._can_compile:
            self._declared.append((compiled, original.nopython_signatures))
        return compiled

    def _outside_values(self, function: FunctionType) -> dict[str, Any]:
        """Copies of its globals and closure. A module is copied with only the attributes that are read."""
        values: dict[str, Any] = {}
        variables = function.__globals__ | closure(function)
        for (*modules, name), value, _, _ in references(function):
            first = variables.get(modules[0] if modules else name)
            if isinstance(first, ModuleType) and origin(first) == "library":
                values[modules[0] if modules else name] = first
                continue
            scope = values
            for module in modules:
                scope = vars(scope.setdefault(module, ModuleType(module)))
            # It is passed around, so any name in the code may be read from it.
            if isinstance(value, ModuleType):
                read = names_in([function]) & vars(value).keys()
                vars(scope.setdefault(name, ModuleType(name))).update(
                    {n: self._value(vars(value)[n]) for n in read}
                )
            else:
                scope[name] = self._value(value)
        return values
