"""Noise: one round's rewards, and the sum of many rounds' at once.

A law has these kernels:

    one(run, arm)                        returns the arm's reward in each lane's `run.objective`
    draw(run, rng, arm)                  sets `run.true[d]` to the arm's rewards
    total(run, k, n, objective, known)   sets `run.total[d]` to the sum of n rewards of arm k, given that
                                         the sum in `objective` is `known`; an objective of −1 gives nothing
"""

from typing import Any

import numpy as np

from momab_dist.components.instance import Instance
from momab_dist.components.policy import Run
from momab_dist.lanes import Lanes, Stream, integers, normal, spread, uniform, within
from momab_dist.lanes.binomial import binomial
from momab_dist.lanes.frames import Frame


class _Independent:
    """Objectives that are independent, each drawn by `single` and summed by `summed`."""

    single: Any
    summed: Any

    def one(self, run: Run, arm: Lanes) -> Lanes:
        return self.single(run.reward_rng, run.means_one[arm], run.objective_sigma)

    def draw(self, run: Run, rng: Stream, arm: Lanes) -> None:
        for d in range(run.D):
            run.true[d] = self.single(rng, run.phase_means[arm, d], spread(run.sigmas[d]))

    def total(self, run: Run, k: int, n: Lanes, objective: Lanes, known: Lanes) -> None:
        for d in range(run.D):
            rng, mean = within(run.rest_rng, objective != d), run.means[run.phase, k * run.D + d]
            run.total[d] = np.where(objective == d, known, self.summed(rng, n, mean, run.sigmas[d]))


class Bernoulli(_Independent):
    def single(self, rng: Stream, mean: Lanes, sigma: Lanes) -> Lanes:
        return spread(uniform(rng) < mean)

    def summed(self, rng: Stream, n: Lanes, mean: float, sigma: float) -> Lanes:
        return binomial(rng, n, mean)


class Gaussian(_Independent):
    def single(self, rng: Stream, mean: Lanes, sigma: Lanes) -> Lanes:
        return mean + sigma * normal(rng)

    def summed(self, rng: Stream, n: Lanes, mean: float, sigma: float) -> Lanes:
        return n * mean + sigma * np.sqrt(n) * normal(rng)


class Exact(_Independent):
    def single(self, rng: Stream, mean: Lanes, sigma: Lanes) -> Lanes:
        return mean

    def summed(self, rng: Stream, n: Lanes, mean: float, sigma: float) -> Lanes:
        return n * mean


class Shared(Bernoulli):
    """One Bernoulli draw, copied to every objective."""

    def draw(self, run: Run, rng: Stream, arm: Lanes) -> None:
        reward = uniform(rng) < run.phase_means[arm, 0]
        for d in range(run.D):
            run.true[d] = reward

    def total(self, run: Run, k: int, n: Lanes, objective: Lanes, known: Lanes) -> None:
        drawn = binomial(within(run.rest_rng, objective < 0), n, run.means[run.phase, k * run.D])
        for d in range(run.D):
            run.total[d] = np.where(objective < 0, drawn, known)


class Empirical:
    """Whole rows drawn from each arm's observations, so all objectives are always drawn together."""

    first: Any
    count: Any
    rows: Any

    def draw(self, run: Run, rng: Stream, arm: Lanes) -> None:
        row = self.first[arm] + integers(rng, self.count[arm])
        for d in range(run.D):
            run.true[d] = self.rows[row * run.D + d]

    def total(self, run: Run, k: int, n: Lanes, objective: Lanes, known: Lanes) -> None:
        for d in range(run.D):
            run.total[d] = 0.0
        count, few = int(self.count[k]), n < 10 * self.count[k]
        left = np.where(few, n, 0.0)
        while np.any(left > 0):
            self.draw(run, within(run.rest_rng, left > 0), spread(k))
            for d in range(run.D):
                run.total[d] += np.where(left > 0, run.true[d], 0.0)
            left -= 1
        left = np.where(few, 0.0, n)
        for row in range(count if np.any(~few) else 0):  # a multinomial draw of how often each row came up
            times = binomial(run.rest_rng, left, 1 / (count - row))
            left -= times
            for d in range(run.D):
                run.total[d] += times * self.rows[(int(self.first[k]) + row) * run.D + d]


def law_of(instance: Instance) -> Frame:
    if instance.law != "empirical":
        return Frame(
            {"bernoulli": Bernoulli, "gaussian": Gaussian, "none": Exact, "shared": Shared}[instance.law], {}
        )
    count = np.array([len(rows) for rows in instance.observations], dtype=float)
    rows = np.concatenate(instance.observations).ravel()
    return Frame(Empirical, {"first": np.cumsum(count) - count, "count": count, "rows": rows})
