"""What `--dry-run` expects of ten unlike sweeps, beside the time that each then takes.

python -m benchmarks.estimates
"""

import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.scale import sweep
from benchmarks.timing import figure, print_table

PLUGINS = """
import time

import numpy as np

from momab_dist import Policy


class Greedy(Policy, name="greedy", opening=1):
    def choose(self, run):
        return run.rng.integers(run.K) if run.rng.random() < 0.1 else np.argmax(run.sums / run.pulls)


class Slow(Policy, name="slow", compile=False):
    def choose(self, run):
        time.sleep(0.005)
        return 0
"""
USUAL = {"K": 10, "D": 3, "regime": "stochastic", "algorithm": "ucb", "plugins": ["mine.py"]}
JOBS: dict[str, dict[str, Any]] = {
    "one tiny cell": {"T": 100},
    "one long run": {"T": 10**8, "replicates": 1},
    "many short runs": {"T": 100, "replicates": 400_000},
    "many small cells": {"T": 500, "K": 3, "regime": {"name": "stochastic", "instances": 10_000}},
    "a mixed grid": {
        "T": [10**3, 3 * 10**4],
        "K": [3, 30],
        "algorithm": ["exp3p", "pareto_ucb", "pareto_thompson"],
        "adversary": ["none", "pareto_ucb_attack"],
        "replicates": 64,
    },
    "100,000 phases": {
        "T": 10**5,
        "D": 20,
        "regime": {"name": "drifting", "phases": 10**5},
        "replicates": 128,
    },
    "20,000 arms": {"T": 60_000, "K": 20_000, "D": 2, "replicates": 16},
    "2,000 checkpoints": {"T": 10**4, "K": 100, "D": 20, "checkpoints": 2000, "replicates": 256},
    "a compiled plug-in": {"T": 10**6, "algorithm": "greedy", "replicates": 128},
    "a slow plain-Python plug-in": {"T": 20, "algorithm": "slow", "replicates": 128},
}
_UNITS = {"s": 1, "min": 60, "h": 3600}


def rows(scratch: Path) -> Iterator[list[str]]:
    for number, (name, grid) in enumerate(JOBS.items()):
        (folder := scratch / str(number)).mkdir()
        (folder / "mine.py").write_text(PLUGINS)
        dry = sweep(folder, USUAL | grid, "--dry-run")
        amount, unit = re.findall(r"time +about ([\d.]+) (\w+)", dry.output)[0]
        expected, taken = float(amount) * _UNITS[unit], sweep(folder, USUAL | grid).seconds
        yield [name, figure(dry.seconds), figure(expected), figure(taken), figure(expected / taken)]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print_table(
            ["seconds", "the dry run", "its estimate", "the sweep", "estimate ÷ sweep"], rows(Path(scratch))
        )
