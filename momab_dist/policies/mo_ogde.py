import math
from typing import Any

import numpy as np
from pydantic import Field, field_validator

from momab_dist.components.arrays import Vector, check_gini_weights
from momab_dist.components.base import State
from momab_dist.components.player import Problem, Run
from momab_dist.components.policy import LaneVectorPolicy
from momab_dist.errors import InputError
from momab_dist.lanes import Lanes, View, broadcast, draw_arm, fma, kernel


class MOOGDE(LaneVectorPolicy, name="mo_ogde"):
    """MO-OGDE (Busa-Fekete, Szörényi, Weng & Mannor 2017): gradient steps towards the fairest mix of arms.

    It maximises the generalised Gini index G(p) = Σ w_i·(the i-th smallest entry of Σ_k p_k·S_k/N_k).
    After one pull of each arm p is uniform. In each later round it draws from p, and then:

        η = sqrt(2·ln(2/delta) / t) / (1 − 1/√K)
        p = the distribution nearest to p + η·∇G(p) that gives every arm at least min(1, η)/K

    The order of these steps and η agree with the paper's Algorithm 1, whose listing is reproduced in the
    slides of zhacheny/Optimization-based-on-GNI-Index-For-multi-objective-bandits on GitHub. We could not
    open the paper's other pages, so the gradient, the floor and the default weights are those of that
    repository's slides and code, which are written for costs. The default delta is our choice, as is
    ranking equal objectives by their number.
    """

    opening = 1

    delta: float = Field(
        0.1, gt=0, lt=1, description="The confidence parameter; a smaller one explores more."
    )
    weights: Vector | None = Field(
        None, description="w: D numbers that never rise, the worst objective's first; by default 1, ½, ¼ …"
    )

    p = State("K")
    mean = State("K", "D")
    mixed = State("D")
    weight = State("D")

    _never_rise = field_validator("weights")(check_gini_weights)

    def check(self, K: int, D: int, T: int) -> None:
        if self.weights is not None and len(self.weights) != D:
            raise InputError(f"weights must have D = {D} numbers, not {len(self.weights)}")

    def resolve(self, problem: Problem) -> dict[str, Any]:
        return {
            "_by_rank": np.array(self.weights or 0.5 ** np.arange(problem.D)),
            "_rate": math.sqrt(2 * math.log(2 / self.delta)) / (1 - 1 / math.sqrt(problem.K)),
        }

    def start(self, run: Run) -> None:
        for k in range(run.K):
            self.p[k] = 1 / run.K
            for d in range(run.D):
                self.mean[k, d] = run.sums[k, d] / run.pulls[k]

    def choose(self, run: Run) -> Lanes:
        return draw_arm(run.rng, self.p, 1.0)

    def learn(self, run: Run, arm: Lanes, reward: View) -> None:
        pulls = run.pulls[arm]
        for d in range(run.D):
            self.mean[arm, d] = run.sums[arm, d] / pulls
        eta = self._rate / np.sqrt(run.t)
        if eta >= 1:  # the floor leaves only the uniform distribution
            return
        self.weigh_objectives(run)
        for k in range(run.K):
            gradient = broadcast(0.0)
            for d in range(run.D):
                gradient = fma(self.weight[d], self.mean[k, d], gradient)
            self.p[k] += eta * gradient
        project(self.p, eta)

    def weigh_objectives(self, run: Run) -> None:
        """Give each objective the weight of its rank under the current mix."""
        for d in range(run.D):
            mixed = broadcast(0.0)
            for k in range(run.K):
                mixed = fma(self.p[k], self.mean[k, d], mixed)
            self.mixed[d] = mixed
        for d in range(run.D):
            rank = broadcast(0.0)
            for other in range(d):
                rank = np.where(self.mixed[other] <= self.mixed[d], rank + 1, rank)
            for other in range(d + 1, run.D):
                rank = np.where(self.mixed[other] < self.mixed[d], rank + 1, rank)
            self.weight[d] = self._by_rank[rank]


@kernel
def project(p: View, reserve: float) -> None:
    """Move p to the nearest distribution with every entry at least reserve/K, by Michelot's method (1986).

    That is reserve/K + max(0, p − cut). The cut rises to its value in finitely many passes, and stays there.
    """
    K, free = len(p), 1 - reserve
    top = p[0]
    for k in range(1, K):
        top = max(p[k], top)
    cut = broadcast(-free)  # measured from the top, so that large gradients cost no digits
    while True:
        total, count = broadcast(0.0), broadcast(0.0)
        for k in range(K):
            height = p[k] - top
            total, count = (
                np.where(height >= cut, total + height, total),
                np.where(height >= cut, count + 1, count),
            )
        raised = (total - free) / count
        if not np.any(raised > cut):
            break
        cut = max(raised, cut)
    for k in range(K):
        p[k] = reserve / K + max(0.0, p[k] - top - cut)
