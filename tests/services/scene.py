"""A sweep whose longest runs a test can slow down, so that a signal lands inside one of them."""

import json
import os
import re

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from momab_dist.store.folder import Folder
from tests.sweep.helpers import ordered

needs_services = pytest.mark.skipif(
    "MOMAB_TEST_SERVICES" not in os.environ,
    reason="needs the Slurm and the S3 server that `make test-services` starts",
)

PLUGIN = """
import pathlib, time

import numpy as np

from momab_dist import Policy, State


class Drowsy(Policy, name="drowsy", compile=False):
    scores = State("K")

    def choose(self, run):
        if run.T > 1000 and pathlib.Path("slow").exists():
            time.sleep(0.004)
            if run.t == 500:
                pathlib.Path("underway").touch()
        return run.rng.integers(run.K) if run.rng.random() < 0.2 else np.argmax(self.scores)

    def learn(self, run, arm, reward):
        self.scores[arm] += 0.01 * (reward - self.scores[arm])
"""

SWEEP = {
    "plugins": ["drowsy.py"],
    "replicates": 2,
    "K": 3,
    "D": 2,
    "T": [100, 200, 300, 400, 500, 30_000],
    "regime": "stochastic",
    "algorithm": "drowsy",
}
RUNS = 12


def write_sweep(folder):
    """While the folder has a file `slow`, a long run takes two minutes. At round 500 it makes `underway`."""
    (folder / "drowsy.py").write_text(PLUGIN)
    (folder / "sweep.yaml").write_text(json.dumps(SWEEP))
    return folder / "sweep.yaml"


def tables(out):
    """Every stored row, duplicates included, on a disk or on S3."""
    folder = Folder(out)
    return [pq.read_table(folder.read(name)) for name in folder.names("runs")]


def check_interrupted(out, log):
    """A signal has stopped the sweep inside a long run. Gives the number of finished runs, all stored."""
    assert "Traceback (most" not in log
    [kept] = map(int, re.findall(r"interrupted after (\d+) run", log))
    assert sum(map(len, tables(out))) == kept < RUNS
    assert Folder(out).names("snapshots")
    return kept


def check_finished(out, undisturbed):
    assert ordered(pa.concat_tables(tables(out))).equals(undisturbed)
    assert not Folder(out).names("snapshots")
