from pydantic import Field

from momab_dist.components.base import State
from momab_dist.components.player import Run
from momab_dist.components.policy import FrontSampler
from momab_dist.lanes import Lanes, View, broadcast, normal
from momab_dist.policies._ridge import RidgePolicy, add_product


class ParetoLinTS(RidgePolicy, FrontSampler, name="pareto_lints"):
    """Linear Thompson sampling for several objectives. It needs features, and follows no paper.

    With V and θ̂ as for `pareto_linucb`, it draws θ from Normal(θ̂, (alpha·σ)²·V⁻¹) for each objective, and
    pulls uniformly from the front of the arms' scores θ·x. Without noise, σ is 0 and it does not explore.
    """

    alpha: float = Field(1, ge=0, description="The weight of exploration.")

    sample = State("D", "n_features")
    score = State("K", "D")

    def choose(self, run: Run) -> Lanes:
        for d in range(run.D):
            sample = self.sample[d]
            for i in range(run.n_features):
                sample[i] = self.alpha * run.sigma[d] * normal(run.rng)
            self.solve_transposed(sample)
            for i in range(run.n_features):
                sample[i] += self.theta[d, i]
        for k in range(run.K):
            for d in range(run.D):
                self.score[k, d] = add_product(self.sample[d], run.features[k], broadcast(0.0))
        return self.draw_from_front(run, self.score)

    def learn(self, run: Run, arm: Lanes, reward: View) -> None:
        self.add_features(run, arm)
        for d in range(run.D):
            self.add_reward(run, d, reward[d])
