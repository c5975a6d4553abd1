"""After each fault, running the same command again gives the undisturbed dataset."""

import errno
import json
import os
import shlex
import shutil
import signal
import subprocess

import pyarrow.compute as pc
import pytest

from momab_dist import RunError, run_sweep
from momab_dist.store.folder import Folder, locked
from momab_dist.sweep import job
from tests.sweep.helpers import GRID, MOMAB, RUNS, dataset, write

FRAGILE = """
import os

from momab_dist import Regime, Schedule


class Fragile(Regime, name="fragile"):
    def rewards(self, K, D, T, rng):
        if K == 5 and T == 50 and os.path.exists(os.path.dirname(__file__) + "/broken"):
            raise ValueError("[red]no rewards\\x1b[2J today")
        return Schedule(rng.random((K, D)))
"""


@pytest.mark.parametrize(
    "damage",
    [lambda data: data[:-20], lambda data: data[:900] + bytes([data[900] ^ 4]) + data[901:]],
    ids=["truncated", "flipped"],
)
def test_what_a_damaged_file_held_is_computed_again(tmp_path, undisturbed, caplog, damage):
    run_sweep(GRID | {"replicates": 10}, tmp_path, 0)
    (victim,) = (tmp_path / "runs").iterdir()
    run_sweep(GRID, tmp_path, 0)
    victim.write_bytes(damage(victim.read_bytes()))
    assert run_sweep(GRID, tmp_path, 0).computed == 80
    assert f"{victim} is damaged" in caplog.text
    assert dataset(tmp_path).equals(undisturbed)


def test_a_full_disk_is_named(tmp_path, undisturbed, momab, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    command = ["sweep", write(tmp_path / "grid.yaml"), "--out", tmp_path / "out"]
    assert momab(*command, "--shard", "0/2").code == 0
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        result = momab(*command)
    assert result.code == 1
    assert f"cannot write {tmp_path}/out/runs/" in result.err
    assert "the disk is full" in result.err
    assert momab(*command).code == 0
    assert dataset(tmp_path / "out").equals(undisturbed)


@pytest.mark.slow
def test_a_file_system_that_really_fills_up(tmp_path, undisturbed):
    private = ["unshare", "--map-root-user", "--mount", "sh", "-ec"]
    (tmp_path / "disk").mkdir()
    mount = "mount -t tmpfs -o size=40k tmpfs disk"
    if not shutil.which("unshare") or subprocess.run([*private, mount], cwd=tmp_path).returncode:
        pytest.skip("this system does not let a user mount a small file system")
    sweep = shlex.join([*MOMAB, "sweep", str(write(tmp_path / "grid.yaml")), "--out", "disk/out"])
    script = f"{mount}; {sweep} || echo exit $?; mount -o remount,size=10m disk; {sweep}; cp -r disk/out out"
    result = subprocess.run([*private, script], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert result.stdout.startswith("exit 1")
    assert "the disk is full" in result.stderr
    assert "Traceback" not in result.stderr
    assert dataset(tmp_path / "out").equals(undisturbed)


def test_an_interrupt_keeps_what_is_finished(tmp_path, undisturbed, momab, monkeypatch):
    def run_once(self, task, progress, run=job.SweepJob.run, done=[]):  # noqa: B006
        if done:
            os.kill(os.getpid(), signal.SIGINT)
        while done:
            progress(0)
        done.append(task)
        return run(self, job.Unit(task.batches, seconds=0), progress)

    with monkeypatch.context() as patch:
        patch.setattr(job.SweepJob, "run", run_once)
        result = momab("sweep", write(tmp_path / "grid.yaml"), "--out", tmp_path, "--workers", 0)
    kept = dataset(tmp_path).num_rows
    assert result.code == 130
    assert f"interrupted after {kept} runs" in result.err
    assert run_sweep(GRID, tmp_path, 0).computed == RUNS - kept
    assert dataset(tmp_path).equals(undisturbed)


def test_a_second_driver_is_refused(tmp_path, momab):
    with locked(Folder(tmp_path)):
        result = momab("sweep", write(tmp_path / "grid.yaml"), "--out", tmp_path)
    assert (result.code, "another momab is writing" in result.err) == (2, True)
    assert not (tmp_path / "runs").exists()


def test_a_failing_cell_is_recorded_reproduced_and_retried_alone(tmp_path, momab):
    home = tmp_path / "it's $(here)"
    home.mkdir()
    (home / "fragile.py").write_text(FRAGILE)
    file = write(home / "grid.yaml", plugins=["fragile.py"], regime="fragile", algorithm="ucb")
    out = home / "out"
    run_sweep(file, tmp_path / "expected", 0)
    expected = dataset(tmp_path / "expected")

    (home / "broken").touch()
    result = momab("sweep", file, "--out", out)
    assert result.code == 1
    assert "1 cell of 4 failed" in result.err
    assert r"[red]no rewards\x1b[2J today" in result.err
    assert "Traceback (" not in result.err
    assert dataset(out).equals(expected.filter((pc.field("K") != 5) | (pc.field("T") != 50)))

    (record,) = [json.loads(path.read_text()) for path in (out / "failures").iterdir()]
    assert record["command"] in result.err
    words = subprocess.check_output(["sh", "-c", rf"printf '%s\n' {record['command']}"], text=True)
    again = momab(*words.splitlines()[1:])
    assert (again.code, "1 cell of 1 failed" in again.err, "fragile.py" in again.err) == (1, True, True)
    with pytest.raises(RunError, match="no rewards") as raised:
        run_sweep(file, out, 0)
    assert raised.value.outcome.computed == 0

    (home / "broken").unlink()
    assert run_sweep(file, out, 0).computed == 100
    assert dataset(out).equals(expected)
    assert not list((out / "failures").iterdir())


def test_mending_a_plugin_clears_the_failure_of_its_old_version(tmp_path):
    (tmp_path / "broken").touch()
    plugin = tmp_path / "fragile.py"
    plugin.write_text(FRAGILE)
    sweep = GRID | {"plugins": [str(plugin)], "regime": "fragile", "replicates": 2}
    with pytest.raises(RunError, match=r"momab_dist\.run_sweep\(sweep, out="):
        run_sweep(sweep, tmp_path, 0)
    assert len(list((tmp_path / "failures").iterdir())) == 2
    plugin.write_text(FRAGILE.replace("K == 5", "False"))
    assert run_sweep(sweep, tmp_path, 0).computed == 16
    assert not list((tmp_path / "failures").iterdir())
