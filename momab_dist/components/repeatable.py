"""Keeping a user's plain-Python methods from inputs that their cell's digest does not cover."""

import os
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Any

from momab_dist.errors import InputError
from momab_dist.lanes.cache import folder
from momab_dist.user_code import is_installed, is_ours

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
