"""Means and intervals as text, and the marks that warn of a doubtful one. Tables and figures share them."""

from math import ceil, floor, isclose, log10

import pandas as pd

from momab_dist.store.findings import Estimate
from momab_dist.text import MISSING, counted, listing, number

CLIPPED = "*"
CLIPPED_NOTE = f"{CLIPPED} clipped rewards under this attack, while other policies did not"
CARRIED = "!"
CARRIED_NOTE = f"{CARRIED} one or two runs carry this mean, so it may be far off: run more replicates"
CAPPED = "capped"
CAPPED_NOTE = "Where runs hit the cap T before they stopped, the stopping time has no mean: raise T"
_MOST_DIGITS = 12


def interval_text(low: float, high: float) -> tuple[int, str]:
    """How many significant digits an interval needs, and its text, such as (4, "[0.9996, 0.9998]").

    It gets three digits, or more if its ends would otherwise look equal. An interval of no width is "-".
    """
    if low < high:
        for digits in range(3, _MOST_DIGITS + 1):
            left, right = number(low, digits), number(high, digits)
            if left != right:
                return digits, f"[{left}, {right}]"
    return 3, MISSING


def search_interval(estimate: Estimate, statistic: str) -> str:
    """The interval of a search's score as text. A mean of equal runs has none: "0 in all 1,024 runs"."""
    if isclose(estimate.low, estimate.high, rel_tol=1e-13) and statistic.startswith("mean "):
        return f"{number(estimate.value)} in all {estimate.runs:,} runs"
    return interval_text(estimate.low, estimate.high)[1]


def could_differ(summary: pd.DataFrame) -> str:
    """For the rows of a summary whose runs are all equal, a bound on the share of new runs that would differ.

    Returns a text such as "up to 2.0% after 192 runs", which is empty if there are no such rows.
    """
    noun = next(noun for noun in ("instance", "seed", "run") if f"{noun}s" in summary)
    bounds = summary.dropna(subset="could_differ").groupby(f"{noun}s")["could_differ"].first()
    return listing(
        [f"up to {_rounded_up(100 * share)}% after {counted(n, noun)}" for n, share in bounds.items()]
    )


def _rounded_up(value: float) -> str:
    """The value rounded up to two significant digits."""
    decimals = 1 - floor(log10(value))
    return f"{ceil(value * 10**decimals) / 10**decimals:.{decimals}f}"
