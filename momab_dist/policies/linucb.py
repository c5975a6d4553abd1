from momab_dist.components.base import State
from momab_dist.components.player import Run
from momab_dist.components.policy import LanePolicy
from momab_dist.errors import InputError
from momab_dist.lanes import Lanes, best_arm
from momab_dist.policies._ridge import OptimisticRidgePolicy


class LinUCB(OptimisticRidgePolicy, LanePolicy, name="linucb"):
    """`pareto_linucb` on one objective, with D = 1 in γ. It pulls the arm with the greatest index."""

    _values = State("K")

    def check(self, K: int, D: int, T: int) -> None:
        if self.dimension == "burn_in":
            raise InputError("it would learn nothing from the pulls of `dimension: burn_in`: choose another")
        super().check(K, D, T)

    def choose(self, run: Run) -> Lanes:
        self.compute_indices(run)
        for k in range(run.K):
            self._values[k] = self.index[k, 0]
        return best_arm(run.rng, self._values)

    def learn(self, run: Run, arm: Lanes, reward: Lanes) -> None:
        self.add_features(run, arm)
        self.add_reward(run, 0, reward)
