from momab_dist.components.player import Run
from momab_dist.components.policy import LaneVectorPolicy
from momab_dist.lanes import Lanes, integers


class Uniform(LaneVectorPolicy, name="uniform", reads="none"):
    """Pulls any arm, uniformly at random."""

    def nanoseconds(self, K: int, D: int) -> float:
        return 1.0

    def choose(self, run: Run) -> Lanes:
        return integers(run.rng, run.K)
