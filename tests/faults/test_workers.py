"""Whatever happens to actors and nodes, the dataset is that of an undisturbed run."""

import json
import os
import random
import shutil
import signal

import pytest

from tests.faults.scene import LAST, LEVELS, REPLICATES, reached, sweep
from tests.pool.loopback import Cluster
from tests.pool.processes import actors_in, needs_proc
from tests.sweep.helpers import dataset

pytestmark = needs_proc


@pytest.mark.slow
def test_three_nodes_of_which_one_is_killed_and_one_added(tmp_path, monkeypatch, undisturbed):
    machines, driver = tmp_path / "machines", tmp_path / "driver"
    machines.mkdir()
    driver.mkdir()
    monkeypatch.chdir(machines)
    holds = [machines / f"hold.{level}" for level in range(2, LEVELS)]
    for hold in holds:
        hold.touch()

    def held():
        return set().union(*(reached(machines, level) for level in range(2, LEVELS)))

    with Cluster(head_cores=0) as cluster:
        doomed = cluster.add()
        cluster.add()
        with sweep(driver, "--address", cluster.address, environment=cluster.environment) as command:
            command.until(lambda: len(held()) == 2)
            shutil.rmtree(driver / "inputs")  # from here on, only the driver has the plug-in and the data
            doomed.stop()
            added = cluster.add()
            command.until(lambda: len(held()) == 3)
            assert added.keeper.pid in {os.getsid(pid) for pid in actors_in(machines)}
            for hold in holds:
                hold.unlink()
            command.finish()
    assert dataset(driver / "out").equals(undisturbed)


def test_actors_killed_at_random(tmp_path, undisturbed):
    rng, killed = random.Random(0), set()

    def kill_one(folder):
        if actors := sorted(set(actors_in(folder)) - killed):
            killed.add(victim := rng.choice(actors))
            os.kill(victim, signal.SIGKILL)
        return actors

    (tmp_path / f"hold.{LAST}").touch()
    with sweep(tmp_path, "--workers", 2) as command:
        for level in sorted(rng.sample(range(LEVELS), 4)):
            command.until(lambda level=level: reached(tmp_path, level) and kill_one(command.folder))
        (tmp_path / f"hold.{LAST}").unlink()
        command.finish()
        assert "raylet" not in command.out + command.err
    assert dataset(tmp_path / "out").equals(undisturbed)


@pytest.mark.slow
def test_a_cell_that_kills_its_actor_fails_alone_and_is_retried_alone(tmp_path, undisturbed):
    (tmp_path / "crash.5").touch()
    with sweep(tmp_path, "--workers", 2) as command:
        command.finish(1)
        assert "level=5" in command.err
        assert "its worker died" in command.err
    [record] = (tmp_path / "out" / "failures").iterdir()
    assert "--cell" in json.loads(record.read_text())["command"]
    assert len(dataset(tmp_path / "out")) == len(undisturbed) - REPLICATES

    for path in [tmp_path / "crash.5", *tmp_path.glob("reached.*")]:
        path.unlink()
    with sweep(tmp_path, "--workers", 1) as command:
        command.finish()
    assert [level for level in range(LEVELS) if reached(tmp_path, level)] == [5]
    assert dataset(tmp_path / "out").equals(undisturbed)
