"""Everything that decides a cell's runs."""

from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from momab_dist.components.adversary import BaseAdversary
    from momab_dist.components.policy import BasePolicy
    from momab_dist.components.regime import Regime

REVISION = 2
"""Raised whenever a change to the engine changes any run."""

Checkpoints = int | tuple[int, ...]


@dataclass(frozen=True)
class Setup:
    """The components, sizes, seed and checkpoints of one cell, as they were given."""

    policy: "BasePolicy"
    regime: "Regime"
    adversary: "BaseAdversary"
    K: int
    D: int
    T: int
    seed: int
    checkpoints: Checkpoints = 20


@lru_cache(maxsize=256)
def checkpoint_rounds(checkpoints: Checkpoints, T: int) -> tuple[int, ...]:
    """The rounds at which curves are recorded: those given, or that many log-spaced ones. T is the last."""
    if not isinstance(checkpoints, int):
        return (*sorted({t for t in checkpoints if t < T}), T)
    rounds, last = [], 0
    for left in range(min(checkpoints, T), 1, -1):
        # Where whole numbers are too coarse for the spacing, the rest is spaced again over what is left.
        last = min(max(last + 1, round(max(last, 1) * (T / max(last, 1)) ** (1 / left))), T - left + 1)
        rounds.append(last)
    return (*rounds, T)
