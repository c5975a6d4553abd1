"""examples/slurm.sbatch under a real Slurm."""

import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest

from tests.pool.command import CHECKOUT
from tests.pool.processes import eventually, processes_in
from tests.services.scene import RUNS, check_finished, check_interrupted, needs_services, write_sweep

pytestmark = [pytest.mark.slow, needs_services]


class Array:
    def __init__(self, folder, *options, arguments=()):
        """Submit the script with these options of sbatch. The `arguments` go to `momab sweep`."""
        self.folder, self.temp = folder, tempfile.TemporaryDirectory()
        self.deadline = time.monotonic() + 300
        script = CHECKOUT / "examples" / "slurm.sbatch"
        self.id = subprocess.check_output(
            ["sbatch", "--parsable", *options, script, "sweep.yaml", "--out", "out", *arguments],
            cwd=folder,
            env=os.environ | {"PYTHONPATH": str(CHECKOUT), "TMPDIR": self.temp.name},
            text=True,
        ).strip()

    def __enter__(self):
        return self

    def __exit__(self, *error):
        subprocess.run(["scancel", "--quiet", self.id], check=True)
        eventually(lambda: not processes_in(self.folder), 30)
        with self.temp:
            assert list(Path(self.temp.name).glob("*ray*")) == []

    def field(self, name):
        """What Slurm says of each task."""
        return re.findall(rf"\b{name}=(\S+)", self.control("show", "job"))

    def control(self, *words):
        return subprocess.check_output(["scontrol", *words, self.id], text=True)

    def log(self, task=0):
        return (self.folder / f"slurm-{self.id}_{task}.out").read_text()

    def wait(self):
        """The state of each task, once all have ended."""
        while {"PENDING", "RUNNING", "COMPLETING"} & set(states := self.field("JobState")):
            assert time.monotonic() < self.deadline, states
            time.sleep(0.5)
        return states


@pytest.fixture
def folder(tmp_path):
    """It has a .venv, as the top of a checkout does."""
    (tmp_path / ".venv").symlink_to(sys.prefix)
    write_sweep(tmp_path)
    return tmp_path.resolve()


def computed(log):
    return sum(map(int, re.findall(r"stored (\d+) run", log)))


def test_the_tasks_of_an_array_share_the_sweep(folder, undisturbed):
    with Array(folder, "--array=1-3", "--cpus-per-task=1") as array:
        assert array.wait() == ["COMPLETED"] * 3
    shares = [computed(array.log(task)) for task in (1, 2, 3)]
    assert min(shares) > 0
    assert sum(shares) == RUNS
    check_finished(folder / "out", undisturbed)


def test_after_a_time_limit_an_array_of_another_size_finishes(folder, undisturbed):
    (folder / "slow").touch()
    with Array(folder, "--array=0", "--cpus-per-task=2", "--time=1") as array:
        assert array.wait() == ["TIMEOUT"]
    assert (folder / "underway").exists()
    kept = check_interrupted(folder / "out", array.log())

    (folder / "slow").unlink()
    with Array(folder, "--array=0-1", "--cpus-per-task=1") as array:
        assert array.wait() == ["COMPLETED"] * 2
    assert computed(array.log(0) + array.log(1)) == RUNS - kept
    check_finished(folder / "out", undisturbed)


def test_a_requeued_task_goes_on(folder, undisturbed):
    (folder / "slow").touch()
    with Array(folder, "--array=0", arguments=["--workers", "2"]) as array:
        eventually((folder / "underway").exists)
        array.control("requeuehold")  # held, so that the folder can be seen between the two starts
        eventually(lambda: array.field("JobState") == ["PENDING"])
        kept = check_interrupted(folder / "out", array.log())

        (folder / "slow").unlink()
        array.control("release")
        assert array.wait() == ["COMPLETED"]
        assert array.field("Restarts") == ["1"]
    assert "DUE TO JOB REQUEUE" in array.log()
    assert computed(array.log()) == RUNS - kept
    check_finished(folder / "out", undisturbed)
