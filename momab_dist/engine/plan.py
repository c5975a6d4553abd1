"""What all runs of a cell share: the instance, the resolved parameters and how rewards are drawn."""

import math
from dataclasses import replace
from functools import cache, cached_property
from types import NoneType
from typing import Any
from weakref import WeakSet

import numpy as np

from momab_dist import pareto
from momab_dist.components.adversary import BaseAttack
from momab_dist.components.conventions import check_conventions
from momab_dist.components.player import AnyPlayer, Player, Problem, versioned
from momab_dist.components.policy import BasePolicy, OneObjective
from momab_dist.components.repeatable import without_files
from momab_dist.components.version import code_version, value_digest
from momab_dist.engine.laws import law_of
from momab_dist.engine.setup import Setup, checkpoint_rounds
from momab_dist.errors import InputError
from momab_dist.user_code import UserCode

_PLAIN = (int, float, str, NoneType, np.integer, np.floating, np.bool_)
_repeatable: WeakSet[type] = WeakSet()


class Plan:
    """With `lazy` off, every reward is drawn in its round: slower, and the same in distribution."""

    def __init__(self, setup: Setup, lazy: bool = True) -> None:
        self.setup, self.adversary = setup, _as_played(setup.adversary)
        self.K, self.D, self.T = K, D, T = setup.K, setup.D, setup.T
        self.instance = instance = setup.regime.build(K, D, T, setup.seed)
        self.law = law_of(instance)
        self.checkpoints = np.array(checkpoint_rounds(setup.checkpoints, T))
        self.width = instance.high - instance.low
        self.unit_sigmas = instance.sigmas / self.width

        problem = Problem(K, D, T, instance.law == "gaussian", instance.sigmas, self.width)
        named = _as_played(setup.policy).against(setup.regime, setup.adversary)
        self.policy = _as_played(_delegate(named, problem))
        named.check(K, D, T)
        self.adversary.check(K, D, T)
        _require(self.policy, "index" if "index" in self.policy.round_methods else "choose")
        self.policy_values = dict(named) | _values(self.policy, problem)
        victim = {**self.policy_values, "name": getattr(named, "name", None)}
        self.adversary_values = _values(self.adversary, replace(problem, victim=victim))
        self.attacked = isinstance(self.adversary, BaseAttack)
        if self.adversary.edits and not hasattr(self.adversary, "after"):
            _require(self.adversary, "before")
        self.target = K - 1
        if isinstance(self.adversary, BaseAttack):
            _require(self.adversary, "after")
            if self.adversary_values["target"] is None:
                self.adversary_values["target"] = K - 1
            self.target = self.adversary_values["target"]
            # Kernels index with `target` and `dimension` unchecked, and a plug-in may have its own `check`.
            BaseAttack.check(self.adversary.replace(target=self.target), K, D, T)

        self.dimension: Any = 0 if instance.law == "shared" else -1
        if isinstance(self.policy, OneObjective):
            OneObjective.check(self.policy, K, D, T)
            self.dimension = self.policy.dimension
        self.burns_in = self.dimension == "burn_in"
        passes = (
            max(self.policy.opening, math.ceil(8 * math.log(T)), 1) if self.burns_in else self.policy.opening
        )
        self.opening = min(T, K * passes)

        self.reveals_all = self.adversary.sees_all or not lazy
        self.watched = self.reveals_all or self.attacked or self.adversary.edits
        self.narrow = self.policy.reads != "all" and not self.watched and instance.law != "empirical"
        self.scales = bool(instance.low.any() or (self.width != 1).any())
        in_range = instance.law in ("bernoulli", "shared") and not (self.watched or self.scales)
        self.clips = self.policy.clips and not in_range
        self.noiseless = instance.law == "none" and not self.adversary.edits
        self.stochastic = setup.regime.iid and not self.adversary.edits

    @cached_property
    def gaps(self) -> pareto.Floats:
        return pareto.gaps(self.instance.means[0]) if self.stochastic else np.full(self.K, np.nan)

    def parameters(self) -> dict[str, dict[str, Any]]:
        """The plain numbers and words among parameters and constants, and all that was resolved from None."""
        return {
            axis: {
                name: value.item() if isinstance(value, np.generic) else value
                for name, value in values.items()
                if not name.startswith("_")
                and (isinstance(value, _PLAIN) or vars(player).get(name, 0) is None)
            }
            for axis, player, values in [
                ("algorithm", self.policy, self.policy_values),
                ("adversary", self.adversary, self.adversary_values),
            ]
        }


def _as_played(player: AnyPlayer) -> AnyPlayer:
    """A user's component, checked, as an instance of the class that holds the present version of its code."""
    cls = type(player)
    if cls.is_builtin():
        return player
    if not vars(cls).get("code_version"):  # it did not come through a sweep: a delegate, say
        player = _versioned(cls, code_version(cls)).model_construct(player.model_fields_set, **dict(player))
    check_conventions(type(player))
    return player


_versioned = cache(versioned)


def _delegate(policy: BasePolicy, problem: Problem) -> BasePolicy:
    """The policy that plays. A built-in may hand over to another class, which would leave out a user's
    changes.
    """
    cls, playing = type(policy), policy.delegate(problem)
    if not cls.is_builtin() and playing.is_builtin() and "delegate" not in (code := UserCode(cls)).methods:
        base = next(base for base in cls.__mro__ if base.is_builtin())  # type: ignore[attr-defined]
        changed = [name for name in ("opening", "clips") if getattr(cls, name) != getattr(base, name)]
        if changed := changed + [name for name in code.methods if name not in ("check", "nanoseconds")]:
            raise InputError(
                f"in this cell {base.__name__} hands over to {type(playing).__name__}, so {cls.__name__}'s "
                f"`{changed[0]}` would be ignored. Subclass {type(playing).__name__} for such cells"
            )
    return playing


def _values(player: Player, problem: Problem) -> dict[str, Any]:
    """The parameters and the constants that the player's kernels find on `self`."""
    resolved = player.resolve(problem) if player.is_builtin() else _resolved_by_user(player, problem)
    return vars(player) | player.traits() | resolved


def _resolved_by_user(player: Player, problem: Problem) -> dict[str, Any]:
    cls = type(player)
    owner, code = cls.__name__, UserCode(cls)
    is_first = cls not in _repeatable and "resolve" in code.methods
    compiled = [method for name, method in code.methods.items() if name not in cls.plain_methods]
    before = is_first and value_digest(compiled, code)
    with without_files(cls):
        resolved = player.resolve(problem)
    if not isinstance(resolved, dict):
        raise InputError(f"{owner}.resolve must return a dict, not {type(resolved).__name__}")
    for name in resolved:
        if hasattr(cls, name) or (name == "dimension" and isinstance(player, OneObjective)):
            raise InputError(f"{owner}.resolve cannot set `{name}`, which the class already has")
    if is_first:
        if getattr(cls, "compile", True) and value_digest(compiled, code) != before:
            raise InputError(f"{owner}.resolve changes a global that compiled code reads: return it")
        if value_digest(player.resolve(problem), code) != value_digest(resolved, code):
            raise InputError(
                f"{owner}.resolve gave other values when called again, so its runs could not be repeated: "
                "draw in `start`, from run.rng"
            )
        _repeatable.add(cls)
    return resolved


def _require(player: Player, method: str) -> None:
    if not hasattr(player, method):
        raise InputError(f"{type(player).__name__} needs a method `{method}`")
