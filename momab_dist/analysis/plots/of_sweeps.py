"""`results.plot`: the figures of a sweep."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Unpack

from matplotlib.figure import Figure

from momab_dist.analysis.plots import arms, curves, heatmap, scaling, spread
from momab_dist.analysis.plots.look import Look, Options
from momab_dist.analysis.results import Results
from momab_dist.analysis.selection import as_names


@dataclass(frozen=True, repr=False)
class SweepPlots:
    """Each call returns a matplotlib figure, with a panel for each setting. `filter` first to choose them.

    `metric`, `over` and `confidence` are as for `Results.summary`. Every call also takes `width` (inches),
    `columns` (panels in a row), `captions` (False for no title and note) and `colors` (by policy's label).
    """

    results: Results

    def curves(
        self,
        metric: str | Sequence[str] = "pareto_regret",
        *,
        over: str | None = None,
        log: str = "xy",
        start: float = 1,
        sharey: bool = False,
        confidence: float = 0.95,
        **options: Unpack[Options],
    ) -> Figure:
        """Each policy's mean over the rounds, with a band. Several metrics get panels side by side.

        `log` names the logarithmic axes: "xy", "x", "y" or "". Rounds before `start` are left out.
        """
        look = self._look(options)
        return curves.curves(self.results, look, as_names(metric), over, log, start, sharey, confidence)

    def attack(
        self,
        *,
        over: str | None = None,
        log: str = "xy",
        start: float = 1,
        sharey: bool = False,
        confidence: float = 0.95,
        **options: Unpack[Options],
    ) -> Figure:
        """The attack's cost and the target's pulls over the rounds, for the adversaries that spent any."""
        results, metrics = curves.attacked(self.results), ("attack_cost", "target_pulls")
        return curves.curves(results, self._look(options), metrics, over, log, start, sharey, confidence)

    def scaling(
        self,
        along: str = "T",
        metric: str = "pareto_regret",
        *,
        over: str | None = None,
        sharey: bool = False,
        confidence: float = 0.95,
        **options: Unpack[Options],
    ) -> Figure:
        """Final means along K, D, T or a numeric parameter, with the fits and exponents of `growth`."""
        return scaling.scaling(self.results, self._look(options), along, metric, over, sharey, confidence)

    def spread(
        self,
        metric: str = "pareto_regret",
        *,
        over: str | None = None,
        log: bool = True,
        confidence: float = 0.95,
        quantile: float = 0.95,
        **options: Unpack[Options],
    ) -> Figure:
        """A dot for each run's final value, with the mean, an upper quantile and the share at 0.

        With `over`, a dot is the mean of one instance or seed, and a cross marks the worst run.
        """
        return spread.spread(self.results, self._look(options), metric, over, log, confidence, quantile)

    def arms(self, objectives: Sequence[int | str] | None = None, **options: Unpack[Options]) -> Figure:
        """The arms in objective space, with the front, the shares of pulls and the point collected.

        More than two objectives get parallel axes. `objectives` picks some, by number or by name.
        """
        return arms.arms(self.results, self._look(options), objectives)

    def heatmap(
        self,
        x: str = "algorithm",
        y: str | None = None,
        metric: str = "pareto_regret",
        *,
        over: str | None = None,
        log: bool | None = None,
        **options: Unpack[Options],
    ) -> Figure:
        """Final means over two axes or parameters. Without `y`, the rows are all else that varies.

        Colours are logarithmic if the means span two powers of ten, or as `log` says.
        """
        return heatmap.heatmap(self.results, self._look(options), x, y, metric, over, log)

    def _look(self, options: Options) -> Look:
        return Look.of(self.results.dataset.cells["algorithm"].unique(), options)

    def __repr__(self) -> str:
        return "Plots: call .curves(), .scaling(), .spread(), .arms(), .attack() or .heatmap()"
