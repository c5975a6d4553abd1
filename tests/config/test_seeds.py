"""A list of seeds is a further axis."""

import pytest

from momab_dist import load, run_search, run_sweep, simulate
from momab_dist.errors import InputError
from tests.config.support import BASE, cell, cells, refusal


def test_each_seed_gives_the_cell_that_it_gives_alone():
    expected = [cell(K=K, seed=seed).id for K in (2, 3) for seed in (7, 0)]
    assert [each.id for each in cells(K=[2, 3], seed=[7, 0, 7])] == expected


def test_seeds_are_included_and_excluded():
    found = cells(K=[2, 3], seed=[0, 1], include=[{"K": 4, "seed": [5, 6]}], exclude=[{"K": 3, "seed": 1}])
    assert [(each.K, each.seed) for each in found] == [(2, 0), (2, 1), (3, 0), (4, 5), (4, 6)]
    assert "matches no cell" in refusal(BASE | {"seed": [0, 1], "exclude": [{"seed": 2}]})


def test_seeds_count_towards_the_limit():
    assert "1,001,000 cells are past" in refusal(BASE | {"seed": range(1001), "T": range(1, 1001)})


def test_a_sweep_stores_each_seed_s_runs(tmp_path):
    results = load(run_sweep(BASE | {"seed": [0, 4], "replicates": 3}, tmp_path, 0))
    alone = simulate("ucb", "stochastic", K=3, D=2, T=100, replicates=3, seed=4)
    assert results.filter(seed=4).runs["pareto_regret"].tolist() == alone["pareto_regret"].tolist()
    assert results.summary("pareto_regret", over="seed")["seeds"].tolist() == [2]


def test_simulate_and_a_search_take_one_seed(tmp_path):
    with pytest.raises(InputError, match=r"one cell.*seed=1\), then .*seed=2\)"):
        simulate("ucb", "stochastic", K=3, D=2, T=100, replicates=3, seed=[1, 2])
    with pytest.raises(InputError, match="seed: a search file has one seed"):
        run_search(
            {"K": 2, "D": 2, "T": 9, "algorithm": "ucb", "space": "stochastic", "seed": [0, 1]}, tmp_path
        )
