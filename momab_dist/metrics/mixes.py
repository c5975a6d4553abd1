"""The best mix of arms, by linear programming. It gives the effective gaps and the Gini regret."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from momab_dist import pareto
from momab_dist.pareto import Floats

_ENTRIES_AT_ONCE = (
    20_000  # small programmes are solved side by side, since a call costs more than one of them
)
_TOLERANCES = {"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10}


def gini_index(points: Floats, weights: Floats) -> Floats:
    """Σ weights[j] · (the j-th smallest entry of a point), for `points` [..., D]."""
    return np.asarray((np.sort(points, axis=-1) * weights).sum(axis=-1))


def greatest_gini_index(
    means: Floats, weights: Floats, instances: NDArray[np.int64] | None = None, origins: Floats | None = None
) -> Floats:
    """The greatest `gini_index` of any mix of arms, for each instance in `means` [instance, K, D].

    The `weights` must never rise. If `instances` [n] and `origins` [n, D] are given, it is for each of those
    instances, with its means measured from that origin.
    """
    instances = np.arange(len(means)) if instances is None else instances
    means = means[:, pareto.front(means).any(axis=0)]
    step, best = max(1, _ENTRIES_AT_ONCE // means[0].size), np.empty(len(instances))
    for first in range(0, len(instances), step):
        some = slice(first, first + step)
        points = means[instances[some]] - (0.0 if origins is None else origins[some, None])
        best[some] = gini_index((_best_mixes(points, weights)[..., None] * points).sum(axis=1), weights)
    return best


def _best_mixes(points: Floats, weights: Floats) -> Floats:
    """The mixes q [n, K] that maximise the index of x = qᵀ·points, after Ogryczak and Śliwiński (2003).

    The index is Σ (weights[j − 1] − weights[j]) · (the sum of the j smallest entries of x). That sum is the
    greatest j·r_j − Σ_d s_jd with s_jd ≥ max(0, r_j − x_d). The variables are q, x, r and s, in that order.
    """
    from scipy import sparse
    from scipy.optimize import linprog

    n, K, D = points.shape
    points = points - points.mean(axis=(1, 2), keepdims=True)  # neither step moves the best mix
    points /= np.maximum(np.abs(points).max(axis=(1, 2), keepdims=True), 1e-300)
    steps = -np.diff(weights, append=0.0) / weights[0]
    (ranks,) = np.nonzero(steps > 1e-16)
    J, eye = len(ranks), sparse.eye_array

    def for_each(block: Any) -> Any:
        return sparse.kron(eye(n), block)

    mixing = sparse.bsr_array((points.swapaxes(1, 2), np.arange(n), np.arange(n + 1)))
    equal = sparse.block_array(
        [
            [mixing, -eye(n * D), sparse.coo_array((n * D, n * J * (1 + D)))],
            [for_each(np.ones((1, K))), None, None],
        ]
    )
    below = sparse.hstack(
        [
            sparse.coo_array((n * J * D, n * K)),
            -for_each(sparse.kron(np.ones((J, 1)), eye(D))),
            sparse.kron(eye(n * J), np.ones((D, 1))),
            -eye(n * J * D),
        ]
    )
    gains = [np.zeros(K + D), steps[ranks] * (ranks + 1), -steps[ranks].repeat(D)]
    least = np.repeat([0, -np.inf, 0], [n * K, n * (D + J), n * J * D])
    solved = linprog(
        -np.concatenate([np.tile(gain, n) for gain in gains]),
        below,
        np.zeros(n * J * D),
        equal,
        np.repeat([0.0, 1.0], [n * D, n]),
        np.column_stack([least, np.full_like(least, np.inf)]),
        options=_TOLERANCES,
    )
    if not solved.success:
        raise ArithmeticError(f"the best mix of arms was not found: {solved.message}")
    mixes = np.maximum(0.0, solved.x[: n * K].reshape(n, K))
    return np.asarray(mixes / mixes.sum(axis=1, keepdims=True))
