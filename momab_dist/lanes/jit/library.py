"""What compiled single-run code can call beyond Numba's NumPy.

These are reductions along an axis, the Pareto order, and the methods of NumPy's `Generator` that Numba lacks.
Each of those draws the numbers that NumPy would, so a policy plays the same run compiled or not.
"""

from functools import cache
from typing import Any

import numba
import numpy as np
from numba import extending, types
from numba.core import cgutils
from numba.core.errors import TypingError
from numba.cpython.unsafe.tuple import tuple_setitem
from numba.np.random.random_methods import bounded_lemire_uint64, buffered_bounded_lemire_uint32

from momab_dist import pareto
from momab_dist.lanes.types import I64, KERNEL_OPTIONS, intrinsic, kernel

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


_NUMBAS = types.NumPyRandomGeneratorType("rng")


class _GeneratorType(types.NumPyRandomGeneratorType):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("rng")
        self.name = "rng"


GENERATOR = _GeneratorType()
extending.register_model(_GeneratorType)(lambda manager, kind: manager[_NUMBAS])


def make_generator(context: Any, builder: Any, interface: Any) -> Any:
    """The generator whose C interface, NumPy's `bitgen_t`, is at this address."""
    generator, words = context.make_helper(builder, _NUMBAS), builder.inttoptr(interface, I64.as_pointer())
    bits = context.make_helper(
        builder, context.data_model_manager[_NUMBAS].get_member_fe_type("bit_generator")
    )
    for index, name in enumerate(["state", "fnptr_next_uint64", "fnptr_next_uint32", "fnptr_next_double"]):
        setattr(bits, name, builder.load(cgutils.gep(builder, words, index)))
    generator.bit_generator = bits._getvalue()
    return generator._getvalue()


@intrinsic
def _plain(typing: Any, rng: Any) -> Any:
    """The same generator, with Numba's own methods."""
    return _NUMBAS(rng), lambda _, __, ___, args: args[0]


def _method(select: Any) -> Any:
    return extending.overload_method(_GeneratorType, select.__name__.lstrip("_"), strict=False)(select)


def _absent(argument: Any) -> bool:
    return argument is None or isinstance(argument, types.NoneType | types.Omitted)


@kernel
def _below(rng: Any, count: int) -> Any:
    if count < 1:
        raise ValueError("there is nothing to draw from")
    if count == 1:
        return 0
    if count < 2**32:
        return np.int64(buffered_bounded_lemire_uint32(rng.bit_generator, np.uint32(count - 1)))
    return np.int64(bounded_lemire_uint64(rng.bit_generator, np.uint64(count - 1)))


@_method
def _integers(rng: Any, low: Any, high: Any = None, size: Any = None) -> Any:
    if _absent(high):
        return lambda rng, low, high=None, size=None: rng.integers(0, low, size)
    if _absent(size):
        return lambda rng, low, high=None, size=None: int(low) + _below(rng, int(high) - int(low))
    return lambda rng, low, high=None, size=None: _plain(rng).integers(low, high, size)


@_method
def _choice(rng: Any, a: Any, size: Any = None, replace: Any = True, p: Any = None) -> Any:
    if not _absent(size):
        raise TypingError("compiled code draws one item at a time: call choice without a size")
    if not isinstance(a, types.Integer):
        return lambda rng, a, size=None, replace=True, p=None: a[rng.choice(len(a), p=p)]
    if _absent(p):
        return lambda rng, a, size=None, replace=True, p=None: _below(rng, a)
    return lambda rng, a, size=None, replace=True, p=None: _weighted(rng, a, p)


@kernel
def _weighted(rng: Any, count: int, p: Any) -> int:
    total, negative = 0.0, False
    for chance in p:
        total, negative = total + chance, negative | (chance < 0)
    if len(p) != count or negative or not abs(total - 1) < 1.5e-8:
        raise ValueError("choice needs one probability for each item, none negative or NaN, summing to 1")
    left, item = rng.random() * total, 0
    for k in range(count - 1):
        left -= p[k]
        item += left >= 0
    return item


@_method
def _dirichlet(rng: Any, alpha: Any) -> Any:
    def draw(rng: Any, alpha: Any) -> Any:
        parts = rng.gamma(alpha)
        return parts * (1 / parts.sum())

    return draw


def _broadcasting(one: Any, first: Any, second: Any, size: Any) -> Any:
    """A kernel that applies `one(rng, first, second)` to numbers, or to arrays entry by entry."""
    one = kernel(one)
    if _absent(size) and not isinstance(first, types.Array) and not isinstance(second, types.Array):
        return kernel(lambda rng, first, second, size: one(rng, first, second))
    sized = not _absent(size)
    shape_of = kernel(
        (lambda first, second, size: size)
        if sized
        else lambda first, second, size: np.broadcast_shapes(np.shape(first), np.shape(second))
    )

    def each(rng: Any, first: Any, second: Any, size: Any) -> Any:
        drawn: Any = np.empty(shape_of(first, second, size))
        for index in np.ndindex(drawn.shape):
            drawn[index] = one(rng, _entry(first, index), _entry(second, index))
        return drawn

    return kernel(each)


def _entry(values: Any, index: Any) -> Any:
    """What broadcasting puts at `index`."""


@extending.overload(_entry, jit_options={"boundscheck": True, "forceinline": True}, strict=False)  # type: ignore[untyped-decorator]
def _select_entry(values: Any, index: Any) -> Any:
    if not isinstance(values, types.Array):
        return lambda values, index: values
    if values.ndim == 1:
        return lambda values, index: values[index[-1] * (len(values) > 1)]
    axis = -values.ndim
    return lambda values, index: _entry(values[index[axis] * (len(values) > 1)], index)


@_method
def _normal(rng: Any, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
    draw = _broadcasting(lambda rng, a, b: _plain(rng).normal(a, b), loc, scale, size)
    return lambda rng, loc=0.0, scale=1.0, size=None: draw(rng, loc, scale, size)


@_method
def _uniform(rng: Any, low: Any = 0.0, high: Any = 1.0, size: Any = None) -> Any:
    draw = _broadcasting(lambda rng, a, b: _plain(rng).uniform(a, b), low, high, size)
    return lambda rng, low=0.0, high=1.0, size=None: draw(rng, low, high, size)


@_method
def _beta(rng: Any, a: Any, b: Any, size: Any = None) -> Any:
    draw = _broadcasting(lambda rng, a, b: _plain(rng).beta(_positive(a), _positive(b)), a, b, size)
    return lambda rng, a, b, size=None: draw(rng, a, b, size)


@_method
def _gamma(rng: Any, shape: Any, scale: Any = 1.0, size: Any = None) -> Any:
    draw = _broadcasting(lambda rng, a, b: _plain(rng).gamma(_positive(a), b), shape, scale, size)
    return lambda rng, shape, scale=1.0, size=None: draw(rng, shape, scale, size)


@kernel
def _positive(parameter: float) -> float:
    """Numba checks no parameter: given a NaN, its rejection loops would never end."""
    if not parameter > 0:
        raise ValueError("the parameters of a beta or gamma draw must be positive")
    return float(parameter)
