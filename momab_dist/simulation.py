"""One cell, in this process, with nothing stored."""

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from momab_dist.components.base import Component
from momab_dist.config.sweep import DEFAULT_CHECKPOINTS, read_sweep
from momab_dist.engine.runs import simulate_runs
from momab_dist.errors import InputError
from momab_dist.store.rows import to_frame

if TYPE_CHECKING:
    import pandas as pd

Written = str | Mapping[str, Any] | type[Component] | Component
File = str | os.PathLike[str]


def simulate(
    algorithm: Written,
    regime: Written,
    adversary: Written = "none",
    *,
    K: int | None = None,
    D: int | None = None,
    T: float,
    replicates: int,
    seed: int = 0,
    checkpoints: int | Sequence[float] = DEFAULT_CHECKPOINTS,
    plugins: File | Sequence[File] | None = None,
) -> "pd.DataFrame":
    """Run one cell on one core, and return the rows that a sweep would store: one for each replicate.

        simulate({"name": "ucb", "alpha": 0.5}, "stochastic", K=5, D=2, T=1e4, replicates=64)

    Args:
        algorithm, regime, adversary: Each is a name, a dict of `name` and parameters as in a sweep file,
            a class, or an instance.
        K, D: The numbers of arms and of objectives. A regime that brings its own means needs neither.
        T: The number of rounds.
        replicates: The number of runs.
        seed: Decides the generated instance and all the runs.
        checkpoints: How many log-spaced rounds the curves record, or which rounds.
        plugins: Python files whose components can then be named.
    """
    grid = {"algorithm": algorithm, "regime": regime, "adversary": adversary, "K": K, "D": D, "T": T}
    options = {"replicates": replicates, "seed": seed, "checkpoints": checkpoints, "plugins": plugins}
    cell, *others = read_sweep(grid | options).cells
    if others:
        raise InputError(
            f"simulate runs one cell, but the lists in its arguments make {len(others) + 1:,}: "
            f"({cell}), then ({others[0]}). Give one value each, or use run_sweep"
        )
    return to_frame(cell, simulate_runs(cell.setup(), range(cell.replicates)))
