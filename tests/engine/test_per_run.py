"""`instance: per_run`: replicate r is the very run that `instance: r` gives it."""

from typing import Literal

import numpy as np
import pytest

from momab_dist import Adversary, InputError, Regime, Schedule, Table, load, run_sweep
from tests.plots.reading import says
from tests.reference import order
from tests.reference.harness import cell, run, traced
from tests.reference.statistics import assert_mean


class Random(Regime):
    instance: int | Literal["per_run"] = 0
    flaw: str = ""

    def rewards(self, K, D, T, rng):
        means = rng.random((2, K, D))
        if self.flaw == "table":
            return Table(rng.random((T, K, D)))
        return Schedule(
            means * (9 if self.flaw == "range" else 1),
            [rng.integers(T) if self.flaw == "phases" else T // 3, T],
            "gaussian",
            rng.random() if self.flaw == "noise" else 0.1,
        )


class Halves(Adversary):
    def before(self, run, rewards):
        rewards[np.argmax(run.means[:, 0])] *= 0.5


REGIMES = {
    "stochastic": {"name": "stochastic"},
    "random": {
        "name": "stochastic",
        "front": "random",
        "noise": "gaussian",
        "range": [-1, 3],
        "normalize": True,
    },
    "trap": {"name": "adversarial", "noise": "none"},
    "skipped phase": {"name": "adversarial", "front": "random", "breaks": [0.5, 0.5]},
    "drifting": {"name": "drifting", "phases": 70},
    "constrained": {"name": "constrained"},
    "lower_bound": {"name": "lower_bound"},
    "plug-in": {"name": Random},
    "table": {"name": Random, "flaw": "table"},
}


def on(instance, regime, policy="ucb", adversary="none", **sizes):
    name, settings = regime["name"], {key: value for key, value in regime.items() if key != "name"}
    settings["instance"] = instance
    regime = settings | {"name": name} if isinstance(name, str) else name(**settings)
    return cell(policy, regime, adversary, **{"K": 7, "D": 3, "T": 300, "seed": 4} | sizes)


@pytest.mark.parametrize("regime", REGIMES)
@pytest.mark.parametrize(
    "players",
    [
        ({"name": "ucb", "dimension": "random"}, "none"),
        ("pareto_ucb", "oracle_attack"),
        ("exp3p", "punisher"),
        ("ucb", Halves),
    ],
    ids=str,
)
def test_replicate_r_meets_instance_r(regime, players):
    together = run(on("per_run", REGIMES[regime], *players), 37)
    for r in (0, 5, 36):
        alone = run(on(r, REGIMES[regime], *players), [r])
        np.testing.assert_equal({name: values[[r]] for name, values in together.items()}, alone)


@pytest.mark.parametrize("regime", ["stochastic", "trap", "table"])
def test_a_replay_is_on_the_run_s_own_instance(regime):
    ours, theirs = traced(on("per_run", REGIMES[regime]), 9), traced(on(9, REGIMES[regime]), 9)
    np.testing.assert_equal(vars(ours), vars(theirs))


def test_each_run_is_scored_against_its_own_front():
    found = run(on("per_run", REGIMES["random"]), 40)
    for means, pulls, regret in zip(
        found["expected_arm_totals"] / 300, found["pulls"], found["stochastic_pareto_regret"], strict=True
    ):
        assert regret == pytest.approx(
            sum(n * order.distance(mean, means) for n, mean in zip(pulls, means, strict=True))
        )


def test_the_regret_of_uniform_on_random_instances_is_known():
    """The best of K uniform means is K / (K + 1) on average."""
    found = run(on("per_run", {"name": "stochastic", "front": "random"}, "uniform", D=1), 4096)
    assert_mean(found["stochastic_pareto_regret"], 300 * (7 / 8 - 1 / 2))


@pytest.mark.parametrize("flaw", ["range", "phases", "noise"])
def test_instances_that_differ_in_more_than_their_means_are_refused(flaw):
    with pytest.raises(InputError, match=f"may differ only in their means, but 0 and 1 differ in .*{flaw}"):
        run(on("per_run", {"name": Random, "flaw": flaw}))


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    regimes = [{"name": "stochastic", "front": "random", "instance": [0, 1, 2, "per_run"]}]
    sweep = {
        "K": [3, 5, 8],
        "D": 2,
        "T": 200,
        "regime": regimes,
        "algorithm": ["ucb", "exp3"],
        "replicates": 40,
    }
    return load(run_sweep(sweep, tmp_path_factory.mktemp("per_run"), workers=0, progress=False))


def test_intervals_are_over_the_runs_instances_and_never_pooled_with_numbered_ones(results):
    own = results.filter(instance="per_run")
    for method, arguments in (("summary", ()), ("curves", ()), ("compare", ("ucb", "exp3"))):
        averaged = getattr(results, method)(*arguments, over="instance")
        is_per_run = averaged["regime"].str.contains("per_run")
        assert set(averaged["instances"][is_per_run]) == {40}
        assert set(averaged["instances"][~is_per_run]) == {3}
        np.testing.assert_array_equal(
            averaged[is_per_run][["low", "high"]], getattr(own, method)(*arguments)[["low", "high"]]
        )
    growth = own.growth("K", "stochastic_pareto_regret")
    assert (growth["low"] < growth["high"]).all()


def test_a_figure_counts_no_such_cell_as_left_out(results):
    assert "Left out" not in says(results.filter(K=3).plot.curves("pareto_regret", over="instance"))


def test_what_needs_one_instance_is_left_out_or_refused(results):
    for over in (None, "instance", "seed"):
        pseudo = results.summary("pareto_pseudo_regret", over=over)
        assert len(pseudo)
        assert not pseudo["regime"].str.contains("per_run").any()
        with pytest.raises(InputError, match="not defined"):
            results.filter(instance="per_run").summary("pareto_pseudo_regret", over=over)
    with pytest.raises(InputError, match="every run has other arms"):
        results.filter(instance="per_run").plot.arms()
