"""Components written for one run. Compiled, a policy must play the very run that it plays in Python."""

import bdb
from functools import partial
from pathlib import Path
from typing import ClassVar, Literal

import numpy as np
import pytest
from scipy import stats

import momab_dist
from momab_dist import (
    Adversary,
    Attack,
    LaneAdversary,
    LaneAttack,
    NoisyRegime,
    Policy,
    State,
    VectorPolicy,
    pareto,
)
from tests.reference import adversaries, policies
from tests.reference.harness import assert_columns, cell, follow, replayed, run, stochastic, traced

MEANS = [[0.8, 0.3], [0.3, 0.8], [0.6, 0.6], [0.2, 0.1]]
TABLE = replayed(MEANS, 0.1, 300, range=[0, 1])


def interpreted(policy):
    return type(policy)(policy.__name__, (policy,), {"__module__": __name__}, compile=False)


def softmax(x):
    weights = np.exp(x - x.max())
    return weights / weights.sum()


class MyExp3P(Policy, clips=True):
    gains = State("K")
    p = State("K")

    def resolve(self, problem):
        rate = np.sqrt(np.log(problem.K) / (problem.T * problem.K))
        return {"beta": rate, "eta": 0.95 * rate, "gamma": 1.05 * rate * problem.K}

    def choose(self, run):
        self.p = (1 - self.gamma) * softmax(self.eta * self.gains) + self.gamma / run.K
        return run.rng.choice(run.K, p=self.p)

    def learn(self, run, arm, reward):
        self.gains += self.beta / self.p
        self.gains[arm] += reward / self.p[arm]


class MyParetoUCB(VectorPolicy, opening=1):
    def choose(self, run):
        radius = np.sqrt(2 * np.log(run.t * (run.D * run.K) ** 0.25) / run.pulls)
        index = run.sums / run.pulls[:, None] + radius[:, None]
        return run.rng.choice(np.flatnonzero(pareto.front(index)))


@pytest.mark.parametrize("form", [lambda policy: policy, interpreted], ids=["compiled", "interpreted"])
@pytest.mark.parametrize(("policy", "plain"), [(MyExp3P, policies.Exp3P), (MyParetoUCB, policies.ParetoUCB)])
def test_against_the_transcription(policy, plain, form):
    setup = cell(form(policy), TABLE, {"name": "ucb_attack", "sigma": 0.1}, T=300)
    assert_columns(setup, follow(setup, plain, partial(adversaries.UCBAttack, 4, 2, 0.1), 2))


class Sampler(VectorPolicy, opening=2, needs_squares=True):
    """A little of everything that the manual promises."""

    weights: list[float] = [0.3, 0.7]  # noqa: RUF012
    kind: Literal["normal", "beta"] = "normal"
    cap: float | None = None
    patience: ClassVar[int] = 3

    last = State(dtype=int, fill=-1)
    streak = State(dtype=int)
    rested = State("K", dtype=bool)
    latest = State("K", "D")

    @staticmethod
    def blend(means, weights):
        return means[:, 0] * weights[0] + np.min(means, axis=1) * weights[1]

    def draws(self, run, scale=1.0):
        n = run.pulls[:, None]
        if self.kind == "beta":
            return run.rng.beta(1 + np.abs(run.sums), n)
        return run.rng.normal(run.sums / n, scale * np.sqrt(run.squares) / n + run.sigma[1] / n)

    def start(self, run):
        self.rested[run.rng.integers(1, run.K)] = True

    def choose(self, run):
        if self.streak >= self.patience and self.cap is None:
            return run.rng.choice([k for k in range(run.K) if k != self.last])
        scores = self.blend(self.draws(run, scale=0.5), self.weights) - pareto.gaps(self.latest)
        return np.argmax(scores - 0.1 * self.rested)

    def learn(self, run, arm, reward):
        self.streak = self.streak + 1 if arm == self.last else 0
        self.last = arm
        for d in range(run.D):
            self.latest[arm, d] = reward[d]


@pytest.mark.parametrize("given", [{}, {"kind": "beta", "weights": [1, 0]}])
def test_compiled_and_interpreted_play_the_same_runs(given):
    compiled, plain = (
        run(cell(policy(**given), stochastic(MEANS, 0.2), T=150), [40, 3, 7])
        for policy in (Sampler, interpreted(Sampler))
    )
    np.testing.assert_equal(compiled, plain)
    assert len({tuple(pulls) for pulls in compiled["pulls"]}) == 3


@pytest.mark.parametrize("dimension", [1, "random", "burn_in"])
def test_a_run_reads_its_own_objective_whatever_its_neighbours(dimension):
    together = run(cell(MyExp3P(dimension=dimension), stochastic(MEANS), T=400), 34)
    alone = run(cell(interpreted(MyExp3P)(dimension=dimension), stochastic(MEANS), T=400), [33, 2])
    np.testing.assert_equal(alone, {name: values[[33, 2]] for name, values in together.items()})


class BayesUCB(Policy, compile=False):
    history: list = []  # noqa: RUF012

    def start(self, run):
        self.pulled = {}

    def choose(self, run):
        return np.argmax(stats.beta.ppf(1 - 1 / (run.t + 1), 1 + run.sums, 1 + run.pulls - run.sums))

    def learn(self, run, arm, reward):
        self.history.append(reward)
        self.pulled[arm] = self.pulled.get(arm, 0) + 1
        assert len(self.history) == run.t
        assert self.pulled[arm] == run.pulls[arm]


def test_an_interpreted_policy_can_call_scipy_and_keep_anything_for_its_own_run():
    assert (run(cell(BayesUCB, stochastic(MEANS), T=200), 2)["pulls"].argmax(axis=1) == 0).all()


def test_a_debugger_stops_in_an_interpreted_policy():
    setup, rounds = cell(interpreted(MyExp3P), K=2, T=3), []
    run(setup, 1)

    class Debugger(bdb.Bdb):
        def user_line(self, frame):
            if self.break_here(frame):
                rounds.append(frame.f_locals["run"].t)
            self.set_continue()

    debugger = Debugger()
    debugger.set_break(__file__, MyExp3P.choose.__code__.co_firstlineno + 1)
    debugger.runcall(run, setup, 1)
    debugger.clear_all_breaks()
    assert rounds == [1, 2, 3]


class MyPunisher(Adversary):
    def before(self, run, rewards):
        if run.t > 1:
            for d in range(run.D):
                rewards[run.arm, d] *= 0.5


class Grudge(Adversary):
    last = State(dtype=int, fill=-1)

    def before(self, run, rewards):
        for d in range(run.D if self.last >= 0 else 0):
            rewards[self.last, d] *= 0.5

    def after(self, run, arm, reward):
        self.last = arm


class LanePunisher(LaneAdversary):
    def before(self, run):
        for d in range(run.D if run.t > 1 else 0):
            run.rewards[run.arm, d] *= 0.5


@pytest.mark.parametrize("adversary", [MyPunisher, Grudge, LanePunisher])
def test_an_adversary_changes_true_rewards(adversary):
    setup = cell("ucb", TABLE, adversary, T=300)
    histories = follow(setup, policies.UCB, partial(adversaries.Punisher, 0.5), 2)
    assert_columns(setup, histories)


class MyAttack(Attack):
    def after(self, run, arm, reward):
        n = run.pulls[self.target]
        if run.t <= run.K or n == 0:
            return 0
        bar = (
            run.shown[self.target] / n - 2 * np.sqrt(0.02 / n * np.log(np.pi**2 * run.K * n**2 / 0.15)) - 0.1
        )
        return max(0, (run.shown[arm] + reward - (run.pulls[arm] + 1) * bar).max())


def test_an_attack_is_held_to_its_target_budget_and_bound():
    setup = cell("exp3p", TABLE, MyAttack(target=2, budget=9, bounded=True), T=300)
    plain = partial(adversaries.UCBAttack, 4, 2, 0.1, target=2, budget=9, floor=0)
    histories = follow(setup, policies.Exp3P, plain, 2)
    assert_columns(setup, histories, target=2)
    assert histories[0].attack.sum() == pytest.approx(9)


class Oracle(Attack):
    def after(self, run, arm, reward):
        return run.means[arm, 0] * (run.rng.random() < 0.5)


class Blanket(LaneAttack):
    def after(self, run, arm, reward):
        return reward[0]


def test_an_attack_sees_this_phase_s_means_and_the_pull():
    phases = np.array([MEANS, MEANS[::-1]])
    history = traced(cell("uniform", {"name": "adversarial", "means": phases}, Oracle, T=400))
    means = phases[(history.round > 200).astype(int), history.arm, 0]
    assert ((history.attack == means) | (history.attack == 0)).all()
    assert 100 < np.count_nonzero(history.attack) < 200
    history = traced(cell("ucb", stochastic(MEANS), Blanket))
    assert not history.shown[4:][history.arm[4:] != 3, 0].any()


class Seasons(NoisyRegime):
    seasons: int = 4

    def rewards(self, K, D, T, rng):
        return self.schedule(rng.random((self.seasons, K, D)))


def test_a_regime_is_plain_python():
    setup = cell("ucb", Seasons(seasons=5, noise="none"))
    means = setup.regime.build(5, 2, 500, 0).means
    assert means.shape == (5, 5, 2)
    np.testing.assert_allclose(run(setup)["arm_totals"][0], 100 * means.sum(axis=0))


def test_a_policy_from_a_notebook_cell_is_compiled_afresh_when_the_cell_is_run_again():
    source = "class Fixed(Policy):\n    def choose(self, run):\n        return ARM"
    for arm in (1, 2):
        scope = {"Policy": Policy, "ARM": arm, "__name__": "__main__"}
        exec(compile(source, "<cell>", "exec"), scope)
        rows = momab_dist.simulate(scope["Fixed"], stochastic(MEANS), T=10, replicates=1)
        assert rows.pulls[0][arm] == 10


@pytest.mark.parametrize("name", ["ucb_v", "elimination", "pareto_greedy"])
@pytest.mark.slow
def test_the_shipped_examples_keep_the_contract(name):
    file = Path(__file__).parents[2] / "sweeps" / "custom_policy.py"
    assert "learns an easy instance" in momab_dist.check_policy(name, plugins=file)
