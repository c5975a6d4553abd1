"""A metric of the user's own: a number that is measured in every run, at every checkpoint."""

import inspect
from typing import Any, ClassVar, Literal

from momab_dist.components.base import Axis, Method
from momab_dist.components.player import Player
from momab_dist.user_code import UserCode, attributes_read, names_in


class Metric(Player):
    """A subclass writes `value`, and `observe` too if the metric needs more than a run's totals.

        value(self, ...)                 plain Python, which returns the metric at a checkpoint. Its arguments
                                         are named after built-in metrics, such as `pulls`, or K, D and T
        observe(self, run, arm, reward)  compiled, and called after each round with the pulled arm and its
                                         true `reward[d]`. It keeps what `value` needs in a `State`

    Rewards are in the user's units, with the costs of a minimized objective negated. `run` is read-only. It
    has K, D, T and t, and:

        last_arm     the arm of the round before, or −1 in round 1
        pulls[k]     each arm's pulls, with this round's
        means[k, d]  the regime's means in this round, before any adversary changes them
        shown[d]     this round's reward after any attack
        cost         what the attack cost in this round
    """

    axis: ClassVar[Axis] = "metric"
    single_run = True
    better: ClassVar[Literal["lower", "higher"] | None] = "lower"
    """Which direction is good for the policy, if either is."""
    vectorized: ClassVar[bool] = False
    """Whether `value` takes many runs at once. Totals and `State` then have the runs on a first axis."""

    engine_methods: ClassVar = {"observe": Method(("run", "arm", "reward"))}
    round_methods = engine_methods
    plain_methods = Player.plain_methods | {"value": Method(None)}

    @classmethod
    def __pydantic_init_subclass__(cls, **settings: Any) -> None:
        super().__pydantic_init_subclass__(**settings)
        if cls.better not in ("lower", "higher", None):
            raise TypeError(f'{cls.__name__}: `better` is "lower", "higher" or None, not {cls.better!r}')

    @classmethod
    def arguments(cls) -> list[str]:
        """The names of the totals that `value` takes."""
        parameters = inspect.signature(cls.model_construct().value).parameters.values()
        return [parameter.name for parameter in parameters]

    @classmethod
    def reads_rewards(cls) -> bool:
        """Whether `observe` may read a round's rewards, of which the engine draws only some unasked."""
        code = UserCode(cls)
        if (observe := code.methods.get("observe")) is None:
            return False
        is_plain = observe.__code__.co_argcount == 4
        return not is_plain or bool(attributes_read(observe, 3)) or "shown" in names_in(code.functions())
