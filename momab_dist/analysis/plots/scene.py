"""What a panel of objective space shows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from momab_dist import pareto
from momab_dist.analysis.layout import percent
from momab_dist.analysis.plots import words
from momab_dist.pareto import Floats

MOST_NAMED, _NAMED_AMONG_MANY = 12, 4


@dataclass(frozen=True)
class Scene:
    means: Floats
    """[K, D]: what each arm pays a round, over all rounds. A cost is as its data file has it."""
    shown: Sequence[int]
    """The objectives to draw."""
    color: str
    shares: Floats | None = None
    """[K]: of the pulls."""
    collected: Floats | None = None
    """[D]: the mean reward a round."""
    runs: Floats | None = None
    """[run, D]: the same for single runs."""
    arm_names: Sequence[str] | None = None
    objective_names: Sequence[str] | None = None
    costs: Sequence[int] = ()
    """The objectives in which less is better."""

    @property
    def signs(self) -> Floats:
        """[D]: −1 for a cost, and 1 for a reward."""
        return np.where(np.isin(np.arange(self.means.shape[1]), self.costs), -1.0, 1.0)

    @cached_property
    def _rounded(self) -> Floats:
        """Means that differ only by the rounding of their sums are equal."""
        return np.asarray(np.round(self.means / np.maximum(np.abs(self.means).max(axis=0), 1e-300), 10))

    @cached_property
    def front(self) -> np.ndarray:
        """In all objectives, whichever are drawn."""
        return pareto.front(self._rounded * self.signs)

    @cached_property
    def places(self) -> list[list[int]]:
        """The arms that are drawn as one, since they lie at one place. The most pulled come first."""
        places: dict[tuple[float, ...], list[int]] = {}
        for arm, place in enumerate(self._rounded[:, self.shown].tolist()):
            places.setdefault((*place, self.front[arm]), []).append(arm)
        weights = self.front if self.shares is None else self.shares
        return sorted(places.values(), key=lambda arms: -weights[arms].sum())

    @property
    def points(self) -> Floats:
        """[place, objective drawn]."""
        return self.means[np.ix_([arms[0] for arms in self.places], self.shown)]

    @property
    def leading(self) -> np.ndarray:
        """[place]: whether it is on the front."""
        return np.asarray(self.front[[arms[0] for arms in self.places]])

    @property
    def pulled(self) -> Floats | None:
        """[place]: its share of the pulls."""
        shares = self.shares
        return None if shares is None else np.array([shares[arms].sum() for arms in self.places])

    def names(self, inches: float) -> list[str]:
        """Of all places if a panel has room for that, else of the first few."""
        places = self.places if len(self.places) <= MOST_NAMED else self.places[:_NAMED_AMONG_MANY]
        return [words.fitted(self._name(arms), inches, words.SMALL, 3) for arms in places]

    def labels(self, inches: float) -> list[str]:
        """Names with their shares of the pulls."""
        names, pulled = self.names(inches), self.pulled
        if pulled is None:
            return names
        return [f"{name}: {percent(share)}" for name, share in zip(names, pulled, strict=False)]

    def objective(self, d: int) -> str:
        return self.objective_names[d] if self.objective_names else f"objective {d}"

    def _name(self, arms: list[int]) -> str:
        if len(arms) > 3:
            return f"{len(arms)} arms"
        return ", ".join(self.arm_names[arm] if self.arm_names else str(arm) for arm in arms)
