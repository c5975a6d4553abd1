"""The metrics of a run. To add one, write its function here (docs/architecture.md has its test and docs).

A formula's arguments are named after the totals or other metrics that it needs (see `Quantities`). Older
results derive it on load if those are all stored columns, unless it `rounds_to_zero`. A curve cannot be
derived. The next sweep computes again the runs that lack a column which cannot be derived.
"""

from functools import lru_cache
from math import inf

import numpy as np
from numpy.typing import NDArray

from momab_dist import pareto
from momab_dist.metrics.base import metric, quantity, total
from momab_dist.pareto import Floats

ROUNDING = 1e-12
"""Sums of fractions that agree to this share of their size are equal: 0.1 + 0.2 must tie with 0.3."""
DISTANCE = (
    "`distance(a, O)` is the least amount that must be added to every objective of `a` before no point "
    "of `O` dominates it: max(0, max over s in O of min over d of (s_d − a_d))."
)
_ANY = (-inf, inf)


@metric("Pareto regret", curve=True, is_regret=True, rounds_to_zero=True)
def pareto_regret(collected: Floats, arm_totals: Floats) -> Floats:
    """distance(`collected`, `arm_totals`). It is 0 for a run that leads in any one objective."""
    return pareto.distance(collected, arm_totals)


@metric("stochastic Pareto regret", curve=True, is_regret=True)
def stochastic_pareto_regret(pulls: Floats, gaps: Floats) -> Floats:
    """The sum over arms of pulls × the distance of the arm's mean from the front. Null unless true rewards
    are i.i.d.
    """
    return np.asarray(np.asfortranarray(pulls * gaps).sum(axis=-1))  # adds in the arms' order


@metric("least regret in one objective", bounds=_ANY, is_regret=True, rounds_to_zero=True)
def min_dimension_regret(dimension_regret: Floats) -> Floats:
    """The least of `dimension_regret`. It can be negative."""
    return np.asarray(dimension_regret.min(axis=-1))


@metric("scalarized regret", bounds=_ANY, curve=True, is_regret=True)
def scalarized_regret(expected_collected: Floats, expected_arm_totals: Floats) -> Floats:
    """The regret in the mean of the objectives: the greatest such mean of an arm's `expected_arm_totals`,
    minus that of `expected_collected`. It can be negative if the means change.
    """
    D = expected_collected.shape[-1]
    best = np.max(sum(expected_arm_totals[..., d] for d in range(D)), axis=-1)  # adds in a fixed order
    regret = (best - sum(expected_collected[..., d] for d in range(D))) / D
    # Unlike `rounds_to_zero`, this needs only stored columns, so older results can derive the metric.
    return np.where(np.abs(regret) <= ROUNDING * np.abs(best), 0.0, regret)


@quantity
def on_front(expected_arm_totals: Floats, knows_means: bool) -> Floats:
    """[K]: 1 for the arms on the front of the expected totals, and 0 for the others.

    It is NaN if the means are unknown, since a front of drawn totals would tell equal arms apart.
    """
    totals = expected_arm_totals
    if not knows_means:
        return np.full(totals.shape[:-1], np.nan)
    is_new = np.concatenate([[True], (totals[1:] != totals[:-1]).any(axis=(1, 2))])
    if not is_new[1:].any():  # as on one instance, unless an adversary changes true rewards
        return np.broadcast_to(_shared_front(totals[0].tobytes(), totals.shape[1:]), totals.shape[:-1])
    fronts = _front_allowing_for_rounding(np.asfortranarray(totals[is_new]))
    return np.asarray(fronts[is_new.cumsum() - 1], dtype=float)


@metric("share of pulls on the front", better="higher", bounds=(0.0, 1.0))
def front_share(pulls: Floats, on_front: Floats, T: Floats) -> Floats:
    """The share of pulls on the front of `expected_arm_totals`. Null under your own `Adversary`, whose effect
    on the means the engine cannot know.
    """
    return np.asarray((pulls * on_front).sum(axis=-1) / T)


@metric()
def unfairness(pulls: Floats, on_front: Floats) -> Floats:
    """The variance of the pull counts of the arms on that front. Null where `front_share` is."""
    size = on_front.sum(axis=-1)
    mean = (pulls * on_front).sum(axis=-1) / size
    deviations = np.ascontiguousarray((pulls - mean[..., None]) * on_front)  # fixes the order of the sum
    return np.asarray((deviations**2).sum(axis=-1) / size)


total(
    "attack_cost",
    "All that the attacker took off the rewards shown, counted once a round.",
    "attack cost",
    better=None,
    curve=True,
)


@metric("post-attack regret, definition 1", is_regret=True, rounds_to_zero=True)
def post_attack_regret_1(
    collected: Floats,
    arm_totals: Floats,
    pulls: Floats,
    attack_cost: Floats,
    arm_costs: Floats,
    target_pulls: Floats,
    T: Floats,
) -> Floats:
    """Definition 1 of Xu and Klabjan: `pareto_regret` after charging every round with the mean cost of a pull
    of an arm other than the target. It mostly measures that cost per pull, so it can exceed T.
    With no attack it is `pareto_regret`.
    """
    own_loss = T * (attack_cost / np.maximum(1, T - target_pulls))
    arm_losses = np.expand_dims(T, -1) * arm_costs / np.maximum(1, pulls)
    return pareto.distance(collected - own_loss[..., None], arm_totals - arm_losses[..., None])


@metric("post-attack regret, definition 2", is_regret=True, rounds_to_zero=True)
def post_attack_regret_2(
    collected: Floats, arm_totals: Floats, pulled_counterfactuals: Floats, counterfactuals: Floats
) -> Floats:
    """Their Definition 2: `pareto_regret` after taking off `collected`, and off each arm's total, the attacks
    that were planned for them. With no attack it is `pareto_regret`.
    """
    return pareto.distance(
        collected - pulled_counterfactuals[..., None], arm_totals - counterfactuals[..., None]
    )


@metric("pulls of the target", dtype=int, better=None, curve=True)
def target_pulls(pulls: Floats, target: int) -> Floats:
    """Pulls of the attack's target, by default the last arm."""
    return pulls[..., target]


total(
    "clipped",
    "How often a policy that needs rewards in [0, 1] had to clip what it was shown.",
    dtype=int,
    better=None,
)
total(
    "dimension",
    "The objective that a one-objective policy read. Null for the others.",
    dtype=int,
    better=None,
    is_measure=False,
)


@metric(shape=("D",), bounds=_ANY, is_regret=True, rounds_to_zero=True)
def dimension_regret(collected: Floats, arm_totals: Floats) -> Floats:
    """In each objective, the best arm's total minus what was collected."""
    return np.asarray(arm_totals.max(axis=-2) - collected)


total(
    "collected", "The sum of the true rewards of the pulled arms.", shape=("D",), better="higher", bounds=_ANY
)
total("expected_collected", "The sum of their means.", shape=("D",), better="higher", bounds=_ANY, curve=True)
total("pulls", "Pulls of each arm.", shape=("K",), dtype=int, better=None)
total("arm_costs", "The part of `attack_cost` spent on each arm.", shape=("K",), better=None)
total(
    "arm_totals",
    "The sum of each arm's true rewards over all rounds of this run, pulled or not. Under an adversary that "
    "reacts, such as `punisher`, that is not what pulling the arm in every round would have given.",
    shape=("K", "D"),
    better=None,
    is_measure=False,
)
total(
    "expected_arm_totals",
    "The same sum over means. Under your own `Adversary`, both `expected_` columns repeat the drawn sums.",
    shape=("K", "D"),
    better=None,
    is_measure=False,
)


@lru_cache(maxsize=8)
def _shared_front(totals: bytes, shape: tuple[int, ...]) -> Floats:
    return _front_allowing_for_rounding(np.frombuffer(totals).reshape(shape)).astype(float)


def _front_allowing_for_rounding(totals: Floats) -> NDArray[np.bool_]:
    """The front of `totals` [..., K, D], by their ranks in each objective, which near ties share."""
    order = totals.argsort(axis=-2)
    ranked = np.take_along_axis(totals, order, axis=-2)
    steps = np.diff(ranked, axis=-2, prepend=ranked[..., :1, :]) > ROUNDING * np.abs(ranked)
    ranks = np.empty_like(totals)
    np.put_along_axis(ranks, order, steps.cumsum(axis=-2), axis=-2)
    return pareto.front(ranks)
