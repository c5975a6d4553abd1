import json

import numpy as np

from momab_dist.config.sweep import read_sweep
from momab_dist.engine.runs import simulate_runs
from momab_dist.store.rows import to_table
from momab_dist.store.schema import PACKED


def test_cells_of_different_shapes_keep_their_own_numbers():
    sweep = {"K": [2, 4], "D": [1, 3], "T": [3, 90], "replicates": 1, "algorithm": ["ucb", "uniform"]}
    cells = read_sweep(sweep | {"regime": ["stochastic", "adversarial"]}).cells
    results = [(cell, simulate_runs(cell.setup(), range(n % 3 + 1))) for n, cell in enumerate(cells)]
    table = to_table(results)
    table.validate(full=True)

    rows = iter(table.to_pylist())
    for cell, runs in results:
        for run in range(len(runs.columns["replicate"])):
            row = next(rows)
            assert (row["cell"], row["K"], row["D"], row["T"]) == (cell.id, cell.K, cell.D, cell.T)
            assert (row["dimension"] is None) == (row["algorithm"] == "uniform")
            assert (row["stochastic_pareto_regret"] is None) == (row["regime"] == "adversarial")
            assert json.loads(row["parameters"])["algorithm"]["name"] == row["algorithm"]
            for name in runs.columns.keys() - {"dimension", *PACKED.values()}:
                np.testing.assert_array_equal(np.array(row[name], float), runs.columns[name][run], name)
    assert next(rows, None) is None
