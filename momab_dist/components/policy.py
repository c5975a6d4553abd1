"""A policy: who chooses the arm."""

from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Self, TypeAlias

from pydantic import Field

from momab_dist.components.base import Axis, Method
from momab_dist.components.player import Player, Problem
from momab_dist.errors import InputError

if TYPE_CHECKING:
    from momab_dist.components.adversary import BaseAdversary
    from momab_dist.components.regime import Regime

Run: TypeAlias = Any
"""What a kernel knows of its run. A policy's has:

    K, D, T, t   the sizes and the round, which counts from 1
    pulls[k]     the pulls of each arm; in `learn`, this round's too
    sums[k]      the sum of the rewards shown for each arm; `sums[k, d]` for a policy of vectors
    squares[k]   the same for their squares, if the policy `needs_squares`
    sigma        the Gaussian noise's standard deviation, or 0; `sigma[d]` for a policy of vectors
    rng          its own random numbers

Rewards and sigma are on the unit scale. An adversary's run is described with `LaneAdversary`.
"""


class BasePolicy(Player):
    """The engine calls these kernels, of which only `choose` is required:

    start(self, run)               once, after the opening pulls
    choose(self, run)              returns the arm to pull
    learn(self, run, arm, reward)  after each pull that it chose
    """

    axis: ClassVar[Axis] = "algorithm"
    reads: ClassVar[Literal["none", "one", "all"]] = "all"
    """How many objectives it is shown. The engine draws no more than that."""
    opening: ClassVar[int] = 0
    """How many times the engine pulls arms 0 … K − 1 before the first `choose`."""
    clips: ClassVar[bool] = False
    """It needs rewards in [0, 1], so what it is shown is clipped, and counted in `clipped`."""
    needs_squares: ClassVar[bool] = False

    engine_methods: ClassVar = {
        "start": Method(("run",)),
        "choose": Method(("run",), returns=True, required=True),
        "learn": Method(("run", "arm", "reward")),
    }
    round_methods = engine_methods
    plain_methods = Player.plain_methods | {
        "against": Method(("regime", "adversary")),
        "delegate": Method(("problem",)),
    }

    @classmethod
    def settings_for(cls, names: set[str]) -> dict[str, Any]:
        reads = "one" if issubclass(cls, OneObjective) else "all"
        return {"reads": reads, "needs_squares": cls.needs_squares or "squares" in names}

    def against(self, regime: "Regime", adversary: "BaseAdversary") -> Self:
        """This policy with whatever it is told about its cell's other components filled in."""
        return self

    def without_idle_defaults(self, regime: "Regime") -> Self:
        """This policy, but not given those of its `adaptive_defaults` that change nothing in this regime."""
        return self

    def delegate(self, problem: Problem) -> "BasePolicy":
        """The policy whose kernels play in this one's place."""
        return self

    def nanoseconds(self, K: int, D: int) -> float:
        return 1 + 0.2 * K * (D if self.reads == "all" else 1)


class OneObjective(BasePolicy):
    """A policy that is shown one objective, as a number."""

    reads = "one"

    dimension: Annotated[int, Field(ge=0)] | Literal["random", "burn_in"] = Field(
        0,
        description="The objective that it reads. `random` draws one for each run; `burn_in` pulls each arm "
        "⌈8 ln T⌉ times, then takes the objective whose best arm leads by most.",
    )

    def check(self, K: int, D: int, T: int) -> None:
        if isinstance(self.dimension, int) and self.dimension >= D:
            raise InputError(f"dimension is {self.dimension}, but D = {D} and objectives count from 0")


class LanePolicy(OneObjective):
    """A one-objective policy written in lanes."""


class LaneVectorPolicy(BasePolicy):
    """A policy written in lanes that is shown every objective, as `reward[d]`."""
