"""A row depends on its cell, seed and replicate alone, and each is stored once."""

import subprocess

import pyarrow.compute as pc
import pytest

from momab_dist import run_sweep
from momab_dist.store.folder import Folder
from momab_dist.sweep import job, packing
from tests.store.samples import read_runs
from tests.sweep.helpers import GRID, MOMAB, RUNS, dataset, ordered, snapshot, write


def test_the_grid_is_stored_whole(undisturbed):
    runs = undisturbed.to_pandas()
    assert sorted(zip(runs.K, runs["T"], runs.algorithm, runs.replicate, strict=True)) == [
        (K, T, algorithm, replicate)
        for K in (2, 5)
        for T in (50, 300)
        for algorithm in ("exp3p", "ucb")
        for replicate in range(100)
    ]
    assert (runs.pulls.map(sum) == runs["T"]).all()
    assert runs.collected.map(tuple).nunique() > 100


@pytest.mark.parametrize("workers", [1, 2])
def test_workers_do_not_matter(tmp_path, undisturbed, workers):
    run_sweep(GRID, tmp_path, workers)
    assert dataset(tmp_path).equals(undisturbed)


def test_the_rest_of_the_grid_does_not_matter(tmp_path, undisturbed):
    run_sweep(GRID | {"K": [5, 3, 2], "T": [300, 50], "algorithm": ["uniform", "exp3p", "ucb"]}, tmp_path, 0)
    shared = (pc.field("K") != 3) & (pc.field("algorithm") != "uniform")
    assert dataset(tmp_path).filter(shared).equals(undisturbed)


def test_a_growing_sweep_computes_only_what_is_new(tmp_path, undisturbed):
    assert run_sweep(GRID | {"replicates": 10, "K": 2}, tmp_path, 0).computed == 40
    assert run_sweep(GRID | {"replicates": 10}, tmp_path, 0).computed == 40
    assert dataset(tmp_path).equals(undisturbed.filter(pc.field("replicate") < 10))
    assert run_sweep(GRID, tmp_path, 0).computed == RUNS - 80
    assert dataset(tmp_path).equals(undisturbed)

    before = snapshot(tmp_path)
    assert run_sweep(GRID, tmp_path, 0).computed == 0
    assert snapshot(tmp_path) == before


def test_units_that_overrun_or_make_their_own_files_lose_nothing(tmp_path, undisturbed, monkeypatch):
    monkeypatch.setattr(packing, "_LONGEST_UNIT_SECONDS", 0.0)
    monkeypatch.setattr(job, "OWN_FILE_BYTES", 1)
    run_sweep(GRID, tmp_path, 0)
    assert len(list((tmp_path / "runs").iterdir())) >= 8
    assert dataset(tmp_path).equals(undisturbed)


def test_four_shards_at_once(tmp_path, undisturbed):
    command = [*MOMAB, "sweep", write(tmp_path / "grid.yaml"), "--workers", "0", "--shard"]
    shards = [subprocess.Popen([*command, f"{index}/4"], cwd=tmp_path) for index in range(4)]
    assert [shard.wait() for shard in shards] == [0] * 4
    assert dataset(tmp_path / "results" / "grid").equals(undisturbed)


def test_the_number_of_shards_may_change(tmp_path, undisturbed):
    computed = [run_sweep(GRID, tmp_path, 0, shard=shard).computed for shard in ("1/3", (0, 2), "1/2")]
    assert min(computed) > 0
    assert sum(computed) == RUNS
    assert dataset(tmp_path).equals(undisturbed)


def test_s3_is_written_resumed_and_summarised(tmp_path, undisturbed, s3_url, momab):
    assert run_sweep(GRID | {"replicates": 40}, s3_url, 0).computed == 320
    result = momab("sweep", write(tmp_path / "grid.yaml"), "--out", s3_url, "--workers", 0)
    assert (result.code, "480 to compute" in result.err, "exp3p" in result.out) == (0, True, True)
    assert ordered(read_runs(Folder(s3_url))).equals(undisturbed)
