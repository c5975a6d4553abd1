"""How a search got on: the best value so far, and the score that new runs confirmed."""

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from momab_dist.analysis.plots import words
from momab_dist.analysis.plots.look import Look
from momab_dist.analysis.plots.scales import set_scale
from momab_dist.analysis.plots.sheet import Sheet
from momab_dist.analysis.plots.styles import INK, MUTED
from momab_dist.analysis.searches import SETTING, Searches
from momab_dist.store.findings import Finding
from momab_dist.store.trials import BASELINE

_RANDOM = "#8C8C8C"
_NEAR = 2.5
"""A bound is drawn if it is at most this many times the values, which it would otherwise flatten."""


def progress(searches: Searches, look: Look) -> Figure:
    sheet = Sheet(look, searches.summary(), [*SETTING, "algorithm"], apart="search")
    trials = searches.trials("value")
    legend: dict[str, Artist] = {
        "search": Line2D([], [], color=INK, linewidth=1.3),
        "random search": Line2D([], [], color=_RANDOM, linewidth=1.1, linestyle="--"),
        "score on new runs": Line2D([], [], color=INK, marker="o", markersize=4, linestyle=""),
    }
    for panel in sheet:
        found = searches.findings[panel.rows.index[0]]
        values = _draw(panel.axes, found, trials[trials["search"] == found.search], look)
        if found.bound is not None and found.bound.statistic == found.objective:
            if found.bound.value <= _NEAR * max(values):
                values.append(found.bound.value)
                legend["proven bound"] = panel.axes.axhline(found.bound.value, color=INK, lw=0.8, ls=":")
            else:
                text = f"proven bound: {words.short(found.bound.value)}"
                panel.axes.text(
                    0.97,
                    0.04,
                    text,
                    transform=panel.axes.transAxes,
                    ha="right",
                    size=words.SMALL,
                    color=MUTED,
                )
        set_scale(panel.axes, "y", values, log=False)
        panel.axes.set(xlabel="trials", ylabel=words.fitted(found.objective, 1.6))
    note = (
        "Lines are the best value so far, which luck inflates. "
        "Points are the final instances on new runs, with 95% intervals."
    )
    return sheet.finish(sheet.line_height, legend, note)


def _draw(axes: Axes, found: Finding, trials: pd.DataFrame, look: Look) -> list[float]:
    """Returns the values that the panel must have room for."""
    style, values = look.styles[found.algorithm], []
    for sampler, score, color, dash, place in (
        (BASELINE, found.random, _RANDOM, "--", 1.6),
        (found.sampler, found.score, style.color, "-", 1.25),
    ):
        own = trials[trials["sampler"] == sampler].dropna(subset="value")
        if len(own):
            best = own["value"].cummax()
            rises = best != best.shift()
            x, y = [*own["trial"][rises] + 1, found.trials], [*best[rises], best.iloc[-1]]
            axes.step(x, y, where="post", color=color, linestyle=dash, linewidth=1.3, label=sampler)
            values += y
        if score is not None:
            axes.vlines(place * found.trials, score.low, score.high, color=color, linewidth=1)
            axes.plot(place * found.trials, score.value, "o", color=color, markersize=4)
            values += [end for end in (score.value, score.low, score.high) if np.isfinite(end)]
    set_scale(axes, "x", [1, 1.6 * found.trials], log=True)
    return values
