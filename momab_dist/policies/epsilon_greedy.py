from typing import Any

import numpy as np
from pydantic import Field

from momab_dist.components.base import AutoFloat, State
from momab_dist.components.player import Problem, Run
from momab_dist.components.policy import LanePolicy
from momab_dist.lanes import Lanes, best_arm, integers, uniform, within


class EpsilonGreedy(LanePolicy, name="epsilon_greedy"):
    """Decaying ε-greedy on one objective (Auer, Cesa-Bianchi & Fischer 2002).

    After one pull of each arm, it draws from all the arms uniformly with probability min(1, c/t), and
    otherwise pulls the arm with the greatest S/N. The paper writes its constant as c·K/d², for a gap d.
    """

    opening = 1

    c: AutoFloat = Field(None, ge=0, description="The weight of exploration; by default 5K.")

    mean = State("K")

    def resolve(self, problem: Problem) -> dict[str, Any]:
        return {"c": 5.0 * problem.K if self.c is None else self.c}

    def start(self, run: Run) -> None:
        for k in range(run.K):
            self.mean[k] = run.sums[k] / run.pulls[k]

    def choose(self, run: Run) -> Lanes:
        arm = best_arm(run.rng, self.mean)
        explores = uniform(run.rng) < self.c / run.t
        if np.any(explores):
            arm = np.where(explores, integers(within(run.rng, explores), run.K), arm)
        return arm

    def learn(self, run: Run, arm: Lanes, reward: Lanes) -> None:
        self.mean[arm] = run.sums[arm] / run.pulls[arm]
