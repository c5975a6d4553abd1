"""The questions that stored runs answer."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import pandas as pd

from momab_dist.analysis import bounds, comparison, curves, growth, summary
from momab_dist.analysis.cell_index import notes_on
from momab_dist.analysis.metrics import DEFAULT
from momab_dist.analysis.selection import Selection, as_names
from momab_dist.results.searches import Searches
from momab_dist.store import findings
from momab_dist.store.plans import Plan
from momab_dist.store.schema import AXES, RUNS
from momab_dist.text import counted, listing, printable

if TYPE_CHECKING:
    from momab_dist.plots.sweeps import SweepPlots


@dataclass(frozen=True, eq=False, repr=False)
class Results(Selection):
    """Stored runs. Each question returns a DataFrame, in which different cells are never pooled unasked.

    `metric` is a column of one number a run, an entry of a vector such as "dimension_regret[0]",
    "pareto_pseudo_regret", or a name given to `with_metric`. Cells in which it is null get no row.

    `over="instance"` or `"seed"` averages the cells that differ in that alone, each with equal weight.
    Intervals then resample those cells.
    """

    omits_superseded: bool = True

    @cached_property
    def runs(self) -> pd.DataFrame:
        """One row a run, with every column. `read` takes far less memory."""
        return self.read(*RUNS.names, *self.own_metrics)

    @property
    def plot(self) -> "SweepPlots":
        """Figures: `.curves()`, `.scaling()`, `.spread()`, `.arms()`, `.attack()` and `.heatmap()`."""
        from momab_dist.plots.sweeps import SweepPlots

        return SweepPlots(self)

    @property
    def searches(self) -> Searches:
        """What searches that wrote to the same folders found."""
        return Searches.read(self.dataset.folders)

    @property
    def has_searches(self) -> bool:
        """Whether a search has finished in any of the folders."""
        return any(folder.names(findings.DIRECTORY) for folder in self.dataset.folders)

    @property
    def plans(self) -> list[Plan]:
        """The sweep files that were run into the folders, with times and versions, oldest first."""
        return self.dataset.plans

    @property
    def notes(self) -> list[str]:
        """Sentences on planned runs and columns that are not stored, and on older versions that are
        left out.
        """
        cells = self.dataset.cells
        return notes_on(self.planned, cells[~cells["newest"] & self.omits_superseded], self.dataset.lacking)

    def summary(
        self,
        metric: str | Sequence[str] = DEFAULT,
        *,
        over: str | None = None,
        confidence: float = 0.95,
        quantile: float = 0.95,
    ) -> pd.DataFrame:
        """A row for each cell and metric: `mean`, `low`, `high`, `quantile` and `zero_share` of its runs.

        `runs` are stored of those `planned`. `clipped_share` of them clipped a reward, and
        `clipping_differs` where, under an attack, some policies did that and others did not.

        `worst` is the worst run's value, and `carried` marks a mean that one or two runs carry. If all runs
        are equal there is no interval, and `could_differ` bounds the share of runs that would not be.
        """
        return summary.summarize(self, as_names(metric) or DEFAULT, over, confidence, quantile)

    def curves(
        self, metric: str = "pareto_regret", *, over: str | None = None, confidence: float = 0.95
    ) -> pd.DataFrame:
        """A row for each cell and checkpoint: `round`, `mean`, `low`, `high`.

        `metric` is one that has a curve, such as either Pareto regret or "expected_collected[0]".
        """
        return curves.mean_curves(self, metric, over, confidence)

    def compare(
        self,
        first: str,
        second: str,
        metric: str = "pareto_regret",
        *,
        over: str | None = None,
        confidence: float = 0.95,
    ) -> pd.DataFrame:
        """A row for each setting in which both policies ran: first minus second, on their common runs.

        The `difference` has an interval, `low` to `high`, and a `verdict`. `first` and `second` are labels,
        as for `filter`, each of which must stand for one cell in a setting.
        """
        return comparison.compare(self, first, second, metric, over, confidence)

    def growth(
        self,
        along: str = "T",
        metric: str = "pareto_regret",
        *,
        over: str | None = None,
        confidence: float = 0.95,
    ) -> pd.DataFrame:
        """A row for each line of cells that differ only in `along`: K, D, T or a numeric parameter.

        Their final means follow `scale` · x^`exponent`, with the exponent between `low` and `high`. It is
        NaN if there are `zeros` among the means. `law` is the only one of log, log², square root and linear
        that fits; else it is "cannot tell" (see `candidates`), "none fits" or "zero". It takes five points
        over three decades to tell.

        Where each point has another generated instance, as along K or D, the means are averaged over
        instances, and a single instance gives no interval.
        """
        return growth.growth(self, along, metric, over, confidence)

    def check_bound(
        self,
        bound: bounds.Bound,
        metric: str = "pareto_regret",
        *,
        lower: bool = False,
        delta: float | None = None,
        keep_all: bool = False,
        confidence: float = 0.95,
    ) -> pd.DataFrame:
        """The cells whose mean is above `bound(K, D, T)`, or below it if it is a `lower` bound.

        The bound's arguments are matched by name, so `lambda T, K: ...` will do.

        With `delta`, the bound is one on single runs that may fail with that probability, and a cell
        breaks it if a greater `share` of its runs do. A break is `significant` if the whole interval
        shows it. `keep_all` returns the other cells too, with `broken` false.
        """
        cells = bounds.check_bound(self, bound, metric, lower, delta, confidence)
        return cells if keep_all else cells[cells["broken"]].reset_index(drop=True)

    def __repr__(self) -> str:
        cells = self.cells
        lines = [f"Results: {counted(int(cells['runs'].sum()), 'run')} in {counted(len(cells), 'cell')}"]
        lines += [f"  {axis}: {listing(cells[axis].unique().tolist(), 6)}" for axis in (*AXES, "seed")]
        if self.has_searches:
            lines.append("searches are stored beside them: see .searches")
        return printable("\n".join([*lines, *self.notes]))
