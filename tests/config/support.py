"""Small sweeps for the tests."""

from pathlib import Path
from textwrap import dedent
from typing import Any

import pytest

from momab_dist.config.cell import Cell
from momab_dist.config.sweep import read_sweep
from momab_dist.errors import InputError

BASE = {"K": 3, "D": 2, "T": 100, "regime": "stochastic", "algorithm": "ucb"}
MEANS = [[0.9, 0.2], [0.2, 0.9], [0.4, 0.4]]


def cells(**keys: Any) -> list[Cell]:
    return read_sweep(BASE | keys).cells


def cell(**keys: Any) -> Cell:
    (only,) = cells(**keys)
    return only


def write(path: Path, text: str) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(dedent(text).lstrip("\n"))
    return path


def sweep_file(folder: Path, **lines: str | None) -> Path:
    """A file with a line for each key: K, D, T, regime and algorithm on lines 1 to 5, then the others."""
    text = "".join(f"{key}: {value}\n" for key, value in (BASE | lines).items() if value is not None)
    return write(folder / "sweep.yaml", text)


def refusal(source: Any) -> str:
    with pytest.raises(InputError) as caught:
        read_sweep(source)
    return str(caught.value)
