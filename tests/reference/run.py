"""One run, a round at a time, and its metrics. Nothing here uses the package."""

from types import SimpleNamespace

import numpy as np

from tests.reference.order import distance, front


def play(policy, adversary, rewards, means, pick, low=0.0, high=1.0):
    """The history of a run on `rewards` and their `means` [T, K, D]. `pick(t, p)` gives the arm."""
    rounds = []
    for t, (drawn, mean) in enumerate(zip(rewards, means, strict=True), 1):
        table, mean = adversary.alter(drawn), adversary.alter(mean)
        p = policy.probabilities()
        arm = pick(t, p)
        shown, cost, planned = adversary.show(table, arm)
        policy.observe(arm, (shown - low) / (high - low))
        rounds.append((p, arm, table, mean, shown, cost, planned))
    names = ("p", "arm", "rewards", "means", "shown", "attack", "planned")
    columns = map(np.array, zip(*rounds, strict=True))
    return SimpleNamespace(policy=policy, **dict(zip(names, columns, strict=True)))


def metrics(history, target, T=None):
    """Every per-run metric, over the first `T` rounds. `stochastic_pareto_regret` assumes fixed means."""
    arm, rewards, means = history.arm[:T], history.rewards[:T], history.means[:T]
    attack, planned = history.attack[:T], history.planned[:T]
    T, K, _ = rewards.shape
    pulled = np.arange(T), arm
    pulls, costs = np.bincount(arm, minlength=K), np.bincount(arm, attack, minlength=K)
    collected, totals = rewards[pulled].sum(axis=0), rewards.sum(axis=0)
    optimal = front(means.sum(axis=0))
    first_in_order = max(map(tuple, means.sum(axis=0).round(9)))
    with np.errstate(divide="ignore"):
        kl_unfairness = np.log(T / (optimal.sum() * pulls[optimal])).mean()
    return {
        "pulls": pulls,
        "collected": collected,
        "arm_totals": totals,
        "expected_collected": means[pulled].sum(axis=0),
        "expected_arm_totals": means.sum(axis=0),
        "pareto_regret": distance(collected, totals),
        "stochastic_pareto_regret": sum(pulls[i] * distance(means[0, i], means[0]) for i in range(K)),
        "dynamic_pareto_regret": sum(distance(means[t, arm[t]], means[t]) for t in range(T)),
        "lexicographic_regret": first_in_order - means[pulled].sum(axis=0),
        "kl_unfairness": kl_unfairness,
        "dimension_regret": totals.max(axis=0) - collected,
        "min_dimension_regret": (totals.max(axis=0) - collected).min(),
        "scalarized_regret": means.sum(axis=0).mean(axis=1).max() - means[pulled].sum(axis=0).mean(),
        "front_share": pulls[optimal].sum() / T,
        "unfairness": pulls[optimal].var(),
        "attack_cost": attack.sum(),
        "arm_costs": costs,
        "target_pulls": pulls[target],
        "post_attack_regret_1": distance(
            collected - T * costs.sum() / max(1, T - pulls[target]),
            totals - (T * costs / np.maximum(1, pulls))[:, None],
        ),
        "post_attack_regret_2": distance(
            collected - planned[pulled].sum(), totals - planned.sum(axis=0)[:, None]
        ),
    }
