"""The Pareto order and the distance to a front. Higher is better; objectives are the last axis."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]

NAN_ON_FRONT = "a point holds a NaN, so nothing can dominate it"


def dominates(a: ArrayLike, b: ArrayLike) -> NDArray[np.bool_]:
    """Whether `a` is at least `b` in every objective and more in one. Broadcasts."""
    return np.asarray(np.greater_equal(a, b).all(axis=-1) & np.greater(a, b).any(axis=-1))


def front(points: ArrayLike) -> NDArray[np.bool_]:
    """Mark the rows of `points` [..., K, D] that none dominates. Equal points are all on the front."""
    points = np.asarray(points)
    if np.isnan(points).any():
        raise ValueError(NAN_ON_FRONT)
    beaten = np.zeros(points.shape[:-1], dtype=bool)
    for rivals in _in_groups(points):
        beaten |= dominates(rivals[..., :, None, :], points[..., None, :, :]).any(axis=-2)
    return ~beaten


def distance(point: ArrayLike, others: ArrayLike) -> Floats:
    """The least ε ≥ 0 past which no row of `others` [..., K, D] dominates `point` [..., D] + ε.

    This is Drugan & Nowé's gap: max(0, max over s of min over d of (s_d − point_d)).
    """
    leads = np.asarray(others, dtype=float) - np.asarray(point, dtype=float)[..., None, :]
    return np.asarray(np.maximum(0.0, leads.min(axis=-1).max(axis=-1)))


def gaps(points: ArrayLike) -> Floats:
    """The distance from each row of `points` [..., K, D] to their front."""
    points = np.asarray(points, dtype=float)
    return np.concatenate([distance(some, points[..., None, :, :]) for some in _in_groups(points)], axis=-1)


def _in_groups(points: Floats) -> list[Floats]:
    """Split the rows, so that comparing one group with all of them takes little memory."""
    step = max(1, 2**20 // points.size)
    return [points[..., start : start + step, :] for start in range(0, points.shape[-2], step)]
