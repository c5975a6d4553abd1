import math
from typing import Any

import numpy as np
from pydantic import Field

from momab_dist.components.player import Problem, Run
from momab_dist.lanes import Lanes, broadcast, fma
from momab_dist.policies._weights import WeightedDraw


class Exp3S(WeightedDraw, name="exp3s"):
    """EXP3.S on one objective (Auer, Cesa-Bianchi, Freund & Schapire 2002), for a best arm that changes.

    It knows T, and every weight w starts equal:

        γ = min(1, sqrt(K·(segments·ln(K·T) + e) / ((e − 1)·T)))
        p = (1 − γ)·w/Σw + γ/K
        every arm: w = w·exp(γ·reward·[it was pulled] / (K·p)) + e/(K·T)·Σw

    We could not open the paper, and took the rule from others' accounts of it.
    """

    segments: int = Field(
        2, ge=1, description="The number of stretches, each with a best arm of its own, that it is tuned for."
    )

    def resolve(self, problem: Problem) -> dict[str, Any]:
        K, T = problem.K, problem.T
        gamma = math.sqrt(K * (min(self.segments, T) * math.log(K * T) + math.e) / ((math.e - 1) * T))
        return {"gamma": min(1.0, gamma), "_shared": math.e / (K * T)}

    def start(self, run: Run) -> None:
        for k in range(run.K):
            self.weight[k] = 1.0
        self.total = broadcast(run.K)

    def choose(self, run: Run) -> Lanes:
        return self.draw_with_floor(run, self.gamma / run.K)

    def learn(self, run: Run, arm: Lanes, reward: Lanes) -> None:
        """All weights are also divided by the old Σw, which keeps them near 1 and changes no p."""
        self.weight[arm] *= np.exp(self.gamma / run.K * reward / self.p_pulled)
        inverse, total = 1 / self.total, broadcast(0.0)
        for k in range(run.K):
            self.weight[k] = fma(self.weight[k], inverse, self._shared)
            total += self.weight[k]
        self.total = total
