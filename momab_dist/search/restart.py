"""One restart: an Optuna study in memory, with the default sampler or one of Optuna's.

A trial that is already stored is told to the sampler again, and not played again.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import optuna
from optuna import Study
from optuna.distributions import BaseDistribution, FloatDistribution
from optuna.samplers import BaseSampler, CmaEsSampler, RandomSampler, TPESampler
from optuna.trial import FrozenTrial, TrialState

from momab_dist.pareto import Floats
from momab_dist.search.evaluator import Evaluator, Result, SearchProblem, SuccessiveHalving
from momab_dist.search.moves import OVERSHOOT, Shape, draw, moved
from momab_dist.search.search import CORNERS, SAMPLERS, Restart, restart_length
from momab_dist.search.space import Space

_ATTEMPTS = 20  # draws to find an untried point; a small space may have none left


class CornerSampler(BaseSampler):
    """The default sampler: hill climbing by the moves of `moves.py`, from the best of some random draws.

    It serves one study, whose trials must end in the order in which they began.
    """

    def __init__(self, box: dict[str, BaseDistribution], shape: Shape, seed: int, draws: int) -> None:
        self._box, self._shape, self._draws = box, shape, draws
        self._rng = np.random.default_rng(seed)
        self._best_point: Floats | None = None
        self._best_value = -np.inf
        self._tried: set[bytes] = set()

    def infer_relative_search_space(self, study: Study, trial: FrozenTrial) -> dict[str, BaseDistribution]:
        return self._box

    def sample_relative(
        self, study: Study, trial: FrozenTrial, search_space: dict[str, BaseDistribution]
    ) -> dict[str, Any]:
        for _ in range(_ATTEMPTS):
            if self._best_point is None or trial.number < self._draws:
                point = draw(self._shape, self._rng)
            else:
                point = moved(self._best_point, self._shape, self._rng)
            if point.tobytes() not in self._tried:
                break
        return dict(zip(self._box, point.tolist(), strict=True))

    def sample_independent(
        self, study: Study, trial: FrozenTrial, param_name: str, param_distribution: BaseDistribution
    ) -> Any:
        raise ValueError(f"{param_name} is not in the sampler's box")

    def after_trial(
        self, study: Study, trial: FrozenTrial, state: TrialState, values: Sequence[float] | None
    ) -> None:
        point = np.array([trial.params[name] for name in self._box])
        self._tried.add(point.tobytes())
        # Ties move it too: the Pareto distance has wide plateaus.
        if values is not None and values[0] >= self._best_value:
            self._best_point, self._best_value = point, values[0]


_REFUSED = Result(np.nan, np.nan, 0, leads=False)
_FEWEST_DRAWS = 30
_OPTUNAS = {"cmaes": CmaEsSampler, "tpe": TPESampler, "random": RandomSampler}

Known = Mapping[int, tuple[float, bool]]
"""For each stored trial, by number: its value, and whether it became the incumbent."""


@dataclass(frozen=True)
class Trial:
    number: int
    point: Floats
    result: Result


@contextmanager
def quiet_optuna() -> Iterator[None]:
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        yield
    finally:
        optuna.logging.set_verbosity(verbosity)


def trials_of(evaluator: Evaluator, restart: Restart, known: Known) -> Iterator[Trial | None]:
    """Run a restart. Yields each new trial, and None for each `known` one, which is not played again."""
    space, halving = evaluator.problem.space, SuccessiveHalving(evaluator, rotates=restart.sampler == CORNERS)
    study, box = _study(evaluator.problem, restart)
    for number in restart.trials:
        trial = study.ask(box)
        chosen = trial.params
        point = space.point(np.array([chosen[name] for name in box]))
        if number in known:
            value, leads = known[number]
            if leads:
                halving.set_incumbent(point, value)
            yield None
        else:
            result = halving.evaluate(point, number) if space.allows(point) else _REFUSED
            value = result.value
            yield Trial(number, point, result)
        if np.isnan(value):
            study.tell(trial, state=TrialState.PRUNED)
        else:
            study.tell(trial, value)


def _study(problem: SearchProblem, restart: Restart) -> tuple[optuna.Study, dict[str, BaseDistribution]]:
    space, name = problem.space, restart.sampler
    start = None
    # Every other restart ignores the user's start, which may be near a poor local maximum.
    if space.start is not None and restart.number % 2 == 0 and name != "random":
        start = space.unit(space.start).clip(0, 1)
    box = _box(space, name, start)
    entropy = [problem.seed, SAMPLERS.index(name), restart.number]
    seed = int(np.random.SeedSequence(entropy).generate_state(1)[0])
    sampler: BaseSampler
    if name == CORNERS:
        draws = max(_FEWEST_DRAWS, restart_length(name, len(box)) // 10) if start is None else 0
        sampler = CornerSampler(box, space.shape, seed, draws)
    else:
        sampler = _OPTUNAS[name](seed=seed)
    study = optuna.create_study(direction="maximize", sampler=sampler)
    if start is not None:
        study.enqueue_trial(dict(zip(box, start.tolist(), strict=True)))
    return study, box


def _box(space: Space, sampler: str, start: Floats | None) -> dict[str, BaseDistribution]:
    """The unit cube. CMA-ES and TPE near its faces only slowly, so theirs is wider, and then clipped."""
    middle = np.full(space.shape.size, 0.5)
    if sampler == "cmaes" and start is not None:  # it begins in the middle, and ignores enqueued trials
        middle = start
    reach = np.maximum(middle, 1 - middle)
    space.shape.parts(reach)[0][...] += OVERSHOOT if sampler in ("cmaes", "tpe") else 0
    ends = zip(space.dimensions, (middle - reach).tolist(), (middle + reach).tolist(), strict=True)
    return {dimension.name: FloatDistribution(low, high) for dimension, low, high in ends}
