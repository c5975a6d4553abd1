"""From what the engine returns to rows of the dataset."""

import json
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from momab_dist.config.encoding import encode
from momab_dist.metrics import METRICS
from momab_dist.store.columns import as_column
from momab_dist.store.packed import as_text_column, packed
from momab_dist.store.schema import PACKED, RUNS

if TYPE_CHECKING:
    import pandas as pd

    from momab_dist.config.cell import Cell
    from momab_dist.engine.stepping import Runs

_BOOLEAN = {p + name for name, metric in METRICS.items() if metric.dtype is bool for p in ("", "curve_")}
_json = json.JSONEncoder(
    separators=(",", ":"), check_circular=False, default=partial(encode, blobs={})
).encode


def to_table(results: Sequence[tuple["Cell", "Runs"]]) -> pa.Table:
    """The rows for some runs of one cell or of many, which may differ in shape, with the schema `RUNS`."""
    described = [_describe(cell, runs) for cell, runs in results]
    counts = [len(runs.columns["replicate"]) for _, runs in results]
    owners = as_column([np.repeat(np.arange(len(results)), counts)], RUNS.field("replicate"))

    def column(field: pa.Field) -> pa.Array:
        if field.name in described[0]:
            return pa.array([values[field.name] for values in described], field.type).take(owners)
        if field.name in PACKED.values():
            parts = zip((runs.columns.get(field.name) for _, runs in results), counts, strict=True)
            return as_text_column([text for part in parts for text in packed(*part)]).cast(field.type)
        return as_column([runs.columns[field.name] for _, runs in results], field)

    return pa.Table.from_arrays(list(map(column, RUNS)), schema=RUNS)


def to_frame(cell: "Cell", runs: "Runs") -> "pd.DataFrame":
    """What `to_table(...).to_pandas()` gives, without Arrow's lists, which take longer than a short run.

    The cell's own metrics follow, each with its curve.
    """
    import pandas as pd
    from pandas.api.internals import create_dataframe_from_blocks

    count, described = len(runs.columns["replicate"]), _describe(cell, runs)
    text, blocks = pd.StringDtype("pyarrow", np.nan), []
    names = RUNS.names + [prefix + metric.bare_label for metric in cell.metrics for prefix in ("", "curve_")]
    for position, name in enumerate(names):
        if name in PACKED.values():
            block = pd.arrays.ArrowStringArray(
                as_text_column(packed(runs.columns.get(name), count)), dtype=text
            )
        elif (values := runs.columns.get(name)) is not None:
            block = _array_for_each_row(_with_nulls(name, values))[None]
        elif isinstance(value := described[name], str):
            block = pd.arrays.ArrowStringArray(
                pa.repeat(pa.scalar(value, pa.large_string()), count), dtype=text
            )
        elif isinstance(value, tuple):
            block = _array_for_each_row(np.array([value], dtype=object)).repeat(count)[None]
        else:
            block = np.full((1, count), value)
        blocks.append((block, np.array([position])))
    return create_dataframe_from_blocks(blocks, pd.RangeIndex(count), pd.Index(names, dtype=text))


def _with_nulls(name: str, values: NDArray[Any]) -> NDArray[Any]:
    """As pandas has them: None among booleans, and NaN among integers."""
    if name in _BOOLEAN and values.dtype != bool:
        return (
            np.full(len(values), None) if values.ndim == 1 else np.broadcast_to(np.array(None), values.shape)
        )
    return np.where(values < 0, np.nan, values) if values.dtype.kind == "i" and values.min() < 0 else values


def _array_for_each_row(values: NDArray[Any]) -> NDArray[Any]:
    """`values` [run, ...] with one axis, whose entries are read-only arrays. Equal rows share one."""
    if values.ndim == 1:
        return values
    if len(values) > 1 and (not values.strides[0] or _are_equal(values)):
        return _array_for_each_row(values[:1]).repeat(len(values))
    while values.ndim > 1:
        rows = values.reshape(-1, values.shape[-1])
        rows.flags.writeable = False
        values = np.fromiter(rows, object, len(rows)).reshape(values.shape[:-1])
    return values


def _are_equal(rows: NDArray[Any]) -> bool:
    """Whether they all have the same bits, which holds for rows of NaN too."""
    first: bytes = rows[0].tobytes()
    return first == rows[-1].tobytes() and first * len(rows) == rows.tobytes()


def _describe(cell: "Cell", runs: "Runs") -> dict[str, Any]:
    """The columns that all of a cell's rows share."""
    regime: Any = cell.regime.component
    parameters = {
        "algorithm": cell.algorithm.parameters | runs.parameters["algorithm"],
        "regime": {"name": cell.regime.type.name} | regime.resolved(cell.K, cell.D),
        "adversary": cell.adversary.parameters | runs.parameters["adversary"],
    }
    return {
        "cell": cell.id,
        "K": cell.K,
        "D": cell.D,
        "T": cell.T,
        "regime": cell.regime.label,
        "adversary": cell.adversary.label,
        "algorithm": cell.algorithm.label,
        "seed": cell.seed,
        "arm_names": runs.instance.arm_names,
        "objective_names": runs.instance.objective_names,
        "parameters": _json(parameters),
        "spec": cell.spec,
    }
