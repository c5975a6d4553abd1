"""MO-US over ten billion rounds: the table that is kept of that run, what it shows, and its figure."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from momab_dist.results.sweeps import Results
from paper.findings import MARGIN, estimate, horizon

K, C, ALPHA, GAP = 2, 256, 3, 0.9
"""Of sweeps/paper/long/mo_us.yaml."""
_FIRST_DRAWN = 1e4


def tabulate(results: Results) -> pd.DataFrame:
    """One arm is best in both objectives, so the mean stochastic Pareto regret is the pseudo-regret."""
    return results.curves("stochastic_pareto_regret")[["round", "mean", "low", "high", "runs"]]


def read(path: Path) -> pd.DataFrame:
    """The table, with the regret that the exploration rates of Algorithm 2 would cost by themselves.

    `predicted` has the gap term and `without` does not. `attrs["onset"]` is the round at which they part.
    """
    table = pd.read_csv(path)
    rounds = np.geomspace(1, table["round"].max(), 20_000)
    eta = np.sqrt(np.log(K) / (rounds * K)) / 2
    pulls, acting = np.ones(len(rounds)), np.zeros(len(rounds))
    for step, t in enumerate(rounds[1:], 1):
        radii = np.sqrt(ALPHA * np.log(t * K ** (1 / ALPHA)) / (2 * np.array([pulls[step - 1], t])))
        gap = GAP - radii.sum()
        rate = min(eta[step], C * np.log(t) / (t * gap**2) if gap > 0 else np.inf)
        pulls[step], acting[step] = pulls[step - 1] + rate * (t - rounds[step - 1]), rate < eta[step]
    table.attrs["onset"] = rounds[acting.argmax()]
    return table.assign(
        predicted=GAP * np.interp(table["round"], rounds, pulls),
        without=GAP * np.sqrt(table["round"] * np.log(K) / K),
    )


def slope(table: pd.DataFrame, start: float, stop: float) -> tuple[float, float, float]:
    """The exponent between two checkpoints, and the least and most that their intervals allow."""
    first, last = (table.loc[np.log(table["round"] / t).abs().idxmin()] for t in (start, stop))
    rises = last["mean"] / first["mean"], last["low"] / first["high"], last["high"] / first["low"]
    mean, low, high = np.log(rises) / np.log(last["round"] / first["round"])
    return mean, low, high


def bends(table: pd.DataFrame) -> bool:
    T = table["round"].max()
    return slope(table, T / 10, T)[2] < 0.5 - MARGIN


def shown_onset(table: pd.DataFrame) -> str:
    power = 10 ** np.floor(np.log10(table.attrs["onset"]))
    return f"{table.attrs['onset'] / power:.0f}·{horizon(power)}"


def late_growth(table: pd.DataFrame) -> str:
    T = table["round"].max()
    return f"exponent {estimate(*slope(table, T / 10, T))} from {horizon(T / 10)} to {horizon(T)}"


def describe(table: pd.DataFrame) -> str:
    last = table.iloc[-1]
    return (
        f"On two Bernoulli arms {GAP} apart, the gap term should take over at {shown_onset(table)} rounds.\n"
        f"Over {last['runs']:.0f} runs the pseudo-regret has exponent {estimate(*slope(table, 1e6, 1e8))} "
        f"from 10⁶ to 10⁸,\nand {late_growth(table)}. "
        f"It ends at {estimate(last['mean'], last['low'], last['high'])}.\n"
        f"Summing the exploration rates gives {last['predicted']:,.0f} with the gap term, and "
        f"{last['without']:,.0f} without."
    )


def draw(table: pd.DataFrame) -> Figure:
    onset, table = table.attrs["onset"], table[table["round"] >= _FIRST_DRAWN]
    rounds = table["round"]
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    panels = figure.subplots(1, 2)
    for axes, unit in zip(panels, (1, np.sqrt(rounds)), strict=True):
        axes.plot(
            rounds, table["without"] / unit, "--", color="0.45", label="exploration without the gap term"
        )
        axes.plot(rounds, table["predicted"] / unit, color="#E69F00", label="exploration with it")
        mean, low, high = (table[end] / unit for end in ("mean", "low", "high"))
        label = "measured, with 95% intervals"
        axes.errorbar(
            rounds, mean, (mean - low, high - mean), fmt="o", ms=2.5, lw=1, color="#0072B2", label=label
        )
        axes.axvline(onset, color="0.8", lw=1, zorder=0)
        axes.set(xscale="log", xlabel="round t")
        axes.spines[["top", "right"]].set_visible(False)
    panels[0].set(yscale="log", ylabel="Pareto pseudo-regret of MO-US")
    panels[0].yaxis.set_major_formatter(EngFormatter(sep=""))
    panels[0].legend(frameon=False)
    panels[1].set(ylabel="pseudo-regret / √t", ylim=(0, None))
    return figure
