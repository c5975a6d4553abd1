"""Each arm's totals at the checkpoints, which a row holds as bytes. Several curves are computed from them.

As lists they would take longer to store than a short run takes to play. The bytes are those of a
little-endian array whose first axis is the checkpoint, without the last checkpoint, since another column has
that. Pulls are unsigned integers, and expected totals are doubles. The latter are left empty if the means
never change, and either is null if it would be too large.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from momab_dist.pareto import Floats


def as_bytes(values: NDArray[Any] | None, runs: int) -> list[bytes | None]:
    """The bytes of each run in `values` [run, ...]. Runs that share their memory share one object."""
    if values is None or not values.size or not values.strides[0]:
        return [None if values is None else values[0].tobytes()] * runs
    rows = np.ascontiguousarray(values).reshape(runs, -1)
    return list(rows.view(f"V{rows[0].nbytes}").ravel().tolist())


def as_packed_column(parts: Sequence[NDArray[Any] | None], runs: Sequence[int]) -> pa.Array:
    return pa.array([row for part in zip(parts, runs, strict=True) for row in as_bytes(*part)], pa.binary())


def unpacked(column: pa.ChunkedArray, final: Floats, checkpoints: int, kind: str) -> Floats:
    """[run, checkpoint, ...], for rows of one size, with NaN where the column holds nothing.

    `final` [run, ...] has the values at the last checkpoint, and `kind` is NumPy's letter for the numbers.
    """
    values = np.full((len(final), checkpoints, *final.shape[1:]), np.nan)
    values[:, -1], earlier = final, values[:, :-1]
    if column[0].as_py():
        data = b"".join(column.to_pylist())
        earlier[...] = np.frombuffer(data, f"<{kind}{len(data) // earlier.size}").reshape(earlier.shape)
    return values
