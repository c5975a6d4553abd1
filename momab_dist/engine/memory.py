"""The base of the parts into which a block's memory is divided."""

from collections.abc import Mapping
from functools import lru_cache
from math import prod
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from momab_dist.components.base import State
from momab_dist.lanes.jit.frames import Frame, Generators, InLanes


class SharedInt(State):
    """Declares an integer or a flag that all the runs of a block share, and that changes as they play."""


class Part(Frame):
    """Memory for 32 runs, with the kernels that work on it.

    A subclass declares what changes during a run as `State` and `SharedInt`, and passes its constants to
    `__init__`. Its kernels find both on `self`, and Python finds them as `part["name"]`. Every cell has the
    same names and types, so the engine is compiled once. All the `State` is also in the one array `lanes`, in
    which `rows` gives each name's place.
    """

    def __init__(
        self, K: int, D: int, constants: Mapping[str, Any], borrowed: Mapping[str, InLanes] | None = None
    ) -> None:
        """`borrowed` maps some of the declared names to another part's memory, which this part only reads."""
        self.rows, shapes = self.layout(K, D)
        self._lanes = lanes = InLanes(max(rows.stop for rows in self.rows.values()))
        states = {name: lanes.part(self.rows[name].start, shape) for name, shape in shapes.items()}
        self._counters = {
            name: np.array(0) for name, kind in vars(type(self)).items() if type(kind) is SharedInt
        }
        values = {"K": K, "D": D, "lanes": lanes, **constants, **self._counters, **states, **(borrowed or {})}
        super().__init__(type(self), values)

    @classmethod
    @lru_cache(maxsize=256)
    def layout(cls, K: int, D: int) -> tuple[dict[str, slice], dict[str, tuple[int, ...]]]:
        """The rows and the shape of each `State` that the class declares."""
        rows, shapes, start = {}, {}, 0
        for name, declared in vars(cls).items():
            if type(declared) is State:
                shapes[name] = tuple({"K": K, "D": D}[str(size)] for size in declared.shape)
                rows[name] = slice(start, start := start + prod(shapes[name]))
        return rows, shapes

    def __getitem__(self, name: str) -> Any:
        """A value as NumPy sees it, with the lanes on the last axis."""
        value = self.values[name]
        return value.array if isinstance(value, InLanes) else value

    def state(self) -> dict[str, NDArray[Any]]:
        """Every array of this part that changes during a run, by name."""
        declared = {name: self._lanes.array[rows] for name, rows in self.rows.items()}
        generators = {
            name: rng.state.array for name, rng in self.values.items() if isinstance(rng, Generators)
        }
        return declared | self._counters | generators

    if TYPE_CHECKING:  # in kernels, the constants are attributes

        def __getattr__(self, constant: str) -> Any: ...
