"""Corruptions, and attacks beside an adversary that changes true rewards, against their transcriptions."""

import json
from functools import partial

import numpy as np
import pytest

from momab_dist import Adversary, Corruption, InputError, RunError, State, load, replay, run_sweep, simulate
from momab_dist.housekeeping.export import export_folder
from momab_dist.store.folder import Folder
from tests.engine.test_adversaries import MEANS, TABLE, VICTIMS, T, every_victim, hold
from tests.reference import adversaries as plain
from tests.reference.harness import cell, follow, run, stochastic, traced


@every_victim
@pytest.mark.parametrize("options", [{}, {"budget": 17.3}, {"target": 1, "budget": 40}])
def test_flip(victim, options):
    setup = cell(victim, TABLE, {"name": "flip", **options}, T=T)
    hold(setup, VICTIMS[victim], partial(plain.flip, **{"target": 3} | options), 2)


def test_flip_goes_by_the_range_and_spends_its_budget_to_the_end():
    low, high = np.array([-5.0, 0]), np.array([20.0, 2])
    regime = stochastic(MEANS * [10, 1], 0.3, range=[[-5, 20], [0, 2]])
    setup = cell("pareto_ucb", regime, {"name": "flip", "budget": 500}, T=T)
    follow(setup, VICTIMS["pareto_ucb"], partial(plain.flip, 3, 500, low, high), replicates=2)
    np.testing.assert_allclose(run(setup)["attack_cost"], 500, rtol=1e-14)


class Swap(Corruption):
    rounds = State()

    def after(self, run, arm, reward):
        self.rounds += 1
        if self.rounds % 3 == 0:
            reward[0] += 0.7 * run.high[0] * (arm == run.target)
            return reward
        return 2 * reward[::-1]


def swap(reward, arm, t):
    return reward + np.array([0.7 * (arm == 3), 0]) if t % 3 == 0 else 2 * reward[::-1]


@pytest.mark.parametrize(
    ("options", "limits"), [({}, {}), ({"budget": 9}, {"budget": 9}), ({"bounded": True}, {"ends": (0, 1)})]
)
def test_a_user_s_corruption(options, limits):
    hold(
        cell("pareto_ucb", TABLE, Swap(**options), T=T),
        VICTIMS["pareto_ucb"],
        partial(plain.Corruption, swap, **limits),
    )


class Constant(Corruption):
    shown: float = 0.25

    def after(self, run, arm, reward):
        return self.shown / (run.t != 7) if self.shown < 0 else self.shown


class Forgets(Corruption):
    def after(self, run, arm, reward):
        reward += 1


def test_one_number_is_shown_in_every_objective():
    assert (traced(cell("ucb", "stochastic", Constant)).shown == 0.25).all()


class Inverts(Corruption):
    def after(self, run, arm, reward):
        if arm == run.target:
            return np.ones(run.D)
        return 1 - reward


def test_branches_may_return_different_arrays():
    rounds = traced(cell("round_robin", "stochastic", Inverts(target=1)))
    np.testing.assert_array_equal(rounds.shown, np.where(rounds.arm[:, None] == 1, 1, 1 - rounds.true))


def test_a_corruption_s_mistakes_are_named():
    with pytest.raises(RunError, match="in round 7 of replicate 0, Constant showed a reward of -inf"):
        run(cell("ucb", "stochastic", Constant(shown=-1)))
    with pytest.raises(InputError, match="does the method return a value"):
        run(cell("ucb", "stochastic", Forgets))


@pytest.mark.parametrize("victim", ["ucb", "pareto_ucb"])
@pytest.mark.parametrize(
    ("attack", "transcription"),
    [
        ({"name": "punisher+flip", "budget": 30}, partial(plain.flip, 3, 30)),
        ({"name": "ucb_attack + punisher", "sigma": 0.1}, partial(plain.UCBAttack, 4, 2, 0.1)),
        ({"name": "punisher+pareto_ucb_attack", "sigma": 0.1}, None),
    ],
)
def test_the_punisher_with_an_attack(victim, attack, transcription):
    index = (2, np.log(8) / 4) if victim == "pareto_ucb" else (0.09, 0)
    transcription = transcription or partial(plain.ParetoUCBAttack, 4, 2, 0.1, index)
    setup = cell(victim, TABLE, attack | {"strength": 0.3}, T=T)
    hold(setup, VICTIMS[victim], lambda: plain.Both(plain.Punisher(0.3), transcription()), 2)


def test_the_oracle_knows_the_means_that_the_punisher_has_changed():
    rounds = traced(cell("uniform", stochastic([[0.9], [0.6]]), "punisher+oracle_attack", T=200))
    arm, last, attack = rounds.arm[20:], rounds.arm[19:-1], rounds.attack[20:]
    np.testing.assert_allclose(attack[(arm == 0) & (last == 1)], 0.9 - 0.3 + 0.1)
    np.testing.assert_allclose(attack[(arm == 0) & (last == 0)], 0)


PLUGIN = """
from momab_dist import Adversary

class Halve(Adversary, name="halve"):
    arm: int = 0

    def before(self, run, rewards):
        rewards[self.arm] *= 0.5
"""


def test_a_combination_with_a_plug_in_is_swept_replayed_and_exported(tmp_path):
    (tmp_path / "mine.py").write_text(PLUGIN)
    sweep = {"K": 3, "D": 2, "T": 80, "replicates": 3, "regime": "stochastic", "algorithm": "ucb"}
    sweep |= {"plugins": "mine.py", "adversary": {"name": "halve+flip", "arm": 1, "budget": [2, 5]}}
    (tmp_path / "sweep.yaml").write_text(json.dumps(sweep))
    results = load(run_sweep(tmp_path / "sweep.yaml", tmp_path / "out", 0))
    chosen = results.filter(budget=5)
    assert chosen.cells["adversary"].item() == "halve+flip(arm=1, budget=5)"
    assert chosen.runs["attack_cost"].tolist() == [5] * 3
    assert chosen.runs["dynamic_pareto_regret"].isna().all()
    rounds = replay(tmp_path / "out", chosen.cells["cell"].item(), 0)
    assert set(rounds["true_0"][rounds["arm"] == 1]) == {0, 0.5}
    assert export_folder(tmp_path / "out", Folder(tmp_path / "exported"))[1] == []


class AlsoBudgeted(Adversary, name="also_budgeted"):
    budget: float = 1

    def before(self, run, rewards):
        rewards *= 0.5


@pytest.mark.parametrize(
    ("adversary", "cause"),
    [
        ("flip+ucb_attack", "are no such pair"),
        ("none+flip", "are no such pair"),
        ("punisher+flop", "flip"),
        ("also_budgeted+flip", "both have the parameter `budget`"),
        ({"name": "punisher+flip", "strength": 2}, "strength"),
        ({"name": "punisher+flip", "target": 9}, "target is 9"),
    ],
)
def test_a_bad_combination_is_refused(adversary, cause):
    with pytest.raises(InputError, match=cause):
        simulate("ucb", "stochastic", adversary, K=3, D=2, T=10, replicates=1)
