"""Random numbers in lanes: each lane has its own xoshiro256++ (Blackman & Vigna).

A lane's draws must not depend on its neighbours. Wherever only some lanes need a number, as in a
rejection loop, draw from `within(rng, mask)`: the other lanes' generators then stay where they are.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

from momab_dist.lanes.functions import log_in_range
from momab_dist.lanes.operators import broadcast, polynomial, reinterpret
from momab_dist.lanes.types import MASK, Lanes, Mask, Stream, intrinsic, kernel, splat
from momab_dist.lanes.views import ViewType

WORDS = 4
ROWS = WORDS + 2
_SPARE, _HAS_SPARE = WORDS, WORDS + 1  # normal numbers come in pairs

_ONE = int(np.float64(1).view(np.int64))
_SINE = tuple((-1) ** n / math.factorial(2 * n + 1) for n in range(11))
_COSINE = tuple((-1) ** n / math.factorial(2 * n) for n in range(11))


class StreamType(types.Type):  # type: ignore[misc]
    """The generators' state, and the lanes that a draw advances."""


STREAM = StreamType("generator in lanes")


@extending.register_model(StreamType)
class _StreamModel(extending.models.StructModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: StreamType) -> None:
        super().__init__(manager, kind, [("state", ViewType(1)), ("active", MASK)])


extending.make_attribute_wrapper(StreamType, "state", "state")
extending.make_attribute_wrapper(StreamType, "active", "active")


def make_stream(builder: Any, state: Any) -> Any:
    return cgutils.make_anonymous_struct(builder, [state, splat(builder, ir.IntType(1)(1))])


@intrinsic
def within(typing: Any, rng: Any, mask: Any) -> Any:
    """The same generators, advancing only where `mask` holds. Other lanes get numbers to be ignored."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.insert_value(args[0], builder.and_(builder.extract_value(args[0], 1), args[1]), 1)

    return STREAM(STREAM, MASK), emit


@kernel
def uniform(rng: Stream) -> Lanes:
    """Uniform on [0, 1), in steps of 2⁻⁵²."""
    state = rng.state
    a, b, c, d = reinterpret(state[0]), reinterpret(state[1]), reinterpret(state[2]), reinterpret(state[3])
    total = a + d
    bits = ((total << 23) | (total >> 41)) + a
    c, d = c ^ a, d ^ b
    state[0] = np.where(rng.active, reinterpret(a ^ d), state[0])
    state[1] = np.where(rng.active, reinterpret(b ^ c), state[1])
    state[2] = np.where(rng.active, reinterpret(c ^ (b << 17)), state[2])
    state[3] = np.where(rng.active, reinterpret((d << 45) | (d >> 19)), state[3])
    return reinterpret((bits >> 12) | _ONE) - 1


@kernel
def integers(rng: Stream, count: Lanes) -> Lanes:
    """Uniform on 0 … count − 1."""
    return np.floor(uniform(rng) * count)


@kernel
def normal(rng: Stream) -> Lanes:
    """Standard normal, by Box and Muller's transform."""
    state = rng.state
    value = state[_SPARE]
    out: Mask = rng.active & (state[_HAS_SPARE] == 0)
    if np.any(out):
        fresh = within(rng, out)
        radius = np.sqrt(-2 * log_in_range(1 - uniform(fresh)))
        half_angle = (uniform(fresh) - 0.5) * np.pi
        square = half_angle * half_angle
        sine, cosine = half_angle * polynomial(square, _SINE), polynomial(square, _COSINE)
        state[_SPARE] = np.where(out, 2 * radius * sine * cosine, value)
        value = np.where(out, radius * (cosine - sine) * (cosine + sine), value)
    state[_HAS_SPARE] = np.where(rng.active, 1 - state[_HAS_SPARE], state[_HAS_SPARE])
    return value


@extending.overload_method(StreamType, "random", strict=False)  # type: ignore[untyped-decorator]
def _random(rng: Any) -> Any:
    return lambda rng: uniform(rng)


@extending.overload_method(StreamType, "normal", strict=False)  # type: ignore[untyped-decorator]
def _normal(rng: Any, loc: Any = 0.0, scale: Any = 1.0) -> Any:
    return lambda rng, loc=0.0, scale=1.0: broadcast(loc) + broadcast(scale) * normal(rng)
