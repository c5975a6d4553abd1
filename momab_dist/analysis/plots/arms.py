"""Where each policy's pulls went: a panel of objective space for each cell."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from momab_dist.analysis.catalog import listing
from momab_dist.analysis.plots import space, words
from momab_dist.analysis.plots.look import Look
from momab_dist.analysis.plots.scene import MOST_NAMED, Scene
from momab_dist.analysis.plots.sheet import SETTING, Sheet
from momab_dist.analysis.results import Results
from momab_dist.analysis.sample import require_distinct
from momab_dist.errors import InputError
from momab_dist.store import costs
from momab_dist.store.schema import AXES

MOST_RUNS = 200


def arms(results: Results, look: Look, objectives: Sequence[int | str] | None) -> Figure:
    cells = results.cells
    require_distinct(cells, [*AXES, "seed"])
    sheet = Sheet(look, cells, [*SETTING, "algorithm"], across=2.25)
    scenes = _scenes(results, look, objectives)
    height = min(3.3 if len(scenes) == 1 else 2.5, 0.95 * sheet.panel_width)
    for panel in sheet:
        space.draw(panel.axes, scenes[panel.rows.index[0]], (sheet.panel_width - 0.55, height - 0.4))

    drawn = list(scenes.values())
    sizes = [
        word
        for count, word in ((2, "Areas"), (3, "Widths"))
        if count in {min(3, len(s.shown)) for s in drawn}
    ]
    amount = "value" if any(scene.costs for scene in drawn) else "reward"
    note = f"Expected {amount} a round, and shares of the pulls. "
    note += words.basis(results.summary("clipped"))
    note += f" {' and '.join(sizes).capitalize()} grow with the share." * bool(sizes)
    if minimized := dict.fromkeys(s.objective(d) for s in drawn for d in s.shown if d in s.costs):
        note += f" Less is better in {', '.join(minimized)}."
    if any(len(scene.places) > MOST_NAMED for scene in drawn):
        note += " Only the most pulled arms have labels."
    if any(len(scene.shown) < scene.means.shape[1] for scene in drawn):
        note += " The front is that of all objectives."
    if cells["runs"].max() > MOST_RUNS and any(len(scene.shown) == 2 for scene in drawn):
        note += f" Dots are the first {MOST_RUNS} runs."
    return sheet.finish(height, space.key(drawn), note)


def _scenes(results: Results, look: Look, objectives: Sequence[int | str] | None) -> dict[int, Scene]:
    cells, dataset = results.cells, results.dataset
    names = dataset.table(["arm_names", *costs.COLUMNS], results.positions)
    firsts = names.take((cells["runs"].cumsum() - cells["runs"]).to_numpy()).to_pylist()
    named = dict(zip(cells.index, firsts, strict=True))
    scenes = {}
    columns = ("expected_arm_totals", "expected_collected", "pulls")
    for positions, stack in dataset.stacks(columns, results.positions):
        for position, totals, collected, pulls in zip(positions.tolist(), *stack.values(), strict=True):
            cell = cells.loc[position]
            row = named[position]
            offsets = costs.cost_offsets(row, dataset.folders)
            is_cost = np.array([offset is not None for offset in offsets or [None] * cell["D"]])
            shift = np.array([offset or 0.0 for offset in offsets or [None]])
            totals, collected = (
                np.where(is_cost, shift - x / cell["T"], x / cell["T"]) for x in (totals, collected)
            )
            scenes[position] = Scene(
                means=totals.mean(axis=0),
                shown=_chosen(objectives, cell["D"], row["objective_names"]),
                color=look.styles[cell["algorithm"]].color,
                shares=pulls.mean(axis=0) / cell["T"],
                collected=collected.mean(axis=0),
                runs=collected[:MOST_RUNS] if len(collected) > 1 else None,
                arm_names=row["arm_names"],
                objective_names=_axis_names(row, has_file_values=offsets is not None),
                costs=np.flatnonzero(is_cost).tolist(),
            )
    return scenes


def _axis_names(row: dict[str, Any], has_file_values: bool) -> list[str] | None:
    """A column's bare name stands only on an axis that shows the column's own values."""
    is_normalized = json.loads(row["parameters"]).get("regime", {}).get("normalize")
    suffix = ", as a reward" if not has_file_values else ", normalized" if is_normalized else ""
    return [name + suffix for name in row["objective_names"]] if row["objective_names"] else None


def _chosen(objectives: Any, D: int, names: list[str] | None) -> list[int]:
    if objectives is None:
        return list(range(D))
    known = {d: d for d in range(D)} | {name: d for d, name in enumerate(names or [])}
    wanted = np.atleast_1d(np.array(objectives, dtype=object)).tolist()
    if not wanted or any(one not in known for one in wanted):
        raise InputError(f"objectives: a cell has no {objectives!r}. It has {listing(names or range(D))}")
    return [known[one] for one in wanted]
