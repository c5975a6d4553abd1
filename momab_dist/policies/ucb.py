import numpy as np

from momab_dist.components.index import Arm, IndexPolicy
from momab_dist.components.player import Run
from momab_dist.lanes import Lanes
from momab_dist.policies._corruption import AllowsForCorruption
from momab_dist.policies._radius import RadiusPolicy, radius_share


class UCB(RadiusPolicy, AllowsForCorruption, IndexPolicy, name="ucb", revision=2):
    """UCB1 on one objective (Auer, Cesa-Bianchi & Fischer 2002).

    After one pull of each arm, it pulls the arm with the greatest S/N + sqrt(alpha·ln t / N).
    Jun et al. 2018 use alpha = 9σ².
    """

    def index(self, run: Run, arm: Arm) -> Lanes:
        radius = np.sqrt(self.alpha * np.log(run.t) / arm.pulls)
        if self._unequal is not None:
            index = arm.mean + radius * radius_share(arm.sigma, self._largest_sigma)
        else:
            index = arm.mean + radius
        return self.with_allowance(index, arm.pulls, arm.width)
