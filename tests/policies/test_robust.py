"""The policies that withstand corruption: against their transcriptions, and under a budgeted attack."""

from functools import partial

import numpy as np
import pytest

from tests.policies import plain
from tests.policies.cases import REGIMES, every_regime
from tests.reference.adversaries import ParetoUCBAttack
from tests.reference.harness import cell, follow, replayed, run, states, stochastic


@every_regime
@pytest.mark.parametrize("name", ["ucb", "pareto_ucb"])
def test_corruption_is_in_the_user_s_units(name, regime):
    setup = cell({"name": name, "corruption": 3}, regime, T=300)
    instance = setup.regime.build(setup.K, setup.D, setup.T, 0)
    corruption = 3 / (instance.high - instance.low)
    follow(setup, partial(plain.RobustUCB, corruption=corruption, pareto=name != "ucb"), replicates=2)


def test_the_attack_on_pareto_ucb_knows_of_the_allowance():
    regime = replayed([[0.9, 0.6], [0.6, 0.9], [0.5, 0.5]], 0.1, 300, range=[0, 1])
    setup = cell(
        {"name": "pareto_ucb", "corruption": 2}, regime, {"name": "pareto_ucb_attack", "sigma": 0.1}, T=300
    )
    attack = partial(ParetoUCBAttack, 3, 2, 0.1, (2, np.log(6) / 4), corruption=2)
    histories = follow(setup, partial(plain.RobustUCB, corruption=2, pareto=True), attack, replicates=2)
    assert histories[0].attack.sum() > 0


@pytest.mark.parametrize("regime", ["bernoulli", "gaussian", "phases"])
def test_barbar_draws_with_the_transcription_s_probabilities(regime):
    setup = cell({"name": "barbar", "scale": 0.4}, REGIMES[regime], T=1500)
    planned = states(setup, "planned")
    for history in follow(setup, partial(plain.BARBAR, scale=0.4), replicates=3):
        own = planned[history.replicate, :-1]
        np.testing.assert_allclose(own / own.sum(axis=1, keepdims=True), history.p[1:], rtol=1e-9)
        assert history.policy.m > 3


def test_barbar_s_first_epoch_has_the_length_that_its_docstring_gives():
    assert round(plain.BARBAR(10, 1, 10**6).left, -3) == 106_000


@pytest.mark.parametrize(
    ("policy", "usual"),
    [
        ({"name": "ucb", "corruption": 400}, "ucb"),
        ({"name": "pareto_ucb", "corruption": 400}, "pareto_ucb"),
        ({"name": "barbar", "scale": 4}, "ucb"),
    ],
)
def test_it_survives_a_budgeted_attack_that_captures_the_usual_policy(policy, usual):
    regime, attack = (
        stochastic([[0.9, 0.9], [0.3, 0.3]], 0.1),
        {"name": "oracle_attack", "delta0": 2, "budget": 400},
    )
    ours, theirs = (run(cell(name, regime, attack, T=100_000)) for name in (policy, usual))
    assert ours["stochastic_pareto_regret"].mean() < theirs["stochastic_pareto_regret"].mean() / 10
