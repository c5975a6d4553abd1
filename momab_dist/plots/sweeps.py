"""`results.plot`: the figures of a sweep."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Unpack

from matplotlib.figure import Figure

from momab_dist.analysis.selection import Selection, as_names
from momab_dist.plots.arms import plot_arms
from momab_dist.plots.curves import attacked, plot_curves
from momab_dist.plots.heatmap import plot_heatmap
from momab_dist.plots.scaling import plot_scaling
from momab_dist.plots.spread import plot_spread
from momab_dist.plots.styles import PlotKeywords, PlotOptions


@dataclass(frozen=True, repr=False)
class SweepPlots:
    """Each call returns a matplotlib figure, with a panel for each setting. `filter` first to choose them.

    `metric`, `over` and `confidence` are as for `Results.summary`. Every call also takes `width` (inches),
    `columns` (panels in a row), `captions` (False for no title and note) and `colors` (by policy's label).
    """

    selection: Selection

    def curves(
        self,
        metric: str | Sequence[str] = "pareto_regret",
        *,
        over: str | None = None,
        log: str = "xy",
        start: float = 1,
        sharey: bool = False,
        confidence: float = 0.95,
        **keywords: Unpack[PlotKeywords],
    ) -> Figure:
        """Each policy's mean over the rounds, with a band. Several metrics get panels side by side.

        `log` names the logarithmic axes: "xy", "x", "y" or "". Rounds before `start` are left out.
        """
        options = self._options(keywords)
        return plot_curves(self.selection, options, as_names(metric), over, log, start, sharey, confidence)

    def attack(
        self,
        *,
        over: str | None = None,
        log: str = "xy",
        start: float = 1,
        sharey: bool = False,
        confidence: float = 0.95,
        **keywords: Unpack[PlotKeywords],
    ) -> Figure:
        """The attack's cost and the target's pulls over the rounds, for the adversaries that spent any."""
        selection, metrics = attacked(self.selection), ("attack_cost", "target_pulls")
        return plot_curves(selection, self._options(keywords), metrics, over, log, start, sharey, confidence)

    def scaling(
        self,
        along: str = "T",
        metric: str = "pareto_regret",
        *,
        over: str | None = None,
        sharey: bool = False,
        confidence: float = 0.95,
        **keywords: Unpack[PlotKeywords],
    ) -> Figure:
        """Final means along K, D, T or a numeric parameter, with the fits and exponents of `growth`."""
        return plot_scaling(self.selection, self._options(keywords), along, metric, over, sharey, confidence)

    def spread(
        self,
        metric: str = "pareto_regret",
        *,
        over: str | None = None,
        log: bool = True,
        confidence: float = 0.95,
        quantile: float = 0.95,
        **keywords: Unpack[PlotKeywords],
    ) -> Figure:
        """A dot for each run's final value, with the mean, an upper quantile and the share at 0.

        With `over`, a dot is the mean of one instance or seed, and a cross marks the worst run.
        """
        return plot_spread(self.selection, self._options(keywords), metric, over, log, confidence, quantile)

    def arms(self, objectives: Sequence[int | str] | None = None, **keywords: Unpack[PlotKeywords]) -> Figure:
        """The arms in objective space, with the front, the shares of pulls and the point collected.

        More than two objectives get parallel axes. `objectives` picks some, by number or by name.
        """
        return plot_arms(self.selection, self._options(keywords), objectives)

    def heatmap(
        self,
        x: str = "algorithm",
        y: str | None = None,
        metric: str = "pareto_regret",
        *,
        over: str | None = None,
        log: bool | None = None,
        **keywords: Unpack[PlotKeywords],
    ) -> Figure:
        """Final means over two axes or parameters. Without `y`, the rows are all else that varies.

        Colours are logarithmic if the means span two powers of ten, or as `log` says.
        """
        return plot_heatmap(self.selection, self._options(keywords), x, y, metric, over, log)

    def _options(self, keywords: PlotKeywords) -> PlotOptions:
        return PlotOptions.of(self.selection.dataset.cells["algorithm"].unique(), keywords)

    def __repr__(self) -> str:
        return "Plots: call .curves(), .scaling(), .spread(), .arms(), .attack() or .heatmap()"
