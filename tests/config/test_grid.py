from itertools import product

import numpy as np

from momab_dist.config.sweep import read_sweep
from tests.config.support import BASE, MEANS, cell, cells, refusal


def axes(found):
    return [(c.K, c.D, c.T, c.regime.label, c.adversary.label, c.algorithm.label) for c in found]


def test_the_grid_is_the_product_of_the_axes():
    grid = {
        "K": [3, 5],
        "D": [1, 2],
        "T": [10, 20],
        "regime": ["stochastic", "adversarial"],
        "adversary": ["none", "ucb_attack"],
        "algorithm": ["ucb", "uniform"],
    }
    found = cells(**grid)
    assert sorted(axes(found)) == sorted(product(*grid.values()))
    assert len({c.id for c in found}) == 64


def test_defaults():
    only = cell()
    assert (only.adversary.label, only.seed, only.replicates, only.checkpoints) == ("none", 0, 32, 20)


def test_a_list_is_an_axis_only_where_the_parameter_takes_one_value():
    regime = {"name": "stochastic", "noise": "gaussian", "sigmas": [0.1, 0.2], "front": ["linear", "convex"]}
    found = cells(regime=regime, algorithm={"name": "ucb", "alpha": np.array([0.5, 1]), "dimension": [0, 1]})
    settings = {
        (c.regime.component.front, c.algorithm.component.alpha, c.algorithm.component.dimension)
        for c in found
    }
    assert len(found) == 8
    assert settings == set(product(["linear", "convex"], [0.5, 1], [0, 1]))
    assert {c.regime.component.sigmas for c in found} == {(0.1, 0.2)}


def test_instances_count_from_zero():
    found = cells(regime={"name": "stochastic", "instances": 3})
    assert [c.regime.component.instance for c in found] == [0, 1, 2]
    assert found[0].id == cell().id


def test_a_regime_with_its_own_means_runs_once_at_its_size():
    found = cells(K=[4, 5], D=[1, 3], regime=[{"name": "stochastic", "means": MEANS}, "stochastic"])
    assert [(c.K, c.D) for c in found] == [(3, 2), (4, 1), (4, 3), (5, 1), (5, 3)]
    assert cell(K=None, D=None, regime={"name": "stochastic", "benchmark": "drugan6"}).K == 6


def test_repeats_collapse():
    assert len(cells(T=[100, 1e2], algorithm=["ucb", {"name": "ucb", "alpha": [2, 2.0]}])) == 1


def test_include_overrides_keys_and_a_shared_cell_gets_the_most_replicates():
    found = cells(replicates=10, include=[{"T": [100, 200], "replicates": 50}, {"algorithm": "uniform"}])
    assert [(c.T, c.algorithm.label, c.replicates) for c in found] == [
        (100, "ucb", 50),
        (200, "ucb", 50),
        (100, "uniform", 10),
    ]


def test_the_top_level_may_hold_only_what_included_grids_share():
    shared = {key: value for key, value in BASE.items() if key != "algorithm"}
    found = read_sweep(shared | {"include": [{"algorithm": "ucb"}, {"algorithm": "uniform", "K": 9}]}).cells
    assert [(c.K, c.algorithm.label) for c in found] == [(3, "ucb"), (9, "uniform")]


def test_exclude_matches_sizes_names_parameters_and_labels():
    grid = {
        "K": [3, 5],
        "algorithm": [{"name": "ucb", "alpha": [1, 2]}, {"name": "uniform", "label": "chance"}],
    }

    def dropped(*exclude):
        kept = {(c.K, c.algorithm.label) for c in cells(**grid, exclude=list(exclude))}
        return {(c.K, c.algorithm.label) for c in cells(**grid)} - kept

    assert dropped({"K": 5, "algorithm": "ucb"}) == {(5, "ucb"), (5, "ucb(alpha=1)")}
    assert dropped({"algorithm": {"name": "UCB", "alpha": 2.0}}) == {(3, "ucb"), (5, "ucb")}
    assert dropped({"k": 3, "algorithm": ["chance", "ucb(alpha=1)"]}) == {(3, "chance"), (3, "ucb(alpha=1)")}


def test_an_included_grid_inherits_exclude_unless_it_has_its_own():
    grid = {"K": [3, 5], "exclude": {"K": 5}}
    assert [(c.K, c.T) for c in cells(**grid, include={"T": 7})] == [(3, 100), (3, 7)]
    assert [(c.K, c.T) for c in cells(**grid, include={"T": 7, "exclude": []})] == [(3, 100), (3, 7), (5, 7)]


def test_an_excluded_cell_need_not_be_valid():
    grid = {"D": [1, 2], "algorithm": {"name": "ucb", "dimension": 1}}
    assert "at K=3, D=1, T=100" in refusal(BASE | grid)
    assert cell(**grid, exclude={"D": 1}).D == 2


def test_mo_ks_is_told_the_regime_before_it_is_named():
    found = cells(regime=["stochastic", "adversarial"], algorithm="mo_ks")
    assert [c.algorithm.label for c in found] == ["mo_ks(s=0)", "mo_ks(s=1)"]
    assert found[0].id == cell(algorithm={"name": "mo_ks", "s": 0}).id
    named = cells(regime=["stochastic", "adversarial"], algorithm={"name": "mo_ks", "label": "known"})
    assert [c.algorithm.label for c in named] == ["known(s=0)", "known(s=1)"]


def test_a_parameter_goes_to_the_swept_values_on_which_it_has_an_effect():
    regime = {"name": "stochastic", "noise": ["bernoulli", "gaussian"], "sigma": [0.2, 0.3]}
    written_out = ["stochastic", *(regime | {"noise": "gaussian", "sigma": sigma} for sigma in (0.2, 0.3))]
    assert [c.spec for c in cells(regime=regime)] == [c.spec for c in cells(regime=written_out)]
    assert [c.regime.label for c in cells(regime=regime | {"label": "mine"})] == [
        "mine(noise=bernoulli)",
        "mine(noise=gaussian, sigma=0.2)",
        "mine(noise=gaussian, sigma=0.3)",
    ]


def test_a_parameter_with_no_effect_on_any_swept_value_is_refused():
    regime = {"name": "stochastic", "front": ["linear", "random"], "gap": 0.2, "sigma": 0.2}
    assert "`sigma` has no effect" in refusal(BASE | {"regime": regime})


def test_one_break_needs_no_list():
    regime = {"name": "adversarial", "means": [MEANS, MEANS[::-1]]}
    assert cell(regime=regime | {"breaks": 0.3}).id == cell(regime=regime | {"breaks": [0.3]}).id
