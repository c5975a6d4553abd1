"""Four policies at three sizes, beside a plain compiled loop and PyMAB.

python -m benchmarks.headline [--beside PROGRAM]
"""

from itertools import product
from statistics import geometric_mean

from benchmarks.rivals import Rival, beside, from_command_line, plain_loop, pymab
from benchmarks.timing import figure, nanoseconds, print_table, scattered_means

POLICIES = ["ucb", "exp3p", "mo_us", "pareto_ucb"]
SIZES = [(2, 2), (10, 3), (50, 5)]
T, REPLICATES = 200_000, 64


def main() -> None:
    rivals: dict[str, Rival] = {"plain loop": plain_loop, "PyMAB": pymab, **from_command_line()}
    rows, ratios = [], {name: list[float]() for name in rivals}
    for policy, (K, D) in product(POLICIES, SIZES):
        regime = {"name": "stochastic", "means": scattered_means(K, D)}
        ours = nanoseconds(policy, regime, T=T, replicates=REPLICATES)
        rows.append([f"`{policy}`", str(K), str(D), figure(ours)])
        for name, rival in rivals.items():
            theirs = rival(policy, K, D, T)
            ratios[name] += [theirs / ours] if theirs else []
            rows[-1].append(beside(theirs, ours))
    means = [f"{figure(geometric_mean(values))}×" if values else "" for values in ratios.values()]
    print_table(["policy", "K", "D", "momab-dist", *rivals], [*rows, ["geometric mean", "", "", "", *means]])


if __name__ == "__main__":
    main()
