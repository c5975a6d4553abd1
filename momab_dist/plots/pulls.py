"""One run's pulls over time."""

import numpy as np
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from momab_dist.analysis.selection import Selection
from momab_dist.errors import InputError
from momab_dist.pareto import Floats
from momab_dist.plots.options import PlotOptions
from momab_dist.plots.panels import PANEL_KEYS, Panels
from momab_dist.plots.styles import INK
from momab_dist.plots.text import tick_text, wrap
from momab_dist.replays import COLUMNS, Replay
from momab_dist.text import counted

_STRETCHES = 200
_MOST_NAMED = 20
_SHADES = LinearSegmentedColormap.from_list("pulls", ["white", INK])


def plot_pulls(selection: Selection, options: PlotOptions, replicate: int) -> Figure:
    dataset = selection.dataset
    panels = Panels(options, selection.cells, [*PANEL_KEYS, "algorithm"], across=3.0)
    lengths = set()
    for panel in panels:
        cell, axes = panel.rows.index[:1].to_numpy(), panel.axes
        (found,) = np.nonzero(dataset.replicates[dataset.rows(cell)] == replicate)
        if not len(found):
            raise InputError(
                f"replicate {replicate} of cell {panel.rows['cell'].iloc[0]} is not among the runs"
            )
        run = Replay(dataset.table(COLUMNS, cell).take(found).to_pylist()[0], dataset.folders)
        K, T = run.cell.K, run.length
        length = -(-T // _STRETCHES)
        shares = _shares(run, length)
        lengths.add(length)
        extent = 0, shares.shape[1] * length, K - 0.5, -0.5
        axes.imshow(shares, _SHADES, aspect="auto", interpolation="none", vmin=0, vmax=1, extent=extent)
        axes.set(xlabel="round t", ylabel="arm", xlim=(0, T))
        axes.grid(False)
        axes.xaxis.set(major_locator=MaxNLocator(4, integer=True))
        axes.xaxis.set(major_formatter=FuncFormatter(lambda value, _: tick_text(value, range(6))))
        if K <= _MOST_NAMED:
            axes.set_yticks(range(K), [wrap(str(name), 1.0) for name in run.row["arm_names"] or range(K)])
    stretch = counted(lengths.pop(), "round") if len(lengths) == 1 else f"1/{_STRETCHES} of the run"
    note = f"Replicate {replicate}. The darker, the greater the arm's share of the pulls in {stretch}."
    arms = min(_MOST_NAMED, selection.cells["K"].max())
    return panels.finish(max(1.2, 0.5 + 0.14 * arms), note=note, has_rows=True)


def _shares(run: Replay, length: int) -> Floats:
    """[K, stretch]: each arm's share of the pulls in each stretch of so many rounds."""
    pulls = np.zeros((run.cell.K, -(-run.length // length)))
    for chunk in run.chunks():
        np.add.at(pulls, (chunk["arm"], (chunk["round"] - 1) // length), 1.0)
    return np.asarray(pulls / pulls.sum(axis=0))
