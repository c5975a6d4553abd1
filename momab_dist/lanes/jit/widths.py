"""How many lanes a block has, and compiling the same kernels for each such width.

A run gives the same bits at any width, so the width decides only the speed.
"""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from numba.core import event
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target

from momab_dist.lanes import types

NARROW = 8 if types.HAS_AVX512 else 4
"""The lanes of one vector register. A block of this width takes the least time."""
WIDE = 4 * NARROW
"""A block of this width takes the least time for each run. A wider one would not fit in the registers."""

_compiled: dict[Any, dict[int, Any]] = {}
"""For each Numba function that a kernel has called: its table of machine code, for each width."""


class _Listener(event.Listener):  # type: ignore[misc]
    def on_start(self, compilation: Any) -> None:
        function = compilation.data["dispatcher"]
        if function not in _compiled and function.targetoptions.get("no_cpython_wrapper"):
            _compiled[function] = defaultdict(dict, {types.width(): function.overloads})

    def on_end(self, compilation: Any) -> None:
        pass


@contextmanager
def compiling_for(width: int) -> Iterator[None]:
    """A context in which Numba compiles lanes as vectors of this many floats.

    The Numba type of lanes is the same at every width, and Numba remembers by type both how a value is laid
    out and what it has compiled. So a change of width drops the layouts, and gives each function that only
    compiled code can call its table for that width.
    """
    with global_compiler_lock, event.install_listener("numba:compile", _Listener()):
        if width != types.width():
            types.set_width(width)
            cpu_target.target_context.data_model_manager._cache.clear()
            for function, tables in _compiled.items():
                function.overloads = tables[width]
        yield
