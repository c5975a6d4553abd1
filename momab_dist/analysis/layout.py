"""A summary arranged for reading: one line a cell, in blocks that share a setting."""

from dataclasses import dataclass
from itertools import groupby
from math import ceil, floor, isnan, log10

import pandas as pd

from momab_dist.analysis.catalog import listing
from momab_dist.metrics import PSEUDO_REGRET
from momab_dist.store.findings import Estimate
from momab_dist.store.schema import AXES
from momab_dist.text import counted

MISSING = "-"
CLIPPED = "*"
CLIPPED_NOTE = f"{CLIPPED} clipped rewards under this attack, while other policies did not"
CARRIED = "!"
CARRIED_NOTE = f"{CARRIED} one or two runs carry this mean, so it may be far off: run more replicates"
EACH_INSTANCE = (
    "Each instance is shown by itself, and a regime's label without a number is one of them. "
    "To average them, add --over instance."
)
_MOST_DIGITS = 12


@dataclass(frozen=True)
class Layout:
    """Plain text throughout, which each format escapes in its own way."""

    title: str
    spans: list[tuple[str, int]]
    """Headings above the columns, each with how many it covers. The first covers the rows' labels."""
    columns: list[str]
    blocks: list[tuple[str, list[list[str]]]]
    """A heading, which may be empty, and rows that start with their label."""
    notes: list[str]


def number(value: float, digits: int = 3) -> str:
    """So many significant digits, or all that come before the point."""
    if isnan(value):
        return MISSING
    if abs(value) >= 10 ** (digits - 1) - 0.05:
        return f"{value:,.0f}"
    return f"{value:#,.{digits}g}" if value else "0"


def percent(share: float) -> str:
    """0% and 100% only for none and all."""
    if isnan(share):
        return MISSING
    return "<1%" if 0 < share < 0.01 else ">99%" if 0.99 < share < 1 else f"{share:.0%}"


def setting(values: dict[str, object]) -> str:
    return ", ".join(f"{axis}={shown(axis, value)}" for axis, value in values.items())


@dataclass(frozen=True)
class Lines:
    """A summary with one line a cell."""

    cells: pd.DataFrame
    keys: list[str]
    """The columns of `cells` that tell the lines apart, and those that all share."""
    marks: list[str]
    """What follows each line's label."""
    spans: list[tuple[str, int]]
    columns: list[tuple[str, list[str]]]
    notes: list[str]
    """What the marks in the table mean."""


def lines_of(summary: pd.DataFrame, confidence: float, quantile: float) -> Lines:
    """Spell out what `Results.summary` returned. The first metric gets its quantile and zeros too.

    Each gets its worst run, but for pseudo-regret, which no run has, and a `front_share` beside others.
    """
    keys = [name for name in (*AXES[:-1], "seed", "algorithm") if name in summary]
    identity = ["cell"] if "cell" in summary else keys
    line = summary.groupby(identity, sort=False).ngroup()
    cells = summary[~line.duplicated()]
    if cells.duplicated(keys).any():
        keys.append("cell")

    columns, spans = [], []
    for position, (metric, rows) in enumerate(summary.groupby("metric", sort=False)):
        rows = rows.set_index(line[rows.index])
        means, intervals = _estimates(rows)
        texts = {"mean": means, f"{confidence * 100:g}% CI": intervals}
        if position == 0 and metric != PSEUDO_REGRET:
            texts[f"q{quantile * 100:g}"] = list(map(number, rows["quantile"].tolist()))
            texts["zero"] = list(map(percent, rows["zero_share"].tolist()))
        if metric != PSEUDO_REGRET and (position == 0 or metric != "front_share"):
            texts["worst"] = list(map(number, rows["worst"].tolist()))
        table = pd.DataFrame(texts, rows.index, dtype=object).reindex(range(len(cells)), fill_value=MISSING)
        own = [(name, table[name].tolist()) for name in texts]
        columns += own
        spans.append((str(metric), len(own)))
    counts = [(name, [f"{n:,}" for n in cells[name]]) for name in ("instances", "seeds") if name in cells]
    counts.append(("runs", list(map(_stored, cells["runs"].tolist(), cells["planned"].tolist()))))
    marked = (cells["clipping_differs"] & (cells["clipped_share"] > 0)).tolist()
    marks = [f" {CLIPPED}" if mark else "" for mark in marked]
    notes = [CLIPPED_NOTE] if any(marked) else []
    if summary["carried"].any():
        notes.append(CARRIED_NOTE)
    if bounds := could_differ(summary):
        notes.append(f"Where all runs are equal, others could differ ({confidence * 100:g}% bound): {bounds}")
    return Lines(cells, keys, marks, [*spans, ("", len(counts))], columns + counts, notes)


def could_differ(summary: pd.DataFrame) -> str:
    """Such as "up to 2.0% after 192 runs", for the rows whose runs are all equal. Empty if there are none."""
    noun = next(noun for noun in ("instance", "seed", "run") if f"{noun}s" in summary)
    bounds = summary.dropna(subset="could_differ").groupby(f"{noun}s")["could_differ"].first()
    return listing(
        [f"up to {_rounded_up(100 * share)}% after {counted(n, noun)}" for n, share in bounds.items()]
    )


def _rounded_up(value: float) -> str:
    """Two significant digits."""
    decimals = 1 - floor(log10(value))
    return f"{ceil(value * 10**decimals) / 10**decimals:.{decimals}f}"


def _estimates(rows: pd.DataFrame) -> tuple[list[str], list[str]]:
    """The texts of some means and of their intervals."""
    means, intervals = [], []
    columns = ("mean", "low", "high", "carried", "could_differ", "runs")
    for mean, low, high, carried, share, runs in zip(*(rows[name].tolist() for name in columns), strict=True):
        digits, interval = _apart(low, high)
        text = number(mean, digits)
        if not isnan(share):
            interval = f"{text} in all {runs:,} runs"
        elif low == high:  # only a pseudo-regret that is clearly 0
            interval = "undominated"
        means.append(CARRIED + text if carried else text)
        intervals.append(interval)
    return means, intervals


def arrange(summary: pd.DataFrame, confidence: float, quantile: float) -> Layout:
    """Lay out what `Results.summary` returned."""
    lines = lines_of(summary, confidence, quantile)
    cells, keys = lines.cells, lines.keys
    varying = [name for name in keys if cells[name].nunique() > 1] or ["algorithm"]
    *outer, inner = varying
    labels = [
        shown(inner, value) + mark for value, mark in zip(cells[inner].tolist(), lines.marks, strict=True)
    ]
    headings = [setting(dict(zip(outer, values, strict=True))) for values in cells[outer].to_numpy(object)]
    rows = zip(headings, zip(labels, *(texts for _, texts in lines.columns), strict=True), strict=True)
    return Layout(
        title=setting({name: cells[name].iloc[0] for name in keys if name not in varying}),
        spans=[("", 1), *lines.spans],
        columns=[inner, *(name for name, _ in lines.columns)],
        blocks=[
            (heading, [list(row) for _, row in block]) for heading, block in groupby(rows, lambda x: x[0])
        ],
        notes=lines.notes,
    )


def shown(axis: str, value: object) -> str:
    return f"{value:,}" if axis == "T" else str(value)


def ends(low: float, high: float) -> str:
    return _apart(low, high)[1]


def search_interval(estimate: Estimate, statistic: str) -> str:
    """The interval of a search's score. That of a mean has no width only if all the runs are equal."""
    if estimate.low == estimate.high and statistic.startswith("mean "):
        return f"{number(estimate.value)} in all {estimate.runs:,} runs"
    return ends(estimate.low, estimate.high)


def _apart(low: float, high: float) -> tuple[int, str]:
    """The fewest digits, from three, that tell an interval's ends apart, and its text with so many."""
    if low < high:
        for digits in range(3, _MOST_DIGITS + 1):
            left, right = number(low, digits), number(high, digits)
            if left != right:
                return digits, f"[{left}, {right}]"
    return 3, MISSING


def _stored(runs: int, planned: int) -> str:
    return f"{runs:,}" if runs == planned else f"{runs:,} of {planned:,}"
