"""Plug-ins that could be misread: each gives the right rows, or an error."""

import functools
import math
import random
import sqlite3

import numpy as np
import pyarrow.parquet as pq
import pytest
from scipy import stats

from momab_dist import (
    Adversary,
    Attack,
    IndexPolicy,
    InputError,
    LaneAttack,
    LanePolicy,
    LaneVectorPolicy,
    Policy,
    Regime,
    RunError,
    Schedule,
    State,
    VectorPolicy,
    pareto,
    simulate,
)
from momab_dist.lanes import best_arm, draw_arm, front_arm, is_dominated, mark_front
from momab_dist.policies.mo_ks import MOKS
from momab_dist.policies.thompson import Thompson
from momab_dist.policies.uniform import Uniform
from tests.plugins.test_single_run import interpreted
from tests.reference.harness import cell, stochastic, traced

REGIME = stochastic([[0.2, 0.3], [0.9, 0.8], [0.5, 0.5]], 0.1)


def play(policy, regime=REGIME, adversary="none", **options):
    return simulate(policy, regime, adversary, **{"T": 60, "replicates": 2} | options)


class Arithmetic(Policy):
    case: str

    m = State(dtype=int, fill=3)
    doubled = State(dtype=int, fill=1)
    counts = State("K", dtype=int, fill=1)

    def choose(self, run):
        value, unknown = 0.0, run.sums / run.pulls
        if self.case == "negative power":
            value = 2**-self.m
        if self.case == "negative powers":
            value = (2**-self.counts)[0]
        if self.case == "large power":
            value = run.T**run.t
        if self.case == "large product":
            self.doubled *= 4
        if self.case == "shift":
            value = 1 << (run.t + 10)
        if self.case == "modulo":
            value = run.T % (run.t - 1)
        if self.case == "integer":
            value = math.ceil(1 / run.pulls[0])
        if self.case == "logarithm":
            value = math.log(run.t - 1)
        if self.case == "argmax":
            value = np.argmax(unknown)
        if self.case == "argmin":
            value = unknown.argmin()
        if self.case == "argsort":
            value = np.argsort(unknown)[-1]
        if self.case == "front":
            value = pareto.front(unknown.reshape(-1, 1))[0]
        if self.case == "unassigned":
            for k in range(run.K):
                if run.sums[k] > 0:
                    best = k
            value = best
        return int(value > 0.1)


@pytest.mark.parametrize(
    ("case", "problem"),
    [
        ("negative power", r"write 2.0 \*\* n"),
        ("negative powers", r"write 2.0 \*\* n"),
        ("large power", "round 11 .* OverflowError"),
        ("large product", "round 32 .* OverflowError"),
        ("shift", "round 53 .* OverflowError"),
        ("modulo", "ZeroDivisionError"),
        ("integer", "cannot be made an integer"),
        ("logarithm", "math domain error"),
        ("argmax", "a NaN cannot be ranked"),
        ("argmin", "a NaN cannot be ranked"),
        ("argsort", "a NaN cannot be ranked"),
        ("front", "holds a NaN"),
        ("unassigned", "`best` is read before"),
    ],
)
def test_compiled_code_raises_where_it_would_part_from_python(case, problem):
    with pytest.raises(RunError, match=problem):
        play(Arithmetic(case=case))


@pytest.mark.filterwarnings("ignore:invalid value")
@pytest.mark.parametrize("case", ["argmax", "argmin", "argsort", "front"])
def test_plain_python_does_not_rank_a_nan_either(case):
    with pytest.raises(RunError, match=r"in round 1 of replicate 0, .*NaN"):
        play(interpreted(Arithmetic)(case=case))


class Dominance(VectorPolicy, opening=1):
    def choose(self, run):
        means = run.sums / run.pulls[:, None]
        leads = means[:, None, :] - means[None, :, :]
        beaten = ((leads >= 0).all(axis=2) & (leads.max(axis=2) > 0)).any(axis=0)
        if (beaten == pareto.front(means)).any():
            raise ValueError("that is not the front")
        return run.rng.choice(np.flatnonzero(~beaten))


def test_dominance_compiles_as_it_is_usually_written():
    compiled, plain = (
        play(policy, "stochastic", K=6, D=2).pulls for policy in (Dominance, interpreted(Dominance))
    )
    np.testing.assert_array_equal(np.stack(compiled), np.stack(plain))


class Helped(LaneVectorPolicy):
    case: str

    points = State("K", "D")
    by_arm = State("K")
    by_objective = State("D")
    scratch = State(2, "D")

    def choose(self, run):
        if self.case == "short marks":
            mark_front(self.points, self.by_objective, -1)
        if self.case == "favourite":
            mark_front(self.points, self.by_arm, run.K)
        if self.case == "short alive":
            front_arm(run.rng, self.points, self.by_objective, self.scratch)
        if self.case == "long point":
            is_dominated(self.points, self.by_arm)
        if self.case == "infinite":
            self.points[0, 0] = np.inf
            front_arm(run.rng, self.points, self.by_arm, self.scratch)
        if self.case == "total":
            self.by_arm[0] = 2
            draw_arm(run.rng, self.by_arm, 1.0)
        if self.case == "fraction":
            self.by_arm[run.rng.random()] = 1
        return best_arm(run.rng, self.by_arm)


@pytest.mark.parametrize("K", [40, 1000])
@pytest.mark.parametrize(
    ("case", "problem"),
    [
        ("short marks", r"on_front \[K\]"),
        ("favourite", "a likely dominator from"),
        ("short alive", r"alive \[K\]"),
        ("long point", "number of objectives"),
        ("infinite", "must be finite"),
        ("total", "their sum as `total`"),
        ("fraction", "not whole"),
    ],
)
def test_the_helpers_for_lanes_check_what_they_are_given(case, problem, K):
    with pytest.raises(RunError, match=problem):
        play(Helped(case=case), "stochastic", K=K, D=2)


class Planned(Attack):
    """It fixes α before the pull, as Algorithm 4 does: all of arm 1's reward."""

    alpha = State()

    def before(self, run, rewards):
        self.alpha = rewards[1, 0]

    def after(self, run, arm, reward):
        return self.alpha


class PlannedInLanes(LaneAttack):
    def after(self, run, arm, reward):
        return run.rewards[1, 0]


@pytest.mark.parametrize("attack", [Planned, PlannedInLanes])
def test_an_attack_reads_the_round_s_rewards(attack):
    history = traced(cell("uniform", REGIME, attack, T=200))
    attacked = (history.arm == 1) & (np.cumsum(history.arm == 2) > 0)
    assert attacked.sum() > 40
    np.testing.assert_array_equal(history.attack[attacked], history.true[attacked, 0])


class Idle(Adversary):
    def before(self, run, rewards):
        pass


def test_the_front_is_unknown_under_a_user_s_adversary():
    equal = stochastic([[0.5, 0.5]] * 5)
    assert play("uniform", equal, Idle)[["front_share", "unfairness"]].isna().all(axis=None)
    assert (play("uniform", equal, {"name": "punisher", "strength": 0}).front_share == 1).all()


class FirstArm(Thompson):
    def choose(self, run):
        return 0


class KnowsItsRegime(MOKS):
    s: int = 0


def test_a_built_in_never_plays_in_place_of_a_subclass_that_changes_it():
    assert play(FirstArm, stochastic([[0.1], [0.9]])).pulls[0].tolist() == [60, 0]
    with pytest.raises(
        InputError, match="hands over to GaussianThompson, so FirstArm's `choose` would be ignored"
    ):
        play(FirstArm)
    assert play(KnowsItsRegime).pulls[0].tolist() == play("ucb").pulls[0].tolist()


class Greedy(Uniform, opening=1):
    mean = State("K")

    def choose(self, run):
        for k in range(run.K):
            self.mean[k] = run.sums[k, 0] / run.pulls[k]
        return best_arm(run.rng, self.mean)


def largest_square(seen):
    return np.argmax(seen.squares / seen.pulls)


class Squares(Policy, opening=1):
    def choose(self, run):
        return largest_square(run)


@pytest.mark.parametrize("policy", [Greedy, Squares, interpreted(Squares)])
def test_a_policy_gets_what_it_reads_whatever_its_class_declares(policy):
    assert play(policy).pulls[0].tolist() == [1, 58, 1]


class Sampling(Policy, compile=False):
    def choose(self, run):
        return int(stats.gaussian_kde([0.0, 1.0]).resample(1)[0, 0] > 0.5)


class Seeded(Policy, compile=False):
    def choose(self, run):
        return np.argmax(stats.beta.rvs(1 + run.pulls, 1, random_state=run.rng))


def test_a_library_must_draw_from_the_run_s_generator():
    with pytest.raises(InputError, match=r"random_state=run\.rng"):
        play(Sampling)
    assert play(Seeded).collected[0].tolist() == play(Seeded).collected[0].tolist()


class FromFile(Regime):
    path: str

    def rewards(self, K, D, T, rng):
        return Schedule(np.loadtxt(self.path, ndmin=2))


class ArmFromFile(Policy, compile=False):
    path: str

    def choose(self, run):
        return int(np.loadtxt(self.path)[0])


def test_a_file_that_no_version_covers_is_refused(tmp_path):
    path = tmp_path / "numbers.txt"
    path.write_text("0\n1\n")
    for policy, regime in [("ucb", FromFile(path=str(path))), (ArmFromFile(path=str(path)), "stochastic")]:
        with pytest.raises(InputError, match=r"numbers\.txt while it runs.*DataFile"):
            play(policy, regime, K=2, D=1)


TABLE = np.zeros(1, dtype=int)


class Resolves(Policy):
    case: str

    memory = State()

    def resolve(self, problem):
        if self.case == "global":
            TABLE[0] += 1
        return {
            "random": {"arm": np.random.random()},
            "state": {"memory": 1},
            "dimension": {"dimension": 1},
        }.get(self.case, {})

    def choose(self, run):
        return TABLE[0]


@pytest.mark.parametrize(
    ("case", "problem"),
    [
        ("global", "changes a global"),
        ("random", "other values when called again"),
        ("state", "cannot set `memory`"),
        ("dimension", "cannot set `dimension`"),
    ],
)
def test_what_resolve_does_takes_effect_or_is_refused(case, problem):
    with pytest.raises(InputError, match=problem):
        play(Resolves(case=case))


class Remembers(IndexPolicy):
    calls = State()

    def index(self, run, arm):
        return arm.mean


class WholeLanes(LanePolicy):
    count = State(dtype=int)

    def choose(self, run):
        return 0


class Resizes(Thompson):
    successes = State("D")


class OwnStreams(Regime):
    def rewards(self, K, D, T, rng):
        return Schedule(rng.random((K, D)))

    def build(self):
        pass


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        ([Remembers], "only a formula"),
        ([WholeLanes], "lanes are always floats"),
        ([Resizes], "`successes` is used by a base class"),
        (["ucb", OwnStreams], "`build`, which would replace ours"),
    ],
)
def test_a_declaration_that_would_not_be_followed_is_refused(arguments, problem):
    with pytest.raises(InputError, match=problem):
        play(*arguments, K=3, D=2)


class Replaces(Policy, compile=False):
    def choose(self, run):
        run.sums = run.sums * 0.9
        return 0


def test_plain_python_cannot_replace_what_it_reads():
    with pytest.raises(RunError, match=r"run\.sums is read-only"):
        play(Replaces)


class Centres(Adversary):
    def before(self, run, rewards):
        rewards -= rewards[0]


def test_an_operation_in_place_may_overlap_its_operand():
    rows = play("uniform", {"name": "stochastic", "means": [0.25, 0.5, 1], "noise": "none"}, Centres)
    assert np.stack(rows.arm_totals[0]).ravel().tolist() == [0, 15, 45]


class Dice:
    def roll(self, sides):
        return random.randrange(sides)


class Rolls(Policy, compile=False):
    def choose(self, run):
        return Dice().roll(run.K)


DATABASE = sqlite3.connect(":memory:")


class FromDatabase(Regime):
    def rewards(self, K, D, T, rng):
        return Schedule(np.full((K, D), DATABASE.execute("select 0.5").fetchone()[0]))


@functools.cache
def read_means():
    return pq.read_table("means.parquet").to_pandas().to_numpy()


class FromParquet(Regime):
    def rewards(self, K, D, T, rng):
        return Schedule(read_means())


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        ([Rolls], "global generator"),
        (["ucb", FromDatabase], "uses DATABASE"),
        (["ucb", FromParquet], "pq.read_table"),
    ],
)
def test_an_outside_input_is_found_behind_classes_and_wrappers(arguments, problem):
    with pytest.raises(InputError, match=problem):
        play(*arguments, K=3, D=2)


class Indirect(Policy, compile=False):
    @classmethod
    def tuned(cls):
        return cls()

    def width(self):
        return 1

    @property
    def arm(self):
        return self.width()

    def draw(self, run):
        return stats.randint(self.arm, 2).rvs(None, run.rng)

    @np.errstate(all="ignore")
    def choose(self, run):
        return self.draw(run)


def test_a_method_may_be_called_from_a_property_or_a_decorated_method():
    assert play(Indirect.tuned()).pulls[0].tolist() == [0, 60, 0]
