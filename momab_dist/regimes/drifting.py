"""Means that change gradually."""

from typing import Self

import numpy as np
from pydantic import Field, model_validator

from momab_dist.components.arrays import PhaseMeans
from momab_dist.components.instance import Schedule, check_bernoulli
from momab_dist.errors import InputError
from momab_dist.pareto import Floats
from momab_dist.regimes._generated import GeneratedRegime, shuffled

_MOST_MEANS = 20_000_000


class Drifting(GeneratedRegime, name="drifting", revision=2):
    """Means that move in a straight line from one instance to another, in equal phases.

    Phase p of P has the means start + (end − start)·p/(P − 1).

    Without `means`, start and end are two instances as `stochastic` generates them, arranged so that the
    front passes to other arms as far as `front_size` allows. Every other arm strictly dominates the last
    throughout, except at K = 2, where the two arms change places.
    """

    means: PhaseMeans | None = Field(None, description="[2][K][D]: the means at the start and at the end.")
    phases: int = Field(100, ge=2, le=100_000, description="The number of phases. Each costs a little time.")

    def source(self) -> str | None:
        return "means" if self.means else None

    def size(self) -> tuple[int, int] | None:
        return (len(self.means[0]), len(self.means[0][0])) if self.means else None

    def check(self, K: int, D: int, T: int) -> None:
        if self.phases * K * D > _MOST_MEANS:
            raise InputError(f"phases can be at most {_MOST_MEANS // (K * D):,} at K = {K} and D = {D}")
        super().check(K, D, T)

    def rewards(self, K: int, D: int, T: int, rng: np.random.Generator) -> Schedule:
        start, end = np.array(self.means) if self.means else self._start_and_end(K, D, rng)
        return self.schedule(np.linspace(start, end, self.phases))

    def _start_and_end(self, K: int, D: int, rng: np.random.Generator) -> Floats:
        if self.front == "random":
            return rng.random((2, K, D))
        start, end = self.ranked_means(K, D, rng), self.ranked_means(K, D, rng)
        moving = max(2, K - 1)
        end[:moving] = end[:moving][::-1]
        return shuffled(np.array([start, end]), rng)

    @model_validator(mode="after")
    def _check_means(self) -> Self:
        if self.means and len(self.means) != 2:
            raise InputError(f"means must be two instances, the start and the end, not {len(self.means)}")
        if self.means and self.noise == "bernoulli":
            check_bernoulli(np.array(self.means))
        return self
