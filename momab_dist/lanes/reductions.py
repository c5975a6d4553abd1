"""What compiled single-run code can call beyond Numba's NumPy: reductions by axis, and the Pareto order."""

from functools import cache
from typing import Any

import numba
import numpy as np
from numba import extending, types
from numba.cpython.unsafe.tuple import tuple_setitem

from momab_dist import pareto
from momab_dist.lanes.types import KERNEL_OPTIONS

REDUCTIONS = (
    np.min,
    np.max,
    np.amin,
    np.amax,
    np.mean,
    np.var,
    np.std,
    np.all,
    np.any,
    np.prod,
    np.median,
    np.sum,
)


@cache
def by_axis(reduce: Any, keeps_dimensions: bool) -> Any:
    """A compiled `reduce(a, axis, keepdims=keeps_dimensions)`, for arrays of any number of dimensions."""

    def reduced(a: Any, axis: Any) -> Any:
        if not -a.ndim <= axis < a.ndim:
            raise ValueError("the array has no such axis")
        along, length = axis % a.ndim, a.shape[axis % a.ndim]
        stride = 1
        for later in range(along + 1, a.ndim):
            stride *= a.shape[later]
        if a.size == 0:
            raise ValueError("an empty array cannot be reduced along an axis")
        flat = a.ravel()
        first = reduce(flat[: length * stride : stride])
        result = np.full(a.size // length, first)
        for index in range(1, len(result)):
            start = index // stride * length * stride + index % stride
            result[index] = reduce(flat[start : start + length * stride : stride])
        if keeps_dimensions:
            return result.reshape(tuple_setitem(a.shape, along, 1))
        if a.ndim == 1:
            return first
        shape = a.shape[1:]
        for earlier in range(along):
            shape = tuple_setitem(shape, earlier, a.shape[earlier])
        return result.reshape(shape)

    return numba.njit(**KERNEL_OPTIONS)(reduced)


def _dominates(a: Any, b: Any) -> bool:
    if len(a) != len(b):
        raise ValueError("the two vectors differ in length")
    as_good, better = True, False
    for d in range(len(a)):
        as_good, better = as_good & (a[d] >= b[d]), better | (a[d] > b[d])
    return as_good & better


def _front(points: Any) -> Any:
    has_nan = False
    for value in points.flat:
        has_nan |= value != value
    if has_nan:
        raise ValueError(pareto.NAN_ON_FRONT)
    on_front = np.ones(len(points), np.bool_)
    for k in range(len(points)):
        for rival in range(len(points)):
            if pareto.dominates(points[rival], points[k]):
                on_front[k] = False
                break
    return on_front


def _distance(point: Any, others: Any) -> float:
    worst = 0.0
    for other in others:
        worst = np.maximum(worst, (other - point).min())
    return worst


def _gaps(points: Any) -> Any:
    return np.array([pareto.distance(point, points) for point in points])


def _compile_as(function: Any, implementation: Any, *dimensions: int) -> None:
    """Have compiled code run `implementation` for `function`, on arrays with these numbers of dimensions."""

    def select(*given: Any) -> Any:
        found = [kind.ndim if isinstance(kind, types.Array) else None for kind in given]
        return implementation if found == list(dimensions) else None

    extending.overload(function, jit_options={"forceinline": True}, strict=False)(select)


_compile_as(pareto.dominates, _dominates, 1, 1)
_compile_as(pareto.front, _front, 2)
_compile_as(pareto.distance, _distance, 1, 2)
_compile_as(pareto.gaps, _gaps, 2)
