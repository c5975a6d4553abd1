"""Means made up for any K and D, with a front of known shape and a known gap."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from momab_dist.components.instance import Instance, Schedule
from momab_dist.components.regime import NoisyRegime, Regime, as_instance, instance_generator
from momab_dist.errors import InputError
from momab_dist.pareto import Floats, distances

InstanceNumber = Annotated[
    Annotated[int, Field(ge=0, lt=2**32)] | Literal["per_run"],
    Field(
        description="Which generated instance. In a sweep file, `instances: 50` means 0..49. With `per_run`, "
        "replicate r meets instance r."
    ),
]
Generators = Sequence[np.random.Generator]

_LEAST_ON_FRONT = 0.55  # above the largest gap, which leaves room for the last arm below all others
_POWERS = {"linear": 1.0, "convex": 0.5, "concave": 2.0}  # of points on the simplex
_SHAPING = ("front", "front_size", "gap", "instance")


class NumberedRegime(Regime):
    """A regime that can generate many instances at once, which is much faster than one after another."""

    def generate(self, K: int, D: int, T: int, rngs: Generators) -> Schedule:
        """An instance from each generator, as one schedule whose means are [P, instance, K, D]."""
        raise NotImplementedError

    def rewards(self, K: int, D: int, T: int, rng: np.random.Generator) -> Schedule:
        return _side_by_side(self.generate(K, D, T, [rng]))

    def means_per_run(self, first: Instance, T: int, seed: int, replicates: Sequence[int]) -> Floats:
        if not self.is_builtin():  # a subclass may have `rewards` of its own
            return super().means_per_run(first, T, seed, replicates)
        P, K, D = first.means.shape
        schedule = self.generate(K, D, T, [instance_generator(K, D, seed, number) for number in replicates])
        arms = replace(_side_by_side(schedule), sigma=None)  # a σ for each arm would not fit that many
        return as_instance(self, arms, len(replicates) * K, D, T).means.reshape(P, -1, K, D)


def _side_by_side(schedule: Schedule) -> Schedule:
    """The arms of all the instances, as those of one."""
    means = np.asarray(schedule.means)
    return replace(schedule, means=means.reshape(len(means), -1, means.shape[-1]))


class GeneratedRegime(NumberedRegime, NoisyRegime):
    """A regime that generates its means, unless the user brings some."""

    front: Literal["linear", "convex", "concave", "random"] = Field(
        "linear",
        description="The generated front: flat, bulging towards high rewards (convex), or sagging away from "
        "them (concave). `random` draws all means uniformly from [0, 1] instead.",
    )
    front_size: int | None = Field(
        None, ge=1, description="Arms on the generated front, at most K − 1. By default ⌈K/2⌉, or 1 if D = 1."
    )
    gap: float = Field(
        0.1, ge=1e-12, le=0.5, description="The distance from the generated dominated arms to the front."
    )
    instance: InstanceNumber = 0

    def source(self) -> str | None:
        """The parameter that brings the means, or None if they are generated."""
        raise NotImplementedError

    def arms_on_front(self, K: int, D: int) -> int:
        return self.front_size or (1 if D == 1 else (K + 1) // 2)

    def unused(self) -> dict[str, str]:
        if source := self.source():
            reason = f"beside `{source}`, since it shapes generated means: remove one of them"
            return super().unused() | dict.fromkeys(_SHAPING, reason)
        if self.front == "random":
            reason = "with `front: random`, which draws all means uniformly: remove one of them"
            return super().unused() | dict.fromkeys(("front_size", "gap"), reason)
        return super().unused()

    def resolved(self, K: int, D: int) -> dict[str, Any]:
        size = {} if "front_size" in self.unused() else {"front_size": self.arms_on_front(K, D)}
        return super().resolved(K, D) | size

    def check(self, K: int, D: int, T: int) -> None:
        if self.front_size is not None and self.front_size >= K:
            raise InputError(
                f"front_size is {self.front_size}, but the last arm is always dominated, so at K = {K} "
                f"it can be at most {K - 1}"
            )
        super().check(K, D, T)

    def ranked_means(self, K: int, D: int, rngs: Generators, best: float = 0.9) -> Floats:
        """[instance, K, D]: the front, then arms at distance `gap` from it, then one that all others strictly
        dominate.

        The front's means lie in [0.55, `best`]. No draw depends on `gap`.
        """
        size = self.arms_on_front(K, D)
        weights = np.array([rng.standard_exponential((K, D)) for rng in rngs])
        surface = (weights / weights.sum(axis=-1, keepdims=True)) ** _POWERS[self.front]
        highest = surface[:, :size].max(axis=(1, 2), keepdims=True)
        means: Floats = _LEAST_ON_FRONT + surface * ((best - _LEAST_ON_FRONT) / highest)
        # Slide along the diagonal onto the edge of the region that the front dominates. Raising a mean to the
        # least on the front stays on that edge, and `gap` below the edge is `gap` from the front.
        below = means[:, size:-1] - means[:, size:-1].max(axis=-1, keepdims=True)
        on_edge = below + distances(below, means[:, :size])[..., None]
        means[:, size:-1] = np.maximum(on_edge, _LEAST_ON_FRONT) - self.gap
        means[:, -1] = self.below(means[:, :-1])
        return means

    def below(self, means: Floats) -> Floats:
        """A point that each of the positive `means` [..., K, D] strictly dominates."""
        return np.asarray(np.maximum(means.min(axis=-2) - self.gap, 0.0))


def uniform_means(P: int, K: int, D: int, rngs: Generators) -> Floats:
    """[P, instance, K, D], each uniform on [0, 1]."""
    return np.array([rng.random((P, K, D)) for rng in rngs]).swapaxes(0, 1)


def shuffled(means: Floats, rngs: Generators) -> Floats:
    """Reorder all arms of `means` [P, instance, K, D] but the last, so that a policy gains nothing from
    favouring low numbers.
    """
    orders = np.tile(np.arange(means.shape[-2]), (len(rngs), 1))
    for rng, order in zip(rngs, orders[:, :-1], strict=True):
        rng.shuffle(order)
    return means[:, np.arange(len(rngs))[:, None], orders]


def is_best_arm(K: int, rngs: Generators) -> NDArray[np.bool_]:
    """[instance, K, 1]: marks any arm but the last, which attacks take for their target."""
    return np.equal.outer([rng.integers(K - 1) for rng in rngs], np.arange(K))[..., None]
