"""The version of a user's component: a digest of the code and the values that it is built from.

The digest is taken from the live objects, starting at the class and following what its methods refer to. So
it covers a value that was read from a file at import, and it does not cover comments, docstrings or other
classes in the same file. It names the component's cells, and its machine code in the cache.
"""

import ast
import copyreg
import dis
import inspect
import logging
import sys
from collections.abc import Iterator
from functools import cache, cached_property, lru_cache
from hashlib import sha256
from pathlib import Path
from types import CodeType, FunctionType, MappingProxyType, ModuleType, UnionType
from typing import Any, Union, get_args, get_origin
from weakref import WeakKeyDictionary

import numpy as np
from pydantic import BaseModel
from pydantic.fields import FieldInfo

from momab_dist.components.base import Component, State
from momab_dist.user_code import UserCode, closure, is_jitted, names_in, origin, package_name, references

SOURCE = "__exact_source__"
"""A module whose global of this name holds the text that it was compiled from is versioned by its syntax,
which is the same in every Python. Other code is versioned by its bytecode."""

_WHOLE_MODULE = {"globals", "eval", "exec"}  # a function that calls one of these can reach any global
_WITHOUT_EFFECT = {"annotation", "returns", "decorator_list", "ctx", "kind"}  # fields of the syntax tree
_AUTOMATIC = ("model_config", "model_post_init", "_value2member_map_")  # set by Pydantic and Enum
_LARGEST_HASHED = 10**7  # bytes; a larger binary of an installed package is known by its size
_compiled_from: WeakKeyDictionary[Any, str] = WeakKeyDictionary()


def code_version(cls: type[Component]) -> str:
    """The version of a class, as 16 hex digits. The user's @njit functions are brought up to that version."""
    code = UserCode(cls)
    _recompile_jitted(code)
    return value_digest(cls, code)[:16]


def _recompile_jitted(code: UserCode) -> None:
    """Called from plain Python, an @njit function would keep the values that its globals had at its first
    call.

    From here on its indices are checked too.
    """
    called = [found.value for function in code.functions() for found in references(function)]
    jitted = [value for value in called if is_jitted(value) and code.owns(value.py_func)]
    for function in dict.fromkeys(reversed(jitted)):  # callees first
        if _compiled_from.get(function) != (digest := value_digest(function, code)):
            function.targetoptions["boundscheck"] = True
            function.recompile()
            _compiled_from[function] = digest


def value_digest(value: Any, code: UserCode, opaque: type | None = None) -> str:
    """A digest of any value that `code` uses. Equal values have the same one in every process.

    All objects of the class `opaque` count as equal.
    """
    return _Digester(code, opaque).digest([value])


class _Digester:
    def __init__(self, code: UserCode, opaque: type | None) -> None:
        self._code, self._opaque = code, opaque
        self._known: dict[int, tuple[str, Any]] = {}  # holding each value keeps its id from being reused

    def digest(self, value: Any) -> str:
        if value is None or type(value) in (bool, int, float, complex, str, bytes):
            return repr(value)
        if id(value) not in self._known:
            self._known[id(value)] = f"cycle {getattr(value, '__name__', '')}", value
            text = " ".join([type(value).__name__, *map(self.digest, self._parts(value))])
            self._known[id(value)] = sha256(text.encode()).hexdigest(), value
        return self._known[id(value)][0]

    def _parts(self, value: Any) -> list[Any]:
        """The values that together decide how `value` behaves."""
        if type(value) is self._opaque:
            return []
        if type(value) in (list, tuple):
            return list(value)
        if type(value) in (dict, MappingProxyType):
            return list(value.items())
        if type(value) in (set, frozenset):
            return sorted(map(self.digest, value))
        if isinstance(value, np.generic) or (type(value) is np.ndarray and not value.dtype.hasobject):
            return [str(value.dtype), value.shape, sha256(value.tobytes()).hexdigest()]
        if generic := get_origin(value):
            return [None if generic in (Union, UnionType) else generic, get_args(value)]
        if is_jitted(value):
            declared = [] if value._can_compile else list(map(str, value.nopython_signatures))
            options = {name: str(option) for name, option in (value.targetoptions | value.locals).items()}
            options.pop("boundscheck", None)  # we switch it on
            return [*self._function(value.py_func), sorted(options.items()), declared]
        if isinstance(value, FunctionType | ModuleType | type):
            if not self._code.owns(value):
                return _from_a_package(value)
            if isinstance(value, FunctionType):
                return self._function(value)
            return _module(vars(value)) if isinstance(value, ModuleType) else self._class(value)
        return _object(value)

    def _function(self, function: FunctionType) -> list[Any]:
        used = {}
        for path, value, module, _ in references(function):
            # A library's attribute, such as sys.stderr, counts by its name. Our own classes have revisions.
            is_named = module and origin(module) == "library" and not isinstance(value, type)
            if path[0] not in ("__file__", "__name__"):
                used[path] = package_name(module) if is_named else value
        everything = _module(function.__globals__) if _WHOLE_MODULE & names_in([function]) else None
        settings = function.__defaults__, function.__kwdefaults__, vars(function)
        return [_text(function), *settings, sorted(used.items(), key=lambda item: item[0]), everything]

    def _class(self, cls: type) -> list[Any]:
        members = {}
        for name, member in vars(cls).items():
            is_automatic = name.startswith(("__", "_abc_")) or name in _AUTOMATIC
            function = inspect.getattr_static(member, "__wrapped__", member)
            if not is_automatic or (isinstance(function, FunctionType) and self._code.owns(function)):
                members[name] = member
        for name in ("__annotate__", "__annotate_func__"):
            members.pop(name, None)
        parts: list[Any] = [cls.__name__, cls.__bases__, sorted(members.items(), key=lambda item: item[0])]
        if issubclass(cls, BaseModel):
            private = {name: (a.default, a.default_factory) for name, a in cls.__private_attributes__.items()}
            parts += [_own_parameters(cls), private]
        return parts


def _own_parameters(cls: type[BaseModel]) -> list[Any]:
    """Each parameter that this class declares, with its type and its default but not its description."""
    if not cls.__pydantic_fields_complete__:  # an annotation is still a string, until the class is first used
        cls.model_rebuild(raise_errors=False)
    return [
        [name, field.annotation, field.metadata, field.get_default(call_default_factory=True)]
        for name, field in sorted(cls.model_fields.items())
        if name in inspect.get_annotations(cls)
    ]


def _module(variables: dict[str, Any]) -> list[Any]:
    return [(name, variables[name]) for name in sorted(variables) if not name.startswith("__")]


def _from_a_package(thing: Any) -> list[Any]:
    """Code that the user did not write counts by its name, and an installed package's by its files too."""
    parts = [thing.__name__, _package(thing)]
    if isinstance(thing, type) and issubclass(thing, Component):
        parts.append(thing.total_revision())
    if isinstance(thing, FunctionType) and "<locals>" in thing.__code__.co_qualname:
        parts.append(closure(thing))
    return parts


def _package(thing: Any) -> str:
    name = package_name(thing)
    return name if origin(thing) == "library" else _digest_of_files(name)


@cache
def _digest_of_files(package: str) -> str:
    module = sys.modules.get(package)
    files = [file for folder in getattr(module, "__path__", ()) for file in sorted(Path(folder).rglob("*"))]
    hashed = sha256(package.encode())
    for file in files or [Path(getattr(module, "__file__", ""))]:
        if file.suffix in (".py", ".so"):
            size = file.stat().st_size
            hashed.update(file.read_bytes() if size <= _LARGEST_HASHED else str(size).encode())
    return hashed.hexdigest()


def _object(value: Any) -> list[Any]:
    """The parts of any other object are those that pickle would store."""
    if isinstance(value, State):
        return [value.shape, value.fill, value.dtype]
    if isinstance(value, FieldInfo):
        return [value.default, value.metadata]
    if package_name(type(value)) == "pandas" and hasattr(type(value), "axes"):  # without its lookup caches
        return [value.to_numpy(), [axis.to_numpy() for axis in value.axes]]
    if isinstance(value, property):
        return [value.fget, value.fset]
    if isinstance(value, cached_property):
        return [value.func]
    if isinstance(value, logging.Logger) or value is np.random.random.__self__:  # type: ignore[attr-defined]
        return []  # a logger's name and the global generator's state differ between processes
    is_wrapper = isinstance(value, staticmethod | classmethod) or "__wrapped__" in getattr(
        value, "__dict__", ()
    )
    if is_wrapper and origin(type(value)) == "library":
        return [value.__wrapped__]
    if is_wrapper:
        return [type(value), _module(vars(value)), value.__wrapped__]
    reduce = copyreg.dispatch_table.get(type(value))
    try:
        reduced = reduce(value) if reduce else value.__reduce_ex__(4)
    except Exception:  # an open file or the like, and each library refuses in its own way
        return [type(value)]
    if isinstance(reduced, str):  # a function written in C
        return [reduced, _package(value)]
    return [list(part) if isinstance(part, Iterator) else part for part in reduced]


def _text(function: FunctionType) -> Any:
    code, variables = function.__code__, function.__globals__
    if SOURCE in variables and code.co_filename == variables["__file__"]:
        found = _definitions(variables[SOURCE]).get((code.co_name, code.co_firstlineno), [])
        if len(found) == 1:
            return found[0]
    return _bytecode(code)


@lru_cache(maxsize=64)
def _definitions(source: str) -> dict[tuple[str, int], list[str]]:
    """The syntax of each function in a module, by its name and first line."""
    found: dict[tuple[str, int], list[str]] = {}
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.FunctionDef | ast.Lambda):
            first = min(part.lineno for part in [node, *getattr(node, "decorator_list", [])])
            found.setdefault((getattr(node, "name", "<lambda>"), first), []).append(repr(_syntax(node)))
    return found


def _syntax(node: Any) -> Any:
    """A syntax tree as plain lists, without positions, docstrings and annotations."""
    if isinstance(node, list):
        return [_syntax(item) for item in node if not _is_docstring(item)]
    if not isinstance(node, ast.AST):
        return node
    fields = [(name, _syntax(part)) for name, part in ast.iter_fields(node) if name not in _WITHOUT_EFFECT]
    return [type(node).__name__, *(field for field in fields if field[1] not in (None, []))]


def _is_docstring(node: Any) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


@lru_cache(maxsize=1024)
def _bytecode(code: CodeType) -> list[Any]:
    """The instructions with their constants written out, which leaves out the docstring and the lines."""
    steps = []
    for step in dis.get_instructions(code):
        argument = code.co_consts[step.arg or 0] if step.opcode in dis.hasconst else step.arg
        steps.append((step.opname, _bytecode(argument) if isinstance(argument, CodeType) else argument))
    names = code.co_names, code.co_varnames, code.co_freevars, code.co_cellvars
    return [steps, names, code.co_argcount, code.co_kwonlyargcount, code.co_exceptiontable]
