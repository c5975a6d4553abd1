"""`simulate` and `replay`, against what a sweep stores."""

import io

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from momab_dist import InputError, RunError, replay, run_sweep, simulate
from momab_dist.cli import app
from momab_dist.components import base
from momab_dist.components.base import builtins
from tests.config.support import MEANS, write

REGIME = {"name": "stochastic", "means": MEANS, "noise": "gaussian"}
GRID = {"T": 300, "replicates": 3, "seed": 5, "regime": REGIME, "adversary": "ucb_attack", "algorithm": "ucb"}


def stored(out):
    return pd.read_parquet(out / "runs").sort_values(["cell", "replicate"], ignore_index=True)


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("results")
    run_sweep(GRID | {"T": [300, 301]}, out=folder, workers=0)
    return folder


def test_simulate_returns_the_rows_that_a_sweep_stores(out):
    rows = simulate("ucb", REGIME | {"means": np.array(MEANS)}, "ucb_attack", T=3e2, replicates=3, seed=5)
    expected = stored(out).query("T == 300").reset_index(drop=True)
    assert rows.to_json(double_precision=15) == expected.to_json(double_precision=15)
    assert rows.dtypes.equals(expected.dtypes)


def test_simulate_takes_instances_and_checkpoints():
    policy = builtins("algorithm")["ucb"](alpha=0.5)
    rows = simulate(policy, "stochastic", K=3, D=2, T=50, replicates=2, checkpoints=[10, 20, 99])
    assert rows["algorithm"].tolist() == ["ucb(alpha=0.5)"] * 2
    assert rows["checkpoints"][0].tolist() == [10, 20, 50]


@pytest.mark.parametrize("kind", [pd.Series, pd.Index])
def test_simulate_takes_the_lists_of_pandas(kind):
    rows = simulate("ucb", REGIME, T=50, replicates=8)
    worst = rows.nlargest(2, "pareto_regret")
    again = simulate("ucb", REGIME, T=50, replicates=kind(worst["replicate"]), checkpoints=kind([10, 20]))
    columns = ["replicate", "pareto_regret"]
    assert again[columns].to_numpy().tolist() == worst[columns].to_numpy().tolist()
    assert again["checkpoints"][0].tolist() == [10, 20, 50]


def test_simulate_refuses_several_cells():
    with pytest.raises(InputError, match=r"one cell.*make 2.*run_sweep"):
        simulate({"name": "ucb", "alpha": [1, 2]}, REGIME, T=10, replicates=1)


def test_a_replay_ends_on_the_stored_totals(out):
    row = stored(out).iloc[1]
    rounds = replay(out, row["cell"][:8].upper(), row["replicate"])
    assert rounds["round"].tolist() == list(range(1, row["T"] + 1))
    assert np.bincount(rounds["arm"]).tolist() == row["pulls"].tolist()
    assert rounds[["true_0", "true_1"]].sum().tolist() == pytest.approx(row["collected"].tolist())
    assert 0 < rounds["attack"].sum() == pytest.approx(row["attack_cost"])
    assert (rounds["true_1"] - rounds["shown_1"]).tolist() == pytest.approx(rounds["attack"].tolist())


def test_the_command_prints_the_same_rounds(out):
    cell = stored(out)["cell"][0]
    printed = CliRunner().invoke(app, ["replay", str(out), cell, "2"], catch_exceptions=False).stdout
    table = pd.read_csv(io.StringIO(printed))
    pd.testing.assert_frame_equal(table, replay(out, cell, 2), check_exact=True)


def test_a_run_that_is_not_there_is_refused(out):
    with pytest.raises(InputError, match="holds no run of a cell that starts with 'zz'"):
        replay(out, "zz", 0)
    with pytest.raises(InputError, match="several cells"):
        replay(out, "", 0)
    with pytest.raises(InputError, match=r"replicate 3 of cell \w+ is not stored. Its last is 2"):
        replay(out, stored(out)["cell"][0], 3)


FLAT = """
import time
import numpy as np
from momab_dist import Regime, Schedule

class Flat(Regime, name="flat"):
    def rewards(self, K, D, T, rng):
        return Schedule(np.full((K, D), 0.25 if time.time() > 0 else 0.26), noise="none")
"""


def test_a_replay_outlives_the_plugin_and_the_data_and_notices_another_ending(tmp_path, monkeypatch):
    sources = [write(tmp_path / "flat.py", FLAT), write(tmp_path / "arms.csv", "arm,x,y\na,0,1\n=b,1,0\n")]
    grid = {"K": 3, "D": 2, "T": 40, "replicates": 1, "algorithm": "ucb", "plugins": sources[0]}
    out = tmp_path / "results"
    run_sweep(grid | {"regime": ["flat", {"name": "stochastic", "file": sources[1]}]}, out=out, workers=0)
    for source in sources:
        source.unlink()
    cells = stored(out).set_index("K")["cell"]

    assert set(replay(out, cells[3], 0)["true_1"]) == {0.25}
    named = replay(out, cells[2], 0)
    assert set(named[["arm_name", "true_x", "true_y"]].itertuples(index=False)) == {("a", 0, 1), ("=b", 1, 0)}
    printed = CliRunner().invoke(app, ["replay", str(out), cells[2], "0"]).stdout
    assert set(pd.read_csv(io.StringIO(printed))["arm_name"]) == {"a", "'=b"}

    monkeypatch.setattr("time.time", lambda: 0.0)  # no version can cover the clock
    with pytest.raises(RunError, match="does not end on the stored totals"):
        replay(out, cells[3], 0)


GREEDY = """
from momab_dist import IndexPolicy
{top}

class Greedy(IndexPolicy, name="{name}"):
    def index(self, run, arm):
        return signed(arm.mean)
"""
SIGNED = "SIGN = 1.0\ndef signed(x):\n    return SIGN * x"


def favourite(policy, **options):
    regime = {"name": "stochastic", "means": [[0.9], [0.5], [0.1]], "noise": "none"}
    (pulls,) = simulate(policy, regime, T=30, replicates=1, **options)["pulls"]
    return int(np.argmax(pulls))


def test_editing_a_plugins_module_gives_new_machine_code(tmp_path):
    plugin = write(tmp_path / "greedy.py", GREEDY.format(top="from signs import signed", name="greedy_file"))
    write(tmp_path / "signs.py", SIGNED)
    assert favourite("greedy_file", plugins=plugin) == 0
    write(tmp_path / "signs.py", SIGNED.replace("1.0", "-1.0"))
    assert favourite("greedy_file", plugins=plugin) == 2


def test_a_notebook_class_runs_by_name_or_class_and_follows_its_globals(monkeypatch):
    monkeypatch.setitem(base._registered, "algorithm", base._registered["algorithm"].copy())
    notebook = {"__name__": "__main__"}
    exec(GREEDY.format(top=SIGNED, name="greedy_cell"), notebook)
    assert favourite("greedy_cell") == favourite(notebook["Greedy"]) == 0
    notebook["SIGN"] = -1.0
    assert favourite("greedy_cell") == 2
