"""The time of a round of the linear policies, beside `pareto_linucb` as a plain loop."""

import numpy as np

from benchmarks import plain_loops
from benchmarks.timing import figure, nanoseconds, print_table, seconds
from momab_dist.regimes.linear import LinearRegime

SHAPES = [(50, 5, 4, 10_000), (4, 2, 2, 100_000), (200, 20, 3, 1000)]
"""K, n, D and T."""
POLICIES = ["pareto_linucb", "linucb", "pareto_lints"]


def _row(K: int, n: int, D: int, T: int, contexts: str) -> list[str]:
    regime = {"name": "linear", "n_features": n, "contexts": contexts}
    ours = [nanoseconds(name, regime, K=K, D=D, T=T, replicates=32, repeats=2) for name in POLICIES]
    features = LinearRegime(n_features=n).build(K, D, T, seed=0).features
    assert features is not None
    given = features.theta, np.array(features.fixed), contexts == "fresh"
    plain_loops.pareto_linucb(*given, 1, rng := np.random.default_rng(0))
    plain = seconds(lambda: plain_loops.pareto_linucb(*given, T, rng)) * 1e9 / T
    return [
        f"K = {K}, n = {n}, D = {D}, {contexts}",
        figure(plain),
        f"{plain / ours[0]:.1f}×",
        *map(figure, ours),
    ]


def main() -> None:
    header = ["ns a round", "plain Numba loop", "that over ours", *(f"`{name}`" for name in POLICIES)]
    print_table(header, (_row(*shape, contexts) for shape in SHAPES for contexts in ("fixed", "fresh")))


if __name__ == "__main__":
    main()
