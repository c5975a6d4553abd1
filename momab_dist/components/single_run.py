"""Components written for one run, with ordinary `if` and NumPy arrays. The engine adapts them to lanes."""

from typing import ClassVar

from momab_dist.components.adversary import BaseAdversary, BaseAttack
from momab_dist.components.base import Method
from momab_dist.components.policy import BasePolicy, OneObjective

_BEFORE = {"before": Method(("run", "rewards"))}


class VectorPolicy(BasePolicy):
    """A policy that is shown every objective. `run.rng` is a NumPy `Generator`."""

    single_run = True
    compile: ClassVar[bool] = True
    """If False, the methods stay ordinary Python: slow, but free to call anything and open to a debugger."""

    def nanoseconds(self, K: int, D: int) -> float:
        return 100 * super().nanoseconds(K, D) + 5000 if not self.compile else 10 * super().nanoseconds(K, D)


class Policy(OneObjective, VectorPolicy):
    """A policy that is shown one objective. `run.rng` is a NumPy `Generator`."""


class Adversary(BaseAdversary):
    """Changes true rewards: `before(self, run, rewards)` edits this round's K × D array in place.

    An optional `after(self, run, arm, reward)` sees the pull. `run` is as for `LaneAdversary`, with
    `means[k, d]` too.
    """

    single_run = True
    engine_methods = round_methods = BaseAdversary.engine_methods | _BEFORE
    edits = True
    sees_all = True

    def nanoseconds(self, K: int, D: int) -> float:
        return 10 + K * D


class Attack(BaseAttack):
    """An attack: `after(self, run, arm, reward)` returns α. `run` is as for `Adversary`.

    An optional `before(self, run, rewards)` reads this round's K × D true rewards before the pull.
    """

    single_run = True
    engine_methods = round_methods = BaseAttack.engine_methods | _BEFORE

    def nanoseconds(self, K: int, D: int) -> float:
        return 10 + 3 * D
