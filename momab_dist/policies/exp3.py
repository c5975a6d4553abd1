import numpy as np

from momab_dist.components.player import Run
from momab_dist.lanes import Lanes, add_at
from momab_dist.policies._weights import ExponentialWeights


class Exp3(ExponentialWeights, name="exp3"):
    """EXP3 on one objective, in the anytime form of Bubeck & Cesa-Bianchi 2012.

    With loss = 1 − reward:

        η = sqrt(ln K / (t·K))      p = softmax(−η·L)
        the pulled arm: L += loss/p
    """

    def choose(self, run: Run) -> Lanes:
        # Nothing bounds loss/p, so a weight can underflow, and could not be carried to the next η.
        self.recompute_weights(run, np.sqrt(np.log(run.K) / (run.t * run.K)))
        return self.draw_with_floor(run, 0.0)

    def learn(self, run: Run, arm: Lanes, reward: Lanes) -> None:
        add_at(self.score, arm, -(1 - reward) / self.p_pulled)
