"""`run_tuning` on `pareto_ucb`'s `alpha`, beside a fine grid on the same unseen instances."""

import tempfile
import time

import numpy as np

from benchmarks.timing import print_table
from momab_dist import load, run_sweep, run_tuning

METRIC = "stochastic_pareto_regret"
SETTING = {"K": 5, "D": 2, "T": 5000, "regime": {"name": "stochastic", "front": "random", "instances": 32}}
LOW, HIGH, GRID_POINTS = 0.001, 4, 49


def row(seed: int) -> list[str]:
    keys = SETTING | {"seed": seed, "objective": METRIC}
    algorithm = {"name": "pareto_ucb", "alpha": {"low": LOW, "high": HIGH, "log": True}}
    with tempfile.TemporaryDirectory() as out:
        began = time.perf_counter()
        outcome = run_tuning(keys | {"algorithm": algorithm}, out, progress=False)
        seconds = time.perf_counter() - began
        default, tuned = outcome.summary()["mean"]
        (unseen,) = set(load(out).cells["seed"])
    algorithm["alpha"] = np.geomspace(LOW, HIGH, GRID_POINTS).tolist()
    with tempfile.TemporaryDirectory() as out:
        run_sweep(SETTING | {"seed": unseen, "algorithm": algorithm, "checkpoints": 1}, out, progress=False)
        best = load(out).runs.groupby("algorithm")[METRIC].mean().min()
    regrets = (f"{regret:.2f}" for regret in (default, tuned, best))
    alpha = outcome.winners[0].parameters["alpha"]
    return [str(seed), f"{alpha:g}", *regrets, f"{tuned / best:.2f}", f"{seconds:.0f}"]


if __name__ == "__main__":
    print_table(
        ["seed", "`alpha`", "default", "tuned", "grid's best", "tuned ÷ best", "seconds"], map(row, range(3))
    )
