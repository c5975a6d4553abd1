"""What a plug-in costs: a single-run policy against the same one in a hand-written Numba loop, and an index
formula against the built-in.

    python -m benchmarks.plugins [--quick]

Each hand-written loop has the plug-in's own code for the policy. It draws one Bernoulli reward a round,
and keeps no curves, totals or checks.
"""

import sys
from collections.abc import Callable, Iterator
from typing import Any

import numba
import numpy as np

from benchmarks.timing import figure, nanoseconds, print_table, scattered_means, seconds
from momab_dist import IndexPolicy, ParetoIndexPolicy, Policy, State
from momab_dist.components.index import Arm
from momab_dist.components.player import Run
from momab_dist.lanes import Lanes
from momab_dist.pareto import Floats

D, REPLICATES = 3, 64


class UCB(Policy, opening=1):
    def choose(self, run: Run) -> Any:
        best, top, width = 0, -np.inf, 2 * np.log(run.t)
        for k in range(run.K):
            index = run.sums[k] / run.pulls[k] + np.sqrt(width / run.pulls[k])
            if index > top:
                best, top = k, index
        return best


@numba.njit(error_model="numpy")
def ucb(means: Floats, T: int, rng: np.random.Generator) -> Floats:
    K = len(means)
    pulls, sums = np.zeros(K), np.zeros(K)
    for t in range(1, T + 1):
        best = t - 1
        if t > K:
            top, width = -np.inf, 2 * np.log(t)
            for k in range(K):
                index = sums[k] / pulls[k] + np.sqrt(width / pulls[k])
                if index > top:
                    best, top = k, index
        pulls[best] += 1
        sums[best] += rng.random() < means[best]
    return pulls


class Greedy(Policy, opening=1):
    """So little work that the adapter's own shows most."""

    mean = State("K")

    def choose(self, run: Run) -> Any:
        if run.rng.random() < 0.1:
            return int(run.rng.random() * run.K)
        return np.argmax(self.mean)

    def learn(self, run: Run, arm: int, reward: float) -> None:
        self.mean[arm] = run.sums[arm] / run.pulls[arm]


@numba.njit(error_model="numpy")
def greedy(means: Floats, T: int, rng: np.random.Generator) -> Floats:
    K = len(means)
    pulls, sums, mean = np.zeros(K), np.zeros(K), np.zeros(K)
    for t in range(T):
        arm = t if t < K else int(rng.random() * K) if rng.random() < 0.1 else np.argmax(mean)
        pulls[arm] += 1
        sums[arm] += rng.random() < means[arm]
        if t >= K:
            mean[arm] = sums[arm] / pulls[arm]
    return pulls


class Exp3(Policy):
    """Whole-array NumPy, as most people first write it."""

    loss = State("K")
    p = State("K")

    def choose(self, run: Run) -> Any:
        weights = np.exp(-np.sqrt(np.log(run.K) / (run.t * run.K)) * (self.loss - self.loss.min()))
        self.p = weights / weights.sum()
        return run.rng.choice(run.K, p=self.p)

    def learn(self, run: Run, arm: int, reward: float) -> None:
        self.loss[arm] += (1 - reward) / self.p[arm]


@numba.njit(error_model="numpy")
def exp3(means: Floats, T: int, rng: np.random.Generator) -> Floats:
    K = len(means)
    pulls, loss = np.zeros(K), np.zeros(K)
    for t in range(1, T + 1):
        weights = np.exp(-np.sqrt(np.log(K) / (t * K)) * (loss - loss.min()))
        p = weights / weights.sum()
        arm, left = 0, rng.random() - p[0]
        while left >= 0 and arm < K - 1:
            arm += 1
            left -= p[arm]
        pulls[arm] += 1
        loss[arm] += (rng.random() >= means[arm]) / p[arm]
    return pulls


class Thompson(Policy):
    draws = State("K")

    def choose(self, run: Run) -> Any:
        for k in range(run.K):
            self.draws[k] = run.rng.beta(1 + run.sums[k], 1 + run.pulls[k] - run.sums[k])
        return np.argmax(self.draws)


@numba.njit(error_model="numpy")
def thompson(means: Floats, T: int, rng: np.random.Generator) -> Floats:
    K = len(means)
    pulls, sums, draws = np.zeros(K), np.zeros(K), np.zeros(K)
    for _ in range(T):
        for k in range(K):
            draws[k] = rng.beta(1 + sums[k], 1 + pulls[k] - sums[k])
        arm = np.argmax(draws)
        pulls[arm] += 1
        sums[arm] += rng.random() < means[arm]
    return pulls


class Index(IndexPolicy):
    def index(self, run: Run, arm: Arm) -> Lanes:
        return arm.mean + np.sqrt(2 * np.log(run.t) / arm.pulls)


class ParetoIndex(ParetoIndexPolicy):
    def index(self, run: Run, arm: Arm) -> Lanes:
        return arm.mean + np.sqrt(2 * (np.log(run.t) + np.log(run.D * run.K) / 4) / arm.pulls)


class InterpretedUCB(UCB, compile=False):
    pass


def on_the_engine(policy: Any, means: Floats, T: int) -> float:
    return nanoseconds(policy, {"name": "stochastic", "means": means}, T=T, replicates=REPLICATES)


def by_hand(loop: Callable[..., Floats], means: Floats, T: int) -> float:
    rng, first = np.random.Generator(np.random.SFC64(0)), means[:, 0].copy()
    loop(first, 1, rng)
    return seconds(lambda: [loop(first, T, rng) for _ in range(REPLICATES)]) * 1e9 / (T * REPLICATES)


def comparisons(K: int, T: int) -> Iterator[tuple[str, str, float, float]]:
    means = scattered_means(K, D)
    for policy, loop in [(UCB, ucb), (Greedy, greedy), (Exp3, exp3), (Thompson, thompson)]:
        rounds = T // 4 if policy is Thompson else T
        ours, theirs = on_the_engine(policy, means, rounds), by_hand(loop, means, rounds)
        yield f"{loop.__name__}, single-run", "a Numba loop", ours, theirs
    for formula, name in [(Index, "ucb"), (ParetoIndex, "pareto_ucb")]:
        ours, theirs = (on_the_engine(policy, means, 4 * T) for policy in (formula, name))
        yield f"{name}, as a formula", "the built-in", ours, theirs
    ours, theirs = on_the_engine(InterpretedUCB, means, T // 100), on_the_engine(UCB, means, T)
    yield "ucb, `compile=False`", "itself, compiled", ours, theirs


def main() -> None:
    T = 20_000 if "--quick" in sys.argv else 100_000
    print_table(
        ["plug-in", "K", "ns per round", "against", "its ns per round", "plug-in's time ÷ its time"],
        (
            [what, str(K), figure(ours), other, figure(theirs), f"{ours / theirs:.2f}"]
            for K in (2, 10)
            for what, other, ours, theirs in comparisons(K, T)
        ),
    )


if __name__ == "__main__":
    main()
