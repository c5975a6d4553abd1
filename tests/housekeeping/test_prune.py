import re
import shutil

import pyarrow.parquet as pq
import pytest

from momab_dist import load, replay
from momab_dist.housekeeping.prune import prune_folder
from momab_dist.store.files import scan
from momab_dist.store.folder import Folder, locked
from momab_dist.store.runs import encode_runs
from tests.housekeeping.support import FORMAT, files, kills, plain_runs, rows, sweep, sweep_on_data, upload

WASTE = [
    ("damaged", "1 file"),
    ("obsolete snapshots", "2 files"),
    ("stored twice", "3 runs"),
    ("superseded versions", "8 runs"),
    ("timings of removed cells", "2 files"),
    ("unused plug-ins and data", "1 file"),
]


def listed(result):
    return sorted(re.findall(r"^(.+?) +(\d+ \w+) +[\d.]+ (?:bytes|kB)$", result.out, re.MULTILINE))


@pytest.fixture
def out(worn, tmp_path):
    return shutil.copytree(worn, tmp_path / "out")


def test_without_yes_it_only_says_what_would_go(out, momab):
    shutil.rmtree(out / ".locks")
    before = sorted(out.rglob("*"))
    result = momab("prune", out)
    assert (listed(result), "Add --yes" in result.out) == (WASTE, True)
    assert sorted(out.rglob("*")) == before


def test_what_goes_and_what_stays(out, worn, momab):
    assert listed(momab("prune", out, "--yes")) == WASTE
    assert rows(out) == rows(worn)
    assert len(load(out, superseded=True).runs) == len(load(worn).runs)
    assert load(out, superseded=True).notes == []
    assert len(plain_runs(out)) == len(set(plain_runs(out))) == 16
    assert [b"0.6" in path.read_bytes() for path in (out / "blobs").iterdir()] == [True]
    assert load(out).timings().equals(load(worn).timings())
    assert [file.note["stop"] for file in scan(Folder(out), "snapshots")] == [32]
    assert all(len(replay(out, cell, 0)) for cell in load(out).cells["cell"])
    assert momab("prune", out, "--yes").out == "Nothing to remove.\n"


def test_a_kill_at_any_step_loses_nothing_and_a_rerun_finishes(out, worn, tmp_path, monkeypatch):
    prune_folder(out, delete=True)
    expected, place = rows(worn), tmp_path / "killed"
    for _ in kills(monkeypatch, lambda: prune_folder(place, delete=True), worn, place):
        assert rows(place) == expected
        prune_folder(place, delete=True)
        assert files(place) == files(out)


@pytest.mark.parametrize(("stored", "planned"), [(2, 2), (4, 8)])
def test_an_old_version_stays_while_its_replacement_lacks_runs(tmp_path, momab, stored, planned):
    out = tmp_path / "out"
    sweep_on_data(tmp_path, 0.5)
    sweep_on_data(tmp_path, 0.6, replicates=stored)
    early = set((out / "runs").iterdir())
    sweep_on_data(tmp_path, 0.6, replicates=planned)
    for path in set((out / "runs").iterdir()) - early:
        path.unlink()
    before = files(out)
    assert "older versions of 2 cells" in momab("prune", out, "--yes").err
    assert files(out) == before


def test_files_of_the_first_release_keep_their_columns(tmp_path, momab):
    out = shutil.copytree(FORMAT / "sweep", tmp_path / "out")
    (columns,) = {tuple(pq.read_schema(path).names) for path in (out / "runs").iterdir()}
    assert momab("prune", out, "--yes").code == 0
    assert {tuple(pq.read_schema(path).names) for path in (out / "runs").iterdir()} == {columns}
    assert (len(plain_runs(out)), len(list((out / "blobs").iterdir()))) == (128, 2)
    assert rows(out) == rows(FORMAT / "sweep")


def test_of_two_copies_the_one_with_more_columns_stays(tmp_path):
    sweep(tmp_path)
    whole = files(tmp_path)
    narrow = pq.read_table(tmp_path / "runs").drop_columns("curve_scalarized_regret")
    encode_runs(narrow[:2]).write(Folder(tmp_path), "runs")
    prune_folder(tmp_path, delete=True)
    assert files(tmp_path) == whole


def test_a_whole_file_in_damaged_and_files_of_others_stay(tmp_path):
    sweep(tmp_path)
    for name in ("blobs/notes.txt", "damaged/notes.txt", "runs/notes.txt"):
        Folder(tmp_path).write(name, b"mine")
    whole = files(tmp_path)
    (path,) = (tmp_path / "runs").glob("*.parquet")
    path.rename(tmp_path / "damaged" / f"runs-{path.name}")
    assert prune_folder(tmp_path, delete=False) == prune_folder(tmp_path, delete=True) == ({}, [])
    assert files(tmp_path) == whole


def test_it_waits_for_every_shard(out, momab):
    with locked(Folder(out), 1, 2):
        result = momab("prune", out, "--yes")
    assert (result.code, "another momab is writing" in result.err) == (2, True)


def test_s3(worn, s3_url, momab):
    assert momab("prune", upload(worn, s3_url), "--yes").code == 0
    assert rows(s3_url) == rows(worn)
    assert len(load(s3_url, superseded=True).runs) == len(load(worn).runs)
    assert [len(Folder(s3_url).names(name)) for name in ("blobs", "damaged", "trials")] == [1, 0, 0]


def test_without_a_lock_the_blobs_of_a_sweep_that_has_just_begun_stay(tmp_path, s3_url, momab):
    sweep_on_data(tmp_path, 0.5)
    shutil.rmtree(tmp_path / "out/runs")
    assert "has no lock" in momab("prune", upload(tmp_path / "out", s3_url), "--yes").err
    assert len(Folder(s3_url).names("blobs")) == 1
