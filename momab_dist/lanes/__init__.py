"""Lanes: numbers that hold one value for each of a block's runs, and compile to SIMD instructions.

A kernel is a function that is compiled for lanes. In one, lanes take Python's operators and NumPy's common
functions, and mix freely with plain numbers. A comparison gives a mask, and `np.where`, `np.any` and `np.all`
take the place of `if`. A view is an array of lanes, such as one number for each arm and run.
"""

from momab_dist.lanes import functions, operators, powers, views  # noqa: F401  (they teach Numba about lanes)
from momab_dist.lanes.choice import best_arm, draw_arm
from momab_dist.lanes.fronts import front_arm, is_dominated, mark_front
from momab_dist.lanes.operators import broadcast, fma
from momab_dist.lanes.random import integers, normal, uniform, within
from momab_dist.lanes.types import Lanes, Mask, Stream, View, kernel
from momab_dist.lanes.views import add_at

__all__ = [
    "Lanes",
    "Mask",
    "Stream",
    "View",
    "add_at",
    "best_arm",
    "broadcast",
    "draw_arm",
    "fma",
    "front_arm",
    "integers",
    "is_dominated",
    "kernel",
    "mark_front",
    "normal",
    "uniform",
    "within",
]
