import math
from typing import Any

import numpy as np
from pydantic import Field

from momab_dist.components.base import State
from momab_dist.components.player import Problem, Run
from momab_dist.lanes import Lanes, broadcast
from momab_dist.policies._weights import ExponentialWeights


class MOUS(ExponentialWeights, name="mo_us"):
    """MO-US, Algorithm 2 of Xu & Klabjan 2023: EXP3++ on one objective. It knows neither T nor the regime.

    With loss = 1 − reward, and both sums of losses starting from the opening pulls:

        radius = sqrt(alpha·ln(t·K^(1/alpha)) / (2N))
        upper  = min(1, plain_loss/N + radius)      lower = max(0, plain_loss/N − radius)
        gap    = max(0, lower − the least upper)
        η      = ½·sqrt(ln K / (t·K))               ε = min(1/(2K), η, c·ln t / (t·gap²))
        p      = (1 − Σε)·softmax(−η·weighted_loss) + ε
        the pulled arm: weighted_loss += loss/p, plain_loss += loss

    This is the algorithm of Seldin & Lugosi 2017, which the paper cites. The paper's listing differs in
    three misprints: it has `min` in `lower` and `gap`, builds the bounds from the weighted sum, and starts
    that sum from rewards. At c = 256 the gap term cannot act before about 3·10⁸ rounds.
    """

    opening = 1

    c: float = Field(256, gt=0, description="How much it keeps exploring an arm that is known to be worse.")
    alpha: float = Field(3, gt=0, description="The width of the bounds on an arm's loss.")

    gap = State("K")
    epsilon = State("K")

    def resolve(self, problem: Problem) -> dict[str, Any]:
        return {"_log_K": math.log(problem.K)}

    def start(self, run: Run) -> None:
        for k in range(run.K):
            self.set_weighted_loss(k, run.pulls[k] - run.sums[k])
        self.recompute_weights(run, 0.0)  # `choose` sets η

    def choose(self, run: Run) -> Lanes:
        K, t = run.K, run.t
        eta = 0.5 * np.sqrt(self._log_K / (t * K))
        self.set_rate(run, eta)  # the softmax is now softmax(−η·weighted_loss)
        epsilon_cap, exploration = min(1 / (2 * K), eta), self.c * np.log(t) / t
        if exploration >= epsilon_cap:  # no gap exceeds 1, so every arm's ε is the cap
            return self.draw_with_floor(run, epsilon_cap)
        self.estimate_gaps(run)
        for k in range(K):  # dividing by a gap of 0 gives +∞, so that ε is the cap
            self.epsilon[k] = min(epsilon_cap, exploration / (self.gap[k] * self.gap[k]))
        return self.draw_with_floors(run, self.epsilon)  # from p = (1 − Σε)·softmax + ε

    def learn(self, run: Run, arm: Lanes, reward: Lanes) -> None:
        loss = 1 - reward
        self.add_weighted_loss(arm, loss / self.p_pulled)

    def estimate_gaps(self, run: Run) -> None:
        """The engine keeps the sums of rewards, so plain_loss/N is 1 − sums/N."""
        level = self.alpha * np.log(run.t) + self._log_K  # alpha·ln(t·K^(1/alpha))
        least_upper = broadcast(1.0)
        for k in range(run.K):
            inverse_pulls = 1 / run.pulls[k]
            mean_loss, radius = 1 - run.sums[k] * inverse_pulls, np.sqrt(level / 2 * inverse_pulls)
            upper, lower = min(1.0, mean_loss + radius), max(0.0, mean_loss - radius)
            least_upper, self.gap[k] = min(upper, least_upper), lower  # `gap` holds `lower` for now
        for k in range(run.K):
            self.gap[k] = max(0.0, self.gap[k] - least_upper)
