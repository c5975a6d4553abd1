"""Results and digests stay as they were recorded, unless a revision is raised."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from momab_dist.components.base import builtins
from tests.golden.cases import REGIMES, cells, play_cell, play_search, recorded
from tests.golden.record import unexplained


def assert_as_recorded(name, played):
    before = recorded()[name]
    assert played == before, unexplained(before, played) or "run `python -m tests.golden.record`"


@pytest.mark.parametrize("name", cells())
def test_cell(name):
    assert_as_recorded(name, play_cell(cells()[name]))


def test_search(tmp_path):
    assert_as_recorded("search", play_search(tmp_path))


def test_every_regime_has_a_case():
    assert {name.split()[0] for name in REGIMES} == set(builtins("regime"))


@pytest.mark.slow
def test_another_processor_gives_the_same_bits():
    """A generic processor has neither wide vectors nor a fused multiply-add."""
    subprocess.run(
        [sys.executable, "-m", "tests.golden.record", "--check"],
        env=os.environ | {"NUMBA_CPU_NAME": "generic"},
        cwd=Path(__file__).parents[2],
        check=True,
    )
