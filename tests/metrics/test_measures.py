"""The measures and their curves, against hand-worked values and plain transcriptions."""

from itertools import permutations

import numpy as np
import pytest
from scipy.optimize import linprog

from momab_dist import InputError, load, replay, run_sweep, simulate
from momab_dist.metrics import METRICS
from momab_dist.metrics.base import OTHER_COLUMNS
from momab_dist.store.schema import RUNS
from tests.reference.order import distance, front

SIX = "dynamic_pareto_regret effective_pareto_regret kl_unfairness lexicographic_regret gini_regret "
SIX += "scalarized_regret"
DRUGAN = {"name": "stochastic", "benchmark": "drugan6"}


def best_mix(points, rows):
    """max over mixes q of the least of rows·(qᵀ·points)."""
    gains, K = np.array(rows) @ points.T, len(points)
    limits = np.c_[-gains, np.ones(len(gains))], np.zeros(len(gains))
    return -linprog([0] * K + [-1], *limits, [[1] * K + [0]], [1], [(0, None)] * K + [(None, None)]).fun


def transcribed(means, arms, is_iid):
    """The measures after a history: `means` [t, K, D] of each round, and the `arms` [t] pulled."""
    (t, K, D), pulls = means.shape, np.bincount(arms, minlength=means.shape[1])
    E, c, weights = means.sum(axis=0), means[np.arange(t), arms].sum(axis=0), 0.5 ** np.arange(D)
    optimal = front(E.round(9))
    with np.errstate(divide="ignore"):
        kl = np.log(t / (optimal.sum() * pulls[optimal])).mean()
    gaps = [max(0, best_mix(means[0] - means[0, i], np.eye(D))) if is_iid else np.nan for i in range(K)]
    return {
        "dynamic_pareto_regret": sum(distance(means[s, arms[s]], means[s]) for s in range(t)),
        "effective_pareto_regret": pulls @ gaps,
        "kl_unfairness": kl,
        "lexicographic_regret": max(map(tuple, E.round(9))) - c,
        "gini_regret": best_mix(E, list(permutations(weights))) - np.sort(c) @ weights,
        "scalarized_regret": E.mean(axis=1).max() - c.mean(),
        "pull_share": pulls / t,
        "pulls": pulls,
        "front_share": pulls[optimal].sum() / t,
    }


def means_of(K, phases):
    means = np.random.default_rng(K).random((phases, K, 3)).round(1)  # with ties
    return (
        {"name": "adversarial", "means": means} if phases > 1 else {"name": "stochastic", "means": means[0]}
    )


@pytest.mark.parametrize("adversary", ["none", "punisher", "punisher+ucb_attack"])
@pytest.mark.parametrize("policy", ["ucb", "pareto_thompson"])
@pytest.mark.parametrize(("K", "phases"), [(4, 1), (4, 3), (35, 2), (9, 24), (4, 120)])
def test_every_measure_and_curve_is_the_transcription_s(K, phases, policy, adversary):
    regime, T = means_of(K, phases), 120
    rows = simulate(policy, regime, adversary, T=T, replicates=3, checkpoints=[1, 7, 40, 61])
    arms = replay(rows.iloc[2])["arm"].to_numpy()
    means = np.reshape(regime["means"], (phases, K, 3)).repeat(T // phases, axis=0)
    if adversary != "none":
        means[np.arange(1, T), arms[:-1]] *= 0.5
    points = [
        transcribed(means[:t], arms[:t], phases == 1 and adversary == "none") for t in rows["checkpoints"][0]
    ]
    for name in points[0]:
        found = load(rows).arrays(name, f"curve_{name}")
        np.testing.assert_allclose(
            found[f"curve_{name}"][2], [p[name] for p in points], 1e-9, 1e-9, err_msg=name
        )
        np.testing.assert_allclose(found[name][2], points[-1][name], 1e-9, 1e-9, err_msg=name)


@pytest.mark.parametrize("adversary", ["none", "punisher"])
@pytest.mark.parametrize(
    "regime", [{"name": "stochastic", "front": "concave"}, {"name": "drifting", "phases": 7}]
)
def test_each_run_is_measured_on_its_own_instance(regime, adversary):
    names, size = [f"curve_{name}" for name in SIX.split()], {"K": 5, "D": 2, "T": 70}
    together = load(
        simulate("round_robin", regime | {"instance": "per_run"}, adversary, **size, replicates=40)
    )
    alone = load(simulate("round_robin", regime | {"instance": 37}, adversary, **size, replicates=1))
    for name, values in together.arrays(*names).items():
        np.testing.assert_allclose(values[37], alone.arrays(name)[name][0], 1e-12, 1e-12, err_msg=name)


@pytest.mark.parametrize("scale", [1, 1e-9, 1e9])
def test_the_effective_gaps_of_drugan_and_nowe_s_instance(scale):
    means = scale * np.array([(0.55, 0.5), (0.53, 0.51), (0.52, 0.54), (0.5, 0.57), (0.51, 0.51), (0.5, 0.5)])
    regime = {"name": "stochastic", "means": means, "noise": "none"}
    rows = simulate(
        "round_robin", regime, T=6, replicates=1, checkpoints=6, metrics="effective_pareto_regret"
    )
    gaps = np.diff(rows["curve_effective_pareto_regret"][0], prepend=0) / scale
    assert gaps.round(5).tolist() == [0, 0.0075, 0.00083, 0, 0.01917, 0.02917]


def test_arms_on_a_flat_front_have_no_effective_gap():
    rows = simulate(
        "uniform", "stochastic", K=60, D=4, T=500, replicates=4, metrics="effective_pareto_regret"
    )
    means = np.stack(rows["expected_arm_totals"][0])
    on_front = {"name": "stochastic", "means": means[front(means)] / 500}
    assert (
        not load(simulate("uniform", on_front, T=500, replicates=4))
        .read("effective_pareto_regret")
        .any(axis=None)
    )


def test_weights_of_the_user_s_choosing():
    metrics = [
        {"name": "scalarized_regret", "weights": [3, 1], "label": "tilted"},
        {"name": "gini_regret", "weights": [1, 0]},
        {"name": "gini_regret", "weights": [1, 0.5], "label": "usual"},
        "gini_regret",
    ]
    regime = {"name": "stochastic", "means": [[1, 0], [0, 1], [0.25, 0.25]]}
    (row,) = simulate("round_robin", regime, T=30, replicates=1, metrics=metrics).to_dict("records")
    assert row["tilted"] == pytest.approx(90 - 4 * 12.5)
    assert row["gini_regret(weights=[1 0])"] == pytest.approx(15 - 12.5)
    np.testing.assert_allclose(row["curve_usual"], row["curve_gini_regret"])
    with pytest.raises(InputError, match="D = 2 numbers"):
        simulate("ucb", regime, T=30, replicates=1, metrics={"name": "gini_regret", "weights": [1]})


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    sweep = {"K": [3, 6], "D": [1, 2], "T": [5, 300, 70_000], "replicates": 5, "algorithm": ["ucb", "exp3"]}
    return run_sweep(sweep | {"regime": ["stochastic", "adversarial"]}, tmp_path_factory.mktemp("out"), 0)


@pytest.mark.parametrize(
    "name", [*SIX.replace("lexicographic_regret", "lexicographic_regret[0]").split(), "pull_share[2]"]
)
def test_a_folder_of_many_sizes_gives_what_simulate_does(folder, name):
    results = load(folder)
    curves, summary = results.curves(name), results.summary(name)
    ends = curves[curves["round"] == curves["T"]]
    np.testing.assert_allclose(ends["mean"], summary["mean"], 1e-12, 1e-12)
    regime = "stochastic" if name.startswith("effective") else "adversarial"
    alone = load(simulate("exp3", regime, K=6, D=2, T=70_000, replicates=5)).curves(name)
    np.testing.assert_allclose(
        curves["mean"][curves["cell"] == alone["cell"][0]], alone["mean"], 1e-12, 1e-12
    )
    long = results.filter(T=70_000, K=3, D=2)
    assert len(long.compare("ucb", "exp3", name))
    assert long.plot.curves(name).axes


def test_a_summary_shows_the_dynamic_regret_where_the_stochastic_one_is_null(folder):
    shown = load(folder).summary().groupby("regime")["metric"].unique().map(list).to_dict()
    assert shown == {
        "stochastic": ["pareto_regret", "stochastic_pareto_regret", "front_share"],
        "adversarial": ["pareto_regret", "dynamic_pareto_regret", "front_share"],
    }


def test_an_infinite_unfairness_has_an_infinite_mean_and_no_comparison():
    results = load([simulate(name, DRUGAN, T=8, replicates=50) for name in ("uniform", "round_robin")])
    summary = results.summary("kl_unfairness").set_index("algorithm")
    assert summary.loc["uniform", ["mean", "worst", "quantile"]].tolist() == [np.inf] * 3
    assert np.isnan(summary.loc["uniform", "low"])
    assert summary.loc["round_robin", "mean"] == pytest.approx(np.log(2) / 2)
    with pytest.raises(InputError, match="not a finite number"):
        results.compare("uniform", "round_robin", "kl_unfairness")


def test_a_curve_that_was_too_large_to_keep_says_so():
    results = load(simulate("uniform", "drifting", K=300, D=10, T=100, replicates=2))
    assert len(results.summary("gini_regret")) == 1
    assert len(results.curves("pull_share[0]")) == 20
    with pytest.raises(InputError, match="checkpoints × K × D of at most 50,000"):
        results.curves("lexicographic_regret[0]")


def test_the_reserved_names_are_the_dataset_s():
    assert set(OTHER_COLUMNS) == {n for n in RUNS.names if not n.startswith(("curve_", "packed_"))} - set(
        METRICS
    )
