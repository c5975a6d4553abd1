"""The one-objective baselines against their transcriptions, on the histories that the engine played."""

from functools import partial

import numpy as np
import pytest

from momab_dist.engine.block import Block
from momab_dist.engine.resolved import ResolvedSetup
from tests.policies import plain
from tests.policies.cases import RANDOM, every_regime
from tests.reference.adversaries import UCBAttack
from tests.reference.harness import assert_chances, cell, follow, stochastic

DRAWING = {
    "exp3": ({"name": "exp3"}, plain.Exp3),
    "exp3_ix": ({"name": "exp3_ix"}, plain.Exp3IX),
    "exp3s": ({"name": "exp3s"}, plain.Exp3S),
    "exp3s, 5 segments": ({"name": "exp3s", "segments": 5}, partial(plain.Exp3S, segments=5)),
    "exp3pp": ({"name": "exp3pp"}, plain.Exp3PP),
    "tsallis rv": ({"name": "tsallis_inf"}, plain.TsallisINF),
    "tsallis iw": ({"name": "tsallis_inf", "estimator": "iw"}, partial(plain.TsallisINF, estimator="iw")),
}
RANKING = {
    "moss": ({"name": "moss"}, plain.MOSS),
    "kl_ucb": ({"name": "kl_ucb"}, plain.KLUCB),
    "epsilon_greedy": ({"name": "epsilon_greedy"}, plain.EpsilonGreedy),
    "greedy": ({"name": "epsilon_greedy", "c": 0}, partial(plain.EpsilonGreedy, c=0)),
}


def each(policies):
    return pytest.mark.parametrize(("policy", "transcription"), policies.values(), ids=policies)


@each(DRAWING)
@every_regime
def test_the_pulled_arm_has_the_transcription_s_probability(policy, transcription, regime):
    setup = cell(policy, regime, T=400)
    assert_chances(setup, follow(setup, transcription, replicates=2))


@each(DRAWING)
@pytest.mark.parametrize(("K", "T"), [(2, 2000), (40, 500)])
def test_probabilities_at_any_size(policy, transcription, K, T):
    setup = cell(policy | {"dimension": 2}, RANDOM, K=K, D=3, T=T)
    assert_chances(setup, follow(setup, partial(transcription, dimension=2), replicates=1))


@each(RANKING)
@every_regime
def test_the_pull_is_one_that_the_transcription_could_make(policy, transcription, regime):
    follow(cell(policy, regime, T=300), transcription, replicates=2)


@each(RANKING)
@pytest.mark.parametrize("K", [2, 40])
def test_pulls_at_any_size(policy, transcription, K):
    setup = cell(policy | {"dimension": 2}, RANDOM, K=K, D=3, T=1200)
    follow(setup, partial(transcription, dimension=2), replicates=1)


@each(DRAWING | RANKING)
def test_under_attack(policy, transcription):
    setup = cell(policy, stochastic([[0.9], [0.6], [0.4]], 0.1), "ucb_attack", T=300)
    follow(setup, transcription, partial(UCBAttack, 3, 1, 0.1), replicates=2)


@pytest.mark.slow
@pytest.mark.parametrize("K", [3, 25])
def test_kl_ucb_s_shortcut_holds_over_long_runs_of_close_arms(K):
    follow(cell("kl_ucb", stochastic(np.linspace(0.85, 0.9, K)), T=30_000), plain.KLUCB, replicates=2)


@each(DRAWING)
def test_probabilities_when_the_best_arm_turns_worst(policy, transcription):
    means = [[[1], [0], [0]], [[0], [0], [1]]]
    setup = cell(policy, {"name": "adversarial", "means": means, "breaks": [0.3]}, T=2000)
    assert_chances(setup, follow(setup, transcription, replicates=1))


def test_exp3pp_s_gap_term():
    """It first acts after 10⁸ rounds, so the run is put into such a round by hand."""
    block = Block(ResolvedSetup(cell("exp3pp", stochastic([[1], [0], [0.5]]), T=10**10)), [0])
    block.play(1)
    losses, policy = np.array([0, 9e9, 3e9]), plain.Exp3PP(3, 1, 10**10)
    block.policy.variables["score"][...] = -losses
    block.memory["round"][()] = 256 * 39_000_000 - 1  # in the next round all weights are recomputed
    block.play(block.played + 1)
    policy.t, policy.L = block.played, losses
    p = policy.rule()
    assert policy.gap_rounds == 1
    np.testing.assert_allclose(block.policy.variables["epsilon"][0, 1:], p[1:], rtol=1e-9)
