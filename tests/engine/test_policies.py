"""The paper's policies against their transcriptions, on the histories that the engine played."""

from functools import partial

import numpy as np
import pytest

from tests.reference import policies as plain
from tests.reference.harness import assert_chances, cell, follow, run, stochastic, traced
from tests.reference.statistics import assert_drawn_from

MEANS = [[0.8, 0.3], [0.3, 0.8], [0.6, 0.6], [0.5, 0.45], [0.2, 0.2]]
REGIMES = {
    "bernoulli": stochastic(MEANS),
    "gaussian": stochastic(MEANS, 0.3),
    "scaled": stochastic(np.array(MEANS) * [40, 3] - [5, 7], noise="gaussian", sigmas=[9, 0.5]),
    "narrow range": stochastic(MEANS, range=[0.25, 0.75]),
    "phases": {"name": "adversarial", "means": [MEANS, MEANS[::-1], MEANS], "breaks": [0.2, 0.7]},
    "no noise": stochastic(MEANS, noise="none"),
    "shared": "lower_bound",
}
every_regime = pytest.mark.parametrize("regime", REGIMES.values(), ids=REGIMES)


def test_uniform():
    follow(cell("uniform", K=7, T=2000), plain.Uniform, replicates=3)


def test_round_robin():
    follow(cell("round_robin", K=7, T=200), plain.RoundRobin, replicates=3)


@every_regime
def test_ucb(regime):
    follow(cell("ucb", regime), plain.UCB, replicates=3)


@pytest.mark.parametrize("K", [2, 6, 7, 40])
def test_ucb_with_parameters_at_any_size(K):
    given = {"alpha": 0.3, "dimension": 2}
    follow(cell({"name": "ucb", **given}, K=K, D=3), partial(plain.UCB, **given), replicates=3)


def test_ucb_breaks_ties_uniformly():
    histories = follow(cell("ucb", stochastic([[0.5]] * 9, noise="none"), T=900), plain.UCB)
    assert np.mean([(history.p > 0).sum(axis=1) > 1 for history in histories]) > 0.8


@every_regime
def test_pareto_ucb(regime):
    follow(cell("pareto_ucb", regime), plain.ParetoUCB, replicates=3)


@pytest.mark.parametrize(("K", "D"), [(2, 1), (6, 3), (16, 2), (17, 2), (17, 1), (40, 3), (24, 8)])
def test_pareto_ucb_with_parameters_at_any_size(K, D):
    given = {"alpha": 0.2, "offset": 1.5}
    setup = cell({"name": "pareto_ucb", **given}, {"name": "stochastic", "front": "random"}, K=K, D=D)
    follow(setup, partial(plain.ParetoUCB, **given), replicates=3)


@pytest.mark.parametrize("copies", [1, 4])
def test_pareto_ucb_is_uniform_on_a_lopsided_front(copies):
    """One arm of the front dominates most others, one none; two are equal, and some tie in an objective."""
    on_front = [[0.75, 0.75], [1, 0], [0, 1], [0, 1]]
    behind = [[0.75, 0.5], [0.5, 0.5], [0.25, 0.75], [0.125, 0.25], [0, 0.875]]
    regime = stochastic(behind * copies + on_front, noise="none")
    setup = cell({"name": "pareto_ucb", "alpha": 0}, regime, T=100_000)
    arms = traced(setup).arm[setup.K :]
    p = np.tile([0] * len(behind) * copies + [0.25] * 4, (len(arms), 1))
    assert arms.min() == setup.K - 4
    assert_drawn_from(p, arms)


@every_regime
def test_exp3p(regime):
    setup = cell("exp3p", regime)
    assert_chances(setup, follow(setup, plain.Exp3P, replicates=3))


@pytest.mark.parametrize(("K", "T"), [(2, 6000), (12, 1000), (30, 40)])
def test_exp3p_with_parameters_at_any_size(K, T):
    given = {"delta": 0.01, "dimension": 1}
    setup = cell({"name": "exp3p", **given}, K=K, T=T)
    assert_chances(setup, follow(setup, partial(plain.Exp3P, **given), replicates=2))


@every_regime
def test_mo_us(regime):
    setup = cell("mo_us", regime)
    assert_chances(setup, follow(setup, plain.MoUS, replicates=3), first=setup.K)


@pytest.mark.parametrize(("c", "alpha"), [(0.01, 1), (0.05, 0.5), (0.3, 0.2)])
def test_mo_us_where_the_gap_term_acts(c, alpha):
    given = {"c": c, "alpha": alpha, "dimension": 1}
    setup = cell({"name": "mo_us", **given}, stochastic([[0.5, 0.02], [0.5, 0.98], [0.5, 0.2]]), T=2500)
    histories = follow(setup, partial(plain.MoUS, **given), replicates=2)
    assert_chances(setup, histories, first=setup.K)
    assert all(history.policy.gap_rounds > 100 for history in histories)


@pytest.mark.parametrize(
    ("regime", "adversary", "s"),
    [("stochastic", "none", 0), ("adversarial", "none", 1), ("stochastic", "ucb_attack", 1)],
)
def test_mo_ks_is_told_the_regime(regime, adversary, s):
    ours, theirs = (
        run(cell({"name": name, "dimension": 1}, regime, adversary))
        for name in ("mo_ks", ["ucb", "exp3p"][s])
    )
    np.testing.assert_equal(ours, theirs)


@pytest.mark.parametrize("s", [0, 1])
def test_mo_ks_with_s_given(s):
    follow(cell({"name": "mo_ks", "s": s}, REGIMES["phases"]), partial(plain.mo_ks, s=s), replicates=3)


@pytest.mark.parametrize(
    ("policy", "wrong"),
    [
        ("ucb", partial(plain.UCB, alpha=2.05)),
        ("pareto_ucb", partial(plain.ParetoUCB, offset=0)),
        ("exp3p", plain.Uniform),
    ],
)
def test_the_harness_tells_policies_apart(policy, wrong):
    with pytest.raises(AssertionError):
        follow(cell(policy, REGIMES["bernoulli"], T=1500), wrong, replicates=3)


def test_the_harness_sees_a_slightly_wrong_probability():
    setup = cell({"name": "exp3p", "delta": 0.99})
    histories = follow(setup, plain.Exp3P, replicates=1)
    with pytest.raises(AssertionError):
        assert_chances(setup, histories)
