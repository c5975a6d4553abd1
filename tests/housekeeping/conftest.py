import pytest

from tests.housekeeping.support import make_worn
from tests.store.s3 import s3_url  # noqa: F401
from tests.sweep.helpers import momab  # noqa: F401


@pytest.fixture(scope="session")
def worn(tmp_path_factory):
    """Tests only read or copy this folder."""
    return make_worn(tmp_path_factory.mktemp("worn"))
