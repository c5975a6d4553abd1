"""Up to 32 runs of one cell, played together."""

import traceback
from collections.abc import Sequence
from typing import Any

import numpy as np

from momab_dist.engine import loop
from momab_dist.engine.adapters import CompiledAdversarySeat, CompiledPolicySeat
from momab_dist.engine.interpreted import InterpretedPolicySeat
from momab_dist.engine.plan import Plan
from momab_dist.engine.players import LaneAdversarySeat, LanePolicySeat, Seat
from momab_dist.engine.streams import Streams, Use
from momab_dist.engine.world import World
from momab_dist.errors import RunError
from momab_dist.lanes.compiler import call
from momab_dist.user_code import UserCode, quote


class Block:
    def __init__(self, plan: Plan, replicates: Sequence[int]) -> None:
        self.plan, self.replicates = plan, replicates
        self.streams = streams = Streams(plan.setup.seed, plan.setup.regime.stream(), replicates)
        self.world = world = World(plan, streams)
        policy: type = LanePolicySeat
        if plan.policy.single_run:
            policy = CompiledPolicySeat if plan.policy.compile else InterpretedPolicySeat
        adversary: type = CompiledAdversarySeat if plan.adversary.single_run else LaneAdversarySeat
        self._policy: Seat = policy(plan, world, streams)
        self._adversary: Seat = adversary(plan, world, streams)
        self.played, self._started = 0, False
        if plan.dimension == "random":
            self._read((streams.uniforms(Use.OBJECTIVE) * plan.D).astype(int))
        else:
            self._read(0 if plan.burns_in else plan.dimension)

    def play(self, stop: int) -> None:
        """Play up to round `stop`. How a run is cut into calls never changes it."""
        checked = self.played
        with self._policy.watching():
            try:
                self._play(stop)
            except (RunError, MemoryError):
                raise
            except Exception as error:
                raise self._raised(error) from error
        if self._nan_in_state():
            raise self._first_nan(checked)

    def _play(self, stop: int) -> None:
        self._advance(min(stop, self.plan.opening))
        if self.played == self.plan.opening and not self._started:
            self._start()
        if self._policy.steps_in_python:
            self._step_in_python(stop)
        self._advance(stop)

    def _advance(self, stop: int) -> None:
        if stop > self.played:
            call(self.world.play, stop)
            self.played = stop
            if self.world["fault"]:
                raise self._fault()

    def _step_in_python(self, stop: int) -> None:
        for t in range(self.played + 1, stop + 1):
            self.world["round"][()] = t  # for the message, should the policy raise
            self._policy.choose(t)
            self.world["round"][()] = t - 1
            self._advance(t)
            self._policy.learn(t)

    def _start(self) -> None:
        self._started = True
        if self.plan.burns_in:
            self._end_burn_in()
        if self.played < self.plan.T:
            self._policy.start(self.played)

    def _end_burn_in(self) -> None:
        """Take the objective whose best arm leads by most, and hand the policy what was seen in it."""
        world = self.world
        if world["settled"] < self.played:
            call(world.settle, self.played)
        second, best = np.sort(world["sums"], axis=0)[-2:]  # every arm has as many pulls
        widest = np.cumsum(best - second == (best - second).max(axis=0), axis=0)
        objective = (widest <= self.streams.uniforms(Use.OBJECTIVE) * widest[-1]).sum(axis=0)
        for name in ("sums", "squares"):
            world[f"{name}_one"][...] = np.take_along_axis(world[name], objective[None, None], axis=1)[:, 0]
        world["reads_all"][()], world["narrow"][()] = False, self.plan.narrow
        self._read(objective)

    def _read(self, objective: np.ndarray | int) -> None:
        world, plan = self.world, self.plan
        world["objective"][:] = objective
        world["objective_low"][:] = plan.instance.low[objective]
        world["objective_width"][:] = plan.width[objective]
        world["objective_sigma"][:] = plan.instance.sigmas[objective]
        world["objective_sigma_unit"][:] = plan.unit_sigmas[objective]
        call(world.load_means, self.played)

    def _error(self, what: str, lane: int) -> RunError:
        replicate = self.replicates[lane if lane < len(self.replicates) else 0]
        return RunError(f"in round {self.world['round']} of replicate {replicate}, {what}")

    def _fault(self) -> RunError:
        lane = int(self.world["faulty"].argmax())
        value, K = self.world["culprit"][lane], self.plan.K
        policy, adversary = (type(player).__name__ for player in (self.plan.policy, self.plan.adversary))
        chose = f"chose arm {value:g}; arms are the whole numbers from 0 to {K - 1}"
        what = {
            loop.BAD_ARM: f"{policy} {'met a NaN while choosing an arm' if np.isnan(value) else chose}",
            loop.BAD_ATTACK: f"{adversary} gave an attack of {value:g}; it must be finite and not negative",
            loop.BAD_REWARD: f"{adversary} set a reward to {value:g}",
        }
        return self._error(what[int(self.world["fault"])], lane)

    def _raised(self, error: Exception) -> RunError:
        seats = {type(self.plan.policy): self._policy, type(self.plan.adversary): self._adversary}
        suspects = [cls for cls in seats if not cls.is_builtin()]
        lanes = {cls: lane for cls in suspects if (lane := seats[cls].running()) is not None}
        suspects = list(lanes) or [cls for cls in suspects if not cls.single_run]
        what = (
            f"{' or '.join(cls.__name__ for cls in suspects) or 'the engine'} raised {type(error).__name__}"
        )
        lane = min(lanes.values()) if lanes else self._raising_lane()
        return self._error(f"{what}: {error}{_whereabouts(error, suspects)}", lane)

    def _raising_lane(self) -> int:
        """Code in lanes raises for all of them. Find the run at fault by playing half the block again."""
        first, count = 0, len(self.replicates)
        while count > 1:
            half = count // 2
            try:
                Block(self.plan, self.replicates[first : first + half])._play(int(self.world["round"]))
                first, count = first + half, count - half
            except Exception:
                count = half
        return first

    def _nan_in_state(self) -> RunError | None:
        for player, seat in [(self.plan.policy, self._policy), (self.plan.adversary, self._adversary)]:
            for name, values in seat.state.items():
                watched = not name.startswith("_") and not np.isnan(getattr(type(player), name).fill)
                if watched and (found := np.isnan(values[: len(self.replicates)])).any():
                    lane = int(np.nonzero(found)[0][0])
                    return self._error(f"{type(player).__name__}'s state `{name}` became NaN", lane)
        return None

    def _first_nan(self, sound: int) -> RunError:
        """Find the round by playing again: the state was sound after round `sound`."""
        error, broken = self._nan_in_state(), self.played
        while broken - sound > 1:
            again, step = Block(self.plan, self.replicates), max(1, (broken - sound) // 1000)
            again._play(sound)
            while again.played < broken and not again._nan_in_state():
                sound = again.played
                again._play(min(sound + step, broken))
            if not again._nan_in_state():  # the component is not deterministic
                break
            error, broken = again._nan_in_state(), again.played
        assert error is not None
        return error


def _whereabouts(error: Exception, suspects: list[Any]) -> str:
    """The user's line that raised. Compiled code leaves no trace of it."""
    files = {function.__code__.co_filename for cls in suspects for function in UserCode(cls).functions()}
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        if frame.filename in files:
            return "\n  at " + quote(frame.filename, frame.lineno or 0, f"in {frame.name}")
    can_be_interpreted = any(getattr(cls, "compile", False) for cls in suspects)
    return "\n  hint: with compile=False in the class line, the error names your line" * can_be_interpreted
