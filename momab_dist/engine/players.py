"""Seating a policy and an adversary at the world: their state, their view of the run, their hooks."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np
from numpy.typing import NDArray

from momab_dist.components.player import Player
from momab_dist.engine.plan import Plan
from momab_dist.engine.streams import Streams, Use
from momab_dist.engine.world import World
from momab_dist.lanes.compiler import call, hook
from momab_dist.lanes.frames import Frame, Generators, InLanes, ReadOnly


class Seat:
    """What the engine needs of a seated component, beside its hooks."""

    state: dict[str, NDArray[Any]]
    """By run, on the first axis."""
    steps_in_python = False

    def watching(self) -> AbstractContextManager[None]:
        """A context in which to play, for checks of plain-Python code."""
        return nullcontext()

    def start(self, t: int) -> None:
        """Tell a policy that the opening pulls are over."""

    def choose(self, t: int) -> None:
        """For a policy that steps in Python: choose round t's arms."""

    def learn(self, t: int) -> None:
        """For a policy that steps in Python: show it round t."""

    def running(self) -> int | None:
        """The lane whose single-run code was running when an exception was raised."""
        return None


def constants(values: dict[str, Any]) -> dict[str, Any]:
    """Parameters as kernels take them. Lists of numbers become arrays, read-only since all runs
    share them.
    """
    converted = {}
    for name, value in values.items():
        if isinstance(value, list | tuple) and (array := np.array(value, dtype=object)).size:
            plain = all(isinstance(item, int | float) for item in array.flat)
            converted[name] = np.array(value) if plain else value
    return {k: read_only(v) if isinstance(v, np.ndarray) else v for k, v in (values | converted).items()}


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    view = array.view()
    view.flags.writeable = False
    return view


class LaneSeat(Seat):
    def __init__(self, plan: Plan, player: Player, values: dict[str, Any]) -> None:
        shapes = player.shapes({"K": plan.K, "D": plan.D} | values)
        state = {name: InLanes(*shape, fill=declared.fill) for name, (shape, declared) in shapes.items()}
        self.frame = Frame(type(player), constants(values) | state)
        self.state = {} if player.is_builtin() else {name: lanes.by_run() for name, lanes in state.items()}


class LanePolicySeat(LaneSeat):
    def __init__(self, plan: Plan, world: World, streams: Streams) -> None:
        super().__init__(plan, plan.policy, plan.policy_values)
        memory, one = world.values, plan.policy.reads == "one"
        run = Frame(
            PolicyRun,
            {name: memory[name] for name in ("K", "D", "T", "keeps_squares")}
            | {name: ReadOnly(lanes) for name, lanes in world.policy_sums.items()}
            | {
                "sigma": ReadOnly(memory["objective_sigma_unit"]) if one else read_only(plan.unit_sigmas),
                "rng": Generators(streams.lanes[Use.POLICY]),
            },
        )
        self._start = hook(self.frame, "start", run)
        world.connect("choose", self.frame, run=run, gives=True)
        world.connect("learn_one" if one else "learn_all", self.frame, "learn", run)

    def start(self, t: int) -> None:
        call(self._start, t)


class LaneAdversarySeat(LaneSeat):
    def __init__(self, plan: Plan, world: World, streams: Streams) -> None:
        super().__init__(plan, plan.adversary, plan.adversary_values)
        memory = world.values
        view = {name: memory[name] for name in ("K", "D", "T", "target", "budget", "rng")}
        view |= {
            name: ReadOnly(memory[name]) for name in ("arm", "pulls", "earned", "shown", "spent", "rewards")
        }
        view |= {"low": read_only(memory["low"]), "_world": world.unowned()}
        if hasattr(plan.adversary, "before"):
            editable = {"rewards": memory["rewards"]} if plan.adversary.edits else {}
            world.connect("before", self.frame, run=Frame(AdversaryRun, view | editable))
        if hasattr(plan.adversary, "after"):
            world.connect("after", self.frame, run=Frame(AdversaryRun, view), gives=plan.attacked)


class PolicyRun:
    """What a policy's kernels call `run`."""


class AdversaryRun:
    """What an adversary's kernels call `run`. Only the package's own code uses its `_world`."""
