"""Checks of a user's component, for mistakes that would go unnoticed or fail far from their cause."""

import inspect
import io
import os
import random
import re
import secrets
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from difflib import get_close_matches
from functools import cache
from importlib import import_module
from itertools import pairwise
from pathlib import Path
from types import FunctionType
from typing import Any

import numpy as np

from momab_dist.components.base import Component, State
from momab_dist.errors import InputError
from momab_dist.lanes.jit.cache import folder
from momab_dist.user_code import (
    ATTRIBUTE_LOADS,
    UserCode,
    instructions,
    is_installed,
    is_ours,
    line_of,
    names_in,
    package_name,
    quote,
    references,
)

_GENERATORS = np.random.RandomState | np.random.Generator | random.Random
_GENERATOR_MAKERS = (np.random.default_rng, np.random.RandomState, random.Random, os.urandom, random, secrets)
_OUTSIDE_INPUTS = (os.environ, os.getenv, import_module)
_DATABASES = ("sqlite3", "_sqlite3", "duckdb", "_duckdb", "h5py")
_USUAL_NAMES = ["start", "choose", "learn", "index", "before", "after", "resolve", "check", "rewards", "size"]
_USUAL_NAMES += ["update", "observe", "reset", "init", "initialize", "setup", "select", "select_arm"]
_USUAL_NAMES += ["should_stop", "stop", "answer", "recommend"]

Mistake = tuple[FunctionType, int, str]
"""A function, the line in it (0 for its first), and what is wrong there."""


@cache
def check_conventions(cls: type[Component]) -> None:
    """Raise `InputError` for the first mistake in a user's class, naming its line where there is one."""
    code = UserCode(cls)
    _check_attributes(cls, code)
    in_rounds = code.functions(name for name in code.methods if name not in cls.plain_methods)
    mistakes = [*_of_methods(cls, code), *_of_outside_inputs(cls, code)]
    if cls.round_methods:
        mistakes += [
            mistake for function in in_rounds for mistake in _of_rounds(cls, function, names_in(in_rounds))
        ]
    for function, line, problem in mistakes[:1]:
        file, first = function.__code__.co_filename, function.__code__.co_firstlineno
        raise InputError(quote(file, line or first, f"{cls.__name__} {problem}"))


def _check_attributes(cls: type[Component], code: UserCode) -> None:
    ours = [base for base in cls.__mro__ if is_ours(base)]
    for base in filter(code.owns, cls.__mro__):
        for name, value in vars(base).items():
            if isinstance(value, State) and (problem := cls.state_problem(value)):
                raise InputError(f"{cls.__name__}: the State `{name}` {problem}")
            taken = [vars(other)[name] for other in ours if name in vars(other) and not name.startswith("__")]
            if any(isinstance(each, State) for each in taken) or (taken and isinstance(value, State)):
                raise InputError(f"{cls.__name__}: `{name}` is used by a base class. Give yours another name")


def _of_methods(cls: type[Component], code: UserCode) -> Iterator[Mistake]:
    """Find methods that have the wrong arguments, replace the package's, or are never called."""
    called = cls.round_methods | cls.plain_methods
    known = ", ".join([*cls.round_methods, *called.keys() & {"rewards", "value"}])
    used = names_in(code.functions())
    decorated = cls.__pydantic_decorators__
    used |= {*decorated.field_validators, *decorated.model_validators, *decorated.field_serializers}
    own_class = next(base for base in cls.__mro__ if "code_version" not in vars(base))
    for name, method in code.methods.items():
        replaced = next((base for base in cls.__mro__ if is_ours(base) and name in vars(base)), None)
        if name in called:
            arguments = called[name].arguments
            if arguments is not None and not _takes(cls, name, arguments):
                yield method, 0, f"must have `def {name}({', '.join(['self', *arguments])})`"
        elif name.startswith(("__", "model_")) or isinstance(inspect.getattr_static(cls, name), classmethod):
            continue
        elif replaced:
            if ".components." in replaced.__module__:  # a built-in's own steps are there to be varied
                yield (method, 0, f"has a method `{name}`, which would replace ours: write only {known}")
        elif name not in used and not name.startswith("_") and (name in vars(own_class) or _is_usual(name)):
            advice = f"the engine calls {known}. To keep it unused, name it `_{name}`"
            yield method, 0, f"has a method `{name}` that nothing calls: {advice}"


def _is_usual(name: str) -> bool:
    """A shared base class may have helpers that a subclass leaves unused, but none with such a name."""
    return bool(get_close_matches(name, _USUAL_NAMES, cutoff=0.8))


def _takes(cls: type, name: str, arguments: tuple[str, ...]) -> bool:
    is_unbound = isinstance(inspect.getattr_static(cls, name), FunctionType)
    try:
        inspect.signature(getattr(cls, name)).bind(*(["self"] if is_unbound else []), *arguments)
    except TypeError:
        return False
    return True


def _of_outside_inputs(cls: type[Component], code: UserCode) -> Iterator[Mistake]:
    names = names_in(functions := code.functions())
    for function in functions:
        for found in references(function):
            if any(found.value is source for source in _OUTSIDE_INPUTS) or _reads_unseen(found.value, names):
                advice = "which its version cannot cover: put the result in a global at the top of the file"
                yield function, found.line, f"uses {'.'.join(found.path)} while it runs, {advice}"


def _reads_unseen(value: Any, names: set[str]) -> bool:
    """Whether `without_files` would miss that this value reads a file, in code with these `names`."""
    if isinstance(value, io.IOBase):
        return not isinstance(value, io.BytesIO | io.StringIO) and not value.closed and value.readable()
    is_reader = package_name(value) == "pyarrow" and re.match(
        "read|dataset|Parquet", getattr(value, "__name__", "")
    )
    takes_data_file = "content" in names
    return bool(is_reader or package_name(value) in _DATABASES) and not takes_data_file


def _of_rounds(cls: type[Component], function: FunctionType, names: set[str]) -> Iterator[Mistake]:
    """Mistakes in a function that runs during the rounds. `names` are those in all such functions."""
    for found in references(function):
        value = found.value
        if isinstance(getattr(value, "__self__", value), _GENERATORS):
            problem = "draws from a global generator, so its runs could not be repeated: use run.rng"
            yield function, found.line, problem
        elif any(value is maker for maker in _GENERATOR_MAKERS) or found.module is secrets:
            problem = "makes a generator of its own, which ignores the seed and the replicate: use run.rng"
            yield function, found.line, problem

    code = function.__code__
    is_before = getattr(cls, "single_run", False) and function is getattr(cls, "before", None)
    edited = code.co_varnames[2:3] if is_before else ()
    for before, step in pairwise(instructions(code)):
        attribute = step.argval if step.opname in ATTRIBUTE_LOADS else None
        if attribute == "rvs" and names.isdisjoint({"random_state", "rng"}):
            yield function, line_of(step), "draws from SciPy's global generator: pass random_state=run.rng"
        if attribute == "flat" and before.argval != "self" and getattr(cls, "compile", True):
            yield function, line_of(step), "uses .flat, whose indices Numba does not check: use .ravel()"
        stored = step.argval[0] if isinstance(step.argval, tuple) and step.argval else step.argval
        is_in_place = before.opname == "BINARY_OP" and before.argrepr.endswith("=")
        if step.opname.startswith("STORE_FAST") and stored in edited and not is_in_place:
            advice = f"change it in place, as in {stored}[:] = …"
            yield function, line_of(step), f"assigns to `{stored}`, which changes no reward: {advice}"


_SYSTEM_FOLDERS = ("/dev", "/etc", "/proc", "/sys", "/usr/lib", "/usr/local/lib", "/usr/share")
_files_read: ContextVar[list[Path] | None] = ContextVar("files_read", default=None)


def without_files(cls: type) -> AbstractContextManager[None]:
    """Refuse a user's class whose methods read a data file in this context.

    An edit to that file would change the rows and not the cell, so two settings would be pooled.
    """
    return nullcontext() if is_ours(cls) else _refusing_files(cls)


@contextmanager
def _refusing_files(cls: type) -> Iterator[None]:
    _watch_files()
    files: list[Path] = []
    token = _files_read.set(files)
    try:
        yield
    finally:
        _files_read.reset(token)
    if data := next(filter(_is_users_data, files), None):
        raise InputError(
            f"{cls.__name__} reads {data} while it runs, so an edit to that file would not make a new cell. "
            "Read it into a global at the top of the plug-in, or take it as a parameter of the type DataFile"
        )


@cache
def _watch_files() -> None:
    def note(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and (files := _files_read.get()) is not None:
            path, _, flags = arguments
            if not isinstance(path, int) and not flags & (os.O_WRONLY | os.O_CREAT):
                files.append(Path(os.fsdecode(path)))

    sys.addaudithook(note)


def _is_users_data(path: Path) -> bool:
    """Python and its libraries read files too: code, settings such as ~/.pdbrc, and the system's."""
    full = path.absolute()
    is_setting = full.name.startswith(".") or not {".cache", ".config", ".ipython"}.isdisjoint(full.parts)
    is_code = full.suffix in (".py", ".pyc") or is_installed(str(full)) or full.parent == folder().absolute()
    return full.is_file() and not (is_setting or is_code or any(map(full.is_relative_to, _SYSTEM_FOLDERS)))
