"""As much of a grid as one figure can show, and a sentence on what that leaves out."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from momab_dist.analysis.catalog import SETTING
from momab_dist.analysis.parameters import without
from momab_dist.labels import label_name

MOST_POLICIES = 16
_NARROWING = (
    ("seed", True, "the first seeds"),
    ("instance", True, "the first instances"),
    ("T", False, "the longest horizons"),
    ("K", False, "the most arms"),
    ("D", True, "the fewest objectives"),
)
"""Which axes give way first, whether their low values stay, and how to say so."""


@dataclass(frozen=True)
class Excerpt:
    cells: list[str]
    scope: str


def excerpt(cells: pd.DataFrame, most: int, over: str | None = None, along: str | None = None) -> Excerpt:
    """The cells of at most so many settings. Cells that differ in `over` or `along` alone stay together.

    The choice never looks at results.
    """
    regimes = without(cells["regime"], "instance")
    cells = cells.assign(instance=cells["regime"].factorize()[0], regime=regimes)
    cells["instance"] = cells.groupby("regime")["instance"].rank(method="dense")
    keys = [key for key in (*SETTING, "instance") if key not in (over, along)]
    if along is not None:
        cells = cells[cells.groupby([*keys, "algorithm"])[along].transform("nunique") > 1]
    every = settings = cells[keys].drop_duplicates()

    reasons = []
    for key, rising, reason in _NARROWING:
        if key in keys and len(settings) > most:
            others = [other for other in keys if other != key]
            ranks = settings.groupby(others)[key].rank(ascending=rising).to_numpy(dtype=int)
            kept = ranks <= max(1, np.searchsorted(np.bincount(ranks).cumsum(), most, side="right") - 1)
            reasons += [reason] * (not kept.all())
            settings = settings[kept]
    if len(settings) > most:
        names = [settings[axis].map(label_name) for axis in ("regime", "adversary")]
        settings = settings.loc[_in_turns(settings, names, most)]
        reasons.append("the first regimes and adversaries")
    cells = cells.merge(settings)

    sentences = []
    if reasons:
        sentences.append(f"Shows {len(settings):,} of {len(every):,} settings: {', '.join(reasons)}.")
    policies = cells["algorithm"].drop_duplicates()
    if len(policies) > MOST_POLICIES:
        sentences.append(f"Shows {MOST_POLICIES} of {len(policies):,} policies: the first of each name.")
        policies = policies.loc[_in_turns(policies, [policies.map(label_name)], MOST_POLICIES)]
    return Excerpt(cells["cell"][cells["algorithm"].isin(policies)].tolist(), " ".join(sentences))


def _in_turns(rows: pd.DataFrame | pd.Series, groups: list[pd.Series], most: int) -> pd.Index:
    """Each group gets a row before any gets a second."""
    return rows.groupby(groups).cumcount().nsmallest(most).index.sort_values()
