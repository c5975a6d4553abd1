"""The default sampler: hill climbing by the moves of `moves.py`, from the best of some random draws.

Where the means vary, a trial is the best of many neighbours of the incumbent, which are screened side by side
on a run or a few each. A trial depends on the seed, its number and the incumbent alone, so a restart goes on
from its stored incumbent.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from optuna import Study
from optuna.distributions import BaseDistribution
from optuna.samplers import BaseSampler
from optuna.trial import FrozenTrial

from momab_dist.pareto import Floats
from momab_dist.search.evaluator import Evaluator
from momab_dist.search.moves import draw, moved
from momab_dist.search.search import CORNERS, Restart, restart_length
from momab_dist.search.space import JointSpace, MeansSpace, Space

NEIGHBOURS = 64
_SCREENS = ((1, 4), (4, 1))  # the runs that each candidate gets, and how many candidates go on
_ATTEMPTS = 3  # draws for each neighbour that is wanted; a small space may have few
_SHARE_FOR_MEANS = 1 / 3  # of the trials in which either part of a joint space may vary


@dataclass(frozen=True)
class _Trial:
    """A trial's place among the restarts of a space of means, or of one of parameters."""

    restart: int
    offset: int
    done: float
    """The share of the restart that lies behind it."""
    rng: np.random.Generator


class CornerSampler(BaseSampler):
    """It serves one restart. Before each trial, the caller sets `number` and `incumbent`."""

    def __init__(self, box: dict[str, BaseDistribution], evaluator: Evaluator, restart: Restart) -> None:
        self._box, self._evaluator, self._restart = box, evaluator, restart
        self._space = evaluator.problem.space
        self.number = 0
        self.incumbent: Floats | None = None

    def infer_relative_search_space(self, study: Study, trial: FrozenTrial) -> dict[str, BaseDistribution]:
        return self._box

    def sample_relative(
        self, study: Study, trial: FrozenTrial, search_space: dict[str, BaseDistribution]
    ) -> dict[str, Any]:
        space = self._space
        unit = None if self.incumbent is None else space.unit(self.incumbent).clip(0, 1)
        if isinstance(space, JointSpace):
            proposal = self._in_joint_space(space, unit)
        else:
            proposal = self._propose(space, unit, self._trial(space, self._restart.number), np.empty(0))
        return dict(zip(self._box, proposal.tolist(), strict=True))

    def sample_independent(
        self, study: Study, trial: FrozenTrial, param_name: str, param_distribution: BaseDistribution
    ) -> Any:
        raise ValueError(f"{param_name} is not in the sampler's box")

    def _trial(self, space: Space, restart: int) -> _Trial:
        offset = self.number - self._restart.trials.start
        rng = np.random.default_rng([self._evaluator.problem.seed, restart, offset])
        return _Trial(restart, offset, offset / restart_length(CORNERS, space), rng)

    def _in_joint_space(self, space: JointSpace, unit: Floats | None) -> Floats:
        """Restarts 2n and 2n + 1 begin as restart n of a search of the means, or of the parameters, alone.

        After that a trial varies either part.
        """
        number, is_of_parameters = divmod(self._restart.number, 2)
        trial = self._trial(space.parameters if is_of_parameters else space.means, number)
        if trial.done >= 1:
            is_of_parameters = trial.rng.random() >= _SHARE_FOR_MEANS
        means, parameters = space.split(space.present if unit is None else unit)
        if is_of_parameters:
            parameters = self._propose(space.parameters, None if unit is None else parameters, trial, means)
        else:
            means = self._propose(space.means, None if unit is None else means, trial, parameters)
        return np.concatenate([means, parameters])

    def _propose(self, space: Space, unit: Floats | None, trial: _Trial, held: Floats) -> Floats:
        """The next point of the unit cube. `unit` is the incumbent, and `held` any other part of it."""
        start = space.start if trial.restart % 2 == 0 else None
        if start is not None and not trial.offset:
            return space.unit(start).clip(0, 1)
        draws = unit is None or (start is None and trial.done < (0.05 if space.means else 0.2))
        own = draw(space.shape, trial.rng) if unit is None else unit
        if isinstance(space, MeansSpace):
            # Some restarts begin in a narrower space, where many worst cases lie, and leave it later. With
            # phases, a policy is mostly misled by sure rewards, in all objectives alike.
            is_narrow = start is None and trial.restart % 3 in ((1, 2) if space.rules.phases > 1 else (2,))
            return self._screened(_neighbours(space, own, trial, draws, is_narrow), trial, held)
        shape, rng = space.shape, trial.rng
        return _other_than(own, lambda: draw(shape, rng) if draws else moved(own, shape, rng), 1)[0]

    def _screened(self, units: list[Floats], trial: _Trial, parameters: Floats) -> Floats:
        """The best of the `units` that the space allows."""
        pairs = ((unit, self._space.point(np.concatenate([unit, parameters]))) for unit in units)
        allowed = [(unit, point) for unit, point in pairs if self._space.allows(point)]
        first = sum(runs for runs, _ in _SCREENS) * trial.offset
        for runs, kept in _SCREENS if len(allowed) > 1 else ():
            values = self._evaluator.screen([point for _, point in allowed], range(first, first + runs))
            allowed = [allowed[index] for index in np.argsort(-values, kind="stable")[:kept]]
            first += runs
        return allowed[0][0] if allowed else units[0]


def _neighbours(space: MeansSpace, unit: Floats, trial: _Trial, draws: bool, is_narrow: bool) -> list[Floats]:
    """In a narrow restart, all objectives are alike for most of it, and means at their bounds for half."""
    full = space.shape
    shape = replace(full, grid=(*full.grid[:2], 1)) if is_narrow and trial.done < 0.8 else full
    grid, breaks = full.parts(unit)
    own = np.concatenate([grid[..., : shape.grid[2]].ravel(), breaks])

    def neighbour() -> Floats:
        grid, breaks = shape.parts(draw(shape, trial.rng) if draws else moved(own, shape, trial.rng))
        grid = grid.round() if is_narrow and trial.done < 0.5 else grid
        return np.concatenate([grid.repeat(full.grid[2] // shape.grid[2]), breaks])

    return _other_than(unit, neighbour, NEIGHBOURS)


def _other_than(own: Floats, propose: Callable[[], Floats], wanted: int) -> list[Floats]:
    """So many different proposals that are not `own`, or as many as there seem to be."""
    found: dict[bytes, Floats] = {}
    for _ in range(_ATTEMPTS * max(wanted, 7)):
        if len(found) < wanted and not np.array_equal(point := propose(), own):
            found[point.tobytes()] = point
    return list(found.values()) or [own.copy()]
