"""The Pareto order on finite `points[K, D]` in lanes.

`a` dominates `b` when no a[d] − b[d] is negative and not all are zero. That is just when the bits of those
differences, or-ed together, make a positive integer: one cheap instruction for each objective.
"""

import numpy as np

from momab_dist.lanes.choice import draw_arm
from momab_dist.lanes.jit.checks import checks
from momab_dist.lanes.operators import broadcast, reinterpret
from momab_dist.lanes.random import integers, within
from momab_dist.lanes.types import Bits, Lanes, Mask, Stream, View, kernel

_ALL_PAIRS_UP_TO = 48  # K·max(3, D); past this, testing a few candidates beats finding the whole front


@kernel
def lead_over(a: View, b: View) -> Bits:
    """Bits that are a positive integer where `a` dominates `b`, and roughly grow with its lead."""
    lead = reinterpret(a[0] - b[0])
    for d in range(1, len(a)):
        lead |= reinterpret(a[d] - b[d])
    return lead


@kernel
def leads_around(above: View, middle: View, below: View) -> tuple[Bits, Bits]:
    """`lead_over(above, middle)` and `lead_over(middle, below)`, in one pass."""
    first, second = reinterpret(above[0] - middle[0]), reinterpret(middle[0] - below[0])
    for d in range(1, len(middle)):
        first, second = first | reinterpret(above[d] - middle[d]), second | reinterpret(middle[d] - below[d])
    return first, second


@kernel
def _greater(a: Bits, b: Bits) -> Bits:
    return np.where(a > b, a, b)


@kernel
def is_dominated(points: View, point: View) -> Mask:
    """Whether any of `points` dominates `point`."""
    beaten = reinterpret(broadcast(0.0))
    for k in range(len(points)):
        beaten = _greater(lead_over(points[k], point), beaten)
    return beaten > 0


@kernel
def mark_front(points: View, on_front: View, likely_dominator: int) -> Lanes:
    """Set on_front[k] to 1 for the arms on the front of `points` [K, D] and to 0 for the others. Returns
    their number.

    `likely_dominator` is an arm that is likely to dominate most others, which makes it quicker, or −1.
    """
    K = len(points)
    for k in range(K):  # until the last pass, the greatest lead that any arm has over this one
        on_front[k] = (
            reinterpret(lead_over(points[likely_dominator], points[k]))
            if likely_dominator >= 0
            else broadcast(0.0)
        )
    for i in range(K - 1):
        beaten = reinterpret(on_front[i])
        if likely_dominator >= 0 and np.all(beaten > 0):
            continue  # whatever it dominates, so does an arm of the front
        for j in range(i + 1, K):
            over, under = leads_around(points[j], points[i], points[j])
            beaten = _greater(over, beaten)
            on_front[j] = reinterpret(_greater(under, reinterpret(on_front[j])))
        on_front[i] = reinterpret(beaten)
    size = broadcast(0.0)
    for k in range(K):
        on_front[k] = np.where(reinterpret(on_front[k]) > 0, 0.0, 1.0)
        size += on_front[k]
    return size


@kernel
def front_arm(rng: Stream, points: View, alive: View, scratch: View) -> Lanes:
    """An arm drawn uniformly from the front of `points` [K, D]. `alive` [K] and `scratch` [2, D] are
    overwritten.

    With few arms it finds the whole front. With many it uses rejection sampling: it draws candidates until
    one is undominated. The pass that tests a candidate also rules out every arm that is dominated by the arm
    which beat the last candidate by most. No arm of the front is ever ruled out, so the one accepted is
    uniform on the front.
    """
    K, candidate, rival = len(points), scratch[0], scratch[1]
    if K * max(3, len(rival)) <= _ALL_PAIRS_UP_TO:
        return draw_arm(rng, alive, mark_front(points, alive, -1))
    arm = integers(rng, K)
    _copy(points, arm, candidate)
    strongest, leader = reinterpret(broadcast(0.0)), arm
    for k in range(K):
        lead = lead_over(points[k], candidate)
        strongest, leader = _greater(lead, strongest), np.where(lead > strongest, k, leader)
        alive[k] = 1.0
    pending, count = rng.active & (strongest > 0), broadcast(K)
    while np.any(pending):
        arm = np.where(pending, draw_arm(within(rng, pending), alive, count), arm)
        _copy(points, arm, candidate)
        _copy(points, leader, rival)
        strongest, count = reinterpret(broadcast(0.0)), broadcast(0.0)
        for k in range(K):
            struck, lead = leads_around(rival, points[k], candidate)
            strongest, leader = _greater(lead, strongest), np.where(lead > strongest, k, leader)
            alive[k] = np.where(struck > 0, 0.0, alive[k])
            count += alive[k]
        pending &= strongest > 0
    return arm


@kernel
def _copy(points: View, arm: Lanes, point: View) -> None:
    for d in range(len(point)):
        point[d] = points[arm, d]


@kernel
def _require_finite(point: View, size: int, where: Mask) -> None:
    if len(point) != size or size == 0:
        raise ValueError("the points that are compared differ in their number of objectives")
    zero = broadcast(0.0)
    for d in range(size):
        zero += 0 * point[d]
    if np.any(where & np.isnan(zero)):
        raise ValueError("the points that are compared must be finite: write 1e300 for infinity")


@checks(lead_over)
def _check_pair(a: View, b: View) -> None:
    _require_finite(a, len(b), True)
    _require_finite(b, len(a), True)


@checks(leads_around)
def _check_three(above: View, middle: View, below: View) -> None:
    _require_finite(above, len(middle), True)
    _require_finite(middle, len(below), True)
    _require_finite(below, len(middle), True)


@checks(is_dominated)
def _check_is_dominated(points: View, point: View) -> None:
    _require_finite(point, len(point), True)
    for k in range(len(points)):
        _require_finite(points[k], len(point), True)


@checks(mark_front)
def _check_mark_front(points: View, on_front: View, likely_dominator: int) -> None:
    if len(on_front) != len(points) or not -1 <= likely_dominator < len(points):
        raise ValueError(
            "mark_front needs points [K, D], on_front [K], and a likely dominator from -1 to K - 1"
        )
    for k in range(len(points)):
        _require_finite(points[k], points.shape[1], True)


@checks(front_arm)
def _check_front_arm(rng: Stream, points: View, alive: View, scratch: View) -> None:
    if not 0 < len(points) == len(alive) or len(scratch) < 2 or scratch.shape[1] != points.shape[1]:
        raise ValueError("front_arm needs points [K, D], alive [K] and scratch [2, D]")
    for k in range(len(points)):
        _require_finite(points[k], points.shape[1], rng.active)
