"""Every built-in policy, regime and adversary, at three sizes and with few and many replicates.

python -m benchmarks.components [policies] [regimes] [adversaries] [objectives]
"""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.timing import figure, nanoseconds, print_table
from momab_dist.components.base import builtins

SHAPES = [(3, 1, 32, 100_000), (37, 4, 32, 30_000), (500, 20, 32, 4_000)]
"""K, D, replicates and T."""
COUNTS = [(3, 1, 1, 100_000), (3, 1, 20, 100_000), (3, 1, 1000, 10_000)]
HEADER = [
    f"K={K}, D={D}" if n == 32 else f"K={K}, {n:,} run{'s' * (n > 1)}" for K, D, n, _ in SHAPES + COUNTS
]


def across(algorithm: str, regime: Any = "stochastic", adversary: str = "none") -> list[float]:
    """`regime` may be a function of K, D and T."""
    times = []
    for K, D, replicates, T in SHAPES + COUNTS:
        given = regime(K, D, T) if callable(regime) else regime
        repeats = 1 if K > 100 else 2
        times.append(
            nanoseconds(algorithm, given, adversary, K=K, D=D, T=T, replicates=replicates, repeats=repeats)
        )
    return times


def row(name: str, times: list[float], against: list[float]) -> list[str]:
    return [
        name,
        *(f"{figure(time)} ({time / base:.1f}×)" for time, base in zip(times, against, strict=True)),
    ]


def policies() -> None:
    classes: dict[str, Any] = builtins("algorithm")
    times = {
        name: across(name) for name, cls in classes.items() if not (cls.identifies() or cls.needs_features)
    }
    for base, vectors in [("exp3p", False), ("pareto_ucb", True)]:
        names = [name for name in times if (classes[name].reads == "all") == vectors]
        print_table(
            [f"policy (× `{base}`)", *HEADER], (row(f"`{name}`", times[name], times[base]) for name in names)
        )


def regimes() -> None:
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:

        def empirical(K: int, D: int, T: int) -> dict[str, Any]:
            table = pd.DataFrame(rng.random((50 * K, D))).add_prefix("objective ")
            table.insert(0, "arm", [f"arm {row % K}" for row in range(len(table))])
            table.to_parquet(path := Path(folder, f"{K}.parquet"))
            return {"name": "empirical", "file": str(path)}

        def replay(K: int, D: int, T: int) -> dict[str, Any]:
            return {"name": "replay", "rewards": rng.random((T, K, D))}

        given: dict[str, Any] = {f"`{name}`": name for name in builtins("regime")}
        given |= {"`empirical`": empirical, "`replay`": replay}
        given["`stochastic`, Gaussian"] = {"name": "stochastic", "noise": "gaussian"}
        given["`stochastic`, Student's t"] = {"name": "stochastic", "noise": "student_t"}
        times = {name: across("exp3p", regime) for name, regime in given.items()}
    rows = (row(name, values, times["`stochastic`"]) for name, values in times.items())
    print_table(["regime under `exp3p` (× `stochastic`)", *HEADER], rows)


def adversaries() -> None:
    def rows() -> Iterator[list[str]]:
        alone = {victim: across(victim) for victim in ("ucb", "pareto_ucb")}
        for name in sorted(set(builtins("adversary")) - {"none"}):
            victim = "pareto_ucb" if name == "pareto_ucb_attack" else "ucb"
            yield row(f"`{name}` on `{victim}`", across(victim, adversary=name), alone[victim])
        noisy = {"name": "stochastic", "noise": "gaussian"}
        yield row("`ucb_attack` on `ucb`, Gaussian", across("ucb", noisy, "ucb_attack"), across("ucb", noisy))

    print_table(["adversary (× none)", *HEADER], rows())


def objectives() -> None:
    def rows() -> Iterator[list[str]]:
        for name in ("ucb", "exp3p"):
            few, many = (
                [nanoseconds(name, "stochastic", K=10, D=D, T=T, replicates=32) for T in horizons]
                for D in (2, 20)
            )
            yield row(f"`{name}`", many, few)

    horizons = (10**4, 10**5, 10**6)
    print_table(["K=10, D=20 (× D=2)", *(f"T={T:,}" for T in horizons)], rows())


if __name__ == "__main__":
    for part in (policies, regimes, adversaries, objectives):
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            part()
