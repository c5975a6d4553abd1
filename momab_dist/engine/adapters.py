"""Single-run components on lanes: one compiled loop calls them for each run in turn."""

import ctypes
from typing import TYPE_CHECKING, Any

import numpy as np
from numba import types
from numba.core.errors import TypingError
from numpy.typing import NDArray

from momab_dist.components.player import Player
from momab_dist.components.policy import Run
from momab_dist.engine.plan import Plan
from momab_dist.engine.players import Seat, constants, read_only
from momab_dist.engine.streams import Streams, Use
from momab_dist.engine.world import World
from momab_dist.lanes import WIDTH, Lanes, View
from momab_dist.lanes.compiler import call, hook
from momab_dist.lanes.frames import Frame, GeneratorPerRun, InLanes, PerRun
from momab_dist.lanes.operators import first_lane
from momab_dist.lanes.slots import at
from momab_dist.lanes.types import intrinsic

_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


@intrinsic
def _number(typing: Any, result: Any) -> Any:
    if not isinstance(getattr(result, "type", result), types.Integer | types.Float | types.Boolean):
        raise TypingError(f"compiled code needs this method to return one number, not {result}")

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return context.cast(builder, args[0], result, types.float64)

    return types.float64(result), emit


@intrinsic
def _nothing(typing: Any, result: Any) -> Any:
    if result != types.none:
        raise TypingError("compiled code would ignore what this method returns: change `rewards` in place")
    return types.none(result), lambda context, *_: context.get_dummy_value()


class _Adapter:
    """`player` and `seen` are the component's `self` and `run`. Lanes pass through `lanes` and `each`."""

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...


class _PolicyAdapter(_Adapter):
    def start(self, run: Run) -> None:
        for lane in range(self.count):
            self.lane = lane
            at(self.player, run.t, lane).start(at(self.seen, run.t, lane))
        self.lane = -1

    def choose(self, run: Run) -> Lanes:
        # With no `learn`, last round's pull is booked here, while the processor waits for divisions anyway.
        unbooked = not self.learns and run.t > run.opening + 1
        for lane in range(self.count):
            self.lane = lane
            if unbooked:
                self.book(lane)
            self.each[0, lane] = _number(at(self.player, run.t, lane).choose(at(self.seen, run.t, lane)))
        self.lane = -1
        arms = self.lanes[0]
        return np.where(self.lanes[2] > 0, first_lane(arms), arms)  # spare lanes repeat the first run

    def learn(self, run: Run, arm: Lanes, reward: Any) -> None:
        for lane in range(self.count):
            self.lane = lane
            shown = self.book(lane)
            at(self.player, run.t, lane).learn(at(self.seen, run.t, lane), int(self.each[0, lane]), shown)
        self.lane = -1


class _OneAdapter(_PolicyAdapter):
    def book(self, lane: int) -> Any:
        arm, reward = int(self.each[0, lane]), self.reward[lane]
        self.pulls[lane, arm] += 1
        self.sums[lane, arm] += reward
        if self.keeps_squares:
            self.squares[lane, arm] += reward * reward
        return reward


class _VectorAdapter(_PolicyAdapter):
    def book(self, lane: int) -> Any:
        arm, reward = int(self.each[0, lane]), self.scratch
        self.pulls[lane, arm] += 1
        for d in range(len(reward)):
            reward[d] = self.reward[lane, d]
            self.sums[lane, arm, d] += reward[d]
            if self.keeps_squares:
                self.squares[lane, arm, d] += reward[d] * reward[d]
        return reward


class _AdversaryAdapter(_Adapter):
    phase: int

    def before(self, run: Run) -> None:
        self.look(run)
        for lane in range(self.count):
            self.lane = lane
            _nothing(at(self.player, run.t, lane).before(at(self.seen, run.t, lane), self.rewards[lane]))
        self.lane = -1

    def watch(self, run: Run, arm: Lanes, reward: View) -> None:
        self.look(run)
        self.lanes[0] = arm
        for lane in range(self.count):
            _nothing(self.react(run, lane))

    def attack(self, run: Run, arm: Lanes, reward: View) -> Lanes:
        self.look(run)
        self.lanes[0] = arm
        for lane in range(self.count):
            self.each[1, lane] = _number(self.react(run, lane))
        return self.lanes[1]

    def react(self, run: Run, lane: int) -> Any:
        self.lane = lane
        arm = int(self.each[0, lane])
        alpha = at(self.player, run.t, lane).after(at(self.seen, run.t, lane), arm, self.true[lane])
        self.lane = -1
        return alpha

    def look(self, run: Run) -> None:
        for lane in range(self.count):
            self.last_arm[lane] = self.arm[lane]
        if self.phase != run.phase:
            self.phase = run.phase
            for index in range(len(self.means)):
                self.means[index] = run.means[run.phase, index]


class SingleRun:
    """What a single-run component's methods call `run`."""


def single_run_state(plan: Plan, player: Player, values: dict[str, Any]) -> dict[str, NDArray[Any]]:
    shapes = player.shapes({"K": plan.K, "D": plan.D} | values)
    return {
        name: np.full((WIDTH, *shape), state.fill, state.dtype) for name, (shape, state) in shapes.items()
    }


class _CompiledSeat(Seat):
    def __init__(
        self, plan: Plan, streams: Streams, player: Player, values: dict[str, Any], use: Use
    ) -> None:
        self.state = single_run_state(plan, player, values)
        self._generators = streams.generators(use)
        addresses = [_capsule_pointer(rng.bit_generator.capsule, b"BitGenerator") for rng in self._generators]
        self._sizes = {"K": plan.K, "D": plan.D, "T": plan.T, "rng": GeneratorPerRun(np.array(addresses))}
        self._lane, lanes = np.array(-1), InLanes(3)
        lanes.array[2, len(streams.replicates) :] = 1
        self._shared = {
            "player": Frame(type(player), constants(values) | {k: PerRun(v) for k, v in self.state.items()}),
            "count": len(streams.replicates),
            "lane": self._lane,
            "lanes": lanes,
            "each": lanes.array,
        }

    def _adapter(self, kind: type, view: dict[str, Any], values: dict[str, Any]) -> Frame:
        return Frame(kind, self._shared | {"seen": Frame(SingleRun, self._sizes | view)} | values)

    def running(self) -> int | None:
        return int(self._lane) if self._lane >= 0 else None


class CompiledPolicySeat(_CompiledSeat):
    """It keeps each run's counts and sums again, side by side, which is how single-run code reads them."""

    def __init__(self, plan: Plan, world: World, streams: Streams) -> None:
        super().__init__(plan, streams, plan.policy, plan.policy_values, Use.POLICY)
        one = plan.policy.reads == "one"
        self._sources = world.policy_sums
        self._copies = {name: lanes.by_run().copy() for name, lanes in self._sources.items()}
        sigma = PerRun(world["objective_sigma_unit"], False) if one else read_only(plan.unit_sigmas)
        view = {name: PerRun(copy, False) for name, copy in self._copies.items()} | {"sigma": sigma}
        reward = world.policy_reward.by_run()
        extras = {"reward": reward, "scratch": np.zeros(plan.D), "keeps_squares": plan.policy.needs_squares}
        extras["learns"] = hasattr(plan.policy, "learn")
        adapter = self._adapter(_OneAdapter if one else _VectorAdapter, view, self._copies | extras)
        self._start = hook(adapter, "start", world) if hasattr(plan.policy, "start") else None
        world.connect("choose", adapter, gives=True)
        if extras["learns"]:
            world.connect("learn_one" if one else "learn_all", adapter, "learn")

    def start(self, t: int) -> None:
        for name, copy in self._copies.items():
            copy[...] = self._sources[name].by_run()
        if self._start:
            call(self._start, t)


class CompiledAdversarySeat(_CompiledSeat):
    def __init__(self, plan: Plan, world: World, streams: Streams) -> None:
        super().__init__(plan, streams, plan.adversary, plan.adversary_values, Use.ADVERSARY)
        means, last_arm = np.zeros((plan.K, plan.D)), np.zeros(WIDTH, dtype=np.int64)
        view: dict[str, Any] = {
            name: PerRun(world.values[name].by_run(), False) for name in ("pulls", "earned", "shown", "spent")
        }
        rewards = world.values["rewards"].by_run()
        values = {
            "rewards": rewards if plan.adversary.edits else read_only(rewards),
            "true": read_only(world.values["true"].by_run()),
            "arm": world["arm"],
            "last_arm": last_arm,
            "means": means.reshape(-1),
            "phase": np.array(-1),
        }
        view |= {"means": read_only(means), "arm": PerRun(last_arm, False)}
        adapter = self._adapter(_AdversaryAdapter, view, values)
        if hasattr(plan.adversary, "before"):
            world.connect("before", adapter)
        if hasattr(plan.adversary, "after"):
            world.connect("after", adapter, "attack" if plan.attacked else "watch", gives=plan.attacked)
