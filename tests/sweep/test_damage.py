"""Reading moves no file, and a file that was set aside is used again once it is whole."""

import shutil

import pytest

from momab_dist import load, replay, run_search, run_sweep
from momab_dist.errors import InputError
from tests.sweep.helpers import GRID, dataset, snapshot, write

SEARCH = {"K": 2, "D": 2, "T": 50, "algorithm": ["ucb", "exp3p"], "space": "stochastic", "trials": 5}


@pytest.fixture
def grid(tmp_path):
    (tmp_path / "means.csv").write_text("arm,x,y\na,0.5,0.1\nb,0.2,0.7\n")
    regime = {"name": "stochastic", "file": "means.csv"}
    return write(tmp_path / "grid.yaml", regime=regime, T=50, replicates=4)


def test_no_reader_touches_a_folder_that_is_being_copied(tmp_path, grid, momab, caplog):
    out = tmp_path / "out"
    cell = run_sweep(grid, out, 0).cells[0]
    kept = {*(out / "runs").iterdir(), *(out / "plans").iterdir()}
    run_sweep(GRID | {"replicates": 1}, out, 0)
    run_search(SEARCH, out, 0)
    names = ("runs", "plans", "blobs", "trials", "findings")
    halves = [min({*(out / name).iterdir()} - kept) for name in names]
    for path in halves:
        path.write_bytes(path.read_bytes()[:20])
    before = snapshot(out)

    results = load(out)
    assert (len(results.runs), len(results.searches.findings), len(results.searches.trials())) == (8, 1, 0)
    with pytest.raises(InputError, match="is missing"):
        replay(out, cell, 0)
    assert [caplog.text.count(f"{path} is damaged") for path in halves[1:]] == [1] * 4
    assert momab("summary", out).code == momab("sweep", grid, "--out", out, "--dry-run").code == 0
    momab("report", out, "--out", tmp_path / "page.html")
    assert f"{halves[0]} is damaged" in caplog.text
    assert snapshot(out) == before


def test_whole_files_are_read_where_they_were_set_aside_and_a_sweep_puts_them_back(tmp_path, grid):
    out = tmp_path / "out"
    cell = run_sweep(grid, out, 0).cells[0]
    rows, homes = load(out).runs.to_csv(), set(snapshot(out))
    (out / "damaged").mkdir()
    for path in homes:
        path.rename(out / "damaged" / f"{path.parent.name}-{path.name}")
    before = snapshot(out)
    assert (load(out).runs.to_csv(), len(load(out).plans), len(replay(out, cell, 0))) == (rows, 1, 50)
    assert snapshot(out) == before
    assert run_sweep(grid, out, 0).computed == 0
    assert set(snapshot(out)) == homes


def test_runs_that_were_computed_again_do_not_come_back_twice(tmp_path, undisturbed):
    run_sweep(GRID, tmp_path / "first", 0)
    run_sweep(GRID | {"replicates": 10}, out := tmp_path / "out", 0)
    (out / "damaged").mkdir()
    for path in (tmp_path / "first/runs").iterdir():
        shutil.copy(path, out / "damaged" / f"runs-{path.name}")
    assert run_sweep(GRID, out, 0).computed == 0
    assert dataset(out).equals(undisturbed)
    assert list((out / "damaged").iterdir()) == []
