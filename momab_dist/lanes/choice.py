"""Choosing an arm in each lane. An arm is a float; NaN says that the inputs held one.

The scans avoid comparisons, whose masks are slower than arithmetic on the values' bits.
"""

import numpy as np

from momab_dist.lanes.checks import checks
from momab_dist.lanes.operators import fma, reinterpret, spread
from momab_dist.lanes.random import integers, uniform, within
from momab_dist.lanes.types import Bits, Lanes, Stream, View, kernel

Race = tuple[Lanes, Lanes, Lanes]
"""The two greatest values so far, each with its arm in its last bits, and the sum of all their squares."""

_ARM_BITS = 2**20 - 1
_CLOSE = 2.0**-30  # values this near may have changed places when their last bits were replaced
_TWO_TO_52 = int(np.float64(2.0**52).view(np.int64))


@kernel
def best_arm(rng: Stream, values: View) -> Lanes:
    """The arm of greatest value, with ties broken uniformly."""
    race = start_race()
    for k in range(len(values)):
        race = enter(race, k, values[k])
    return photo_finish(rng, values) if is_close(race) else winner(race)


@checks(best_arm)
def _check_best_arm(rng: Stream, values: View) -> None:
    if len(values) == 0:
        raise ValueError("best_arm was given no values")
    for k in range(len(values)):
        if np.any(rng.active & np.isnan(values[k])):
            raise ValueError("best_arm was given a NaN")


@kernel
def start_race() -> Race:
    return spread(-np.inf), spread(-np.inf), spread(0.0)


@kernel
def enter(race: Race, k: int, value: Lanes) -> Race:
    """One step of `best_arm`, for a caller who computes the values on the way and need not store them."""
    first, second, squares = race
    entry = reinterpret((reinterpret(value) & ~_ARM_BITS) | k)
    return max(entry, first), max(min(entry, first), second), fma(value, value, squares)


@kernel
def is_close(race: Race) -> bool:
    """Whether any lane has a near tie, an infinity or a NaN, and so needs `photo_finish`."""
    first, second, squares = race
    return not np.all((first - second > fma(abs(first), _CLOSE, 1e-300)) & (squares < np.inf))


@kernel
def winner(race: Race) -> Lanes:
    return _as_float(reinterpret(race[0]) & _ARM_BITS)


@kernel
def photo_finish(rng: Stream, values: View) -> Lanes:
    """`best_arm`, exactly and slowly. It draws a number only in the lanes that are tied."""
    top, count, squares = spread(-np.inf), spread(0.0), spread(0.0)
    for k in range(len(values)):
        count = np.where(values[k] > top, 1.0, np.where(values[k] == top, count + 1, count))
        top, squares = max(values[k], top), fma(values[k], values[k], squares)
    arm, skips = spread(0.0), integers(within(rng, count > 1), count)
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
    least, found = spread(0.0), spread(0.0)
    for k in range(len(weights)):
        least, found = min(weights[k], least), found + weights[k]
    if np.any(rng.active & ~((least >= 0) & (found > 0) & (abs(found - total) <= 1e-6 * found))):
        raise ValueError("draw_arm needs weights that are not negative, and their sum as `total`")


@kernel
def arm_covering(weights: View, point: Lanes) -> Lanes:
    """The arm on which `point` falls when the weights are laid end to end."""
    last = len(weights) - 1
    left, after = point, reinterpret(spread(0.0))
    for k in range(last):
        left -= weights[k]
        after = after + (reinterpret(left) >> 63)  # the sign bit
    return np.where(np.isnan(left + weights[last]), np.nan, last - _as_float(after))
