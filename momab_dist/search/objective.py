"""What a search maximises: a statistic of a regret, less that of a rival algorithm if there is one."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from momab_dist.config.cell import Cell
from momab_dist.config.document import unquoted
from momab_dist.config.locations import SourceLocation, find, shown, unknown
from momab_dist.config.values import RawValue, fields
from momab_dist.engine.record import Columns
from momab_dist.engine.runs import RUNS_TOGETHER
from momab_dist.intervals import mean_interval
from momab_dist.metrics import METRICS, PSEUDO_REGRET, pseudo_regret, split_entry
from momab_dist.pareto import Floats
from momab_dist.store.findings import Estimate

_RUNS_IN_TAIL = 3
_HIGHEST_QUANTILE = 0.999


@dataclass(frozen=True)
class Objective:
    """A regret, and which statistic of it is maximised: the mean, or a `quantile`.

    `value` and `estimate` take the results of `observe`, as [the algorithm, then any rival][...][run].
    """

    metric: str = "pareto_regret"
    dimension: int | None = None
    quantile: float | None = None

    def __str__(self) -> str:
        if self.metric == PSEUDO_REGRET:
            return self.metric
        statistic = "mean" if self.quantile is None else f"q{100 * self.quantile:g}"
        return f"{statistic} {self.metric}{'' if self.dimension is None else f'[{self.dimension}]'}"

    @property
    def replicates(self) -> int:
        """The runs that a trial needs: whole blocks, with a few runs above a quantile."""
        needed = 1 if self.quantile is None else round(_RUNS_IN_TAIL / (1 - self.quantile))
        return RUNS_TOGETHER * math.ceil(needed / RUNS_TOGETHER)

    def observe(self, columns: Columns) -> Floats:
        """What the objective needs of some runs' columns, with the runs on the last axis."""
        if self.metric == PSEUDO_REGRET:
            return pseudo_regret.leads(*(columns[name] for name in pseudo_regret.INPUTS))
        values = columns[self.metric]
        return values if self.dimension is None else values[:, self.dimension]

    def value(self, seen: Floats) -> float:
        if self.metric == PSEUDO_REGRET:
            return float(_less_rival(pseudo_regret.of_mean_leads(seen.mean(axis=-1))))
        runs = _less_rival(seen)
        return float(runs.mean() if self.quantile is None else np.quantile(runs, self.quantile))

    def estimate(self, seen: Floats) -> Estimate:
        """The value, with a 95% interval."""
        low: Any
        high: Any
        if self.metric == PSEUDO_REGRET:
            _, lows, highs = pseudo_regret.interval(seen, 1 - 0.05 / len(seen))
            low, high = lows[0] - highs[1:].sum(), highs[0] - lows[1:].sum()
        elif self.quantile is None:
            _, low, high = mean_interval(_less_rival(seen))
        else:
            low, high = _quantile_interval(_less_rival(seen), self.quantile)
        if len(seen) == 1:
            low = max(METRICS[self.metric].bounds[0], low)
        value = self.value(seen)
        return Estimate(value, min(float(low), value), max(float(high), value), seen.shape[-1])

    def check(self, cell: Cell, place: SourceLocation) -> None:
        setup = cell.setup()
        if self.dimension is not None and self.dimension >= cell.D:
            raise place.error(f"there is no objective {self.dimension}: D = {cell.D}, and they count from 0")
        if self.metric == PSEUDO_REGRET and setup.regime.is_per_run():
            raise place.error(f"{self.metric} needs one instance, so it cannot go with `instance: per_run`")
        if "gaps" in METRICS[self.metric].inputs and (not setup.regime.iid or setup.adversary.edits):
            raise place.error(
                f"{self.metric} is defined only if true rewards are i.i.d., as in the `stochastic` space. "
                "Use pareto_regret or pareto_pseudo_regret"
            )


def _less_rival(values: Floats) -> Floats:
    return np.asarray(values[0] - values[1] if len(values) > 1 else values[0])


def _quantile_interval(runs: Floats, quantile: float) -> tuple[float, float]:
    """Two of the runs, between which the true quantile lies whatever their distribution."""
    from scipy.stats import binom

    below, above = binom.ppf([0.025, 0.975], len(runs), quantile).astype(int)
    ranked = np.concatenate([[-np.inf], np.sort(runs), [np.inf]])
    return ranked[below], ranked[above + 1]


def read_objective(value: Any, place: SourceLocation) -> tuple[Objective, RawValue | None]:
    """The objective, and the rival that `minus` names."""
    given = {"name": (value, place)}
    if isinstance(value, Mapping):
        given = fields(value, place, ["name", "quantile", "minus"])
        given = {key: item for key, item in given.items() if item[0] is not None}
    metric, dimension = _metric(*given.get("name", (Objective.metric, place)))
    quantile, where = given.get("quantile", (None, place))
    if quantile is not None:
        quantile = unquoted(quantile)
        if not isinstance(quantile, Real) or not 0.5 <= float(quantile) <= _HIGHEST_QUANTILE:
            raise where.error(f"expected 0.5 to {_HIGHEST_QUANTILE}, such as 0.95, got {shown(quantile)}")
        if metric == PSEUDO_REGRET:
            raise where.error(f"{metric} belongs to all the runs together, so it has no quantile")
    return Objective(metric, dimension, None if quantile is None else float(quantile)), given.get("minus")


def _metric(value: Any, place: SourceLocation) -> tuple[str, int | None]:
    regrets = [name for name, metric in METRICS.items() if metric.is_regret]
    written, dimension = split_entry(value) if isinstance(value, str) else (value, None)
    name = find(written, regrets)
    if name is None:
        raise place.error(unknown("objective", value, regrets))
    if METRICS[name].shape and dimension is None:
        raise place.error(f'{name} has a value for each objective. Say which, as in "{name}[0]"')
    if dimension is not None and not METRICS[name].shape:
        raise place.error(f"{name} is one number, not a value for each objective. Write {name}")
    return name, dimension
