"""One search: an algorithm at one size, with all that the driver knows of it."""

from dataclasses import dataclass, field
from functools import cached_property

from momab_dist.engine.runs import BLOCK, seconds_per_block
from momab_dist.search.arena import Problem
from momab_dist.search.budget import Restart, restarts
from momab_dist.search.objective import Objective
from momab_dist.search.spaces.base import Space
from momab_dist.spec.cell import Cell
from momab_dist.spec.choice import Choice
from momab_dist.spec.digests import canonical, digest
from momab_dist.store.trials import BASELINE

REVISION = 1
"""Raised whenever a change to the samplers or the race changes any trial."""
_BATCHES_PER_TRIAL = 1.5
_SAMPLER_SECONDS = {"cmaes": 5e-3, "tpe": 3e-2}


@dataclass(frozen=True, eq=False)
class Search:
    cell: Cell
    """Its regime or adversary holds placeholders for what is searched."""
    rival: Cell | None
    space: Space
    objective: Objective
    sampler: str
    trials: int
    replicates: int
    position: int
    renews: set[str] = field(default_factory=set)
    """The keys of `choices` whose labels got a version, since the folder holds another revision's results."""

    @cached_property
    def cells(self) -> list[Cell]:
        return [self.cell, self.rival] if self.rival else [self.cell]

    @cached_property
    def _method(self) -> list[object]:
        return [self.space.identity, vars(self.objective), self.sampler, self.replicates]

    @cached_property
    def id(self) -> str:
        """A digest of all that decides its trials. Their number is no part of it."""
        return digest(canonical([[cell.id for cell in self.cells], self._method, REVISION]))

    @cached_property
    def study(self) -> str:
        cell, rival = self.cell, self.rival and self.rival.algorithm.family
        setting = [cell.K, cell.D, cell.T, cell.seed, cell.regime.family, cell.adversary.family, rival]
        return digest(canonical([setting, self._method]))

    @cached_property
    def family(self) -> str:
        return self.family_with(self.cell.algorithm.family)

    def family_with(self, algorithm: str) -> str:
        """The family of the search in this study whose algorithm has the given family."""
        return digest(f"{self.study} {algorithm}")

    @property
    def choices(self) -> dict[str, Choice]:
        """The component behind each label of its finding."""
        cell = self.cell
        own = {"algorithm": cell.algorithm, "adversary": cell.adversary, "space": cell.regime}
        return own | ({"rival": self.rival.algorithm} if self.rival else {})

    @cached_property
    def problem(self) -> Problem:
        specs = tuple(cell.spec for cell in self.cells)
        return Problem(specs, self.space, self.objective, self.replicates, self.cell.seed)

    @cached_property
    def restarts(self) -> dict[str, list[Restart]]:
        """Those of its sampler, and those of the baseline."""
        return {name: restarts(name, self.space.shape.size, self.trials) for name in (self.sampler, BASELINE)}

    @property
    def goal(self) -> str:
        return f"{self.objective} minus {self.rival.algorithm.label}'s" if self.rival else str(self.objective)

    def seconds_per_trial(self, sampler: str) -> float:
        """A rough estimate, which depends on the file alone."""
        batch = -(-self.replicates // BLOCK) * sum(seconds_per_block(cell.setup()) for cell in self.cells)
        return _SAMPLER_SECONDS.get(sampler, 5e-4) + batch * (
            1 if sampler == BASELINE else _BATCHES_PER_TRIAL
        )

    def __str__(self) -> str:
        cell = self.cell
        return (
            f"K={cell.K}, D={cell.D}, T={cell.T}, space={self.space.label}, "
            f"adversary={cell.adversary.label}, algorithm={cell.algorithm.label}"
        )
