import numpy as np
from pydantic import Field

from momab_dist.components.adversary import LaneAdversary, reveal, true_mean
from momab_dist.components.base import State
from momab_dist.components.policy import Run
from momab_dist.lanes import Lanes, View, add_at


class Punisher(LaneAdversary, name="punisher", sees_all=False, edits_means=True):
    """Multiplies the true rewards of the arm pulled last round by 1 − strength. It is not an attack."""

    strength: float = Field(0.5, ge=0, le=1, description="The share of the reward that is lost.")

    change = State("D")

    def nanoseconds(self, K: int, D: int) -> float:
        return 3 + 4 * D

    def before(self, run: Run) -> None:
        if run.t > 1:
            reveal(run, run.arm, True)
            for d in range(run.D):
                run.rewards[run.arm, d] *= 1 - self.strength
                self.change[d] = -self.strength * true_mean(run, run.arm, d)
                add_at(run._world.expected_totals, (run.arm, d), self.change[d])

    def after(self, run: Run, arm: Lanes, reward: View) -> None:
        for d in range(run.D):
            run._world.expected_collected[d] += np.where(arm == run.arm, self.change[d], 0.0)
