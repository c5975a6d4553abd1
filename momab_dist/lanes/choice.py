"""Choosing an arm in each lane: the argmax, or a draw from weights.

An arm is a float, and is NaN if the inputs held a NaN. The scans avoid comparisons, since masks are slower
than arithmetic on the values' bits.
"""

import numpy as np

from momab_dist.lanes.jit.checks import checks
from momab_dist.lanes.operators import broadcast, fma, reinterpret
from momab_dist.lanes.random import uniform, within
from momab_dist.lanes.types import Bits, Lanes, Stream, View, kernel

_ONE_MORE = 2.0**20  # above any arm
_TWO_TO_52 = int(np.float64(2.0**52).view(np.int64))


@kernel
def best_arm(rng: Stream, values: View) -> Lanes:
    """The argmax of `values` [K] in each lane, with ties broken uniformly."""
    top = values[0]
    for k in range(1, len(values)):
        top = max(values[k], top)
    return arm_at(rng, values, top)


@checks(best_arm)
def _check_best_arm(rng: Stream, values: View) -> None:
    if len(values) == 0:
        raise ValueError("best_arm was given no values")
    for k in range(len(values)):
        if np.any(rng.active & np.isnan(values[k])):
            raise ValueError("best_arm was given a NaN")


@kernel
def arm_at(rng: Stream, values: View, top: Lanes) -> Lanes:
    """`best_arm`, for a caller who has found the greatest value on the way. Only tied lanes draw a number."""
    found = broadcast(
        0.0
    )  # the sum of the arms that are not below the top, and their number in higher digits
    for k in range(len(values)):
        found += np.where(values[k] < top, 0.0, k + _ONE_MORE)
    if np.all(found < 2 * _ONE_MORE):
        return found - _ONE_MORE
    count, squares = broadcast(0.0), broadcast(0.0)
    for k in range(len(values)):
        count, squares = count + (values[k] == top), fma(values[k], values[k], squares)
    left, after = uniform(within(rng, count > 1)) * count, reinterpret(broadcast(0.0))
    for k in range(len(values) - 1):
        left -= values[k] == top
        after = after + (reinterpret(left) >> 63)  # the sign bit
    return np.where(np.isnan(squares), np.nan, len(values) - 1 - _as_float(after))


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
