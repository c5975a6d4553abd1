"""What the paper's theorems say, and what simulation adds to them."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from tests.reference.harness import cell, run, stochastic
from tests.reference.order import distance
from tests.reference.statistics import FALSE_ALARM, assert_mean, critical_z

PAPERS_PARETO_UCB = {"name": "pareto_ucb", "alpha": 9 * 0.1**2, "offset": 0}
TWO_ARMS = stochastic([[0.8, 0.7], [0.3, 0.3]], 0.1)
T = 100_000


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(
    policy=st.sampled_from(["uniform", "ucb", "pareto_ucb", "exp3p", "mo_us", "mo_ks"]),
    regime=st.sampled_from(["stochastic", "adversarial"]),
    noise=st.sampled_from(["bernoulli", "gaussian", "none"]),
    adversary=st.sampled_from(["none", "ucb_attack", "pareto_ucb_attack", "punisher"]),
    K=st.integers(2, 20),
    D=st.integers(1, 6),
    T=st.integers(1, 600),
    seed=st.integers(0, 2**32),
)
def test_theorem_4_1(policy, regime, noise, adversary, K, D, T, seed):
    """The Pareto regret is at most the regret in any one objective, and equals it when there is only one."""
    found = run(cell(policy, {"name": regime, "noise": noise}, adversary, K=K, D=D, T=T, seed=seed), 8)
    bound = np.maximum(0, (found["arm_totals"].max(axis=1) - found["collected"]).min(axis=1))
    assert (found["pareto_regret"] <= bound + 1e-9).all()
    assert (found["pareto_regret"] <= np.maximum(0, found["min_dimension_regret"])).all()
    expected = bound if D == 1 else list(map(distance, found["collected"], found["arm_totals"]))
    np.testing.assert_allclose(found["pareto_regret"], expected, atol=1e-9)


def test_pareto_ucb_has_linear_regret_with_no_adversary():
    found = run(cell("pareto_ucb", stochastic([[1, 0], [0, 1], [0.8, 0.8]]), T=T))
    assert (found["stochastic_pareto_regret"] == 0).all()
    np.testing.assert_allclose(found["pulls"].mean(axis=0), T / 3, rtol=0.01)
    assert found["pareto_regret"].mean() == pytest.approx(0.2 * T, rel=0.02)


def test_algorithm_4_ruins_pareto_ucb_for_next_to_nothing():
    found = run(cell(PAPERS_PARETO_UCB, TWO_ARMS, "pareto_ucb_attack", T=T), 256)
    assert found["pareto_regret"].mean() == pytest.approx(40_000, rel=0.01)
    assert round(found["attack_cost"].mean()) == 5


def test_mo_us_withstands_algorithm_4_because_it_clips_the_attack_away():
    found = run(cell("mo_us", TWO_ARMS, "pareto_ucb_attack", T=T), 256)
    assert found["pareto_regret"].mean() == pytest.approx(110, abs=5)
    assert_mean(found["attack_cost"], T / 2)


@pytest.mark.parametrize(
    ("bounded", "regrets"), [(False, [32_161, 33_499, 1_154, 448]), (True, [4_873, 4_375, 14_370, 29_918])]
)
def test_a_bounded_attack_reverses_the_order(bounded, regrets):
    """On the instance of the README's figure. The values are means of 64 runs, and have that error too.

    MO-US escapes the bounded attack in about 3% of runs, so it takes more runs to see its spread.
    """
    attack = {"name": "pareto_ucb_attack", "bounded": bounded}
    for policy, regret in zip(["ucb", "pareto_ucb", "mo_ks", "mo_us"], regrets, strict=True):
        runs = 256 if bounded and policy == "mo_us" else 64
        found = run(cell(policy, "stochastic", attack, K=10, D=2, T=T), runs)["stochastic_pareto_regret"]
        assert abs(found.mean() - regret) <= critical_z() * found.std() * np.sqrt(1 / 64 + 1 / runs)


def test_at_a_tie_the_regret_of_mo_ks_outgrows_log_t():
    """Two arms tie where it looks. The drawn total of the luckier leads by about √T."""
    tie, untied = (stochastic([[0.8, 0.8], [second, 0.3], [0.3, 0.3]]) for second in (0.8, 0.3))

    def tenfold_growth(regime):
        short, long = (run(cell("mo_ks", regime, T=n), 256)["pareto_regret"].mean() for n in (T // 10, T))
        return long / short

    assert tenfold_growth(untied) < 10**0.25 < tenfold_growth(tie)  # halfway from no growth to √T


def test_algorithm_3_ruins_mo_us():
    found = run(cell("mo_us", TWO_ARMS, "ucb_attack", T=T), 256)
    assert found["pareto_regret"].mean() == pytest.approx(39_000, abs=500)
    assert_mean(found["attack_cost"], 1450)


@pytest.mark.parametrize(("D", "share"), [(2, 0.02), (5, 0.68), (10, 0.99)])
def test_more_objectives_make_zero_regret_common(D, share):
    zeros, instances = 0, 400
    for instance in range(instances):
        regime = {"name": "stochastic", "front": "random", "instance": instance, "noise": "none"}
        found = run(cell("uniform", regime, K=10, D=D, T=1000, checkpoints=1))
        zeros += distance(found["expected_collected"].mean(axis=0), found["expected_arm_totals"][0]) == 0
    assert stats.binomtest(zeros, instances, share).pvalue > FALSE_ALARM


def test_only_the_strict_rule_keeps_the_promise_of_theorem_5_5():
    """Lemma 8.5 bounds the other arm's pulls, and the theorem lets 10% of runs exceed that."""
    regime, most = stochastic([[0.9, 0.32], [0.3, 0.3]], 0.1), 2 + 9 * 0.1**2 * np.log(T) / 0.1**2

    def exceeds(rule, runs, policy=PAPERS_PARETO_UCB):
        setup = cell(policy, regime, {"name": "pareto_ucb_attack", "rule": rule}, T=T)
        return run(setup, runs)["pulls"][:, 0] > most

    paper = exceeds("paper", 768)
    assert_mean(paper, 0.21)
    assert stats.binomtest(paper.sum(), len(paper), 0.1, alternative="greater").pvalue < 1e-3
    assert not exceeds("strict", 256).any()
    assert exceeds("strict", 32, "uniform").all()
