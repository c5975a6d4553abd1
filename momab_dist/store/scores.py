"""Findings as DataFrames."""

from collections.abc import Iterable
from dataclasses import asdict
from math import nan

import pandas as pd

from momab_dist.store.findings import Estimate, Finding

SETTING = ("space", "adversary", "K", "D", "T", "objective", "sampler", "seed")
"""What tells searches apart, beside their algorithm."""


def _columns(estimate: Estimate) -> dict[str, float]:
    """An interval of no width, which equal runs give, is no interval."""
    return asdict(estimate) | ({"low": nan, "high": nan} if estimate.low == estimate.high else {})


def score_table(findings: Iterable[Finding]) -> pd.DataFrame:
    """A row for each search: the worst case's `value` on new `runs`, between `low` and `high`.

    `random` is what random search found in as many `trials`. `bound` is a proven one on `bound_on`.
    """
    return pd.DataFrame(
        {name: getattr(found, name) for name in ("algorithm", *SETTING, "trials")}
        | _columns(found.score)
        | {
            "random": found.random.value if found.random else nan,
            "bound": found.bound.value if found.bound else nan,
            "bound_on": found.bound and found.bound.statistic,
        }
        | {name: getattr(found, name) for name in ("file", "search", "study")}
        for found in findings
    )


def cross_table(findings: Iterable[Finding]) -> pd.DataFrame:
    """A row for each `algorithm` on the `worst_case_of` each: the `value` of `statistic`, in an interval."""
    return pd.DataFrame(
        {name: getattr(found, name) for name in SETTING}
        | {"worst_case_of": found.algorithm, "algorithm": label, "statistic": found.statistic}
        | _columns(estimate)
        | {"study": found.study}
        for found in findings
        for label, estimate in found.cross.items()
    )
