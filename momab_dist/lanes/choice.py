"""Choosing an arm in each lane: the argmax, or a draw from weights.

An arm is a float, and is NaN if the inputs held a NaN. The scans avoid comparisons, since masks are slower
than arithmetic on the values' bits.
"""

import numpy as np

from momab_dist.lanes.jit.checks import checks
from momab_dist.lanes.operators import broadcast, fma, reinterpret
from momab_dist.lanes.random import integers, uniform, within
from momab_dist.lanes.types import Bits, Lanes, Stream, View, kernel

Argmax = tuple[Lanes, Lanes, Lanes]
"""The state of a fast argmax: the two greatest values so far, and the sum of all the values' squares.

Each of the two has its last bits replaced by its arm. The sum of squares shows whether any value was not
finite.
"""

_ARM_BITS = 2**20 - 1
_CLOSE = 2.0**-30  # values this near may have changed places when their last bits were replaced
_TWO_TO_52 = int(np.float64(2.0**52).view(np.int64))


@kernel
def best_arm(rng: Stream, values: View) -> Lanes:
    """The argmax of `values` [K] in each lane, with ties broken uniformly."""
    argmax = argmax_start()
    for k in range(len(values)):
        argmax = argmax_update(argmax, k, values[k])
    return argmax_exact(rng, values) if has_near_tie(argmax) else argmax_result(argmax)


@checks(best_arm)
def _check_best_arm(rng: Stream, values: View) -> None:
    if len(values) == 0:
        raise ValueError("best_arm was given no values")
    for k in range(len(values)):
        if np.any(rng.active & np.isnan(values[k])):
            raise ValueError("best_arm was given a NaN")


@kernel
def argmax_start() -> Argmax:
    """An `Argmax` that has seen no value."""
    return broadcast(-np.inf), broadcast(-np.inf), broadcast(0.0)


@kernel
def argmax_update(argmax: Argmax, k: int, value: Lanes) -> Argmax:
    """The `argmax` after it has seen the `value` of arm k. A caller can so compute the values on the way."""
    first, second, squares = argmax
    entry = reinterpret((reinterpret(value) & ~_ARM_BITS) | k)
    return max(entry, first), max(min(entry, first), second), fma(value, value, squares)


@kernel
def has_near_tie(argmax: Argmax) -> bool:
    """Whether any lane has a near tie, an infinity or a NaN, and so needs `argmax_exact`."""
    first, second, squares = argmax
    return not np.all((first - second > fma(abs(first), _CLOSE, 1e-300)) & (squares < np.inf))


@kernel
def argmax_result(argmax: Argmax) -> Lanes:
    """The arm of the greatest value. It is right unless `has_near_tie`."""
    return _as_float(reinterpret(argmax[0]) & _ARM_BITS)


@kernel
def argmax_exact(rng: Stream, values: View) -> Lanes:
    """The argmax of `values` [K] by comparisons, which is slower. Only tied lanes draw a number."""
    top, count, squares = broadcast(-np.inf), broadcast(0.0), broadcast(0.0)
    for k in range(len(values)):
        count = np.where(values[k] > top, 1.0, np.where(values[k] == top, count + 1, count))
        top, squares = max(values[k], top), fma(values[k], values[k], squares)
    arm, skips = broadcast(0.0), integers(within(rng, count > 1), count)
    for k in range(len(values)):
        arm = np.where(skips >= 0, k, arm)
        skips = np.where(values[k] == top, skips - 1, skips)
    return np.where(np.isnan(squares), np.nan, arm)


@kernel
def _as_float(count: Bits) -> Lanes:
    return reinterpret(count | _TWO_TO_52) - 2.0**52


@kernel
def draw_arm(rng: Stream, weights: View, total: Lanes) -> Lanes:
    """An arm drawn with probability weights[k] / total."""
    return arm_covering(weights, uniform(rng) * total)


@checks(draw_arm)
def _check_draw_arm(rng: Stream, weights: View, total: Lanes) -> None:
    least, found = broadcast(0.0), broadcast(0.0)
    for k in range(len(weights)):
        least, found = min(weights[k], least), found + weights[k]
    if np.any(rng.active & ~((least >= 0) & (found > 0) & (abs(found - total) <= 1e-6 * found))):
        raise ValueError("draw_arm needs weights that are not negative, and their sum as `total`")


@kernel
def arm_covering(weights: View, point: Lanes) -> Lanes:
    """The arm on which `point` falls when the weights are laid end to end."""
    last = len(weights) - 1
    left, after = point, reinterpret(broadcast(0.0))
    for k in range(last):
        left -= weights[k]
        after = after + (reinterpret(left) >> 63)  # the sign bit
    return np.where(np.isnan(left + weights[last]), np.nan, last - _as_float(after))
