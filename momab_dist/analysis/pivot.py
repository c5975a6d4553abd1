"""One metric's means by rows and columns, and which policies are the best of each setting."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from momab_dist.analysis.cell_index import SETTING
from momab_dist.analysis.comparison import differences, verdicts
from momab_dist.analysis.parameters import with_parameters
from momab_dist.analysis.sample import Sample, merge, require_distinct
from momab_dist.analysis.selection import Selection
from momab_dist.analysis.summary import summarize
from momab_dist.errors import InputError
from momab_dist.metrics import PSEUDO_REGRET


def entries(
    selection: Selection,
    metric: str,
    rows: Sequence[str],
    columns: Sequence[str],
    over: str | None,
    confidence: float,
) -> tuple[pd.DataFrame, list[str]]:
    """A summary with `best` and the parameters that were named, and the keys of the table's columns.

    Those begin with whatever else varies, so that no two cells share an entry.
    """
    if both := set(rows) & {*columns, over} or set(columns) & {over}:
        raise InputError(f"{both.pop()} can be only one of the rows, the columns and what is averaged over")
    summary = summarize(selection, [metric], over, confidence, finite=False)
    sample = selection.sample(metric, over, finite=False)
    row = merge(selection.dataset, sample.groups, over)[1] if over else np.arange(len(summary))
    if over:
        _require_same_cells(summary, sample, row, over)
    summary["best"] = _is_best(summary, sample, row, over, confidence)
    cells = selection.cells.loc[sample.over(over).groups.index]
    frame = with_parameters(summary, selection.dataset, cells, [*rows, *columns], over)
    keys = [key for key in (*SETTING, "algorithm") if key in frame]
    others = [key for key in keys if key not in (*rows, *columns) and frame[key].nunique() > 1]
    require_distinct(frame, [*rows, *others, *columns] or ["algorithm"])
    return frame, [*others, *columns]


def _require_same_cells(summary: pd.DataFrame, sample: Sample, row: np.ndarray, over: str) -> None:
    """Refuse a setting whose policies were averaged over different instances, or seeds.

    `row` holds the row of `summary` into which each cell of `sample` went.
    """
    averaged = sample.groups["regime" if over == "instance" else "seed"].groupby(row).agg(frozenset)
    kinds = averaged.groupby([summary[key] for key in SETTING if key in summary]).nunique()
    if (kinds > 1).any():
        raise InputError(
            f"the policies of a setting ran on different {over}s, so their means cannot stand side by side. "
            f"Run the missing cells, or keep the shared ones with filter({over}=[…])"
        )


def _is_best(
    summary: pd.DataFrame, sample: Sample, row: np.ndarray, over: str | None, confidence: float
) -> np.ndarray:
    """For each row: whether it has its setting's best mean, or a paired test cannot tell it from that."""
    metric = summary["metric"].iloc[0]
    known = sample.dataset.definition(metric)
    better = known.better if known else "lower" if metric == PSEUDO_REGRET else None
    if better is None:
        return np.zeros(len(summary), dtype=bool)
    keys = [key for key in SETTING if key in summary]
    losses = summary["at_least" if "at_least" in summary else "mean"] * (1 if better == "lower" else -1)
    leaders = losses.groupby([summary[key] for key in keys]).transform("idxmin").to_numpy()
    has_mean = np.isfinite(summary["mean"].to_numpy())
    is_best = has_mean & has_mean[leaders]  # a leader that hit the cap leaves the setting undecided

    leads = (leaders == np.arange(len(summary)))[row]
    first, others = (sample.take(np.flatnonzero(is_best[row] & side)) for side in (leads, ~leads))
    if len(others.groups):
        gaps = differences(first, others)[2].over(over)
        verdict = verdicts(gaps, confidence, holm=True)["verdict"].to_numpy()
        rivals = row[sample.groups.index.get_indexer(gaps.groups["rival_position"])]
        won, lost = ("first is lower", "second is lower")[:: 1 if better == "lower" else -1]
        is_best[rivals[verdict == won]] = False
        is_best[leaders[rivals[verdict == lost]]] = False  # its lead came from runs that the rival lacks
    return np.asarray(is_best)
