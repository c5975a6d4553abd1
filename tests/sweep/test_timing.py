"""What is measured of a sweep: each cell's cost a round, and the dry run's estimate."""

import re

import pytest

from momab_dist import InputError, load, run_sweep, simulate
from momab_dist.engine import setup
from momab_dist.runner import command
from tests.sweep.helpers import GRID, write

SLEEPY = """
import time

from momab_dist import Policy


class Sleepy(Policy, name="sleepy", compile=False):
    fails: bool = False

    def choose(self, run):
        time.sleep(0.005)
        return 1 // (not self.fails)
"""


def test_timings_cover_every_round_once(tmp_path):
    run_sweep(GRID | {"replicates": 40}, tmp_path, 0, progress=False)
    timings = load(run_sweep(GRID, tmp_path, 0, progress=False)).timings()
    assert len(timings) == 8
    assert (timings["rounds"] == GRID["replicates"] * timings["T"]).all()
    assert timings["ns_per_round"].tolist() == pytest.approx(1e9 * timings["cpu_seconds"] / timings["rounds"])
    assert (timings["cpu_seconds"] > 0).all()
    with pytest.raises(InputError, match="none of these cells has timings"):
        load(simulate("ucb", "stochastic", K=2, D=2, T=10, replicates=2)).timings()


@pytest.mark.parametrize("regime", ["stochastic", "adversarial", "drifting", "constrained", "lower_bound"])
def test_small_cells_that_are_played_together_have_the_rows_of_each_alone(tmp_path, regime):
    sizes = {"K": 4, "D": 2, "T": 60, "replicates": 5, "algorithm": {"name": "exp3p", "dimension": "random"}}
    stored = load(
        run_sweep(sizes | {"regime": {"name": regime, "instances": 9}}, tmp_path, 0, progress=False)
    )
    for instance in (0, 3, 8):
        alone = simulate(regime={"name": regime, "instance": instance}, **sizes)
        assert stored.filter(instance=instance).runs.to_json(double_precision=15) == alone.to_json(
            double_precision=15
        )


def test_the_dry_run_times_a_plug_in_and_names_one_that_fails(tmp_path, momab):
    (tmp_path / "mine.py").write_text(SLEEPY)
    grid = {"plugins": ["mine.py"], "K": 2, "T": 10_000, "replicates": 640}
    printed = momab(
        "sweep", write(tmp_path / "a.yaml", **grid, algorithm="sleepy"), "--dry-run", "--workers", 0
    ).out
    amount, unit = re.search(r"time +about ([\d.]+) (h|days) in this process", printed).groups()
    assert float(amount) * (24 if unit == "days" else 1) >= 8.8  # its sleep alone takes that long
    failing = write(tmp_path / "b.yaml", **grid, algorithm={"name": "sleepy", "fails": True})
    assert re.search(
        "time +unknown, since the cell K=2.*ZeroDivisionError", momab("sweep", failing, "--dry-run").out
    )


def test_a_sweep_that_gets_no_worker_says_where_to_look(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(command, "_WORKERS_OVERDUE_SECONDS", 0.0)
    run_sweep(GRID, tmp_path, workers=1)
    assert "monitor.log says why" in capsys.readouterr().err


def test_a_change_in_numpy_s_numbers_is_a_new_revision(monkeypatch):
    assert setup._change_in_numpy() == 0
    monkeypatch.setattr(setup.np.random, "PCG64", setup.np.random.PCG64DXSM)
    assert setup._change_in_numpy() != 0
