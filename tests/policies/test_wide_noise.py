"""Under noise wider than a coin's the default radius grows with σ, and an alpha that is given does not."""

import json
from functools import partial
from math import log

import numpy as np
import pytest

from momab_dist import InputError, NoisyRegime, load, run_sweep, simulate
from momab_dist.config.cell import Restorer
from momab_dist.config.sweep import read_sweep
from momab_dist.policies.ucb import UCB
from tests.policies import plain
from tests.policies.cases import MEANS
from tests.policies.test_multi_objective import TENTHS, follow_learners
from tests.reference import adversaries, policies
from tests.reference.harness import cell, follow, run, stochastic

WIDE = stochastic([[0.5], [0]], 1)
COIN = stochastic([[0.5], [0]], 0.5)
TWO = {"name": "ucb", "alpha": 2}
NOISES = {  # each with its σ on the unit scale
    "equal": (stochastic(MEANS, 1.5), [1.5, 1.5]),
    "unequal": (stochastic(MEANS, noise="gaussian", sigmas=[0.2, 0.9]), [0.2, 0.9]),
    "far means": (stochastic(np.array(MEANS) * [10, 1] - 3, 4), [4 / 6, 4]),
    "tight range": (stochastic(MEANS, 0.4, range=[0.25, 0.75]), [0.8, 0.8]),
}
every_noise = pytest.mark.parametrize(("regime", "sigma"), NOISES.values(), ids=NOISES)


@every_noise
@pytest.mark.parametrize("dimension", [0, 1])
@pytest.mark.parametrize(
    ("name", "kind"), [("ucb", policies.UCB), ("mo_ks", policies.UCB), ("moss", plain.MOSS)]
)
def test_one_objective(name, kind, dimension, regime, sigma):
    setup = cell({"name": name, "dimension": dimension}, regime, T=300)
    follow(setup, partial(kind, dimension=dimension, sigma=sigma[dimension]), replicates=2)


@pytest.mark.parametrize(("name", "kind"), [("ucb", policies.UCB), ("moss", plain.MOSS)])
def test_a_random_objective_gets_its_own_radius(name, kind):
    regime, sigma = NOISES["unequal"]
    setup = cell({"name": name, "dimension": "random"}, regime, T=300)
    drawn = run(setup, 6)["dimension"].tolist()
    assert set(drawn) == {0, 1}
    transcriptions = (kind(5, 2, 300, dimension=d, sigma=sigma[d]) for d in drawn)
    follow(setup, lambda K, D, T: next(transcriptions))


@every_noise
@pytest.mark.parametrize("given", [{}, {"alpha": 2}], ids=["default", "given"])
def test_every_objective(regime, sigma, given):
    for name, kind in {"pareto_ucb": policies.ParetoUCB, "width_guided": plain.WidthGuided}.items():
        follow(
            cell({"name": name, **given}, regime, T=300), partial(kind, sigma=sigma, **given), replicates=2
        )
    follow_learners(cell({"name": "scalarized_ucb", **given}, regime, T=200), TENTHS, sigma=sigma, **given)


def test_width_guided_commits_by_each_objective_s_radius():
    regime = stochastic([[0.9, 0.9], [0, 0]], noise="gaussian", sigmas=[0.6, 0.1])
    histories = follow(cell("width_guided", regime, T=1000), partial(plain.WidthGuided, sigma=[0.6, 0.1]))
    assert {history.policy.committed for history in histories} == {0}


def test_the_attacker_knows_her_victim_s_radius():
    """With two arms, the only reward that she needs is the pulled one, which the transcription knows."""
    sigma = [0, 0.8]
    regime = stochastic([[0.9, 0.9], [0.1, 0.1]], noise="gaussian", sigmas=sigma)
    setup = cell("pareto_ucb", regime, {"name": "pareto_ucb_attack", "sigma": 0.01}, T=400)
    attack = partial(adversaries.ParetoUCBAttack, 2, 2, 0.01, (policies.default_alpha(sigma), log(4) / 4))
    histories = follow(setup, partial(policies.ParetoUCB, sigma=sigma), attack)
    assert all(history.attack.any() for history in histories)


@pytest.mark.parametrize("name", ["ucb", "pareto_ucb", "mo_ks", "moss", "scalarized_ucb", "width_guided"])
def test_a_small_shift_of_the_means_leaves_the_regret(name):
    regrets = [
        run(cell(name, stochastic(means, 1), T=10_000), 256)["stochastic_pareto_regret"]
        for means in ([[0.5], [0]], [[0.49], [-0.01]])
    ]
    np.testing.assert_allclose(*regrets)


def test_moss_does_not_lock_on_to_the_wrong_arm():
    assert run(cell("moss", WIDE, T=20_000), 4096)["pulls"][:, 1].max() < 2000


def cells(regime, algorithm):
    return read_sweep({"K": 3, "D": 1, "T": 50, "regime": regime, "algorithm": algorithm}).cells


@pytest.mark.parametrize(
    "regime",
    [
        "stochastic",
        "lower_bound",
        COIN,
        stochastic([[0.49], [-0.01]], 0.5),
        stochastic([[100], [0]], 30),
        {"name": "drifting", "noise": "gaussian", "sigma": 2, "range": [-2, 2]},
    ],
)
def test_under_ordinary_noise_alpha_2_is_the_default_cell(regime):
    (only,) = cells(regime, [TWO, "ucb", TWO | {"label": "mine"}])
    assert only.algorithm.label == "ucb"
    assert (
        json.loads(simulate(TWO, regime, K=3, D=1, T=50, replicates=1)["parameters"][0])["algorithm"]["alpha"]
        == 2
    )


class Noisy(NoisyRegime):
    def rewards(self, K, D, T, rng):
        return self.schedule(np.linspace(0, 1, K * D).reshape(K, D))


@pytest.mark.parametrize(
    "regime",
    [
        WIDE,
        stochastic([[100], [0]], 70),
        stochastic([[0.5], [0.4]], 0.2, range=[0.3, 0.6]),
        stochastic([[100], [0]], 70, normalize=True),
        {"name": "adversarial", "noise": "gaussian", "sigmas": [1]},
        Noisy(noise="gaussian", sigma=1),
    ],
)
def test_under_wide_noise_alpha_2_is_a_cell_of_its_own(regime):
    default, given = cells(regime, ["ucb", TWO])
    assert (default.algorithm.label, given.algorithm.label) == ("ucb", "ucb(alpha=2)")
    assert default.id != given.id
    assert (run(default.setup())["pulls"] != run(given.setup())["pulls"]).any()


def test_a_stored_cell_remembers_that_alpha_was_given():
    for one in cells(WIDE, ["ucb", TWO]):
        again = Restorer({}).cell(one.spec)
        np.testing.assert_equal(run(again.setup()), run(one.setup()))


@pytest.mark.parametrize(
    ("alpha", "labels"),
    [(2, ["mine", "mine(alpha=2)"]), ([1, 2], ["mine(alpha=1)", "mine(alpha=2)"] * 2)],
)
def test_a_user_s_label_serves_for_both_kinds_of_noise(alpha, labels):
    found = cells([COIN, WIDE], {"name": "ucb", "alpha": alpha, "label": "mine"})
    assert [one.algorithm.label for one in found] == labels


def test_the_dataset_holds_the_alpha_that_played(tmp_path):
    regimes = [COIN | {"label": "coin"}, WIDE | {"label": "wide"}]
    run_sweep({"T": 50, "regime": regimes, "algorithm": ["ucb", TWO]}, tmp_path, workers=0)
    for alpha, expected in {2: {("coin", "ucb"), ("wide", "ucb(alpha=2)")}, 8: {("wide", "ucb")}}.items():
        found = load(tmp_path, alpha=alpha).cells
        assert set(zip(found["regime"], found["algorithm"], strict=True)) == expected


def test_a_subclass_that_declares_alpha_has_given_it():
    class Declares(UCB):
        alpha: float = 2

    class Inherits(UCB):
        pass

    np.testing.assert_equal(run(cell(Declares, WIDE)), run(cell(TWO, WIDE)))
    np.testing.assert_equal(run(cell(Inherits, WIDE)), run(cell({"name": "ucb", "alpha": 8}, WIDE)))
    for policy, same in ((Inherits, "ucb"), (Inherits(alpha=2), TWO)):
        ours, theirs = (simulate(one, WIDE, T=500, replicates=4)["pareto_regret"] for one in (policy, same))
        assert ours.tolist() == theirs.tolist()


def test_sigmas_that_do_not_fit_are_still_named():
    regime = stochastic(MEANS, noise="gaussian", sigmas=[1, 1, 1], range=[[0, 1], [0, 2]])
    with pytest.raises(InputError, match="sigmas must be D = 2 numbers"):
        cells(regime, TWO)
