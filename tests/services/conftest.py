import pytest

from momab_dist import run_sweep
from tests.services.scene import RUNS, write_sweep
from tests.sweep.helpers import dataset


@pytest.fixture(scope="session")
def undisturbed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("undisturbed")
    run_sweep(write_sweep(folder), folder / "out", workers=0)
    rows = dataset(folder / "out")
    assert len(rows) == RUNS
    return rows
