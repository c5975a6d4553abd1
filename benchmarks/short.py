"""What most papers ask for: short horizons, an instance for each run, few runs, many arms, and comparisons.

python -m benchmarks.short [--beside PROGRAM]
"""

from collections.abc import Iterator
from itertools import product
from typing import Any

import momab_dist
from benchmarks.headline import POLICIES
from benchmarks.rivals import Rival, beside, from_command_line, plain_loop
from benchmarks.timing import figure, nanoseconds, print_table, scattered_means, seconds

K, D, REPLICATES = 10, 3, 1024
FIXED = {"name": "stochastic", "means": scattered_means(K, D)}
PER_RUN = {"name": "stochastic", "front": "random", "instance": "per_run"}
CLOSE_ARMS = [[0.7, 0.7], [0.6, 0.6], [0.6, 0.5], [0.5, 0.6], [0.4, 0.4]]


def horizons(rivals: dict[str, Rival]) -> Iterator[list[str]]:
    cases = [("one", FIXED, 1000), ("one", FIXED, 10_000), ("`per_run`", PER_RUN, 10_000)]
    for (instances, regime, T), policy in product(cases, POLICIES):
        ours = nanoseconds(policy, regime, K=K, D=D, T=T, replicates=REPLICATES, repeats=5)
        theirs = [beside(rival(policy, K, D, T), ours) for rival in rivals.values()]
        yield [f"`{policy}`", instances, f"{T:,}", figure(ours), *theirs]


def pairing() -> Iterator[list[str]]:
    noises: dict[str, dict[str, Any]] = {"Bernoulli": {}, "Gaussian": {"noise": "gaussian", "sigma": 0.5}}
    for policy, (noise, settings) in product(("ucb", "pareto_ucb"), noises.items()):
        regime = {"name": "stochastic", "means": CLOSE_ARMS, **settings}
        a, b = (
            momab_dist.simulate({"name": policy, "alpha": alpha}, regime, T=5000, replicates=4096)
            for alpha in (2, 1.5)
        )
        gains = [
            (a[m].var() + b[m].var()) / (a[m] - b[m]).var()
            for m in ("stochastic_pareto_regret", "pareto_regret")
        ]
        yield [f"`{policy}`", noise, *map(figure, gains)]


def few_runs() -> Iterator[list[str]]:
    for policy in POLICIES:
        times = [n * nanoseconds(policy, FIXED, T=500_000, replicates=n, repeats=2) for n in (1, 32)]
        yield [f"`{policy}`", *map(figure, times), figure(times[1] / times[0])]


def many_arms() -> None:
    for replicates in (1, 32):
        size = {"K": 100_000, "D": 5, "T": 100, "replicates": replicates, "seed": replicates}
        taken = seconds(lambda size=size: momab_dist.simulate("pareto_ucb", "stochastic", **size), repeats=1)
        print(f"K = 100,000, D = 5, T = 100, with {replicates} of `pareto_ucb`'s runs: {taken:.1f} s.")


if __name__ == "__main__":
    rivals: dict[str, Rival] = {"plain loop": plain_loop, **from_command_line()}
    print_table(["policy", "instances", "T", "momab-dist", *rivals], horizons(rivals))
    print_table(
        ["`alpha` 2 against 1.5", "noise", "`stochastic_pareto_regret`", "`pareto_regret`"], pairing()
    )
    print_table(["ns for a round of all runs", "1 run", "32 runs", "ratio"], few_runs())
    many_arms()
