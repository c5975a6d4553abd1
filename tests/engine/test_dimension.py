"""`dimension: random` and `burn_in`."""

import numpy as np
import pytest

from tests.reference import policies
from tests.reference.adversaries import Nobody
from tests.reference.harness import cell, run, states, stochastic, traced
from tests.reference.run import play
from tests.reference.statistics import assert_drawn_from, assert_mean

MEANS = np.array([[0.7, 0.2, 0.5], [0.4, 0.6, 0.45], [0.3, 0.3, 0.8]])


@pytest.mark.parametrize("policy", ["ucb", "exp3p", "mo_us", "mo_ks"])
def test_a_random_dimension_is_uniform_and_is_the_one_played(policy):
    columns = run(cell({"name": policy, "dimension": "random"}, stochastic(MEANS), T=3000), 512)
    assert_drawn_from(np.full((512, 3), 1 / 3), columns["dimension"])
    for d in range(3):
        assert columns["pulls"][columns["dimension"] == d].mean(axis=0).argmax() == d


def test_a_random_dimension_plays_as_if_it_had_been_given():
    regime = stochastic(MEANS * [1, 30, 4], noise="gaussian", sigmas=[0.1, 5, 1])
    drawn = run(cell({"name": "mo_us", "dimension": "random"}, regime))
    for d in range(3):
        given, chosen = run(cell({"name": "mo_us", "dimension": d}, regime)), drawn["dimension"] == d
        np.testing.assert_equal(*({name: c[name][chosen] for name in c} for c in (drawn, given)))


def test_only_a_one_objective_policy_has_a_dimension():
    assert set(run(cell({"name": "ucb", "dimension": 1}))["dimension"]) == {1}
    assert set(run(cell("pareto_ucb"))["dimension"]) == set(run(cell("uniform"))["dimension"]) == {-1}


@pytest.mark.parametrize("adversary", ["none", "punisher", "ucb_attack"])
@pytest.mark.parametrize("sigma", [None, 0.3])
def test_burn_in_takes_the_widest_lead_and_ucb_goes_on_from_there(sigma, adversary):
    setup = cell({"name": "ucb", "dimension": "burn_in"}, stochastic(MEANS, sigma), adversary, T=400)
    passes, dimensions = policies.burn_in_pulls(400), run(setup)["dimension"]
    for replicate in range(4):
        history, d = traced(setup, replicate), dimensions[replicate]
        assert policies.widest_leads(history.shown[: 3 * passes].reshape(passes, 3, 3).mean(axis=0))[d]
        ucb = policies.UCB(3, 3, 400, dimension=d)
        ucb.opening = passes
        for arm, shown in zip(history.arm, history.shown, strict=True):
            assert ucb.probabilities()[arm] > 0
            ucb.observe(arm, shown)


def test_burn_in_breaks_ties_between_objectives_uniformly():
    regime = stochastic([[0.75, 0.5, 0.25], [0.25, 0.25, 0.75]], noise="none")
    dimensions = run(cell({"name": "ucb", "dimension": "burn_in"}, regime, T=200), 512)["dimension"]
    assert set(dimensions) == {0, 2}
    assert_mean(dimensions == 0, 0.5)


def test_mo_us_starts_its_loss_sums_from_the_burn_in():
    means = MEANS * [1, 1, 1.2]
    setup = cell({"name": "mo_us", "dimension": "burn_in"}, stochastic(means, noise="none"), T=400)
    arms, rewards = traced(setup).arm, np.tile(means, (400, 1, 1))
    policy = policies.MoUS(3, 3, 400, dimension=2)
    policy.opening = policies.burn_in_pulls(400)
    history = play(policy, Nobody(), rewards, rewards, lambda t, p: arms[t - 1])
    after = slice(3 * policy.opening, None)
    np.testing.assert_allclose(states(setup, "p_pulled")[0, after], history.p[np.arange(400), arms][after])


def test_a_horizon_shorter_than_the_burn_in_is_all_burn_in():
    columns = run(cell({"name": "exp3p", "dimension": "burn_in"}, stochastic(MEANS), T=20))
    assert (columns["pulls"] == [7, 7, 6]).all()


def test_a_burn_in_that_lasts_the_whole_run_still_names_its_objective():
    regime = {"name": "stochastic", "means": [[0.5, 1], [0.5, 0]]}
    assert (run(cell({"name": "ucb", "dimension": "burn_in"}, regime, T=40))["dimension"] == 1).all()
