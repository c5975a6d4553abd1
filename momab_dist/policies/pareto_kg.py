import numpy as np
from pydantic import Field

from momab_dist.components.base import State
from momab_dist.components.player import Run
from momab_dist.components.policy import FrontSampler
from momab_dist.lanes import Lanes, View, broadcast
from momab_dist.lanes.functions import normal_loss


class ParetoKG(FrontSampler, name="pareto_kg"):
    """Pareto knowledge gradient (Yahyaa, Drugan & Manderick 2014). It knows T.

    After two pulls of each arm, it pulls uniformly from the front of these indices. In each objective,
    with φ and Φ the standard normal density and distribution function:

        s²    = (prior_variance + Σ(reward − S/N)²) / (N·(N − 1))
        z     = |S/N − the greatest S/N among the other arms| / s
        index = S/N + (T − t + 1)·K·D·s·(φ(z) − z·Φ(−z)), or S/N if s = 0

    Of the paper (ICAART 2014) we could read only the abstract and parts of the introduction, so the index
    is not confirmed against it. Its form, with the factor K·D, is that of `bandits/KnowledgeGradient.py`
    in LennertSaerens/DENV-Bandits on GitHub. That code measures z from the greatest mean of all arms and
    objectives; we use the best other arm in the same objective, as the one-objective knowledge gradient
    does. The two opening pulls and the estimate s are our choices too: without `prior_variance`, an arm
    whose first two rewards agree would look certain.
    """

    opening = 2
    needs_squares = True

    prior_variance: float = Field(
        0.25, ge=0, description="Added to each sum of squared deviations; 0 gives the sample variance."
    )

    mean = State("K", "D")
    error = State("K", "D")
    first = State("D")
    second = State("D")
    index = State("K", "D")

    def start(self, run: Run) -> None:
        for k in range(run.K):
            self.update_arm(run, broadcast(k))

    def choose(self, run: Run) -> Lanes:
        for d in range(run.D):
            first, second = self.mean[0, d], broadcast(-np.inf)
            for k in range(1, run.K):
                first, second = max(self.mean[k, d], first), max(min(self.mean[k, d], first), second)
            self.first[d], self.second[d] = first, second
        worth = float(run.T - run.t + 1) * run.K * run.D
        for k in range(run.K):
            for d in range(run.D):
                mean, error = self.mean[k, d], self.error[k, d]
                gap = self.first[d] - min(mean, self.second[d])
                self.index[k, d] = mean + worth * error * normal_loss(gap / error)
        return self.draw_from_front(run, self.index)

    def learn(self, run: Run, arm: Lanes, reward: View) -> None:
        self.update_arm(run, arm)

    def update_arm(self, run: Run, arm: Lanes) -> None:
        pulls = run.pulls[arm]
        for d in range(run.D):
            total = run.sums[arm, d]
            self.mean[arm, d] = mean = total / pulls
            deviations = max(0.0, run.squares[arm, d] - total * mean)
            self.error[arm, d] = np.sqrt((self.prior_variance + deviations) / (pulls * (pulls - 1)))
