"""Each arm's totals at the checkpoints, which a row holds as one text. Several curves are computed from them.

As lists they would take longer to store than a short run takes to play. The text is the Base64 of a
little-endian array whose first axis is the checkpoint, without the last checkpoint, since another column has
that. Pulls are unsigned integers, and expected totals are doubles. The latter begin at the last checkpoint up
to which the means are constant, so they are empty if those never change. Either is null if it would be too
large.
"""

from binascii import a2b_base64, b2a_base64
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from momab_dist.pareto import Floats


def packed(values: NDArray[Any] | None, runs: int) -> list[bytes | None]:
    """The text of each run in `values` [run, ...]. Runs that share their memory share one object."""
    if values is None or not values.size or not values.strides[0]:
        return [None if values is None else b2a_base64(values[0].tobytes(), newline=False)] * runs
    rows = np.ascontiguousarray(values).reshape(runs, -1)
    return [b2a_base64(row, newline=False) for row in rows.view(f"V{rows[0].nbytes}").ravel().tolist()]


def as_text_column(texts: list[bytes | None]) -> pa.Array:
    return pa.array(texts, pa.large_binary()).view(pa.large_string())


def unpacked_pulls(column: pa.ChunkedArray, final: Floats, checkpoints: int) -> Floats:
    """[run, checkpoint, K], for rows of one size that are not null. `final` is the column `pulls`."""
    data, numbers = _decoded(column), final.size * (checkpoints - 1)
    return _followed_by(np.frombuffer(data, f"<u{len(data) // numbers if numbers else 1}"), final)


def unpacked_totals(column: pa.ChunkedArray, final: Floats, rounds: Floats) -> tuple[Floats, Floats]:
    """The expected totals and their averages over the `rounds` [run, checkpoint], as [run,
    checkpoint, K, D].
    """
    totals = _followed_by(np.frombuffer(_decoded(column), "<f8"), final)
    skipped, rounds = rounds.shape[1] - totals.shape[1], rounds[..., None, None]
    averages = totals / rounds[:, skipped:]
    first = averages[:, :1].repeat(skipped, axis=1)
    return np.concatenate([first * rounds[:, :skipped], totals], axis=1), np.concatenate(
        [first, averages], axis=1
    )


def _decoded(column: pa.ChunkedArray) -> bytes:
    return b"".join(map(a2b_base64, column.to_pylist()))


def _followed_by(earlier: NDArray[Any], final: Floats) -> Floats:
    shape = len(final), earlier.size // final.size, *final.shape[1:]
    return np.concatenate([earlier.reshape(shape), final[:, None]], axis=1, dtype=float)
