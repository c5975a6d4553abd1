"""What the engine draws: against the transcription playing by itself, and the lazy path against the full."""

from functools import partial

import numpy as np
import pytest
from scipy import stats

from momab_dist.components.instance import Samples
from momab_dist.components.regime import Regime
from tests.reference import adversaries, policies
from tests.reference.harness import alike, cell, means_by_round, run, stochastic, traced
from tests.reference.statistics import FALSE_ALARM, assert_mean, assert_same_distribution

MEANS = np.array([[0.9, 0.4], [0.4, 0.8], [0.2, 0.15]])
OBSERVED = ([[1, 0], [0, 1], [0.9, 0.3]], [[0.2, 0.2], [0.8, 0.8]], [[0.1, 0.3]])


class Observed(Regime, iid=True):
    def size(self):
        return 3, 2

    def rewards(self, K, D, T, rng):
        return Samples(OBSERVED)


REGIMES = {
    "bernoulli": stochastic(MEANS),
    "gaussian": stochastic(MEANS, noise="gaussian", sigmas=[0.1, 0.25]),
    "scaled": stochastic(MEANS * 20 - 3, 2.0),
    "phases": {"name": "adversarial", "means": [MEANS, MEANS[::-1], MEANS / 2], "breaks": [0.3, 0.55]},
    "shared": "lower_bound",
    "empirical": Observed,
}
SHARP = {"alpha": 0.09, "offset": 0}
ALGORITHM_4 = partial(adversaries.ParetoUCBAttack, 3, 2, 0.1, (0.09, 0))


@pytest.mark.parametrize(
    ("regime", "policy", "transcription"),
    [
        ("bernoulli", "ucb", policies.UCB),
        ("gaussian", "mo_us", policies.MoUS),
        ("scaled", "exp3p", policies.Exp3P),
        ("phases", "pareto_ucb", policies.ParetoUCB),
        ("shared", "uniform", policies.Uniform),
        ("empirical", "ucb", policies.UCB),
    ],
)
def test_every_law(regime, policy, transcription):
    alike(cell(policy, REGIMES[regime], K=3, T=60), transcription, runs=400)


@pytest.mark.parametrize(
    ("adversary", "transcription"),
    [
        ("ucb_attack", partial(adversaries.UCBAttack, 3, 2, 0.1)),
        ("pareto_ucb_attack", ALGORITHM_4),
        ({"name": "pareto_ucb_attack", "rule": "strict"}, partial(ALGORITHM_4, rule="strict")),
        ("punisher", partial(adversaries.Punisher, 0.5)),
    ],
    ids=["ucb_attack", "paper", "strict", "punisher"],
)
def test_every_adversary(adversary, transcription):
    setup = cell({"name": "pareto_ucb", **SHARP}, stochastic(MEANS, 0.1), adversary, T=50)
    alike(setup, partial(policies.ParetoUCB, **SHARP), transcription)


def with_joint_terms(columns):
    """Margins alone would miss a total that ignores the rewards collected, or another objective's."""
    noise = columns["arm_totals"] - columns["expected_arm_totals"]
    luck = columns["collected"] - columns["expected_collected"]
    joint = {"luck": luck, "rest": noise.sum(axis=1) - luck, "both": noise[:, :, 0] * noise[:, :, 1]}
    return columns | joint | {"spread": noise**2, "feedback": noise[:, :, 0] * columns["pulls"]}


@pytest.mark.parametrize("regime", REGIMES)
@pytest.mark.parametrize(
    ("policy", "adversary"),
    [
        ("uniform", "none"),
        ({"name": "ucb", "dimension": "random"}, "none"),
        ({"name": "exp3p", "dimension": "burn_in"}, "none"),
        ("pareto_ucb", "pareto_ucb_attack"),
        ("mo_us", "punisher"),
    ],
    ids=["uniform", "ucb", "burn_in", "attack", "punisher"],
)
def test_the_lazy_path_against_the_full(regime, policy, adversary):
    setup = cell(policy, REGIMES[regime], adversary, K=3, T=200, checkpoints=3)
    lazy, full = run(setup, 2048), run(setup, range(2048, 4096), lazy=False)
    del full["replicate"]
    assert_same_distribution(with_joint_terms(lazy), with_joint_terms(full))


@pytest.mark.parametrize("policy", ["uniform", "ucb", "pareto_ucb"])
@pytest.mark.parametrize("regime", ["bernoulli", "gaussian", "empirical"])
def test_arm_totals_have_the_law_s_moments_whatever_was_pulled(regime, policy):
    T = 3000
    variance, covariance = MEANS * (1 - MEANS), np.zeros(3)
    means = MEANS
    if regime == "gaussian":
        variance = np.tile([0.01, 0.0625], (3, 1))
    if regime == "empirical":
        means = np.array([np.mean(rows, axis=0) for rows in OBSERVED])
        variance = np.array([np.var(rows, axis=0) for rows in OBSERVED])
        covariance = np.array([np.cov(np.transpose(rows), bias=True)[0, 1] for rows in OBSERVED])
    noise = (run(cell(policy, REGIMES[regime], T=T), 4096)["arm_totals"] - T * means) / np.sqrt(T)
    assert_mean(noise, 0)
    assert_mean(noise**2, variance)
    assert_mean(noise[:, :, 0] * noise[:, :, 1], covariance)
    assert_mean(noise[:, 0] * noise[:, 1], 0)
    assert_mean(noise[1:] * noise[:-1], 0)


@pytest.mark.parametrize("policy", ["uniform", "ucb", "pareto_ucb"])
def test_traced_gaussian_rewards_are_independent_and_normal(policy):
    setup = cell(policy, REGIMES["gaussian"], T=50_000, checkpoints=500)
    history = traced(setup)
    noise = (history.true - MEANS[history.arm]) / [0.1, 0.25]
    assert stats.kstest(noise.ravel(), "norm").pvalue > FALSE_ALARM
    assert_mean(np.c_[noise[1:] * noise[:-1], noise[1:, 0] * noise[1:, 1], noise[1:] ** 2 - 1], 0)


@pytest.mark.parametrize("policy", ["uniform", "ucb", "pareto_ucb"])
def test_traced_bernoulli_rewards_follow_their_phase(policy):
    setup = cell(policy, REGIMES["phases"], T=50_000)
    history, means = traced(setup), means_by_round(setup.regime.build(3, 2, setup.T, 0))
    assert set(history.true.flat) == {0, 1}
    noise = history.true - means[np.arange(setup.T), history.arm]
    for part in np.split(noise, [15_000, 27_500]):
        assert_mean(np.c_[part[1:], part[1:] * part[:-1], part[1:, 0] * part[1:, 1]], 0)


def test_empirical_rewards_are_whole_rows_drawn_evenly():
    history = traced(cell("uniform", Observed, T=20_000))
    for arm, rows in enumerate(OBSERVED):
        which = (history.true[history.arm == arm, None] == rows).all(axis=2)
        assert which.any(axis=1).all()
        assert_mean(which, 1 / len(rows))


def test_a_shared_draw_is_the_same_in_every_objective():
    for policy in ("uniform", "ucb", "pareto_ucb"):
        setup = cell(policy, "lower_bound", D=3)
        for values in (run(setup)["arm_totals"], traced(setup).true):
            assert (values == values[..., :1]).all()
