"""Noise that a user's regime draws itself, in plain Python, for some hundreds of rounds at a time."""

from typing import Any

import numpy as np

from momab_dist.components.conventions import without_files
from momab_dist.engine.memory import Size
from momab_dist.engine.resolved import ResolvedSetup
from momab_dist.engine.seeds import Seeds, Use
from momab_dist.lanes import Lanes
from momab_dist.lanes.jit.frames import Frame, InLanes
from momab_dist.pareto import Floats

_NUMBERS_PER_CHUNK = 2**14


class DrawnRewards(Frame):
    """Every arm's rewards in a chunk of rounds. As a noise law, it only looks them up.

    A chunk's generator depends on the run and on the chunk's number, so nothing here is state to be saved.
    """

    rewards: Any
    """[round in the chunk · K + arm, D]."""
    rounds: Any

    def __init__(self, setup: ResolvedSetup, size: Size, seeds: Seeds) -> None:
        self._setup, self._seeds = setup, seeds
        self._rounds = min(setup.T, max(1, _NUMBERS_PER_CHUNK // (size.K * size.D)))
        self._rewards = InLanes(self._rounds * size.K, size.D, width=size.width)
        self.lane: int | None = None
        """The lane for which the user's function is running."""
        super().__init__(DrawnRewards, {"rewards": self._rewards, "rounds": self._rounds})

    def draw_all(self, env: Any, arm: Lanes, n: Lanes) -> None:
        """A kernel."""
        row = (env.round - 1) % self.rounds * env.K + arm
        for d in range(env.D):
            env.reward[d] = self.rewards[row, d]

    def begin_runs(self, means: Floats) -> None:
        """`means` [P, run, K, D] are those of the runs that now have the lanes."""
        self._means, self._chunk = means, -1

    def draw_after(self, played: int) -> int:
        """Draw the chunk that holds the round after `played`, unless it is there. Returns its last round."""
        setup, (chunk, offset) = self._setup, divmod(played, self._rounds)
        rounds = range(played - offset + 1, min(played - offset + self._rounds, setup.T) + 1)
        if chunk != self._chunk:
            assert setup.instance.own_noise is not None
            phases, by_run = np.searchsorted(setup.instance.ends, rounds), self._rewards.by_run()
            with without_files(type(setup.given.regime)):
                for lane in range(runs := self._means.shape[1]):
                    self.lane, rng = lane, self._seeds.generator(Use.REWARDS, lane, chunk)
                    rewards = setup.instance.own_noise(self._means[phases, lane], rng)
                    by_run[lane, : len(rounds) * setup.K] = rewards.reshape(-1, setup.D)
            self._chunk, self.lane, by_run[runs:] = chunk, None, by_run[0]
        return rounds[-1]
