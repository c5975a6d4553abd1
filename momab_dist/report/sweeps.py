"""A sweep's part of the page."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from momab_dist.analysis.curves import CurveNotKept
from momab_dist.analysis.parameters import has_instances, is_per_run, without
from momab_dist.analysis.sample import Sample, merge
from momab_dist.display.excerpt import MOST_POLICIES, excerpt
from momab_dist.display.summary import EACH_INSTANCE, summary_table
from momab_dist.display.table import Table, axis_column
from momab_dist.metrics import PSEUDO_REGRET
from momab_dist.metrics.definitions import DISTANCE
from momab_dist.plots.curves import spending
from momab_dist.plots.text import axis_title
from momab_dist.report.page import Page, Picture, Section
from momab_dist.results.sweeps import Results
from momab_dist.store.failures import Failure
from momab_dist.store.schema import AXES, LABELS
from momab_dist.text import counted, listing

_log = logging.getLogger(__name__)

_MOST_FAILURES = 50
_BOTH_REGRETS = (
    "Read both regrets. Pareto regret is 0 for any run that leads in one objective. Stochastic "
    "Pareto regret, which only i.i.d. regimes have, is 0 for any mix of arms on the front. Dynamic "
    "Pareto regret is the same against each round's front, and other regimes have it too."
)
_SECOND_REGRETS = {"stochastic_pareto_regret", "dynamic_pareto_regret"}


def add_sweep(page: Page, results: Results, metrics: Sequence[str], over: str | None) -> None:
    """Add the facts, figures and tables of a sweep's results."""
    cells = results.cells
    summary = results.summary(metrics, over=over)
    page.facts.append(
        ("stored", f"{counted(int(cells['runs'].sum()), 'run')} in {counted(len(cells), 'cell')}")
    )
    page.facts += [(axis, _values(cells, axis)) for axis in (*LABELS[::-1], "K", "D", "T", "seed")]
    page.notices += [f"{note[0].upper()}{note[1:]}." for note in results.notes]
    if over is not None:
        page.notices.append(
            f"Cells that differ in their {over} alone are averaged, but for the arms' figure."
        )
    elif has_instances(cells):
        page.notices.append(EACH_INSTANCE)

    drawn = [
        metric for metric in summary["metric"].unique() if metrics or metric not in ("front_share", "jaccard")
    ]
    page.sections += [section for section in _Figures(results, over).sections(drawn) if section.pictures]
    text = "Every cell with runs is here. Click a heading to sort. "
    text += "CI is an interval for the mean, q95 the runs' 95% quantile, "
    text += "zero the runs at exactly 0, and worst the worst run."
    page.sections.append(Section("All cells", text, table=summary_table(summary, in_blocks=False)))
    page.sections.append(Section("Metrics", DISTANCE.replace("`", ""), glossary=_glossary(results, summary)))

    empty = results.planned[results.planned["runs"] == 0]
    if len(empty):
        columns = [axis_column(empty, key) for key in (*AXES, "seed", "planned")]
        text = "These are in no figure or table above. Run the sweep again to compute them."
        page.sections.append(Section("Cells without runs", text, table=Table(columns)))


def _glossary(results: Results, summary: pd.DataFrame) -> list[tuple[str, str]]:
    shown = filter(None, map(results.dataset.definition, summary["metric"].unique()))
    return list({known.name: known.description.replace("`", "") for known in shown}.items())


def add_failures(page: Page, failures: list[Failure]) -> None:
    if failures:
        page.notices.append(f"{counted(len(failures), 'cell')} failed. See Failures, below.")
        text = "Runs that these cells finished are counted, and may not be typical of them."
        if len(failures) > _MOST_FAILURES:
            text += f" These are {_MOST_FAILURES} of {len(failures):,}; the folder's failures/ has them all."
        page.sections.append(Section("Failures", text, failures=failures[:_MOST_FAILURES]))


@dataclass(frozen=True)
class _Figures:
    """Chooses and draws the figures of a sweep."""

    results: Results
    over: str | None

    def sections(self, metrics: list[str]) -> list[Section]:
        cells = self.results.cells
        samples = {metric: self.results.sample(metric, finite=False) for metric in metrics}
        defined = {metric: self._with_finite_means(sample) for metric, sample in samples.items()}
        overview = _BOTH_REGRETS if "pareto_regret" in metrics and _SECOND_REGRETS & set(metrics) else ""
        axes = [axis for axis, least in (("T", 2), ("K", 3), ("D", 3)) if cells[axis].nunique() >= least]
        curves = [
            metric for metric in metrics if (known := self.results.dataset.definition(metric)) and known.curve
        ]
        spreads = [
            metric
            for metric in metrics
            if (metric != PSEUDO_REGRET and not samples[metric].is_share) or self.over
        ]
        arms = max(1, 12 // min(MOST_POLICIES, cells["algorithm"].nunique()))
        return [
            Section("Overview", overview, self._each("heatmap", 24, defined, metrics)),
            Section("Over the rounds", "", self._each("curves", 12, defined, curves)),
            Section(
                "Scaling",
                "Each point is a final value, which along K and D is averaged over the instances. "
                "An exponent describes the range that was run.",
                [
                    picture
                    for axis in axes
                    for picture in self._each("scaling", 6, defined, metrics, along=axis)
                ],
            ),
            Section("Stopping times", "", self._stopping()),
            Section("Spread", "", self._each("spread", 6, defined, spreads)),
            Section("Attacks", "", self._draw("attack", 4, spending(self.results), "", over=self.over)),
            Section("Arms", "", self._draw("arms", arms, self.results.with_shared_arms().cells, "")),
        ]

    def _with_finite_means(self, sample: Sample) -> pd.DataFrame:
        """The cells that have a mean, in all their instances or seeds."""
        is_finite = np.isfinite(sample.means())
        for unit in () if is_finite.all() else {"instance", self.over or "instance"}:
            group = merge(sample.dataset, sample.groups, unit)[1]
            is_finite &= ~np.isin(group, group[~is_finite])
        return sample.groups[is_finite]

    def _stopping(self) -> list[Picture]:
        """Against the complexity if there are several instances, and against delta if there are several."""
        cells, pictures = self.results.identifying(), []
        has_several = has_instances(cells) or is_per_run(self.results.dataset, cells).any()
        if (
            has_several
            and np.isfinite(self.results.only(cells).sample("complexity", finite=False).values).any()
        ):
            pictures += self._draw(
                "stopping", 6, cells, "against H", grouped="instance", against="complexity"
            )
        if without(cells["algorithm"].drop_duplicates(), "delta").duplicated().any():
            pictures += self._draw("stopping", 6, cells, "against delta", against="delta", over=self.over)
        return pictures

    def _each(
        self, plot: str, most: int, defined: dict[str, pd.DataFrame], metrics: list[str], **arguments: Any
    ) -> list[Picture]:
        along = f", along {arguments['along']}" if arguments else ""
        return [
            picture
            for metric in metrics
            for picture in self._draw(
                plot,
                most,
                defined[metric],
                axis_title(metric) + along,
                **arguments,
                metric=metric,
                over=self.over,
            )
        ]

    def _draw(
        self,
        plot: str,
        most: int,
        cells: pd.DataFrame,
        heading: str,
        grouped: str | None = None,
        **arguments: Any,
    ) -> list[Picture]:
        """One picture of at most so many settings, or none if there is nothing to show.

        Cells that differ in `grouped` alone share a panel.
        """
        over, along = arguments.get("over", grouped), arguments.get("along")
        if along in ("K", "D"):  # the plot averages the instances unasked, so it needs them all
            over = over or "instance"
        part, scope = excerpt(cells, most, over, along)
        if part.empty:
            return []
        try:
            figure = getattr(self.results.filter(cell=part["cell"].tolist()).plot, plot)(**arguments)
        except CurveNotKept as error:
            _log.warning("note: left out: %s", error)
            return []
        written = ", ".join(f"{name}={value!r}" for name, value in arguments.items() if value is not None)
        call = f"results{'.filter(…)' if scope else ''}.plot.{plot}({written})"
        return [Picture.of(figure, heading, call, scope)]


def _values(cells: pd.DataFrame, axis: str) -> str:
    values = cells[axis].drop_duplicates()
    if axis not in LABELS:
        return listing(sorted(values))
    counts = without(values, "instance").value_counts(sort=False)
    return listing([f"{label} ({n:,} instances)" if n > 1 else label for label, n in counts.items()], 20)
