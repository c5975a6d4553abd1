"""Comparing two policies, paired by replicate on common random numbers."""

import logging
from dataclasses import replace

import numpy as np
import pandas as pd

from momab_dist.analysis.cell_index import SETTING
from momab_dist.analysis.sample import Sample, require_distinct
from momab_dist.analysis.selection import Selection, require_defined, require_share
from momab_dist.analysis.summary import clipping_differs, tails
from momab_dist.errors import InputError
from momab_dist.intervals import ROUNDING, most_would_agree
from momab_dist.labels import spellings
from momab_dist.metrics import PSEUDO_REGRET
from momab_dist.text import listing, printable

_log = logging.getLogger(__name__)


def compare(
    selection: Selection, first: str, second: str, metric: str, over: str | None, confidence: float
) -> pd.DataFrame:
    """The rows of `Results.compare`."""
    require_share("confidence", confidence)
    sides = [_side(selection, label) for label in (first, second)]
    both = sides[0].cells["algorithm"][sides[0].cells["cell"].isin(sides[1].cells["cell"])]
    if len(both):
        raise InputError(
            f"{first!r} and {second!r} both stand for {both.iloc[0]}, which cannot be compared with itself. "
            f"The policies here are {listing(selection.cells['algorithm'].unique())}"
        )
    a, b = _paired(*(require_defined(side.sample(metric, over), metric) for side in sides))
    if not len(a.groups):
        raise InputError(
            f"{first} and {second} have no run in common: no setting, seed and replicate has both"
        )

    gaps = _differences(a, b)
    difference = gaps.over(over)
    mean, low, high = difference.interval(confidence)
    groups = difference.groups
    equal_pairs = np.where(np.isnan(low) & most_would_agree(difference.sizes, confidence), mean, np.nan)
    lower = [(high < 0) | (equal_pairs < 0), (low > 0) | (equal_pairs > 0)]
    first_runs, second_runs = a.pooled(over), b.pooled(over)
    unequal = _clipping_differs(selection, a)
    frame = groups.assign(
        first=groups["algorithm"],
        second=groups["rival"],
        metric=metric,
        first_mean=a.over(over).means(),
        second_mean=b.over(over).means(),
        difference=mean,
        low=low,
        high=high,
        verdict=np.select(lower, ["first is lower", "second is lower"], "cannot tell"),
        first_lower_share=gaps.having(gaps.values < 0).over(over).means(),
        tie_share=gaps.having(gaps.values == 0).over(over).means(),
        pairs=groups["runs"],
        clipping_differs=a.having(np.repeat(unequal, a.sizes)).over(over).means() > 0,
        first_worst=tails(first_runs, metric)["worst"],
        second_worst=tails(second_runs, metric)["worst"],
        carried=first_runs.carried() | second_runs.carried(),
    )
    if metric == PSEUDO_REGRET:  # no run has one of its own
        frame[["first_lower_share", "tie_share", "first_worst", "second_worst"]] = np.nan
    added = [column for column in frame if column not in groups]
    context = [column for column in ("instances", "seeds", "seed") if column in groups]
    return frame[[*SETTING[:-1], *added, *context]].reset_index(drop=True)


def _side(selection: Selection, label: str) -> Selection:
    """The cells of one of the two policies. If a name stood for a longer label, a note says which."""
    if not isinstance(label, str):
        raise InputError(f"compare takes the labels of two policies, not {label!r}")
    side = selection.filter(algorithm=label)
    require_distinct(side.cells, SETTING)
    found = side.cells["algorithm"].unique().tolist()
    if label not in spellings(found[0], "algorithm"):
        _log.warning(
            "note: no policy has the label %r, so it stands for %s", label, printable(listing(found))
        )
    return side


def _differences(a: Sample, b: Sample) -> Sample:
    """First minus second in each pair. Sums that differ only by rounding tie."""
    gaps = a.values - b.values
    sample = a.having(np.where(np.abs(gaps) <= ROUNDING * np.abs(a.values), 0.0, gaps))
    if a.bracket is None or b.bracket is None:
        return sample
    return replace(sample, bracket=sample.values + (a.bracket - a.values) - (b.bracket[::-1] - b.values))


def _paired(a: Sample, b: Sample) -> tuple[Sample, Sample]:
    """Both samples cut to the runs that they have in common, in the same order."""
    left, right = (s.groups[SETTING].assign(group=np.arange(len(s.groups))) for s in (a, b))
    pairs = left.merge(right, on=SETTING)
    a, b = a.take(pairs["group_x"].to_numpy()), b.take(pairs["group_y"].to_numpy())
    width = max(a.units.max(initial=0), b.units.max(initial=0)) + 1
    keys = [np.repeat(np.arange(len(pairs)), s.sizes) * width + s.units for s in (a, b)]
    common, in_a, in_b = np.intersect1d(keys[0], keys[1], assume_unique=True, return_indices=True)
    kept, sizes = np.unique(common // width, return_counts=True)
    rivals = b.groups.iloc[kept]
    groups = a.groups.iloc[kept].assign(
        runs=sizes, rival=rivals["algorithm"].to_numpy(), rival_position=rivals.index
    )
    return a.regrouped(groups, sizes, in_a), b.regrouped(groups, sizes, in_b)


def _clipping_differs(selection: Selection, a: Sample) -> np.ndarray:
    """For each pair of cells, whether under an attack one policy clipped rewards and the other did not."""
    both = np.r_[a.groups.index, a.groups["rival_position"]]
    attacked, clipped = (
        pd.Series(selection.sample(name).means() > 0, selection.positions)[both].to_numpy()
        for name in ("attack_cost", "clipped")
    )
    cells = selection.cells.loc[both].reset_index(drop=True)
    return clipping_differs(cells, attacked, clipped)[: len(a.groups)]
