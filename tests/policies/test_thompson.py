"""Thompson sampling against the plain algorithm, which draws every sample in full."""

import numpy as np
import pytest

from momab_dist.policies.thompson import Thompson
from tests.policies import plain
from tests.policies.cases import regimes
from tests.reference.harness import cell, follow, run, stochastic
from tests.reference.statistics import assert_same_distribution

LADDER = [[0.9], [0.8], [0.7], [0.5], [0.3], [0.02]]
VECTORS = [[0.8, 0.3], [0.3, 0.8], [0.5, 0.5], [0.45, 0.4], [0.1, 0.2]]


def assert_alike(setup, means, runs=1500, **plainly):
    theirs = plain.thompson_pulls(means, setup.T, runs, **plainly)
    assert_same_distribution(run(setup, 8192), {"pulls": theirs})


@regimes("bernoulli", "phases", "extremes")
def test_each_arm_is_pulled_as_often_as_its_sample_would_win(regime):
    follow(cell("thompson", regime, T=1000), plain.Thompson, replicates=3)


@pytest.mark.parametrize(
    "means", [LADDER, [[0.5]] * 3, [[0.1], [0.05], [0.02]]], ids=["ladder", "equal", "rare"]
)
def test_thompson(means):
    assert_alike(cell("thompson", stochastic(means), T=800), means)


class FixedThreshold(Thompson):
    """Its threshold is often missed, and often cleared from a tail."""

    height: float = 0.5

    def start(self, run):
        self._threshold = self.height

    def _move_threshold(self, run):
        pass


@pytest.mark.slow
@pytest.mark.parametrize("height", [0.3, 0.75, 0.9, 0.99])
def test_the_height_of_the_threshold_changes_nothing(height):
    assert_alike(cell(FixedThreshold(height=height), stochastic(LADDER), T=300), LADDER, runs=20_000)


@pytest.mark.slow
def test_thompson_over_a_long_horizon():
    assert_alike(cell("thompson", stochastic(LADDER), T=20_000), LADDER, runs=3000)


@pytest.mark.parametrize(("name", "means"), [("thompson", LADDER), ("pareto_thompson", VECTORS)])
def test_a_fractional_reward_is_a_coin_flip(name, means):
    assert_alike(cell(name, stochastic(means, noise="none"), T=200), means)


@pytest.mark.parametrize("means", [LADDER, VECTORS], ids=["one objective", "two"])
def test_pareto_thompson(means):
    assert_alike(cell("pareto_thompson", stochastic(means), T=200), means)


@pytest.mark.parametrize(("K", "D"), [(20, 2), (6, 12)])
def test_pareto_thompson_at_larger_sizes(K, D):
    means = np.linspace(0.05, 0.95, K)[:, None] + np.random.default_rng(0).uniform(-0.05, 0.05, (K, D))
    assert_alike(cell("pareto_thompson", stochastic(means), T=120), means, runs=600)


def test_thompson_under_gaussian_noise_uses_its_own_objective_s_sigma_and_clips_nothing():
    means = np.array(VECTORS) * 10
    setup = cell(
        {"name": "thompson", "dimension": 1}, stochastic(means, noise="gaussian", sigmas=[1, 6]), T=200
    )
    assert_alike(setup, means[:, 1:], sigma=6, opening=1)
    assert not run(setup)["clipped"].any()


def test_pareto_thompson_under_gaussian_noise():
    sigmas = np.array([0.2, 0.9])
    setup = cell("pareto_thompson", stochastic(VECTORS, noise="gaussian", sigmas=sigmas), T=200)
    assert_alike(setup, VECTORS, sigma=sigmas, opening=1)
    assert not run(setup)["clipped"].any()


def test_thompson_keeps_what_a_burn_in_taught():
    setup = cell({"name": "thompson", "dimension": "burn_in"}, stochastic([[0.6], [0.5], [0.4]]), T=300)
    assert_alike(setup, [[0.6], [0.5], [0.4]], opening=46)


@pytest.mark.parametrize(
    ("p", "sigma", "means"), [(0.5, None, VECTORS), (0.2, 0.3, VECTORS), (0.5, None, VECTORS[:2])]
)
def test_top_two_thompson(p, sigma, means):
    ours = run(cell({"name": "top_two_thompson", "p": p}, stochastic(means, sigma), T=200), 8192)
    assert_same_distribution(ours, {"pulls": plain.top_two_pulls(means, 200, 1500, p, sigma)})
