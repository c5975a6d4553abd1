"""UCB on statistics that forget old rounds: the index, in one objective and in its Pareto form."""

from typing import Any

import numpy as np
from pydantic import Field

from momab_dist.components.base import State
from momab_dist.components.player import Problem, Run
from momab_dist.components.policy import FrontSampler, LanePolicy
from momab_dist.lanes import Lanes, View, best_arm
from momab_dist.policies._radius import ABOUT_ALPHA, RadiusPolicy, radius_share

_HUGE = 1e300  # stands in for infinity, since a front needs finite points
_NO_PULLS = 1e-200  # a count below this is taken for 0


class ForgettingUCB(RadiusPolicy):
    """Gives each arm the index S/N + sqrt(level / N), where N and S are what it remembers of the arm.

    A policy has two subclasses of this as its bases. One says how it forgets, with the kernels `level` and
    `remember`. The other is `InOneObjective` or `InParetoForm`.
    """

    alpha: float = Field(1, ge=0, description=ABOUT_ALPHA)

    pulls = State("K")
    sums = State("K", "_objectives")
    _reward = State("_objectives")
    """This round's, for `remember`."""

    def resolve(self, problem: Problem) -> dict[str, Any]:
        return super().resolve(problem) | {"_objectives": 1 if self.reads == "one" else problem.D}

    def compute_indices(self, run: Run) -> None:
        level = self.level(run)
        for k in range(run.K):
            is_known, inverse = self.pulls[k] > _NO_PULLS, 1 / max(self.pulls[k], _NO_PULLS)
            radius = np.where(is_known, np.sqrt(level * inverse), _HUGE)
            for d in range(self._objectives):
                if self._unequal is not None:
                    share = radius_share(self.sigma_of(run, d), self._largest_sigma)
                    self.set_index(k, d, self.sums[k, d] * inverse + radius * share)
                else:
                    self.set_index(k, d, self.sums[k, d] * inverse + radius)


class InOneObjective(ForgettingUCB, LanePolicy):
    """Pulls the arm with the greatest index."""

    index = State("K")

    def choose(self, run: Run) -> Lanes:
        self.compute_indices(run)
        return best_arm(run.rng, self.index)

    def learn(self, run: Run, arm: Lanes, reward: Lanes) -> None:
        self._reward[0] = reward
        self.remember(run, arm)

    def set_index(self, k: int, d: int, value: Lanes) -> None:
        self.index[k] = value

    def sigma_of(self, run: Run, d: int) -> Lanes:
        return run.sigma


class InParetoForm(ForgettingUCB, FrontSampler):
    """Pulls uniformly from the front of the arms' vectors of indices."""

    index = State("K", "D")

    def choose(self, run: Run) -> Lanes:
        self.compute_indices(run)
        return self.draw_from_front(run, self.index)

    def learn(self, run: Run, arm: Lanes, reward: View) -> None:
        for d in range(run.D):
            self._reward[d] = reward[d]
        self.remember(run, arm)

    def set_index(self, k: int, d: int, value: Lanes) -> None:
        self.index[k, d] = value

    def sigma_of(self, run: Run, d: int) -> Lanes:
        return run.sigma[d]
