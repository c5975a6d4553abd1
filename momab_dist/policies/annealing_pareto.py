import numpy as np
from pydantic import Field

from momab_dist.components.base import State
from momab_dist.components.player import Run
from momab_dist.components.policy import LaneVectorPolicy
from momab_dist.lanes import Lanes, View, broadcast, draw_arm
from momab_dist.lanes.fronts import lead_over, leads_around


class AnnealingPareto(LaneVectorPolicy, name="annealing_pareto"):
    """Annealing-Pareto (Yahyaa, Drugan & Manderick 2014): uniform on a shrinking set of good arms.

    After one pull of each arm the set holds them all. In every later round, with ε = epsilon·decay^(t − K),
    it becomes:

        the arms whose S/N is within ε of the greatest in some objective,
        and those of the last set whose S/N no arm dominates

    An arm that falls out returns only if the others' means drop, so the regret is linear in some runs.

    Of the paper we could read only the abstract. The rule is the one shared by two implementations on
    GitHub: `bandits/Annealing.py` in LennertSaerens/DENV-Bandits, and `src/real_benchmark.py` in
    ChangkunGuan02/momab-width-guided-certification. The full first set follows the former. Testing
    dominance against all arms, and starting the decay after the opening pulls, follow the latter, which
    starts from an empty set and has ε = 0.4^(t − K − 1) / (K·D). The defaults are our choice: with so small
    an ε, one unlucky first pull can lose the best arm for good.
    """

    opening = 1

    epsilon: float = Field(1, ge=0, description="The tolerance at the start, on the unit scale.")
    decay: float = Field(0.999, gt=0, le=1, description="What the tolerance is multiplied by in each round.")

    member = State("K", fill=1.0)
    mean = State("K", "D")
    dominators = State("K")
    """How many arms dominate this one."""
    bar = State("D")
    old = State("D")
    new = State("D")

    def start(self, run: Run) -> None:
        for k in range(run.K):
            self.update_arm(run, broadcast(k))

    def choose(self, run: Run) -> Lanes:
        tolerance = self.epsilon * self.decay ** float(run.t - run.K)
        for d in range(run.D):
            best = self.mean[0, d]
            for k in range(1, run.K):
                best = max(self.mean[k, d], best)
            self.bar[d] = best - tolerance
        size = broadcast(0.0)
        for k in range(run.K):
            member = np.where(self.dominators[k] == 0, self.member[k], 0.0)
            for d in range(run.D):
                member = np.where(self.mean[k, d] >= self.bar[d], 1.0, member)
            self.member[k] = member
            size += self.member[k]
        return draw_arm(run.rng, self.member, size)

    def learn(self, run: Run, arm: Lanes, reward: View) -> None:
        self.update_arm(run, arm)

    def update_arm(self, run: Run, arm: Lanes) -> None:
        """Only the pulled arm has moved, so only its own comparisons are made again."""
        pulls = run.pulls[arm]
        for d in range(run.D):
            self.old[d] = self.mean[arm, d]
            self.mean[arm, d] = self.new[d] = run.sums[arm, d] / pulls
        above = broadcast(0.0)
        for k in range(run.K):
            new_lead, lead_of_k = leads_around(self.new, self.mean[k], self.new)
            old_lead = lead_over(self.old, self.mean[k])
            self.dominators[k] += broadcast(new_lead > 0) - (old_lead > 0)
            above += lead_of_k > 0
        self.dominators[arm] = above
