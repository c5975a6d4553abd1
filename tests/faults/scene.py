"""A sweep with a plug-in and a data file, whose cells a test can hold up or crash."""

import json
import os

from tests.pool.command import Command

LEVELS = 16
REPLICATES = 64
LAST = LEVELS - 1

PLUGIN = """
import os, pathlib, signal, sys, time

import numpy as np

from momab_dist import Regime, Schedule
from momab_dist.tables.source import DataFile


class Staged(Regime, name="staged"):
    file: DataFile
    level: int = 0

    def rewards(self, K, D, T, rng):
        if "default_worker" in sys.argv[0]:  # in an actor
            pathlib.Path(f"reached.{self.level}.{os.getpid()}").touch()
            if pathlib.Path(f"crash.{self.level}").exists():
                os.kill(os.getpid(), signal.SIGKILL)
            while pathlib.Path(f"hold.{self.level}").exists():
                time.sleep(0.02)
        means = np.array(self.file.content.split(), dtype=float).reshape(K, D)
        return Schedule(means + self.level / 100)
"""

SWEEP = {
    "plugins": ["staged.py"],
    "replicates": REPLICATES,
    "K": 3,
    "D": 2,
    "T": 200_000,
    "regime": {"name": "staged", "file": "means.txt", "level": list(range(LEVELS))},
    "algorithm": "exp3p",
}

MOMAB = "from momab_dist.cli import main; main()"


def write_sweep(folder):
    """In a folder apart, which is on no worker's import path."""
    inputs = folder / "inputs"
    inputs.mkdir(exist_ok=True)
    (inputs / "staged.py").write_text(PLUGIN)
    (inputs / "means.txt").write_text("0.7 0.2  0.2 0.7  0.1 0.1")
    (inputs / "sweep.yaml").write_text(json.dumps(SWEEP))
    return inputs / "sweep.yaml"


def sweep(folder, *options, environment=os.environ):
    arguments = ["sweep", write_sweep(folder), "--out", "out", *options]
    return Command(folder, "-c", MOMAB, *arguments, environment=environment)


def reached(folder, level):
    """The processes that have begun this level's cell."""
    return {int(path.suffix[1:]) for path in folder.glob(f"reached.{level}.*")}
