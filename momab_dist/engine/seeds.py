"""Seeding. A run's random numbers depend on the seed, the instance number and the replicate alone."""

from collections.abc import Sequence
from enum import IntEnum
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from momab_dist.lanes import WIDTH
from momab_dist.lanes.jit.frames import Generators, InLanes
from momab_dist.lanes.random import ROWS, WORDS

_RUN_STREAMS = 0x72756E73  # keeps the draws of runs apart from those that make an instance
_USES = 7  # the seeds are laid out for this many uses, so another number would change every run


class Use(IntEnum):
    """What random numbers are for. Each use has its own generator, so that none shifts another."""

    REWARDS = 0
    REVEALED = 1
    UNREAD = 2
    POLICY = 3
    ADVERSARY = 4
    OBJECTIVE = 5
    REPLAY = 6


class Seeds:
    """The generators of up to 32 runs. Spare lanes repeat the first run, so they never fail alone."""

    def __init__(self, seed: int, instance: int, replicates: Sequence[int]) -> None:
        self.replicates = replicates
        groups, places = np.divmod([*replicates, *[replicates[0]] * (WIDTH - len(replicates))], WIDTH)
        self._lanes = InLanes(_USES, ROWS)
        self._words = np.empty((WIDTH, _USES, WORDS), dtype=np.uint64)
        for group in set(groups.tolist()):
            self._words[groups == group] = _words(seed, instance, group)[places[groups == group]]
        self._lanes.by_run().view(np.uint64)[:, :, :WORDS] = self._words

    def in_lanes(self, use: Use) -> Generators:
        """The generators that kernels in lanes draw from."""
        return Generators(self._lanes.part(use * ROWS, (ROWS,)))

    def generators(self, use: Use) -> list[np.random.Generator]:
        """NumPy's generators, one for each run, for code that is written for a single run."""
        seeds = self._words[: len(self.replicates), use]
        return [np.random.Generator(np.random.SFC64(seed.view(np.uint32))) for seed in seeds]

    def uniforms(self, use: Use) -> NDArray[np.float64]:
        """One number in [0, 1) for each lane, for a use that needs no more."""
        return (self._words[:, use, 0] >> np.uint64(11)) * 2.0**-53


@lru_cache(maxsize=256)
def _words(seed: int, instance: int, group: int) -> NDArray[np.uint64]:
    seeds = np.random.SeedSequence(seed, spawn_key=(_RUN_STREAMS, instance, group))
    return np.random.PCG64DXSM(seeds).random_raw((WIDTH, _USES, WORDS))
