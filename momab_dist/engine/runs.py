"""Simulating the runs of a cell, a block at a time."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from momab_dist.components.instance import Instance
from momab_dist.engine.block import Block
from momab_dist.engine.record import Columns
from momab_dist.engine.resolved import ResolvedSetup
from momab_dist.engine.setup import Setup
from momab_dist.lanes.jit.widths import NARROW, WIDE

BLOCK = 32
"""The runs that are shared out and planned together. Any width of a block divides it."""
_NUMBERS_PER_BLOCK = 2**19  # of all the runs that take turns in it
_LONG = 200_000  # T·K; below this a narrow block would not repay its compilation
_SECONDS_PER_CALL = 0.1  # the engine returns this often, for progress and for Ctrl-C


@dataclass(frozen=True)
class Runs:
    """Some runs of one cell, with the resolved parameters and the instance that they share."""

    columns: Columns
    parameters: dict[str, dict[str, Any]]
    instance: Instance


def simulate_runs(
    setup: Setup,
    replicates: Sequence[int],
    progress: Callable[[int], None] | None = None,
    *,
    lazy: bool = True,
) -> Runs:
    """Simulate some runs of a cell.

    Args:
        setup: The cell.
        replicates: The numbers of the runs.
        progress: Gets the rounds played since its last call, over all runs, about ten times a second.
        lazy: False draws every reward in its round. Tests compare the two ways.
    """
    resolved = ResolvedSetup(setup, lazy)
    step = max(1, int(0.2 * _SECONDS_PER_CALL / _seconds_per_round(setup)))
    parts = []
    for block in blocks(resolved, replicates):
        while block.played < setup.T or block.next_turn():
            rounds, began = min(step, setup.T - block.played), time.perf_counter()
            block.play(block.played + rounds)
            if rounds == step:
                step = max(1, int(step * min(4, _SECONDS_PER_CALL / (time.perf_counter() - began))))
            if progress:
                progress(rounds * len(block.replicates))
        parts.append(block.columns())
    joined = (
        parts[0] if len(parts) == 1 else {name: np.concatenate([p[name] for p in parts]) for name in parts[0]}
    )
    return Runs(joined, resolved.parameters(), resolved.instance)


def blocks(setup: ResolvedSetup, replicates: Sequence[int]) -> Iterator[Block]:
    """Blocks for these runs, in order. Runs that would leave half a wide block empty go into narrow ones."""
    spare = len(replicates) % WIDE
    in_wide = len(replicates) - (spare if spare <= WIDE // 2 and setup.T * setup.K >= _LONG else 0)
    numbers = (4 + (setup.per_run and len(setup.instance.ends))) * setup.K * setup.D
    numbers += len(setup.checkpoints) * (5 + setup.D)
    for some, width in (replicates[:in_wide], WIDE), (replicates[in_wide:], NARROW):
        step = width * max(1, _NUMBERS_PER_BLOCK // (numbers * width))
        for first in range(0, len(some), step):
            yield Block(setup, some[first : first + step], width)


def prepare(setup: Setup) -> None:
    """Compile the cell's kernels, or load them from the cache."""
    Block(ResolvedSetup(setup), [0]).memory.call("play", 0)


def seconds_per_block(setup: Setup) -> float:
    """A rough estimate, which depends on the setup alone."""
    stops = setup.checkpoints if isinstance(setup.checkpoints, int) else len(setup.checkpoints)
    return 6e-4 + setup.T * _seconds_per_round(setup) + min(stops, setup.T) * setup.K * setup.D * 3e-7


def _seconds_per_round(setup: Setup) -> float:
    K, D = setup.K, setup.D
    return BLOCK * 1e-9 * (1.5 + setup.policy.nanoseconds(K, D) + setup.adversary.nanoseconds(K, D))
