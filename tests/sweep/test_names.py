"""Paths, labels and locales that are legal but unusual."""

import csv
import json
import os
import subprocess

import pytest

from momab_dist import InputError, load, run_sweep, simulate
from tests.sweep.helpers import MOMAB

SMALL = {"K": 2, "D": 2, "T": 20, "replicates": 2, "regime": "stochastic", "algorithm": "ucb"}
MEANS = "arm,x,y\na,0.9,0.1\nb,0.2,0.8\n"
PLUGIN = """
from momab_dist import NoisyRegime
class Flat(NoisyRegime, name="flat"):
    def rewards(self, K, D, T, rng):
        return self.schedule(rng.random((1, K, D)))
"""


@pytest.mark.parametrize("name", ["~nobody-has-this-name", os.fsdecode(b"caf\xe9")])
def test_every_command_takes_the_path(name, momab, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert momab("init", name).code == 0
    (tmp_path / name / f"{name}.csv").write_text(MEANS)
    (tmp_path / name / f"{name}.py").write_text(PLUGIN)
    regimes = ["flat", {"name": "stochastic", "file": f"{name}.csv"}]
    file = f"{name}/{name}.yaml"
    (tmp_path / file).write_text(json.dumps(SMALL | {"regime": "stochastic"}))
    assert momab("sweep", file, "--workers", 0).code == 0
    assert len(load(tmp_path / "results" / name).runs) == 2

    monkeypatch.chdir(tmp_path / name)
    outcome = run_sweep(SMALL | {"regime": regimes, "plugins": f"{name}.py"}, name, workers=0)
    assert len(load(tmp_path / name / name).runs) == 4
    search = {key: SMALL[key] for key in ("K", "D", "T", "algorithm")} | {"space": "stochastic", "trials": 2}
    (tmp_path / file).write_text(json.dumps(search))
    for command in (
        ["search", f"{name}.yaml", "--out", name, "--workers", 0],
        ["summary", name],
        ["list", f"{name}.py"],
        ["replay", name, outcome.cells[1], 0],
        ["report", name, "--out", f"{name}.html"],
    ):
        result = momab(*command)
        assert result.code == 0, result.err
    assert (tmp_path / name / f"{name}.html").exists()


def test_a_tilde_is_the_home_folder(momab, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    assert momab("init", "~/new").code == 0
    assert (tmp_path / "new/sweep.yaml").exists()


def test_a_path_that_no_file_can_have_is_bad_input():
    for path, message in [("a\0b.csv", "null character"), ("\ud800.csv", "this system's encoding")]:
        for change in ({"regime": {"name": "stochastic", "file": path}}, {"plugins": path}):
            with pytest.raises(InputError, match=message):
                simulate(**SMALL | change)
        with pytest.raises(InputError, match=message):
            run_sweep(SMALL, path)


def test_accents_survive_an_ascii_locale(tmp_path):
    def momab(*words):
        ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
        done = subprocess.run(
            [*MOMAB, *words], cwd=tmp_path, env=os.environ | ascii_only, capture_output=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.decode()

    (tmp_path / "grid.yaml").write_text(json.dumps(SMALL | {"algorithm": {"name": "ucb", "label": "café α"}}))
    assert "café α" in momab("sweep", "grid.yaml", "--out", "été", "--workers", "0")
    table = momab("summary", "été", "--format", "csv", "--where", "algorithm=café α")
    assert {row["algorithm"] for row in csv.DictReader(table.splitlines())} == {"café α"}


@pytest.mark.parametrize("label", ["x;=1+1", "x; @SUM(A1);", 'x;"=1+1";', "x,=1;-2", '"=1'])
def test_no_csv_holds_a_formula_whatever_separates_its_fields(label, momab, tmp_path):
    with (tmp_path / "means.csv").open("w", newline="") as file:
        csv.writer(file, quoting=csv.QUOTE_ALL).writerows([["arm", label], [label, 0.9], ["b", 0.2]])
    regime = {"name": "stochastic", "file": tmp_path / "means.csv", "arm": "arm"}
    grid = SMALL | {"regime": regime, "algorithm": {"name": "ucb", "label": label}}
    (cell,) = run_sweep(grid, tmp_path / "out", workers=0).cells
    summary = momab("summary", tmp_path / "out", "--format", "csv").out.splitlines()
    rounds = momab("replay", tmp_path / "out", cell, 0).out.splitlines()
    assert {row["algorithm"].replace("'", "") for row in csv.DictReader(summary)} == {label}
    assert {row["arm_name"].replace("'", "") for row in csv.DictReader(rounds)} == {label, "b"}
    for separator in ",;":
        fields = [
            field for line in summary + rounds for field in next(csv.reader([line], delimiter=separator))
        ]
        assert not [field for field in fields if field.lstrip(' "').startswith(tuple("=+-@"))]
