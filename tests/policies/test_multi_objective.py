"""The baselines that read every objective against their transcriptions, on the engine's histories."""

from functools import partial

import numpy as np
import pytest

from momab_dist.errors import InputError
from momab_dist.policies.scalarized_ucb import grid_weights
from tests.policies import plain
from tests.policies.cases import RANDOM, every_regime, regimes
from tests.reference.harness import cell, follow, run, states, stochastic
from tests.reference.statistics import assert_drawn_from, assert_mean

TENTHS = [(1 - i / 10, i / 10) for i in range(11)]
NOISY = RANDOM | {"noise": "gaussian", "sigma": 0.2}
any_size = pytest.mark.parametrize(("K", "D"), [(2, 1), (7, 3), (20, 2), (18, 6)])


def follow_learners(setup, weights, **given):
    """The transcription is told which learner the engine drew in each round."""
    drawn = states(setup, "learner").astype(int)
    queue = iter(drawn)

    def transcription(K, D, T):
        policy = plain.ScalarizedUCB(K, D, T, weights, **given)
        policy.learners = next(queue)
        return policy

    follow(setup, transcription, replicates=2)
    opening, count = len(weights) * setup.K, len(weights)
    assert (drawn[:, :opening] == np.arange(opening) // setup.K).all()
    later = drawn[:, opening:].ravel()
    assert_drawn_from(np.full((len(later), count), 1 / count), later)


@every_regime
@pytest.mark.parametrize("kind", ["linear", "chebyshev"])
def test_scalarized_ucb(regime, kind):
    follow_learners(cell({"name": "scalarized_ucb", "kind": kind}, regime), TENTHS, kind=kind)


@any_size
def test_scalarized_ucb_at_any_size(K, D):
    follow_learners(
        cell({"name": "scalarized_ucb", "alpha": 0.1}, NOISY, K=K, D=D), grid_weights(D), alpha=0.1
    )


def test_scalarized_ucb_with_the_user_s_weights_and_reference():
    given = {"kind": "chebyshev", "weights": [[2, 0, 1], [1, 1, 4]], "reference": [0.1, -0.2, 0.3]}
    follow_learners(cell({"name": "scalarized_ucb", **given}, NOISY, K=9, D=3), **given)


def test_only_chebyshev_finds_a_hollow_in_the_front():
    regime = stochastic([[1, 0.05], [0.05, 1], [0.4, 0.4]])
    for kind, (low, high) in {"linear": (0, 0.03), "chebyshev": (0.9, 1)}.items():
        policy = {"name": "scalarized_ucb", "kind": kind, "weights": [1, 1]}
        assert low < run(cell(policy, regime, T=50_000))["pulls"][:, 2].mean() / 50_000 < high


@pytest.mark.parametrize(("D", "count"), [(1, 1), (2, 11), (3, 10), (4, 11), (5, 6), (50, 51)])
def test_default_weights_hold_the_corners_and_the_centre(D, count):
    weights = grid_weights(D)
    assert weights.shape == np.unique(weights, axis=0).shape == (count, D)
    np.testing.assert_allclose(weights.sum(axis=1), 1)
    for wanted in [*np.eye(D), np.full(D, 1 / D)]:
        assert np.isclose(weights, wanted).all(axis=1).any()


@every_regime
@pytest.mark.parametrize("given", [{}, {"epsilon": 0.5, "decay": 0.97}, {"epsilon": 0}], ids=str)
def test_annealing_pareto(regime, given):
    follow(
        cell({"name": "annealing_pareto", **given}, regime),
        partial(plain.AnnealingPareto, **given),
        replicates=2,
    )


@any_size
def test_annealing_pareto_at_any_size(K, D):
    setup = cell({"name": "annealing_pareto", "decay": 0.98}, RANDOM, K=K, D=D)
    follow(setup, partial(plain.AnnealingPareto, decay=0.98), replicates=2)


@every_regime
@pytest.mark.parametrize("given", [{}, {"prior_variance": 0}], ids=str)
def test_pareto_kg(regime, given):
    follow(
        cell({"name": "pareto_kg", **given}, regime, T=300), partial(plain.ParetoKG, **given), replicates=2
    )


@any_size
def test_pareto_kg_at_any_size(K, D):
    follow(cell("pareto_kg", NOISY, K=K, D=D, T=300), plain.ParetoKG, replicates=1)


def follow_mix(setup, **given):
    kept = states(setup, "p")
    for history in follow(setup, partial(plain.MoOGDE, **given), replicates=2):
        np.testing.assert_allclose(
            kept[history.replicate, setup.K : -1], history.p[setup.K + 1 :], atol=1e-10
        )


@regimes("gaussian", "scaled", "equal")
def test_mo_ogde(regime):
    follow_mix(cell("mo_ogde", regime))


@any_size
def test_mo_ogde_with_parameters_at_any_size(K, D):
    given = {"delta": 0.6, "weights": np.linspace(3, 0.5, D).tolist()}
    follow_mix(cell({"name": "mo_ogde", **given}, NOISY, K=K, D=D), **given)


def test_mo_ogde_finds_the_fairest_mix():
    """Shares of 8/13 and 5/13 level the objectives; the second arm alone has the greater sum."""
    pulls = run(cell("mo_ogde", stochastic([[0.6, 0.1], [0.1, 0.9]]), T=200_000))["pulls"]
    assert pulls.mean(axis=0) / 200_000 == pytest.approx([8 / 13, 5 / 13], abs=0.01)


@every_regime
@pytest.mark.parametrize("alpha", [2, 0.02])
def test_width_guided(regime, alpha):
    setup = cell({"name": "width_guided", "alpha": alpha}, regime, T=300)
    follow(setup, partial(plain.WidthGuided, alpha=alpha), replicates=3)


@any_size
def test_width_guided_at_any_size(K, D):
    setup = cell({"name": "width_guided", "alpha": 0.1}, RANDOM, K=K, D=D, T=300)
    follow(setup, partial(plain.WidthGuided, alpha=0.1), replicates=2)


def test_width_guided_commits_for_ever_to_either_of_two_leaders():
    means = [[[1, 0], [0, 1], [0, 0]], [[0, 0], [0, 0], [1, 1]]]
    setup = cell({"name": "width_guided", "alpha": 0.01}, {"name": "adversarial", "means": means}, T=200)
    pulls = run(setup, 512)["pulls"]
    assert (np.sort(pulls) == [1, 1, 198]).all()
    assert_mean(pulls == 198, [0.5, 0.5, 0])


@pytest.mark.parametrize(
    ("policy", "complaint"),
    [
        ({"name": "scalarized_ucb", "weights": [[1, -1]]}, "must not be negative"),
        ({"name": "scalarized_ucb", "weights": [[1, 0], [0, 0]]}, "needs a positive one"),
        ({"name": "scalarized_ucb", "weights": [[1, 0], [1]]}, "rows of equal length"),
        ({"name": "scalarized_ucb", "weights": []}, "is empty"),
        ({"name": "scalarized_ucb", "weights": [[[1, 0]]]}, "a list of vectors"),
        ({"name": "scalarized_ucb", "weights": [[1, 0, 0]]}, "D = 2 numbers, not 3"),
        ({"name": "scalarized_ucb", "reference": [0, 0]}, "unless kind is chebyshev"),
        ({"name": "scalarized_ucb", "kind": "chebyshev", "reference": [0]}, "D = 2 numbers, not 1"),
        ({"name": "mo_ogde", "weights": [0.5, 1]}, "never rise"),
        ({"name": "mo_ogde", "weights": [1, -1]}, "not be negative"),
        ({"name": "mo_ogde", "weights": [1]}, "D = 2 numbers, not 1"),
        ({"name": "mo_ogde", "weights": []}, "D = 2 numbers, not 0"),
    ],
)
def test_bad_weights_are_refused(policy, complaint):
    with pytest.raises((InputError, ValueError), match=complaint):
        run(cell(policy, D=2))


@every_regime
def test_exploitative_pareto_ucb(regime):
    follow(cell("pareto_ucb_exploitative", regime, T=300), plain.ExploitativeParetoUCB, replicates=2)


@any_size
def test_exploitative_pareto_ucb_at_any_size(K, D):
    follow(cell("pareto_ucb_exploitative", NOISY, K=K, D=D, T=300), plain.ExploitativeParetoUCB, replicates=2)


@every_regime
def test_pf_lex(regime):
    setup = cell({"name": "pf_lex", "epsilon": 1.2}, regime, T=500)
    assert follow(setup, partial(plain.PFLex, epsilon=1.2), replicates=1)[0].policy.exploited > 100


@pytest.mark.parametrize(("K", "D", "given"), [(2, 1, {}), (3, 3, {"delta": 0.5}), (9, 5, {"epsilon": 1.5})])
def test_pf_lex_at_any_size(K, D, given):
    """The means span many times the range, so that chains break."""
    means = np.random.default_rng(K).integers(0, 3, (K, D)) * 1.5
    regime = stochastic(means, 0.2, range=[0, 1])
    follow(cell({"name": "pf_lex", **given}, regime, T=500), partial(plain.PFLex, **given), replicates=1)


def test_pf_lex_settles_ties_by_the_next_objective():
    means = [[0.5, 0.5, 0.1], [0.5, 0.1, 0.9], [0.1, 0.9, 0.9], [0.5, 0.5, 0.6]]
    assert run(cell("pf_lex", stochastic(means), T=10**6))["pulls"][:, 3].min() > 0.9 * 10**6
