"""A stochastically constrained adversary: the means swing, but their gap does not."""

import numpy as np
from pydantic import Field

from momab_dist.components.instance import Schedule
from momab_dist.components.regime import NoisyRegime
from momab_dist.regimes._generated import Generators, InstanceNumber, NumberedRegime, is_best_arm

_GROWTH = 1.6
_ENDS = np.cumsum(_GROWTH ** np.arange(100)).round()  # they pass every 64-bit horizon


class Constrained(NumberedRegime, NoisyRegime, name="constrained"):
    """The stochastically constrained adversary of Zimmert & Seldin (2021).

    The mean rewards of (the best arm, the others) alternate between (1, 1 − gap) and (gap, 0), in every
    objective. The first phase is one round, and each is 1.6 times the last: phase p ends at the round nearest
    to 1 + 1.6 + … + 1.6^p, whatever T is. The seed and the instance number choose the best arm; it is never
    the last.
    """

    gap: float = Field(0.1, gt=0, le=1, description="The best arm's lead, in every round and objective.")
    instance: InstanceNumber = 0

    def generate(self, K: int, D: int, T: int, rngs: Generators) -> Schedule:
        ends, is_best = _ENDS[: np.searchsorted(_ENDS, T) + 1], is_best_arm(K, rngs)
        means = np.empty((len(ends), len(rngs), K, D))
        means[0::2], means[1::2] = np.where(is_best, 1, 1 - self.gap), np.where(is_best, self.gap, 0)
        return self.schedule(means, ends)
