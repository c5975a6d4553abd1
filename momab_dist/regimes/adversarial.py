"""An oblivious adversary: means that change at rounds fixed in advance."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field, model_validator

from momab_dist.components.arrays import PhaseMeans, Vector
from momab_dist.components.instance import Schedule, check_bernoulli, phase_ends
from momab_dist.errors import InputError
from momab_dist.pareto import Floats
from momab_dist.regimes._generated import GeneratedRegime, Generators, shuffled, uniform_means

_TRAP_BREAKS = (0.2, 0.25)
_TRAP_LENGTHS = np.diff((0, *_TRAP_BREAKS, 1))
_EARLY_DECOY = np.array([0.04, 0.7])[:, None, None, None]  # in the first two phases
_EARLY_OTHER = 0.02
_BEST_AVERAGE = 0.75  # the last phase then needs no mean above 1


class Adversarial(GeneratedRegime, name="adversarial", revision=2):
    """Means that are constant within phases, and fixed before the run starts.

    Phase p ends at round floor(breaks[p]·T + 10⁻⁹). A phase that gets no round is skipped.

    Without `means`, it generates a trap for policies that trust their averages. Until 0.2·T every arm pays
    almost nothing, so all averages settle low. Until 0.25·T only the decoys pay well. After that the front
    arms pay most, but their averages no longer invite a pull. Over the whole horizon the decoys are at
    distance `gap` from the front. Every other arm strictly dominates the last in every phase, unless the
    front takes all the others (as at K = 2): then the last arm is the decoy, and is dominated over the
    horizon.

    The trap needs about 1,000 rounds per arm: in shorter runs `ucb` is still exploring, and escapes.

    With `front: random`, every phase has uniformly random means: three phases, unless `breaks` is given.
    """

    means: PhaseMeans | None = Field(None, description="[P][K][D]: the means in each of P phases.")
    breaks: Vector | None = Field(
        None, description="The P − 1 fractions of T at which phases end. Equal phases by default."
    )
    front_size: int | None = Field(
        None,
        ge=1,
        description="Arms on the generated front, below K. By default ⌊(K − 1)/2⌋, or 1 if D = 1 or K = 2.",
    )
    gap: float = Field(
        0.2,
        ge=1e-12,
        le=0.5,
        description="The distance from the decoys to the front, averaged over the horizon.",
    )

    def source(self) -> str | None:
        return "means" if self.means else None

    def size(self) -> tuple[int, int] | None:
        return (len(self.means[0]), len(self.means[0][0])) if self.means else None

    def arms_on_front(self, K: int, D: int) -> int:
        return self.front_size or (1 if D == 1 else max(1, (K - 1) // 2))

    def unused(self) -> dict[str, str]:
        if self.means or self.front == "random":
            return super().unused()
        return super().unused() | {"breaks": "on the generated trap: give `means` too, or `front: random`"}

    def rewards(self, K: int, D: int, T: int, rng: np.random.Generator) -> Schedule:
        return self.schedule(self.means, self._ends(T)) if self.means else super().rewards(K, D, T, rng)

    def generate(self, K: int, D: int, T: int, rngs: Generators) -> Schedule:
        if self.front == "random":
            phases = 3 if self.breaks is None else len(self.breaks) + 1
            return self.schedule(uniform_means(phases, K, D, rngs), self._ends(T))
        return self.schedule(shuffled(self._trap(K, D, rngs), rngs), phase_ends(_TRAP_BREAKS, T))

    def _ends(self, T: int) -> ArrayLike | None:
        return None if self.breaks is None else phase_ends(self.breaks, T)

    def _trap(self, K: int, D: int, rngs: Generators) -> Floats:
        averages = self.ranked_means(K, D, rngs, best=_BEST_AVERAGE)
        size = self.arms_on_front(K, D)
        means = np.full((3, *averages.shape), _EARLY_OTHER)
        means[:2, :, size:] = _EARLY_DECOY
        means[2] = (averages - _TRAP_LENGTHS[0] * means[0] - _TRAP_LENGTHS[1] * means[1]) / _TRAP_LENGTHS[2]
        if size < K - 1:
            means[:, :, -1] = self.below(means[:, :, :-1])
        return means

    @model_validator(mode="after")
    def _check_phases(self) -> Self:
        if self.means and self.noise == "bernoulli":
            check_bernoulli(np.array(self.means))
        if self.breaks is None:
            return self
        if [0, *self.breaks, 1] != sorted([0, *self.breaks, 1]):
            raise InputError("breaks must be rising fractions of T, between 0 and 1, such as [0.25, 0.5]")
        if self.means and len(self.breaks) != len(self.means) - 1:
            phases = len(self.means)
            raise InputError(
                f"means has {phases} phases, so breaks needs {phases - 1}, not {len(self.breaks)}"
            )
        return self
