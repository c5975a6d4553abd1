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
from momab_dist.search.moves import Shape, draw, moved
from momab_dist.search.search import Restart
from momab_dist.search.space import JointSpace

NEIGHBOURS = 64
_SCREENS = ((1, 4), (4, 1))  # the runs that each candidate gets, and how many candidates go on
_ATTEMPTS = 3  # draws for each neighbour that is wanted; a small space may have few


@dataclass(frozen=True)
class _Step:
    """What a trial may change."""

    draws: bool
    """It draws new points, and does not move the incumbent."""
    ties_objectives: bool
    keeps_to_corners: bool
    holds_parameters: bool


class CornerSampler(BaseSampler):
    """It serves one restart. Before each trial, the caller sets `number` and `incumbent`."""

    def __init__(
        self, box: dict[str, BaseDistribution], evaluator: Evaluator, restart: Restart, seed: int
    ) -> None:
        self._box, self._evaluator, self._restart, self._seed = box, evaluator, restart, seed
        self._space, self._means = evaluator.problem.space, evaluator.problem.space.means
        self.number = 0
        self.incumbent: Floats | None = None

    def infer_relative_search_space(self, study: Study, trial: FrozenTrial) -> dict[str, BaseDistribution]:
        return self._box

    def sample_relative(
        self, study: Study, trial: FrozenTrial, search_space: dict[str, BaseDistribution]
    ) -> dict[str, Any]:
        rng, step = np.random.default_rng([self._seed, self.number]), self._step()
        size = self._means.shape.size if self._means else 0
        unit = (
            draw(self._space.shape, rng)
            if self.incumbent is None
            else self._space.unit(self.incumbent).clip(0, 1)
        )
        means, parameters = unit[:size], unit[size:]
        row = Shape((1, len(parameters), 1), is_means=False)
        if isinstance(self._space, JointSpace) and step.holds_parameters:
            parameters[:] = self._space.parameters.present
        elif len(parameters) and (not size or step.draws or rng.random() < 2 / 3):
            parameters[:] = self._other_than(
                parameters, lambda: draw(row, rng) if step.draws else moved(parameters, row, rng)
            )[0]
            size = size if step.draws else 0  # a move changes the parameters or the means, and not both
        if size:
            means[:] = self._best_neighbour(means, parameters, step, rng)
        return dict(zip(self._box, unit.tolist(), strict=True))

    def sample_independent(
        self, study: Study, trial: FrozenTrial, param_name: str, param_distribution: BaseDistribution
    ) -> Any:
        raise ValueError(f"{param_name} is not in the sampler's box")

    def _step(self) -> _Step:
        """Some restarts begin in a narrower space, where many worst cases lie, and leave it later.

        With phases, a policy is mostly misled by sure rewards, in all objectives alike. Others begin with the
        parameters that the file gives, so that a joint space loses nothing of what its means alone offer.
        """
        restart, means = self._restart, self._means
        done = (self.number - restart.trials.start) / restart.length
        has_start = restart.uses_start(self._space)
        is_narrow = bool(
            means and not has_start and restart.number % 3 in ((1, 2) if means.shape.grid[0] > 1 else (2,))
        )
        return _Step(
            draws=self.incumbent is None or (not has_start and done < (0.05 if means else 0.2)),
            ties_objectives=is_narrow and done < 0.8,
            keeps_to_corners=is_narrow and done < 0.5,
            holds_parameters=restart.number % 2 == 0 and done < 0.8,
        )

    def _best_neighbour(
        self, means: Floats, parameters: Floats, step: _Step, rng: np.random.Generator
    ) -> Floats:
        assert self._means is not None
        full, space = self._means.shape, self._space
        shape = replace(full, grid=(*full.grid[:2], 1)) if step.ties_objectives else full
        grid, breaks = full.parts(means)
        own = np.concatenate([grid[..., : shape.grid[2]].ravel(), breaks])

        def neighbour() -> Floats:
            point = draw(shape, rng) if step.draws else moved(own, shape, rng)
            grid, breaks = shape.parts(point)
            grid = grid.round() if step.keeps_to_corners else grid
            return np.concatenate([grid.repeat(full.grid[2] // shape.grid[2]), breaks, parameters])

        units = self._other_than(np.concatenate([means, parameters]), neighbour, NEIGHBOURS)
        allowed = [(unit, point) for unit in units if space.allows(point := space.point(unit))]
        first_run = sum(runs for runs, _ in _SCREENS) * (self.number - self._restart.trials.start)
        for runs, kept in _SCREENS if len(allowed) > 1 else ():
            values = self._evaluator.screen(
                [point for _, point in allowed], range(first_run, first_run + runs)
            )
            allowed, first_run = (
                [allowed[i] for i in np.argsort(-values, kind="stable")[:kept]],
                first_run + runs,
            )
        return (allowed[0][0] if allowed else units[0])[: full.size]

    @staticmethod
    def _other_than(own: Floats, propose: Callable[[], Floats], wanted: int = 1) -> list[Floats]:
        """So many different proposals that are not `own`, or as many as there seem to be."""
        found: dict[bytes, Floats] = {}
        for _ in range(_ATTEMPTS * max(wanted, 7)):
            if len(found) < wanted and not np.array_equal(point := propose(), own):
                found[point.tobytes()] = point
        return list(found.values()) or [own.copy()]
