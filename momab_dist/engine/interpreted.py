"""A policy with `compile=False`: the engine plays one round at a time, and Python does the choosing."""

import pickle
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from functools import cache
from numbers import Real
from types import FrameType, SimpleNamespace
from typing import Any

import numpy as np

from momab_dist.components.policy import Run
from momab_dist.components.repeatable import without_files
from momab_dist.engine.adapters import single_run_state
from momab_dist.engine.plan import Plan
from momab_dist.engine.players import Seat, constants, read_only
from momab_dist.engine.streams import Streams, Use
from momab_dist.engine.world import World
from momab_dist.errors import InputError
from momab_dist.lanes import Lanes
from momab_dist.lanes.checks import RANKED_NAN, RANKING
from momab_dist.lanes.frames import Frame, InLanes
from momab_dist.user_code import UserCode, names_in


class _Script:
    arms: Lanes

    def choose(self, run: Run) -> Lanes:
        return self.arms


class _Run(SimpleNamespace):
    """What the policy's methods call `run`."""

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError(f"run.{name} is read-only; keep your own values on self")


class InterpretedPolicySeat(Seat):
    steps_in_python = True

    def __init__(self, plan: Plan, world: World, streams: Streams) -> None:
        self._plan, self._world = plan, world
        self._lane: int | None = None
        self._one = plan.policy.reads == "one"
        self._arms = InLanes()
        world.connect("choose", Frame(_Script, {"arms": self._arms}), gives=True)
        self.state = single_run_state(plan, plan.policy, plan.policy_values)
        self._rewards = world.policy_reward.by_run()
        self._runs = []
        for lane, rng in enumerate(streams.generators(Use.POLICY)):
            policy = _mutable(type(plan.policy), tuple(self.state)).model_construct()
            vars(policy).update(constants(deepcopy(plan.policy_values)))
            vars(policy).update({name: values[lane, ...] for name, values in self.state.items()})
            views = {name: read_only(lanes.by_run()[lane]) for name, lanes in world.policy_sums.items()}
            self._runs.append((policy, _Run(K=plan.K, D=plan.D, T=plan.T, rng=rng, **views)))

    @contextmanager
    def watching(self) -> Iterator[None]:
        cls, drawn = type(self._plan.policy), _global_generator()
        watches_ranking = _ranks(cls) and sys.getprofile() is None
        with without_files(cls):
            try:
                if watches_ranking:
                    sys.setprofile(_refuse_ranked_nan)
                yield
            finally:
                if watches_ranking:
                    sys.setprofile(None)
        if _global_generator() != drawn:
            raise InputError(
                f"{cls.__name__} draws from NumPy's global generator, so its runs could not be repeated. "
                "Give the library that it calls this run's generator, as in random_state=run.rng"
            )

    def start(self, t: int) -> None:
        sigmas = read_only(self._plan.unit_sigmas)
        for lane, (policy, run) in enumerate(self._runs):
            self._lane = lane
            vars(run).update(t=t, sigma=self._world["objective_sigma_unit"][lane] if self._one else sigmas)
            if hasattr(policy, "start"):
                policy.start(run)
        self._lane = None

    def choose(self, t: int) -> None:
        arms = self._arms.array
        for lane, (policy, run) in enumerate(self._runs):
            self._lane, vars(run)["t"] = lane, t
            if not isinstance(arm := policy.choose(run), Real | np.bool_):
                raise TypeError(f"choose must return one arm, not {arm!r:.60}")
            arms[lane] = arm
        self._lane, arms[len(self._runs) :] = None, arms[0]

    def learn(self, t: int) -> None:
        if hasattr(self._plan.policy, "learn"):
            for lane, (policy, run) in enumerate(self._runs):
                self._lane = lane
                policy.learn(run, int(self._arms.array[lane]), self._rewards[lane].copy())
            self._lane = None

    def running(self) -> int | None:
        return self._lane


def _global_generator() -> bytes:
    """The state of the generator that SciPy and other libraries use when they are given none."""
    return pickle.dumps(np.random.get_state(legacy=False))


@cache
def _ranks(policy: type) -> bool:
    return not names_in(UserCode(policy).functions()).isdisjoint(RANKING)


def _refuse_ranked_nan(frame: FrameType, event: str, function: Any) -> None:
    """A profiler that does what compiled code does. NumPy's functions for ranking all call the array's
    method.
    """
    if event == "c_call" and function.__name__ in RANKING:
        values, caller = function.__self__, frame
        if isinstance(values, np.ndarray) and values.dtype.kind == "f" and np.isnan(values).any():
            while caller.f_back and caller.f_globals.get("__name__", "").startswith("numpy."):
                caller = caller.f_back
            if not caller.f_globals.get("__name__", "").startswith(("scipy.", "pandas.")):
                raise ValueError(RANKED_NAN)


@cache
def _mutable(policy: type, states: tuple[str, ...]) -> Any:
    """The user's class, free to keep whatever it likes on `self`."""
    namespace = {"__setattr__": object.__setattr__, "__module__": policy.__module__}
    return type(policy)(policy.__name__, (policy,), namespace | {name: _in_place(name) for name in states})


def _in_place(name: str) -> property:
    """As in compiled code, assigning to a `State` copies the value into memory of a fixed shape and type."""

    def write(policy: Any, value: Any) -> None:
        vars(policy)[name][...] = value

    return property(lambda policy: vars(policy)[name][()], write)
