"""What the engine does when a run stops, in every way of writing a policy."""

import numpy as np
import pytest

from momab_dist import (
    InputError,
    LanePolicy,
    Metric,
    Policy,
    RunError,
    State,
    check_policy,
    load,
    replay,
    simulate,
)
from momab_dist.engine.block import Block
from momab_dist.engine.resolved import ResolvedSetup
from momab_dist.engine.runs import begin, resume
from momab_dist.engine.stragglers import Passes
from momab_dist.lanes import broadcast
from momab_dist.policies.ape import APE
from tests.identification.identifiers import Compiled, Formula, InLanes, Plain
from tests.reference import identification as plain
from tests.reference.harness import cell, run, stochastic, traced
from tests.reference.order import distance, front

MEANS = np.array([[0.6, 0.2], [0.5, 0.9], [0.3, 0.3], [0.55, 0.6]])
REGIME = stochastic(MEANS)
RANDOM = {"name": "stochastic", "front": "random", "instance": "per_run"}
NEED_OTHER_ARMS = ["pareto_regret", "min_dimension_regret", "post_attack_regret_1", "post_attack_regret_2"]


def assert_same(first, second, runs=slice(None)):
    assert first.keys() == second.keys()
    for name, values in first.items():
        np.testing.assert_array_equal(values[runs], second[name], err_msg=name)


def test_every_way_of_writing_gives_the_same_rows():
    in_lanes = run(cell(InLanes, REGIME, T=200), 40)
    assert 0 < in_lanes["stopped"].mean() < 1
    for other in (Compiled, Plain):
        assert_same(in_lanes, run(cell(other, REGIME, T=200), 40))


@pytest.mark.parametrize("policy", [InLanes, Compiled, Formula])
def test_a_users_identifier_keeps_the_contract(policy):
    assert "is deterministic" in check_policy(policy, learns=False)


@pytest.mark.parametrize("policy", [InLanes, Plain])
def test_a_stopped_runs_totals_are_those_of_its_pulls(policy):
    rows = simulate(policy, REGIME, T=200, replicates=12, checkpoints=[4, 50, 100], metrics=["gini_regret"])
    gaps = np.array([distance(mean, MEANS) for mean in MEANS])
    for _, row in rows.iterrows():
        rounds = replay(row)
        rewards, pulls = rounds[["true_0", "true_1"]].to_numpy(), np.bincount(rounds["arm"], minlength=4)
        first_objective = np.bincount(rounds["arm"], rewards[:, 0])
        assert row["stopping_time"] == len(rounds)
        assert row["stopped"] == (abs(first_objective[0] - first_objective[1]) >= 6)
        assert row["answer"].tolist() == (first_objective >= first_objective[0]).tolist()
        assert row["pulls"].tolist() == pulls.tolist()
        assert row["collected"].tolist() == rewards.sum(axis=0).tolist()
        assert row["front_share"] == pytest.approx(pulls[front(MEANS)].sum() / len(rounds))
        assert row["scalarized_regret"] == pytest.approx(0.7 * len(rounds) - pulls @ MEANS.mean(axis=1))
        so_far = [gaps[rounds["arm"][:t]].sum() for t in row["checkpoints"]]
        assert row["curve_stochastic_pareto_regret"] == pytest.approx(so_far)
        assert row["curve_gini_regret"][-1] == pytest.approx(row["gini_regret"])
        assert row[NEED_OTHER_ARMS].isna().tolist() == [row["stopped"]] * 4
        is_over = row["stopped"] & (row["checkpoints"] >= len(rounds))
        assert np.isnan(row["curve_pareto_regret"]).tolist() == is_over.tolist()
    shares = load(rows).read("curve_pull_share")["curve_pull_share"]
    assert np.array([np.stack(curve) for curve in shares]).sum(axis=2) == pytest.approx(1)


@pytest.mark.parametrize("options", [{}, {"epsilon": 0.15}, {"epsilon": 0.15, "k": 2}], ids=str)
def test_an_answer_is_judged_as_defined(options):
    regime = RANDOM | {"noise": "gaussian", "sigma": 0.3, "range": [-0.5, 1]}
    rows = simulate({"name": "ape"} | options, regime, K=6, D=3, T=40, replicates=60)
    assert 0 < rows["correct"].mean() < 1
    for _, row in rows.iterrows():
        means, answer = np.stack(row["expected_arm_totals"]) / row["stopping_time"], row["answer"]
        optimal = front(means)
        assert row["correct"] == plain.is_correct(answer, means, **options) == row["curve_correct"][-1]
        assert row["jaccard"] == pytest.approx((answer & optimal).sum() / (answer | optimal).sum())
        lost = plain.volume(means[optimal], -0.5) - plain.volume(means[answer], -0.5)
        assert row["hypervolume_gap"] == pytest.approx(lost, abs=1e-12)
        assert row["complexity"] == pytest.approx((plain.gaps(means)[0] ** -2.0).sum())


def test_a_hypervolume_that_would_take_too_long_is_null():
    rows = simulate("ege", RANDOM, K=15, D=30, T=100, replicates=2)
    assert rows["hypervolume_gap"].isna().all()


@pytest.mark.parametrize(("policy", "means"), [("pareto_thompson", MEANS), ("ucb", MEANS[:, :1])])
def test_any_other_policy_answers_with_the_front_of_its_averages(policy, means):
    setup = cell(policy, stochastic(means), T=60, checkpoints=(1, 3, 20))
    columns, optimal = run(setup, 8), front(means)
    assert np.isnan(columns["stopped"]).all()
    for replicate in range(8):
        history = traced(setup, replicate)
        for place, t in enumerate(columns["checkpoints"][0]):
            pulled, answer = np.unique(history.arm[:t]), np.zeros(4, dtype=bool)
            answer[pulled] = front(np.array([history.true[:t][history.arm[:t] == k].mean(0) for k in pulled]))
            assert columns["curve_correct"][replicate, place] == (answer == optimal).all()
            assert (
                columns["curve_jaccard"][replicate, place]
                == (answer & optimal).sum() / (answer | optimal).sum()
            )
        assert columns["answer"][replicate].tolist() == answer.tolist()


@pytest.mark.parametrize(
    ("policy", "regime", "adversary"),
    [
        ("ucb", "stochastic", "none"),
        ("pareto_ucb", "drifting", "none"),
        ("pareto_ucb", "stochastic", "punisher"),
    ],
)
def test_there_is_no_answer_without_every_objective_or_a_fixed_front(policy, regime, adversary):
    rows = simulate(policy, regime, adversary, K=3, D=2, T=30, replicates=2, metrics="hypervolume_gap")
    assert rows[["correct", "jaccard", "stopped", "stopping_time", "hypervolume_gap"]].isna().all(axis=None)


@pytest.mark.parametrize("adversary", ["none", {"name": "ace_attack", "budget": 5}], ids=["none", "attack"])
def test_putting_slow_runs_off_changes_no_row(adversary, monkeypatch):
    setup, passes = (
        ResolvedSetup(cell({"name": "ape", "epsilon": 0.03}, RANDOM, adversary, K=4, T=60_000)),
        [],
    )
    begin_pass = Passes._begin
    monkeypatch.setattr(Passes, "_begin", lambda *given: passes.append(given[1]) or begin_pass(*given))
    together = begin(setup, range(150)).play_all(150).columns
    assert len(passes) > 2
    block = Block(setup, range(150))
    block.play(setup.T)
    while block.next_turn():
        block.play(setup.T)
    assert_same(together, block.columns())


def test_passes_continue_from_a_snapshot_after_any_step():
    setup = ResolvedSetup(cell({"name": "ape", "epsilon": 0.03}, RANDOM, K=4, T=300_000))
    simulation, covered = begin(setup, range(5, 75)), 0
    while not simulation.finished:
        block = simulation.block
        simulation = resume(setup, range(5, 75), block.width, block.snapshot(10**8))
        covered += simulation.step()
    assert covered == 70 * setup.T
    assert_same(simulation.take_runs().columns, run(setup.given, range(5, 75)))


class Pulled(Metric, name="pulled"):
    count = State()

    def observe(self, run, arm, reward):
        self.count += 1

    def value(self, T):
        return self.count + T / 1000


def test_a_users_metric_stops_with_the_run():
    rows = simulate(InLanes, REGIME, T=200, replicates=20, metrics=Pulled)
    assert rows["pulled"].to_numpy() == pytest.approx(1.001 * rows["stopping_time"].to_numpy())


class LostAfterItsStop(InLanes):
    level = State()

    def choose(self, run):
        return np.where(np.isnan(self.level), -1.0, broadcast((run.t - 1) % run.K))

    def should_stop(self, run):
        self.level = np.where(abs(run.sums[0, 0] - run.sums[1, 0]) >= 6, np.nan, self.level)
        return np.isnan(self.level)


def test_what_a_lane_does_after_its_stop_is_ignored():
    assert_same(run(cell(LostAfterItsStop, REGIME, T=200), 20), run(cell(InLanes, REGIME, T=200), 20))


class Walks(LanePolicy, opening=1):
    at = State()

    def choose(self, run):
        return self.at

    def learn(self, run, arm, reward):
        self.at += run.sums[self.at] >= 5

    def should_stop(self, run):
        return self.at == run.K


def test_code_in_lanes_never_meets_a_round_after_its_stop():
    setup = cell(Walks(dimension="random"), RANDOM, T=20_000)
    together = run(setup, 40)
    for replicate in (0, 21, 39):
        assert_same(together, run(setup, [replicate]), [replicate])


class Endless(APE):
    def should_stop(self, run):
        return False


def test_a_subclass_may_change_the_stop_alone():
    rows = simulate(Endless, stochastic([0.5, 0.45, 0.4]), T=500, replicates=4)
    assert (
        np.stack(rows["pulls"]).tolist()
        == run(cell("ape", stochastic([0.5, 0.45, 0.4])), 4)["pulls"].tolist()
    )


class OnlyAnswers(Policy, compile=False):
    def choose(self, run):
        return (run.t - 1) % run.K

    def answer(self, run):
        return run.sums == run.sums.max()


def test_a_policy_that_only_answers_has_t_as_its_budget():
    rows = simulate(OnlyAnswers, stochastic([[0.1, 0.1], [0.9, 0.9]]), T=50, replicates=3)
    assert rows[["stopped", "correct"]].all(axis=None)
    assert rows["stopping_time"].tolist() == [50] * 3
    assert (rows["pareto_regret"] > 0).all()


@pytest.mark.parametrize("T", [1, 3, 4, 5])
@pytest.mark.parametrize("policy", ["ape", "pareto_elimination", "ege", Plain])
def test_a_cap_in_the_opening_pulls(policy, T):
    rows = simulate(policy, REGIME, T=T, replicates=3)
    assert set(rows["stopped"]) == {policy == "ege" and T >= 4}
    assert set(rows["stopping_time"]) == {4 if policy == "ege" and T >= 4 else T}


class ListsArms(Compiled):
    def answer(self, run):
        return np.arange(run.K)


class ListsArmsInPython(ListsArms, compile=False):
    pass


class CountsAnswers(InLanes):
    calls = State()

    def answer(self, run, chosen):
        self.calls += 1


class CountsAnswersInPython(Plain):
    def answer(self, run):
        self.calls = run.t
        return run.pulls > 0


class HasEpsilon(Compiled):
    epsilon: float = 0.5


@pytest.mark.parametrize(
    ("policy", "reason"),
    [
        (ListsArms, "K booleans"),
        (ListsArmsInPython, "K booleans"),
        (CountsAnswers, "read-only"),
        (CountsAnswersInPython, "leave `self` as it is"),
        (HasEpsilon, "relaxes_answer=True"),
    ],
)
def test_a_mistake_is_refused(policy, reason):
    with pytest.raises((InputError, RunError), match=reason):
        simulate(policy, REGIME, T=20, replicates=1)


class KeepsAnAnswer(Policy, compile=False):
    answer = State()

    def choose(self, run):
        return 0


def test_a_state_called_answer_is_no_method():
    assert simulate(KeepsAnAnswer, "drifting", K=2, D=2, T=5, replicates=1)["stopped"].isna().all()
