"""A finished block's columns."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from momab_dist import pareto
from momab_dist.engine.block import Block
from momab_dist.pareto import Floats

Columns = dict[str, NDArray[Any]]

_ROUNDING = 1e-12
"""Sums of fractions that agree to this share of their size are equal: 0.1 + 0.2 must tie with 0.3."""


def columns(block: Block) -> Columns:
    plan, count = block.plan, len(block.replicates)

    def read(name: str) -> Floats:
        values: Floats = block.world.values[name].by_run()[:count].copy()
        return values

    pulls, collected, totals, curves = read("pulls"), read("collected"), read("totals"), read("curves")
    knows_means = block.world["knows_means"]
    expected_totals = read("expected_totals") if knows_means else totals
    whole = plan.instance.law in ("bernoulli", "shared") and not plan.adversary.edits
    never_ties = plan.instance.sigmas.all()
    noise = 0.0 if whole or never_ties else _ROUNDING * np.abs(totals).max(axis=1).min(axis=1, keepdims=True)

    regrets = _snap(curves[:, :, 0], noise * (plan.checkpoints / plan.T))
    by_dimension = _snap(totals.max(axis=1) - collected, noise)
    # Under a user's adversary the means are unknown, and a front of drawn totals would split equal arms.
    unknown = 0.0 if knows_means else np.nan
    on_front = (
        _front(expected_totals)
        if plan.adversary.edits
        else _common_front(expected_totals[0].tobytes(), plan.D)
    )
    front_size, front_pulls = on_front.sum(axis=1), (pulls * on_front).sum(axis=1)
    deviations = (pulls - (front_pulls / front_size)[:, None]) * on_front
    costs, spent = read("arm_costs"), curves[:, -1, 2]
    post_attack = [regrets[:, -1], regrets[:, -1]]
    if plan.attacked:
        per_pull = spent / np.maximum(1, plan.T - pulls[:, plan.target])
        lost = [(plan.T * per_pull, plan.T * costs / np.maximum(1, pulls)), (spent, costs)]
        if plan.adversary.keeps_counterfactuals:
            lost[1] = read("pulled_counterfactuals"), read("counterfactuals")
        post_attack = [
            _snap(pareto.distance(collected - own[:, None], totals - arms[:, :, None])[:, None], noise)[:, 0]
            for own, arms in lost
        ]
    return {
        "replicate": np.array(block.replicates, dtype=np.int64),
        "pareto_regret": regrets[:, -1],
        "stochastic_pareto_regret": curves[:, -1, 1],
        "dimension_regret": by_dimension,
        "min_dimension_regret": by_dimension.min(axis=1),
        "front_share": front_pulls / plan.T + unknown,
        "unfairness": (deviations**2).sum(axis=1) / front_size + unknown,
        "attack_cost": spent,
        "post_attack_regret_1": post_attack[0],
        "post_attack_regret_2": post_attack[1],
        "target_pulls": pulls[:, plan.target].astype(np.int64),
        "clipped": read("clipped").astype(np.int64),
        "dimension": read("objective").astype(np.int64) if plan.policy.reads == "one" else np.full(count, -1),
        "pulls": pulls.astype(np.int64),
        "arm_costs": costs,
        "collected": collected,
        "arm_totals": totals,
        "expected_collected": curves[:, -1, 4:],
        "expected_arm_totals": expected_totals,
        "checkpoints": np.tile(plan.checkpoints, (count, 1)),
        "curve_pareto_regret": regrets,
        "curve_stochastic_pareto_regret": curves[:, :, 1],
        "curve_attack_cost": curves[:, :, 2],
        "curve_target_pulls": curves[:, :, 3].astype(np.int64),
        "curve_expected_collected": curves[:, :, 4:],
    }


def _snap(differences: Floats, noise: Floats | float) -> Floats:
    return np.where(np.abs(differences) <= noise, 0.0, differences)


@lru_cache(maxsize=8)
def _common_front(totals: bytes, D: int) -> NDArray[np.bool_]:
    return _front(np.frombuffer(totals).reshape(1, -1, D))


def _front(totals: Floats) -> NDArray[np.bool_]:
    """The front of `totals` [run][K][D], by their ranks in each objective, which near ties share."""
    order = totals.argsort(axis=1)
    ranked = np.take_along_axis(totals, order, axis=1)
    steps = np.diff(ranked, axis=1, prepend=ranked[:, :1]) > _ROUNDING * np.abs(ranked)
    ranks = np.empty_like(totals)
    np.put_along_axis(ranks, order, steps.cumsum(axis=1), axis=1)
    return pareto.front(ranks)
