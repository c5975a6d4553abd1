"""What the benchmarks share: a clock, an instance and a table."""

import math
import time
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

import momab_dist
from momab_dist.lanes.jit.widths import WIDE
from momab_dist.pareto import Floats


def seconds(work: Callable[[], object], repeats: int = 3) -> float:
    """The least of a few timings."""
    least = math.inf
    for _ in range(repeats):
        began = time.perf_counter()
        work()
        least = min(least, time.perf_counter() - began)
    return least


def nanoseconds(*components: Any, T: int, replicates: int, repeats: int = 3, **size: Any) -> float:
    """Per round of one run, through `simulate`, once compiled."""
    momab_dist.simulate(*components, T=1, replicates=1, **size)
    if replicates % WIDE:  # narrow blocks are compiled apart, and only long runs get them
        momab_dist.simulate(*components, T=T, replicates=1, **size)
    taken = seconds(lambda: momab_dist.simulate(*components, T=T, replicates=replicates, **size), repeats)
    return taken * 1e9 / (T * replicates)


def scattered_means(K: int, D: int) -> Floats:
    """Means spread evenly over [0.1, 0.9] by irrational steps, which any language can reproduce."""
    steps = np.arange(1, K + 1)[:, None] * (0.6180339887 + 0.4142135624 * np.arange(D))
    return np.asarray(0.1 + 0.8 * (steps % 1))


def figure(value: float) -> str:
    """Two or three significant digits."""
    return f"{value:,.0f}" if value >= 100 else f"{value:.1f}" if value >= 1 else f"{value:.2f}"


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    for row in (header, ["---", *["---:"] * (len(header) - 1)]):
        print("|", " | ".join(row), "|")
    for row in rows:
        print("|", " | ".join(row), "|", flush=True)
    print()
