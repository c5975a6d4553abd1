"""Playing a search's candidates: which runs each stage may look at, and how many of them a trial gets."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from momab_dist.config.cell import Restorer
from momab_dist.config.sweep import DEFAULT_CHECKPOINTS
from momab_dist.digests import canonical
from momab_dist.engine.runs import simulate_runs
from momab_dist.errors import RunError
from momab_dist.limits import MAX_REPLICATES
from momab_dist.pareto import Floats
from momab_dist.search.objective import Objective
from momab_dist.search.space import Changes, Space
from momab_dist.store.findings import Estimate


class Stage(IntEnum):
    """A step of a search. Each has its own replicates, so that no choice biases a later step.

    SCORE has the first replicates, which are those that a sweep of the worst case plays.
    """

    SCORE = 0
    SEARCH = 1
    SELECT = 2
    SIMPLIFY = 3

    @property
    def batches(self) -> int:
        """How many batches of runs the stage has. A batch is as many runs as every trial gets."""
        return {Stage.SCORE: 32, Stage.SEARCH: 8, Stage.SELECT: 16, Stage.SIMPLIFY: 16}[self]


@dataclass(frozen=True)
class SearchProblem:
    """What an actor must know of a search."""

    cells: tuple[str, ...]
    """The specs of the algorithm's cell and of any rival's. A point changes their regime or adversary."""
    space: Space
    objective: Objective
    replicates: int
    seed: int
    has_users_code: bool = False
    metric_specs: tuple[str, ...] = ()

    def runs(self, stage: Stage, batch: int | None = None) -> range:
        """The replicates of one batch, or of the whole stage."""
        first = stage * MAX_REPLICATES + (batch or 0) * self.replicates
        return range(first, first + self.replicates * (stage.batches if batch is None else 1))


class Evaluator:
    """Plays the instances or attacks of one search, and computes its objective on them."""

    def __init__(self, problem: SearchProblem, restorer: Restorer, progress: Callable[[int], None]) -> None:
        self.problem, self.objective, self._progress = problem, problem.objective, progress
        self.setups = [restorer.cell(spec, problem.metric_specs).setup() for spec in problem.cells]

    def observe(self, changes: Changes, stage: Stage, batch: int | None = None) -> Floats:
        """Play one `batch` of a `stage`, or all of it. Returns what the objective needs of each run."""
        first = self.setups[0]
        regime = first.regime.replace(**changes.regime) if changes.regime else first.regime
        adversary = first.adversary.replace(**changes.adversary) if changes.adversary else first.adversary
        replicates, seen = self.problem.runs(stage, batch), []
        # Checkpoints cost time but shift the random numbers, so the score has a sweep's.
        checkpoints = DEFAULT_CHECKPOINTS if stage == Stage.SCORE else 1
        for setup in self.setups:
            changed = replace(setup, regime=regime, adversary=adversary, checkpoints=checkpoints)
            try:
                seen.append(
                    self.objective.observe(simulate_runs(changed, replicates, self._progress).columns)
                )
            except RunError as error:
                raise RunError(f"{error}, with {canonical(changes.regime | changes.adversary)}") from error
        return np.array(seen)

    def value(self, changes: Changes, stage: Stage, batch: int | None = None) -> float:
        return self.objective.value(self.observe(changes, stage, batch))

    def score(self, changes: Changes) -> tuple[Estimate, Estimate]:
        """The objective on the runs of the stage SCORE, and the same with no rival's regret taken off."""
        seen = self.observe(changes, Stage.SCORE)
        return self.objective.estimate(seen), self.objective.estimate(seen[:1])


_RUNGS = (1, 2, 4, Stage.SEARCH.batches)
_REMEMBERED = 256


class Result(NamedTuple):
    value: float
    """What the sampler is told: the incumbent's value, plus the difference on the runs that both played."""
    measured: float
    replicates: int
    leads: bool
    """Whether it became the incumbent."""


class SuccessiveHalving:
    """Gives a trial 1, 2, 4 and then 8 batches of runs, for as long as it beats the incumbent on them.

    The incumbent is the best trial of the restart so far, and both meet the same random numbers. With
    `rotates`, each trial starts on another batch, so that an incumbent is not kept by its luck on one. That
    suits a sampler which compares trials with the incumbent alone.
    """

    def __init__(self, evaluator: Evaluator, rotates: bool) -> None:
        self._evaluator, self._rotates = evaluator, rotates
        self._incumbent: tuple[bytes, float] | None = None
        self._batch = lru_cache(_REMEMBERED)(self._play)

    def evaluate(self, point: Floats, trial: int) -> Result:
        """Play a trial's point, and make it the incumbent if it wins on every batch."""
        candidate, first = point.tobytes(), trial if self._rotates else 0
        for rung in _RUNGS if self._incumbent else _RUNGS[-1:]:
            batches = sorted((first + step) % _RUNGS[-1] for step in range(rung))
            measured, runs = self._value(candidate, batches), rung * self._evaluator.problem.replicates
            if self._incumbent and (margin := measured - self._value(self._incumbent[0], batches)) <= 0:
                return Result(self._incumbent[1] + margin, measured, runs, leads=False)
        self.set_incumbent(point, measured)
        return Result(measured, measured, runs, leads=True)

    def set_incumbent(self, point: Floats, value: float) -> None:
        self._incumbent = point.tobytes(), value

    def _value(self, candidate: bytes, batches: list[int]) -> float:
        seen = [self._batch(candidate, batch) for batch in batches]
        return self._evaluator.objective.value(np.concatenate(seen, axis=-1))

    def _play(self, candidate: bytes, batch: int) -> Floats:
        changes = self._evaluator.problem.space.changes(np.frombuffer(candidate))
        return self._evaluator.observe(changes, Stage.SEARCH, batch)
