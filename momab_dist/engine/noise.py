"""The noise laws: one round's rewards, and the sum of many rounds' rewards at once.

A law has these kernels, in which `env` is the `Environment`:

    draw_one(env, arm)          returns the arm's reward in each run's `env.objective`
    draw_all(env, rng, arm)     sets `env.true[d]` to the arm's rewards
    draw_sum(env, k, n, objective, known)
                                sets `env.drawn_sum[d]` to the sum of n rewards of arm k, given that the sum
                                in `objective` is `known`. With an objective of −1, nothing is known
"""

from typing import Any

import numpy as np

from momab_dist.components.instance import Instance
from momab_dist.lanes import Lanes, Stream, broadcast, integers, normal, uniform, within
from momab_dist.lanes.distributions import binomial
from momab_dist.lanes.jit.frames import Frame


class _Independent:
    """Objectives that are independent, each drawn by `single` and summed by `summed`."""

    single: Any
    summed: Any

    def draw_one(self, env: Any, arm: Lanes) -> Lanes:
        return self.single(env.reward_rng, env.objective_means[arm], env.objective_sigma)

    def draw_all(self, env: Any, rng: Stream, arm: Lanes) -> None:
        for d in range(env.D):
            env.true[d] = self.single(rng, env.phase_means[arm, d], broadcast(env.sigmas[d]))

    def draw_sum(self, env: Any, k: int, n: Lanes, objective: Lanes, known: Lanes) -> None:
        for d in range(env.D):
            rng, mean = within(env.unread_rng, objective != d), env.mean(k, d)
            env.drawn_sum[d] = np.where(objective == d, known, self.summed(rng, n, mean, env.sigmas[d]))


class Bernoulli(_Independent):
    def single(self, rng: Stream, mean: Lanes, sigma: Lanes) -> Lanes:
        return broadcast(uniform(rng) < mean)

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

    def draw_all(self, env: Any, rng: Stream, arm: Lanes) -> None:
        reward = uniform(rng) < env.phase_means[arm, 0]
        for d in range(env.D):
            env.true[d] = reward

    def draw_sum(self, env: Any, k: int, n: Lanes, objective: Lanes, known: Lanes) -> None:
        drawn = binomial(within(env.unread_rng, objective < 0), n, env.mean(k, 0))
        for d in range(env.D):
            env.drawn_sum[d] = np.where(objective < 0, drawn, known)


class Empirical:
    """Whole rows drawn from each arm's observations, so all objectives are always drawn together."""

    first: Any
    count: Any
    rows: Any

    def draw_all(self, env: Any, rng: Stream, arm: Lanes) -> None:
        row = self.first[arm] + integers(rng, self.count[arm])
        for d in range(env.D):
            env.true[d] = self.rows[row * env.D + d]

    def draw_sum(self, env: Any, k: int, n: Lanes, objective: Lanes, known: Lanes) -> None:
        for d in range(env.D):
            env.drawn_sum[d] = 0.0
        count, few = int(self.count[k]), n < 10 * self.count[k]
        left = np.where(few, n, 0.0)
        while np.any(left > 0):
            self.draw_all(env, within(env.unread_rng, left > 0), broadcast(k))
            for d in range(env.D):
                env.drawn_sum[d] += np.where(left > 0, env.true[d], 0.0)
            left -= 1
        left = np.where(few, 0.0, n)
        for row in range(count if np.any(~few) else 0):  # a multinomial draw of how often each row came up
            times = binomial(env.unread_rng, left, 1 / (count - row))
            left -= times
            for d in range(env.D):
                env.drawn_sum[d] += times * self.rows[(int(self.first[k]) + row) * env.D + d]


def noise_of(instance: Instance) -> Frame:
    """The frame whose kernels draw this instance's rewards."""
    if instance.law != "empirical":
        return Frame(
            {"bernoulli": Bernoulli, "gaussian": Gaussian, "none": Exact, "shared": Shared}[instance.law], {}
        )
    count = np.array([len(rows) for rows in instance.observations], dtype=float)
    rows = np.concatenate(instance.observations).ravel()
    return Frame(Empirical, {"first": np.cumsum(count) - count, "count": count, "rows": rows})
