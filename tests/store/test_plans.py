from datetime import UTC, datetime

import pytest

from momab_dist.errors import InputError
from momab_dist.store.files import BlobStore
from momab_dist.store.plans import check_plan, planned_cells, read_plans, record_plan
from tests.store.samples import plan


def record(folder, *plans):
    for each in plans:
        record_plan(folder, each, read_plans(folder))
    return planned_cells(read_plans(folder)).to_pandas().set_index("cell")


def test_a_plan_is_kept_once(folder):
    record(folder, plan({"cell": "a"}), plan({"cell": "a"}))
    (kept,) = read_plans(folder)
    assert kept == plan({"cell": "a"})
    assert kept.text == "T: 10"
    assert {"momab-dist", "numba", "python"} <= set(kept.versions)


def test_a_cell_has_its_newest_label_and_its_most_replicates(folder):
    cells = record(
        folder,
        plan({"cell": "a", "replicates": 9}, {"cell": "b", "family": "g"}),
        plan({"cell": "a", "algorithm": "mine"}),
    )
    assert cells[["algorithm", "replicates", "newest"]].T.to_dict("list") == {
        "a": ["mine", 9, True],
        "b": ["ucb", 4, True],
    }


def test_the_version_planned_last_is_the_newest_whatever_the_clocks_say(folder):
    slow_clock = datetime(2001, 1, 1, tzinfo=UTC)
    cells = record(folder, plan({"cell": "a"}), plan({"cell": "b"}, time=slow_clock))
    assert cells["newest"].to_dict() == {"a": False, "b": True}
    assert record(folder, plan({"cell": "a"}))["newest"].to_dict() == {"a": True, "b": False}


def test_no_plans_have_no_cells():
    assert planned_cells([]).num_rows == 0


def test_a_folder_has_one_checkpoints_setting(folder):
    with pytest.raises(InputError, match=r"checkpoints: 20, not \[5, 10\]"):
        check_plan(folder, plan({"cell": "b"}, checkpoints=[5, 10]), [plan({"cell": "a"})])


def test_a_label_keeps_its_meaning_after_later_plans(folder):
    earlier = [plan({"cell": "a", "algorithm": "mine"}), plan({"cell": "b"})]
    with pytest.raises(InputError, match="'mine' stands for other settings"):
        check_plan(folder, plan({"cell": "c", "algorithm": "mine", "algorithm_settings": "t"}), earlier)


def test_a_damaged_blob_is_refused_and_can_be_put_back(folder):
    blobs = BlobStore(folder)
    key = blobs.add(b"0.5,0.25")
    assert dict(blobs) == {key: b"0.5,0.25"}
    (folder.path / "blobs" / key).write_bytes(b"0.5,0.26")
    with pytest.raises(InputError, match="run the sweep again"):
        blobs[key]
    blobs.add(b"0.5,0.25")
    assert blobs[key] == b"0.5,0.25"
