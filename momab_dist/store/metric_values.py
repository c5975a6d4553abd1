"""DIR/metrics/: the values of the metrics that a sweep file lists, for each run.

They are kept apart from the rows, so that adding or editing a metric changes no file of runs/. A file holds
one version of one metric, whose digest is in its footer. The plans say which name stands for which digest.
"""

import inspect
from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from functools import partial
from math import inf
from typing import TYPE_CHECKING, Any, TypedDict

import numpy as np
import pyarrow as pa

from momab_dist.metrics import Definition
from momab_dist.store.columns import as_column
from momab_dist.store.files import Encoded, Stored, Writer, encode, scan
from momab_dist.store.folder import Folder
from momab_dist.store.runs import RunSet, spans_of
from momab_dist.store.schema import METRIC_VALUES

if TYPE_CHECKING:
    from momab_dist.config.cell import Cell
    from momab_dist.config.component import ConfiguredComponent
    from momab_dist.engine.stepping import Runs

DIRECTORY = "metrics"


class Described(TypedDict):
    """What readers of a metric's values need to know, without its code."""

    digest: str
    meaning: str
    better: str | None
    spec: str


def describe(metrics: Sequence["ConfiguredComponent"]) -> dict[str, Described]:
    """By the names of their columns."""
    described = {}
    for metric in metrics:
        cls: Any = metric.type.cls
        text = next((base.__doc__ for base in cls.__mro__ if "code_version" not in vars(base)), None)
        meaning = " ".join(inspect.cleandoc(text or "").split())
        described[metric.bare_label] = Described(
            digest=metric.digest, meaning=meaning, better=cls.better, spec=metric.spec
        )
    return described


def definition_of(name: str, described: Described) -> Definition:
    better: Any = described["better"]
    meaning = described["meaning"] or "A metric of your own."
    return Definition(name, meaning, better=better, bounds=(-inf, inf), curve=True)


def to_tables(results: Sequence[tuple["Cell", "Runs"]]) -> dict[str, pa.Table]:
    """The values in some runs of cells that have the same metrics, by each metric's digest."""

    def column(source: str, field: str) -> pa.Array:
        return as_column([runs.columns[source] for _, runs in results], METRIC_VALUES.field(field))

    counts, tables = [len(runs.columns["replicate"]) for _, runs in results], {}
    for metric in results[0][0].metrics:
        name, cells = metric.bare_label, pa.array([cell.id for cell, _ in results])
        columns = [cells.take(np.arange(len(cells)).repeat(counts)), column("replicate", "replicate")]
        columns += [pa.repeat(name, sum(counts)), column(name, "value"), column(f"curve_{name}", "curve")]
        tables[metric.digest] = pa.table(columns, schema=METRIC_VALUES)
    return tables


def encode_values(digest: str, rows: pa.Table) -> Encoded:
    return encode(rows, spans_of(rows), {"metric": digest})


def writer_for(folder: Folder, digest: str) -> Writer:
    return Writer(folder, DIRECTORY, partial(encode_values, digest))


def files_of(folder: Folder, cells: Container[str] | None = None) -> Iterator[tuple[str, Stored]]:
    """The intact files that hold any of these cells, each with its metric's digest."""
    wanted = None if cells is None else lambda spans: any(cell in cells for cell, _, _ in spans)
    return ((file.added["metric"], file) for file in scan(folder, DIRECTORY, wanted))


def measured_runs(folder: Folder, cells: Container[str] | None = None) -> dict[str, RunSet]:
    """For any metric's digest, the runs that have its value."""
    measured: dict[str, RunSet] = defaultdict(RunSet)
    for digest, file in files_of(folder, cells):
        for span in file.note:
            measured[digest].add(*span)
    return measured
