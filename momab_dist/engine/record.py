"""The record of the accounts' totals at the checkpoints, and the columns that are computed from it.

The metrics are NumPy formulas, and a call to NumPy takes longer than a short run. So the record collects the
totals of many checkpoints and runs, and each formula gets them all at once.
"""

from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from momab_dist.engine.accounts import Accounts
from momab_dist.engine.memory import Size
from momab_dist.engine.resolved import ResolvedSetup
from momab_dist.lanes import View
from momab_dist.lanes.jit.frames import Frame, InLanes
from momab_dist.metrics import METRICS, Metric, Quantities
from momab_dist.metrics.definitions import ROUNDING
from momab_dist.pareto import Floats

Columns = dict[str, NDArray[Any]]
"""Arrays by column name, with the runs on the first axis. NaN or a negative integer means null."""

_MOST_WAITING = 2**17  # numbers; with the formulas' own arrays they then stay in the processor's cache


class Record(Frame):
    """The totals of `turns` groups of runs, which take the block's lanes one after another.

    A slot is one checkpoint of one turn. The totals that curves need wait in `waiting` [row, slot], until it
    is full and the curves are computed. Of the last checkpoint, every total is kept.
    """

    checkpoints: Any
    filled: Any
    """How many slots have been recorded."""
    in_curves: Any
    """How many of those are in the curves."""
    waiting: Any
    waiting_rows: Any
    final: Any

    def __init__(self, setup: ResolvedSetup, size: Size, turns: int) -> None:
        self._setup, self._sources, self._slot_count = setup, _sources(setup), turns * len(setup.checkpoints)
        self._curve_metrics = [metric for metric in METRICS.values() if metric.curve]
        rows, shapes = Accounts.layout(setup.K, setup.D)
        wanted = {self._sources.get(name) for metric in self._curve_metrics for name in metric.inputs}
        self._waiting_shapes = {name: shape for name, shape in shapes.items() if name in wanted}
        self._final_shapes = {
            name: shape for name, shape in shapes.items() if rows[name].stop <= rows["gaps"].stop
        }
        waiting_rows = np.r_[*(rows[name] for name in self._waiting_shapes)]
        self._room = min(self._slot_count, max(1, _MOST_WAITING // (len(waiting_rows) * size.width)))
        values = {
            "checkpoints": setup.checkpoints,
            "filled": np.array(0),
            "in_curves": np.array(0),
            "waiting": InLanes(len(waiting_rows), self._room, width=size.width),
            "waiting_rows": waiting_rows,
            "final": InLanes(rows["gaps"].stop, turns, width=size.width),
        }
        super().__init__(Record, values, size.width)
        self._curves = {}
        for metric in self._curve_metrics:
            shape = [getattr(size, axis) for axis in metric.shape]
            self._curves[metric.name] = np.empty((turns, size.width, len(setup.checkpoints), *shape))

    # Kernels

    def next_checkpoint(self) -> int:
        return int(self.checkpoints[self.filled % len(self.checkpoints)])

    def add(self, totals: View) -> None:
        """Record the next checkpoint. `totals` are the accounts' rows."""
        for row in range(len(self.waiting)):
            self.waiting[row, self.filled - self.in_curves] = totals[self.waiting_rows[row]]
        self.filled += 1
        if self.filled % len(self.checkpoints) == 0:
            for row in range(len(self.final)):
                self.final[row, self.filled // len(self.checkpoints) - 1] = totals[row]

    def is_full(self) -> bool:
        return bool(self.filled - self.in_curves == self.waiting.shape[1])

    # Plain Python

    def make_room(self) -> None:
        """If the waiting totals have filled their slots, or are the last, add them to the curves."""
        first, stop = int(self.values["in_curves"]), int(self.values["filled"])
        if first == stop or stop < min(first + self._room, self._slot_count):
            return
        waiting, checkpoints = self.values["waiting"].array[:, : stop - first], self._setup.checkpoints
        turn, checkpoint = np.divmod(np.arange(first, stop), len(checkpoints))
        rounds = checkpoints[checkpoint].repeat(self.type.width)
        quantities = self._quantities(waiting, self._waiting_shapes, rounds)
        for name, curve in self._curves.items():
            curve[turn, :, checkpoint] = quantities[name].reshape(stop - first, -1, *curve.shape[3:])
        self.values["in_curves"][()] = stop

    def columns(self, count: int) -> Columns:
        """Every metric and curve of the first `count` runs, once the last turn is over."""
        setup, final = self._setup, self.values["final"].array
        curves = {name: curve.reshape(-1, *curve.shape[2:])[:count] for name, curve in self._curves.items()}
        quantities = self._quantities(final.reshape(len(final), -1)[:, :count], self._final_shapes, setup.T)
        quantities |= {name: curve[:, -1] for name, curve in curves.items()}
        tolerance = np.zeros(count)
        if setup.totals_may_tie_inexactly:
            tolerance = ROUNDING * np.abs(quantities["arm_totals"]).max(axis=1).min(axis=1)
        stored = [metric for metric in METRICS.values() if not metric.per_cell]
        columns = {metric.name: _finished(metric, quantities[metric.name], tolerance) for metric in stored}
        growing = tolerance[:, None] * (setup.checkpoints / setup.T)
        for metric in self._curve_metrics:
            columns[f"curve_{metric.name}"] = _finished(metric, curves[metric.name], growing)
        return columns

    def state(self) -> dict[str, NDArray[Any]]:
        """Every array that changes as the runs are played, by name."""
        totals = {name: self.values[name].array for name in ("waiting", "final")}
        counts = {name: self.values[name] for name in ("filled", "in_curves")}
        return totals | counts | {f"curve_{name}": curve for name, curve in self._curves.items()}

    def _quantities(self, rows: Floats, shapes: dict[str, tuple[int, ...]], rounds: Any) -> Quantities:
        """The formulas' inputs, from `rows` [row, ...] that hold the totals of these `shapes` in order."""
        by_run, totals, start = rows.reshape(len(rows), -1).T, {}, 0
        for name, shape in shapes.items():
            totals[name] = by_run[:, start : (start := start + prod(shape))].reshape(-1, *shape)
        given = {name: totals[source] for name, source in self._sources.items() if source in totals}
        constants = {"T": rounds, "target": self._setup.target, "knows_means": self._setup.knows_means}
        return Quantities(given | constants)


def _sources(setup: ResolvedSetup) -> dict[str, str]:
    """For each total that metrics can name, the `State` of the accounts that holds it in this cell."""
    drawn, expected = ("collected", "arm_totals"), ("expected_collected", "expected_arm_totals")
    planned, paid = ("counterfactuals", "pulled_counterfactuals"), ("arm_costs", "attack_cost")
    names = ("pulls", "clipped", "dimension", "gaps", *drawn, *expected, *planned, *paid)
    sources = {name: name for name in names}
    if setup.is_noiseless:
        sources.update(zip(drawn, expected, strict=True))
    if not setup.knows_means:
        sources.update(zip(expected, drawn, strict=True))
    if not setup.adversary.reports_counterfactuals:  # then ᾱ is the cost on the pulled arm
        sources.update(zip(planned, paid, strict=True))
    return sources


def _finished(metric: Metric, values: Floats, tolerance: Floats) -> NDArray[Any]:
    """A metric's values in a contiguous array of the right type, and 0 where they are only rounding."""
    if metric.rounds_to_zero and tolerance.any():
        limit = tolerance.reshape(*tolerance.shape, *[1] * len(metric.shape))
        values = np.where(np.abs(values) <= limit, 0.0, values)
    return np.ascontiguousarray(values, metric.dtype)
