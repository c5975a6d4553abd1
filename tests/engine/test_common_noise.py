"""Rewards by pull: policies meet the same noise, and that noise is independent wherever it should be."""

import numpy as np
import pytest
from scipy import stats

from momab_dist.engine.seeds import Seeds
from momab_dist.lanes.jit.widths import WIDE
from momab_dist.lanes.operators import reinterpret
from momab_dist.lanes.random import place, uniform_at
from tests.engine.test_distributions import REGIMES
from tests.lanes import probe
from tests.reference.harness import cell, means_by_round, run, stochastic, traced
from tests.reference.statistics import FALSE_ALARM, assert_mean, critical_z

ARMS = np.array([[0.7, 0.4], [0.6, 0.6], [0.6, 0.3], [0.5, 0.5], [0.4, 0.2]])


@pytest.mark.parametrize("regime", ["bernoulli", "gaussian", "scaled", "shared", "empirical"])
@pytest.mark.parametrize(
    ("policy", "adversary", "objectives"),
    [
        ({"name": "exp3p", "dimension": 1}, "none", [1]),
        ("pareto_ucb", "none", [0, 1]),
        ("exp3p", "ucb_attack", [0, 1]),
        ("round_robin", "pareto_ucb_attack", [0, 1]),
        ("pareto_thompson", {"name": "punisher", "strength": 0}, [0, 1]),
    ],
)
def test_the_nth_pull_of_an_arm_is_the_same_for_everyone(regime, policy, adversary, objectives):
    first = traced(cell("round_robin", REGIMES[regime], K=3, T=3000), 5)
    second = traced(cell(policy, REGIMES[regime], adversary, K=3, T=3000), 5)
    for arm in range(3):
        theirs = second.true[second.arm == arm][:1000, objectives]
        assert len(theirs)
        np.testing.assert_array_equal(theirs, first.true[first.arm == arm][: len(theirs), objectives])


def test_where_the_means_change_the_noise_is_the_same():
    noise = []
    for policy in ("round_robin", "exp3"):
        setup = cell(policy, REGIMES["phases"] | {"noise": "gaussian"}, T=3000)
        history, means = traced(setup), means_by_round(setup.regime.build(3, 2, setup.T, 0))
        drawn = history.true[:, 0] - means[np.arange(setup.T), history.arm, 0]
        noise.append([drawn[history.arm == arm][:20] for arm in range(3)])
    np.testing.assert_allclose(*noise, atol=1e-15)


@pytest.mark.parametrize("sigma", [None, 0.5])
@pytest.mark.parametrize(
    ("policy", "metric", "least"),
    [
        ("ucb", "stochastic_pareto_regret", 8),
        ("ucb", "pareto_regret", 8),
        ("pareto_ucb", "stochastic_pareto_regret", 4),
        ("pareto_ucb", "pareto_regret", 4),
    ],
)
def test_a_paired_comparison_needs_fewer_runs(policy, metric, least, sigma):
    regime = stochastic(ARMS if metric != "pareto_regret" else ARMS[:, [0, 0]], sigma)
    a, b = (run(cell({"name": policy, "alpha": alpha}, regime, T=5000), 2048)[metric] for alpha in (2, 1.5))
    assert (a.var() + b.var()) / (a - b).var() > least


@pytest.mark.parametrize("regime", ["gaussian", "phases"])
@pytest.mark.parametrize("policy", ["ucb", "pareto_ucb"])
def test_checkpoints_change_only_the_rewards_that_nobody_read(policy, regime):
    few, many = (run(cell(policy, REGIMES[regime], checkpoints=count)) for count in (1, 200))
    for name in ("pulls", "expected_collected", "expected_arm_totals", "stochastic_pareto_regret"):
        np.testing.assert_array_equal(few[name], many[name])
    read = slice(1 if policy == "ucb" else 2)
    np.testing.assert_array_equal(few["collected"][:, read], many["collected"][:, read])


class Table:
    def fill(self, run):
        for use in range(self.out.shape[0]):
            for d in range(self.out.shape[1]):
                for k in range(self.out.shape[2]):
                    for n in range(self.out.shape[3]):
                        index = place(k * self.arm_step, n - self.out.shape[3] // 2)
                        self.out[use, d, k, n] = uniform_at(reinterpret(self.keys[use, d]), index)


@pytest.fixture(scope="module", params=[1, 4096], ids=["neighbouring arms", "far arms"])
def uniforms(request):
    """[seed, instance, stream, objective, arm, pull, run], less their mean and over their deviation."""
    tables = []
    for seed, instance in np.ndindex(2, 2):
        seeds, out = Seeds(seed, 4, WIDE), probe.empty(3, 4, 12, 512)
        seeds.start(instance, range(WIDE))
        probe.run(Table, "fill", out=out, keys=seeds.values["words"], arm_step=request.param)
        tables.append(out.array[..., :16])
    return (np.reshape(tables, (2, 2, *tables[0].shape)) - 0.5) * np.sqrt(12)


def test_the_noise_is_uniform(uniforms):
    assert stats.kstest(uniforms.ravel() / np.sqrt(12) + 0.5, "uniform").pvalue > FALSE_ALARM
    assert len(np.unique(uniforms)) == uniforms.size


@pytest.mark.parametrize(
    "axis", range(7), ids=["seeds", "instances", "streams", "objectives", "arms", "pulls", "runs"]
)
def test_no_two_places_along_an_axis_are_correlated(uniforms, axis):
    """In the numbers, in their squares, and in their low digits. The same goes for the sum along the axis."""
    rows = np.moveaxis(uniforms, axis, 0).reshape(uniforms.shape[axis], -1)
    for values in (rows, rows**2, rows * 2**20 % 1):
        pairs = np.corrcoef(values)[np.triu_indices(len(values), 1)]
        assert np.abs(pairs).max() * np.sqrt(values.shape[1]) < critical_z(len(pairs))
    assert_mean(rows.sum(axis=0) ** 2, len(rows))
