"""The `stochastic` and `adversarial` spaces: the means in each phase, and the breaks between phases."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np

from momab_dist import pareto
from momab_dist.pareto import Floats
from momab_dist.search.moves import Shape
from momab_dist.search.spaces.base import Changes, Dimension, Space

_SLACK = 1e-12  # 0.3 − 0.2 must count as a gap of 0.1


@dataclass(frozen=True)
class Rules:
    """What the user asks of every instance."""

    name: str
    K: int
    bounds: tuple[tuple[float, float], ...]
    """For each objective."""
    phases: int = 1
    breaks: tuple[float, ...] | None = ()
    """None if they are searched."""
    fixed: tuple[tuple[int, tuple[float, ...]], ...] = ()
    """Arms, each with its means."""
    min_gap: float = 0.0
    range: tuple[tuple[float, float], ...] = ()
    """For each objective, if the regime has one. It refuses means that all lie on one side of it."""


class MeansSpace(Space):
    def __init__(self, rules: Rules, label: str) -> None:
        self.rules = rules
        fixed, D = dict(rules.fixed), len(rules.bounds)
        self._free = [arm for arm in range(rules.K) if arm not in fixed]
        self._template = np.array([[fixed.get(arm, (0.0,) * D) for arm in range(rules.K)]] * rules.phases)
        phases = [""] if rules.name == "stochastic" else [f"[{phase}]" for phase in range(rules.phases)]
        dimensions = [
            Dimension(f"means{phase}[{arm}][{d}]", *rules.bounds[d])
            for phase, arm, d in product(phases, self._free, range(D))
        ]
        shape = Shape((rules.phases, len(self._free), D), rules.phases - 1 if rules.breaks is None else 0)
        dimensions += [Dimension(f"breaks[{index}]", 0, 1) for index in range(shape.breaks)]
        super().__init__(dimensions, shape, label)

    def instance(self, point: Floats) -> tuple[Floats, Floats]:
        """The means, [P][K][D], and the breaks."""
        grid, breaks = self.shape.parts(point)
        means = self._template.copy()
        means[:, self._free] = grid
        return means, breaks if self.rules.breaks is None else np.array(self.rules.breaks)

    def point_of(self, means: Floats, breaks: Floats) -> Floats:
        return np.concatenate([means[:, self._free].ravel(), breaks[: self.shape.breaks]])

    def point(self, unit: Floats) -> Floats:
        point = super().point(unit)
        self.shape.parts(point)[1].sort()
        if self.rules.min_gap:
            means, breaks = self.instance(point)
            for phase in means:
                self._widen_gaps(phase)
            point = self.point_of(means, breaks)
        return self.meeting_range(point)

    def meeting_range(self, point: Floats) -> Floats:
        """The point, but where an objective's means all miss the range, the nearest is moved to its end."""
        point = point.copy()
        for d in self._out_of_range(point):
            free = self.shape.parts(point)[0][..., d]
            nearest = free.clip(*self.rules.range[d]).clip(*self.rules.bounds[d])
            place = np.unravel_index(np.abs(free - nearest).argmin(), free.shape)
            free[place] = nearest[place]
        return point

    def allows(self, point: Floats) -> bool:
        breaks = self.shape.parts(point)[1]
        is_crowded = self.rules.min_gap and self._shortfalls(self.instance(point)[0]).any()
        return bool((breaks[:-1] <= breaks[1:]).all()) and not is_crowded and not self._out_of_range(point)

    def merges(self, point: Floats) -> Iterator[tuple[Space, Floats]]:
        """Each phase in turn, the shortest first, taken over by the next or by the one before."""
        means, breaks = self.instance(point)
        for phase in np.diff(breaks, prepend=0, append=1).argsort(kind="stable"):
            for gone in (index for index in (phase, phase - 1) if 0 <= index < len(breaks)):
                left = np.delete(breaks, gone)
                kept = None if self.rules.breaks is None else tuple(left.tolist())
                space = MeansSpace(replace(self.rules, phases=len(breaks), breaks=kept), self.label)
                yield space, space.point_of(np.delete(means, phase, axis=0), left)

    def changes(self, point: Floats) -> Changes:
        means, breaks = self.instance(point)
        phases = tuple(tuple(map(tuple, phase)) for phase in means.tolist())
        if self.rules.name == "stochastic":
            return Changes({"means": phases[0]})
        return Changes({"means": phases, "breaks": tuple(breaks.tolist()) or None})

    @property
    def identity(self) -> list[Any]:
        return [*super().identity, self.rules.breaks, self.rules.fixed, self.rules.min_gap]

    def _out_of_range(self, point: Floats) -> list[int]:
        """The objectives whose means all lie below the range, or all above it."""
        if not self.rules.range:
            return []
        means, (low, high) = self.instance(point)[0], np.array(self.rules.range).T
        return np.flatnonzero((means.max(axis=(0, 1)) < low) | (means.min(axis=(0, 1)) > high)).tolist()

    def _shortfalls(self, means: Floats) -> Floats:
        """How much too near the front each dominated arm is."""
        lacking = self.rules.min_gap - pareto.gaps(means)
        return np.where(pareto.front(means) | (lacking < _SLACK * self.rules.min_gap), 0.0, lacking)

    def _widen_gaps(self, means: Floats) -> None:
        """Lower the free arms that are too near the front. One that has no room below joins the front."""
        floor, ceiling = np.array(self.rules.bounds).T
        on_front = means[pareto.front(means)]
        for arm, lacking in zip(self._free, self._shortfalls(means)[self._free], strict=True):
            if lacking:
                lowered = np.maximum(floor, np.round(means[arm] - lacking, 14))
                if pareto.distance(lowered, on_front) < self.rules.min_gap * (1 - _SLACK):
                    lowered = on_front[pareto.dominates(on_front, means[arm])][0].clip(floor, ceiling)
                means[arm] = lowered
