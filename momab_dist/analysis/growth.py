"""Growth along T, K, D or a parameter, for each line of cells that differ in that alone."""

import json
from typing import Any

import numpy as np
import pandas as pd

from momab_dist.analysis.grouping import group_names
from momab_dist.analysis.laws import Points
from momab_dist.analysis.metrics import within_range
from momab_dist.analysis.parameters import lookup, without
from momab_dist.analysis.sample import Sample, require_distinct
from momab_dist.analysis.selection import Selection, require_share, undefined
from momab_dist.errors import InputError
from momab_dist.intervals import ROUNDING
from momab_dist.pareto import Floats
from momab_dist.store.schema import AXES, LABELS

_ONLY_REORDERED = ("constrained", "lower_bound")
"""Regimes whose instances differ only in which arm is the best."""
_KEEP_THE_DRAWS = ("gap", "sigma", "phases")
"""Parameters of generated regimes along which an instance stays the same draw."""


def growth(
    selection: Selection, along: str, metric: str, over: str | None, confidence: float
) -> pd.DataFrame:
    require_share("confidence", confidence)
    _, values = lookup(selection.cells, along)
    if not _is_number(values).any() or values.name in ("seed", "instance"):
        raise InputError(f"{along} is no quantity: growth is along K, D, T or a numeric parameter")
    samples = [(part.sample(metric, unit), unit) for part, unit in averaged_parts(selection, along, over)]
    samples = [(sample, unit) for sample, unit in samples if len(sample.groups)]
    if not samples:
        raise undefined(metric)
    rows = {
        first_cell: row
        for sample, unit in samples
        for first_cell, row in _lines(selection, sample.over(unit), along, metric, unit, confidence).items()
    }
    if not rows:
        raise InputError(f"growth in {along} needs cells that differ in {along} alone, and there are none")
    return pd.DataFrame([rows[first_cell] for first_cell in sorted(rows)])


def averaged_parts(selection: Selection, along: str, over: str | None) -> list[tuple[Selection, str | None]]:
    """The selection in one or two parts, each with what its points are averaged over.

    Where each step `along` draws a new instance, the luck of those draws is part of a line's error, and
    more runs of the same instances do not show it. Such lines are averaged over instances unasked.
    """
    cells = selection.cells
    axis, values = lookup(cells, along)
    if over is not None or axis not in ("K", "D", "regime") or values.name in _KEEP_THE_DRAWS:
        return [(selection, over)]
    examples = cells.drop_duplicates("regime")
    counts = examples.groupby(without(examples["regime"], "instance"))["regime"].transform("size")
    redrawn = set()
    for label, parameters, count in zip(examples["regime"], examples["parameters"], counts, strict=True):
        regime = json.loads(parameters)["regime"]
        if regime["name"] in _ONLY_REORDERED:
            averaged = axis != "regime" and count > 1
        else:  # a plug-in may draw its means at each size, whether or not it numbers its instances
            averaged = axis != "regime" or "instance" in regime
        if averaged:
            redrawn.add(label)
    chosen = cells["regime"].isin(redrawn)
    parts = ((cells["cell"][chosen], "instance"), (cells["cell"][~chosen], None))
    return [(selection.filter(cell=digests.tolist()), unit) for digests, unit in parts if len(digests)]


def _is_number(values: pd.Series) -> np.ndarray:
    return np.array([type(value) in (int, float) for value in values.tolist()])


def _lines(
    selection: Selection, sample: Sample, along: str, metric: str, over: str | None, confidence: float
) -> dict[int, dict[str, Any]]:
    """A row for each line among the groups of `sample`, under the position of its first cell."""
    axis, values = lookup(selection.cells, along)
    values = values.loc[sample.groups.index]
    numeric = _is_number(values)
    sample = sample.take(np.flatnonzero(numeric))
    x = values[numeric].to_numpy(dtype=float)
    cells = sample.groups.assign(x=x)
    if axis in LABELS:
        names = group_names(selection.dataset, axis, [str(values.name)], over)
        cells[axis] = selection.cells[axis].map(names)
    keys = [name for name in (*AXES, "seed") if name in cells and name != along]
    require_distinct(cells, [*keys, "x"])

    interval = within_range(metric, sample.interval(confidence))
    independent = over is not None and along in ("K", "D")  # each size draws instances of its own
    rows = {}
    for key, members in cells.groupby(keys).indices.items():
        if len(members) > 1:
            members = members[np.argsort(x[members])]
            line = sample.take(members)
            means, lows, highs = (ends[members] for ends in interval)
            rows[line.groups.index.min()] = (
                dict(zip(keys, key, strict=True))
                | {"metric": metric, "along": along}
                | _fit(line, x[members], str(values.name), confidence, independent)
                | {"x": x[members], "means": means, "lows": lows, "highs": highs}
                | ({f"{over}s": int(line.sizes.min())} if over else {})
            )
    return rows


def _fit(line: Sample, x: Floats, name: str, confidence: float, independent: bool) -> dict[str, Any]:
    def points_of(values: Floats) -> Points:
        return Points.of(x, np.split(line.units, line.starts[1:]), np.split(values, line.starts[1:]))

    points = points_of(line.values)
    exponent, low, high, scale = points.power_law(confidence)
    if independent and not np.isnan(low):
        below, above = points.margins_if_independent(*line.interval(confidence)[1:])
        low, high = exponent - below, exponent + above
    elif line.bracket is not None and not np.isnan(low):
        # The slope is least if the late points err low and the early ones high, and greatest the other way.
        late = np.repeat(np.log(x) > np.log(x).mean(), line.sizes)
        lower, upper = line.bracket
        low = np.minimum(low, points_of(np.where(late, lower, upper)).power_law(confidence)[1])
        high = np.maximum(high, points_of(np.where(late, upper, lower)).power_law(confidence)[2])
    if not high - low > ROUNDING:
        low = high = np.nan
    if points.means.any():
        laws = [law.format(name) for law in points.fitting_laws(confidence)]
        law = laws[0] if len(laws) == 1 else "cannot tell" if laws else "none fits"
    else:
        laws, law = [], "zero"
    return {
        "exponent": exponent,
        "low": low,
        "high": high,
        "law": law,
        "candidates": ", ".join(laws),
        "points": len(points.x),
        "zeros": int((points.means <= 0).sum()),
        "scale": scale,
    }
