"""Random numbers in lanes, from generators or from a hash.

Each lane has its own generator, a xoshiro256++ (Blackman & Vigna). A lane's draws must not depend on its
neighbours. Wherever only some lanes need a number, as in a rejection loop, draw from `within(rng, mask)`: the
other lanes' generators then stay where they are.

A hash has no state: `uniform_at` gives the same number whenever it is asked for the same place.
"""

from typing import Any

import numpy as np
from numba import extending, types
from numba.core import cgutils

from momab_dist.lanes.operators import broadcast, reinterpret
from momab_dist.lanes.quantiles import normal_quantile
from momab_dist.lanes.types import I1, MASK, Bits, Lanes, Stream, full_mask, intrinsic, kernel
from momab_dist.lanes.views import ViewType

WORDS = 4
"""The 64-bit words of a generator's state."""

_ONE = int(np.float64(1).view(np.int64))
_HALF_STEP = 2.0**-53  # added to a uniform number, it keeps that as far from 0 as from 1
_ROUNDER = 1.5 * 2.0**52  # adding it to a whole number leaves that number in the low bits
_ROUNDER_BITS = int(np.float64(_ROUNDER).view(np.int64))
_GOLDEN, _MIX_1, _MIX_2 = (
    np.array([0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB], np.uint64).view(np.int64).tolist()
)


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
    return cgutils.make_anonymous_struct(builder, [state, full_mask(builder, I1(1))])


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
    """Standard normal, by inversion."""
    return normal_quantile(uniform(rng) + _HALF_STEP)


@kernel
def hashed(key: Bits, index: Bits) -> Bits:
    """Output number `index` of SplitMix64 (Steele, Lea & Flood 2014), with `key` as its seed."""
    bits = key + index * _GOLDEN
    bits = (bits ^ (bits >> 30)) * _MIX_1
    bits = (bits ^ (bits >> 27)) * _MIX_2
    return bits ^ (bits >> 31)


@kernel
def as_integer(number: Lanes) -> Bits:
    """A whole number below 2⁵¹ in size, as a 64-bit integer."""
    return reinterpret(broadcast(number) + _ROUNDER) + -_ROUNDER_BITS


@kernel
def place(row: Lanes, column: Lanes) -> Bits:
    """The index for `hashed` of the entry at (row, column) of an endless table. Columns may be negative.

    A row is a stretch of consecutive outputs. The rows start at multiples of the golden ratio, which are
    evenly spread: with 100,000 rows, no two meet within 10¹³ columns.
    """
    return as_integer(column) + (as_integer(row) & 0xFFFFFFFF) * _GOLDEN


@kernel
def uniform_at(key: Bits, index: Bits) -> Lanes:
    """`hashed(key, index)` as a number that is uniform on (0, 1), in steps of 2⁻⁵²."""
    return reinterpret((hashed(key, index) >> 12) | _ONE) - (1 - _HALF_STEP)


@extending.overload_method(StreamType, "random", strict=False)  # type: ignore[untyped-decorator]
def _random(rng: Any) -> Any:
    return lambda rng: uniform(rng)


@extending.overload_method(StreamType, "normal", strict=False)  # type: ignore[untyped-decorator]
def _normal(rng: Any, loc: Any = 0.0, scale: Any = 1.0) -> Any:
    return lambda rng, loc=0.0, scale=1.0: broadcast(loc) + broadcast(scale) * normal(rng)
