"""The policies for means that change: against their transcriptions, and after a switch."""

from functools import partial

import numpy as np
import pytest

from momab_dist import InputError, simulate
from tests.policies import plain
from tests.policies.cases import MEANS, RANDOM, every_regime
from tests.reference.harness import cell, follow, run, states, stochastic, traced

FORGETTING = {
    "sw_ucb": partial(plain.SlidingWindowUCB, dimension=0),
    "pareto_sw_ucb": plain.SlidingWindowUCB,
    "discounted_ucb": partial(plain.DiscountedUCB, dimension=0),
    "pareto_discounted_ucb": plain.DiscountedUCB,
}
NOISY = RANDOM | {"noise": "gaussian", "sigma": 0.2}


@every_regime
@pytest.mark.parametrize("name", FORGETTING)
def test_the_pull_is_one_that_the_transcription_could_make(name, regime):
    follow(cell(name, regime, T=300), FORGETTING[name], replicates=2)


@pytest.mark.parametrize(("K", "D"), [(2, 1), (20, 3)])
@pytest.mark.parametrize(
    ("name", "given"),
    [
        *((name, {"window": window}) for name in ("sw_ucb", "pareto_sw_ucb") for window in (1, 7, 64, 10**9)),
        ("discounted_ucb", {"gamma": 0.8, "alpha": 0.1}),
        ("pareto_discounted_ucb", {"gamma": 1}),
    ],
)
def test_any_memory_at_any_size(name, given, K, D):
    follow(
        cell({"name": name, **given}, NOISY, K=K, D=D, T=250),
        partial(FORGETTING[name], **given),
        replicates=1,
    )


@pytest.mark.parametrize("name", ["pareto_sw_ucb", "pareto_discounted_ucb"])
def test_the_default_radius_widens_with_the_noise_of_each_objective(name):
    regime = stochastic(MEANS, noise="gaussian", sigmas=[2, 0.1])
    follow(cell(name, regime, T=300), partial(FORGETTING[name], alpha=np.array([16, 1])), replicates=2)


def test_a_huge_reward_leaves_no_trace_once_it_has_left_the_window():
    rewards = np.random.default_rng(0).random((60, 2, 1))
    rewards[12] = 1e30
    setup = cell(
        {"name": "sw_ucb", "window": 10}, {"name": "replay", "rewards": rewards, "range": [0, 1]}, T=60
    )
    rounds, sums = traced(setup), states(setup, "sums")[0, ..., 0]
    for t in range(10, 60):
        wanted = np.bincount(rounds.arm[t - 9 : t + 1], rounds.true[t - 9 : t + 1, 0], minlength=2)
        np.testing.assert_allclose(sums[t], wanted, rtol=1e-14)


@pytest.mark.parametrize(
    ("name", "usual"), [(name, "pareto_ucb" if "pareto" in name else "ucb") for name in FORGETTING]
)
def test_forgetting_halves_the_regret_after_a_switch(name, usual):
    """The best arm stays as good as it was, so nothing tells a policy that a poor one has overtaken it."""
    means = np.repeat([[[0.6], [0.1]], [[0.6], [0.9]]], 2, axis=2)
    regime = {"name": "adversarial", "means": means, "breaks": [0.7]}
    ours, theirs = (run(cell(policy, regime, T=100_000), 64) for policy in (name, usual))
    assert ours["dynamic_pareto_regret"].mean() < theirs["dynamic_pareto_regret"].mean() / 2


def test_exp3s_follows_a_switch_that_exp3_misses():
    regime = {"name": "adversarial", "means": [[[0.9], [0.1]], [[0.1], [0.9]]], "breaks": [0.5]}
    ours, theirs = (run(cell(name, regime, T=100_000))["dynamic_pareto_regret"] for name in ("exp3s", "exp3"))
    assert ours.mean() < theirs.mean() / 2


@pytest.mark.parametrize(
    ("policy", "cause"),
    [
        ({"name": "sw_ucb", "window": 0}, "window"),
        ({"name": "pareto_sw_ucb", "window": 2 * 10**7}, "past the limit of 10,000,000"),
        ({"name": "discounted_ucb", "gamma": 0}, "gamma"),
        ({"name": "exp3s", "segments": 0}, "segments"),
    ],
)
def test_a_bad_value_is_refused(policy, cause):
    with pytest.raises(InputError, match=cause):
        simulate(policy, "stochastic", K=3, D=2, T=1e9, replicates=1)
