"""From what the engine returns to rows of the dataset."""

import json
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from momab_dist.config.encoding import encode
from momab_dist.store.runs import as_column
from momab_dist.store.schema import RUNS

if TYPE_CHECKING:
    from momab_dist.config.cell import Cell
    from momab_dist.engine.runs import Runs

_json = json.JSONEncoder(
    separators=(",", ":"), check_circular=False, default=partial(encode, blobs={})
).encode


def to_table(results: Sequence[tuple["Cell", "Runs"]]) -> pa.Table:
    """The rows for some runs of one cell or of many, which may differ in shape, with the schema `RUNS`."""
    described = [_describe(cell, runs) for cell, runs in results]
    counts = [len(runs.columns["replicate"]) for _, runs in results]
    owners = as_column([np.repeat(np.arange(len(results)), counts)], RUNS.field("replicate"))
    columns = [
        pa.array([values[field.name] for values in described], field.type).take(owners)
        if field.name in described[0]
        else as_column([runs.columns[field.name] for _, runs in results], field)
        for field in RUNS
    ]
    return pa.Table.from_arrays(columns, schema=RUNS)


def _describe(cell: "Cell", runs: "Runs") -> dict[str, Any]:
    """The columns that all of a cell's rows share."""
    regime: Any = cell.regime.component
    parameters = {
        "algorithm": cell.algorithm.parameters | runs.parameters["algorithm"],
        "regime": {"name": cell.regime.kind.name} | regime.resolved(cell.K, cell.D),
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
