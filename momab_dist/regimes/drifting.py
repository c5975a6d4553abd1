"""Means that change gradually."""

from typing import Self

import numpy as np
from pydantic import Field, model_validator

from momab_dist.components.arrays import PhaseMeans
from momab_dist.components.instance import Schedule, check_bernoulli
from momab_dist.errors import InputError
from momab_dist.pareto import Floats
from momab_dist.regimes._generated import GeneratedRegime, Generators, shuffled, uniform_means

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
        return self._between(*np.array(self.means)) if self.means else super().rewards(K, D, T, rng)

    def generate(self, K: int, D: int, T: int, rngs: Generators) -> Schedule:
        if self.front == "random":
            return self._between(*uniform_means(2, K, D, rngs))
        start, end = self.ranked_means(K, D, rngs), self.ranked_means(K, D, rngs)
        moving = max(2, K - 1)
        end[:, :moving] = end[:, :moving][:, ::-1]
        return self._between(*shuffled(np.array([start, end]), rngs))

    def _between(self, start: Floats, end: Floats) -> Schedule:
        # Not linspace, which rounds differently if any mean of any instance stays the same.
        means = start + np.multiply.outer(np.arange(self.phases) / (self.phases - 1), end - start)
        means[-1] = end
        return self.schedule(means)

    @model_validator(mode="after")
    def _check_means(self) -> Self:
        if self.means and len(self.means) != 2:
            raise InputError(f"means must be two instances, the start and the end, not {len(self.means)}")
        if self.means and self.noise == "bernoulli":
            check_bernoulli(np.array(self.means))
        return self
