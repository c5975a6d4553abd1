"""One algorithm's tuning: its cells, and how a trial's parameters are judged on them."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from momab_dist.config.axis import AxisEntry
from momab_dist.config.cell import Cell, Restorer
from momab_dist.pareto import Floats
from momab_dist.search.evaluator import Evaluator, Judge, Result, SearchProblem
from momab_dist.search.search import Restart, Search, restarts
from momab_dist.search.space import Space

SAMPLER = "tpe"


def restart_length(space: Space) -> int:
    return min(32 * len(space.dimensions), 256)


@dataclass(frozen=True, eq=False)
class Tuning(Search):
    """A search over an algorithm's own parameters, for the least mean of the objective over its cells."""

    entry: AxisEntry = field(kw_only=True)
    """The algorithm without the parameters that are tuned."""
    grid_cells: list[Cell] = field(kw_only=True)

    @cached_property
    def cells(self) -> list[Cell]:
        return self.grid_cells

    @cached_property
    def _method(self) -> list[object]:
        return [self.space.identity, self.objective.identity, "tuning", self.replicates]

    @cached_property
    def problem(self) -> SearchProblem:
        return _TuningProblem(**vars(super().problem))

    @cached_property
    def restarts(self) -> dict[str, list[Restart]]:
        return {SAMPLER: restarts(SAMPLER, restart_length(self.space), self.trials)}

    def as_shown(self, value: float) -> float:
        return -self.objective.sign * value

    def winner_entry(self, point: Floats) -> AxisEntry:
        """The algorithm with a point's parameters, which its label then shows."""
        values = self.space.changes(point).algorithm
        return replace(
            self.entry,
            fixed={name: value for name, value in self.entry.fixed.items() if name not in values},
            swept=self.entry.swept | {name: [value] for name, value in values.items()},
            places=self.entry.places | dict.fromkeys(values, self.entry.place),
        )

    def __str__(self) -> str:
        return f"the tuning of {self.space.label}"


class _TuningProblem(SearchProblem):
    def evaluator(self, restorer: Restorer, progress: Callable[[int], None]) -> Evaluator:
        return _TuningEvaluator(self, restorer, progress)


class _TuningEvaluator(Evaluator):
    def judge(self, climbs: bool) -> Judge:
        return _SameRuns(self)


class _SameRuns:
    """Every trial plays all the replicates of all the cells, so all meet the same random numbers."""

    def __init__(self, evaluator: Evaluator) -> None:
        self._evaluator = evaluator
        self.incumbent: Floats | None = None
        self._value = -np.inf
        self._losses: dict[str, float] = {}

    def evaluate(self, point: Floats, trial: int) -> Result:
        evaluator, problem = self._evaluator, self._evaluator.problem
        changes, runs = problem.space.changes(point), range(problem.replicates)
        if changes.key not in self._losses:
            each_seen = (evaluator.observe_runs(changes, [setup], runs) for setup in evaluator.setups)
            self._losses[changes.key] = float(np.mean(list(map(problem.objective.value, each_seen))))
        value = -self._losses[changes.key]
        if leads := value > self._value:
            self.set_incumbent(point, value)
        return Result(value, value, len(runs) * len(evaluator.setups), leads)

    def set_incumbent(self, point: Floats, value: float) -> None:
        self.incumbent, self._value = point, value
