"""The noise laws: one round's rewards, and the sum of many rounds' rewards at once.

A law has these kernels, in which `env` is the `Environment`:

    draw_one(env, arm, n)       returns the reward of the arm's n-th pull, in each run's `env.objective`
    draw_all(env, arm, n)       sets `env.reward[d]` to its rewards in every objective
    draw_sum(env, use, k, count, known)
                                sets `env.drawn_sum[d]` to the sum of `count` rewards of arm k, from the
                                stream `use`. It may skip the objective `known`, which is −1 if there is none

Only plain noise needs `draw_one`. Under a law without `draw_sum`, every arm's reward is drawn in every round.

Each turns uniform numbers into rewards, mostly by a quantile function. The numbers for a sum depend on the
arm and on `env.round` but not on the count, so two policies whose counts are close get sums that are close.
"""

from typing import Any

import numpy as np

from momab_dist.components.instance import Instance
from momab_dist.engine.seeds import Use
from momab_dist.lanes import Lanes, View, broadcast, fma, kernel
from momab_dist.lanes.functions import exp_in_range, log_in_range, sine_of_half_turn
from momab_dist.lanes.jit.frames import Frame
from momab_dist.lanes.operators import reinterpret
from momab_dist.lanes.quantiles import binomial_quantile, normal_quantile
from momab_dist.lanes.random import as_integer, hashed, place, uniform_at
from momab_dist.lanes.types import Bits

_REWARDS, _SECOND = int(Use.REWARDS), int(Use.SECOND_OF_REWARD)


@kernel
def _key(env: Any, use: int, d: int) -> Bits:
    return reinterpret(env.keys[use, d])


class _Independent:
    """Objectives that are independent. `single` is the quantile of one reward, and `summed` of a sum."""

    single: Any
    summed: Any

    def draw_one(self, env: Any, arm: Lanes, n: Lanes) -> Lanes:
        u = uniform_at(reinterpret(env.objective_key), place(arm, n))
        return self.single(u, env.objective_mean_of(arm), env.objective_sigma)

    def draw_all(self, env: Any, arm: Lanes, n: Lanes) -> None:
        index = place(arm, n)
        for d in range(env.D):
            u = uniform_at(_key(env, _REWARDS, d), index)
            env.reward[d] = self.single(u, env.mean_of(arm, d), broadcast(env.sigmas[d]))

    def draw_sum(self, env: Any, use: int, k: int, count: Lanes, known: Lanes) -> None:
        index = place(k, env.round)
        for d in range(env.D):
            if np.any(known != d):
                u = uniform_at(_key(env, use, d), index)
                env.drawn_sum[d] = self.summed(u, count, env.mean(k, d), env.sigmas[d])


class Bernoulli(_Independent):
    def single(self, u: Lanes, mean: Lanes, sigma: Lanes) -> Lanes:
        return broadcast(1 - u < mean)

    def summed(self, u: Lanes, count: Lanes, mean: Lanes, sigma: float) -> Lanes:
        return binomial_quantile(u, count, mean)


class Gaussian(_Independent):
    def single(self, u: Lanes, mean: Lanes, sigma: Lanes) -> Lanes:
        return mean + sigma * normal_quantile(u)

    def summed(self, u: Lanes, count: Lanes, mean: Lanes, sigma: float) -> Lanes:
        return count * mean + sigma * np.sqrt(count) * normal_quantile(u)


class Exact(_Independent):
    def single(self, u: Lanes, mean: Lanes, sigma: Lanes) -> Lanes:
        return mean

    def summed(self, u: Lanes, count: Lanes, mean: Lanes, sigma: float) -> Lanes:
        return count * mean


class Shared(Bernoulli):
    """One Bernoulli draw, copied to every objective."""

    def draw_all(self, env: Any, arm: Lanes, n: Lanes) -> None:
        reward = self.single(uniform_at(_key(env, _REWARDS, 0), place(arm, n)), env.mean_of(arm, 0), 0.0)
        for d in range(env.D):
            env.reward[d] = reward

    def draw_sum(self, env: Any, use: int, k: int, count: Lanes, known: Lanes) -> None:
        if np.any(known < 0):
            drawn = self.summed(
                uniform_at(_key(env, use, 0), place(k, env.round)), count, env.mean(k, 0), 0.0
            )
            for d in range(env.D):
                env.drawn_sum[d] = drawn


class GeneralGaussian:
    """Gaussian noise with a σ for each arm and objective, and objectives that may be correlated."""

    sigmas: Any
    """[K · D]."""
    factor: Any
    """[D, D], the root of the correlation matrix. It is empty if objectives are independent."""

    def draw_all(self, env: Any, arm: Lanes, n: Lanes) -> None:
        self.draw_standard(env, _REWARDS, place(arm, n), env.reward)
        for d in range(env.D):
            env.reward[d] = env.mean_of(arm, d) + self.sigmas[arm * env.D + d] * env.reward[d]

    def draw_sum(self, env: Any, use: int, k: int, count: Lanes, known: Lanes) -> None:
        self.draw_standard(env, use, place(k, env.round), env.drawn_sum)
        for d in range(env.D):
            noise = self.sigmas[k * env.D + d] * np.sqrt(count) * env.drawn_sum[d]
            env.drawn_sum[d] = count * env.mean(k, d) + noise

    def draw_standard(self, env: Any, use: int, index: Bits, z: View) -> None:
        """Set `z` [D] to correlated standard normal numbers."""
        for d in range(env.D):
            z[d] = normal_quantile(uniform_at(_key(env, use, d), index))
        for d in range(len(self.factor) - 1, 0, -1):
            mixed = broadcast(0.0)
            for other in range(d + 1):
                mixed = fma(self.factor[d, other], z[other], mixed)
            z[d] = mixed


class StudentT:
    """mean + σ·t, by Bailey's polar method (1994): t = sqrt(df·(u^(−2/df) − 1))·sin(π·(v − ½))."""

    sigmas: Any
    df: Any

    def draw_all(self, env: Any, arm: Lanes, n: Lanes) -> None:
        index = place(arm, n)
        for d in range(env.D):
            power = exp_in_range(-2 / self.df * log_in_range(uniform_at(_key(env, _REWARDS, d), index)))
            sine = sine_of_half_turn(uniform_at(_key(env, _SECOND, d), index) - 0.5)
            t = np.sqrt(self.df * max(0.0, power - 1)) * sine
            env.reward[d] = env.mean_of(arm, d) + self.sigmas[arm * env.D + d] * t


class Empirical:
    """Whole rows drawn from each arm's observations, so all objectives are always drawn together."""

    first: Any
    count: Any
    rows: Any

    def draw_all(self, env: Any, arm: Lanes, n: Lanes) -> None:
        row = self.row_at(uniform_at(_key(env, _REWARDS, 0), place(arm, n)), arm)
        for d in range(env.D):
            env.reward[d] = self.rows[row * env.D + d]

    def row_at(self, u: Lanes, arm: Lanes) -> Lanes:
        return self.first[arm] + np.floor(u * self.count[arm])

    def draw_sum(self, env: Any, use: int, k: int, count: Lanes, known: Lanes) -> None:
        for d in range(env.D):
            env.drawn_sum[d] = 0.0
        key, rows = hashed(_key(env, use, 0), place(k, env.round)), int(self.count[k])
        is_few = count < 4 * rows
        left, drawn = np.where(is_few, count, 0.0), 0
        while np.any(left > drawn):
            row = self.row_at(uniform_at(key, as_integer(drawn)), k)
            for d in range(env.D):
                env.drawn_sum[d] += np.where(left > drawn, self.rows[row * env.D + d], 0.0)
            drawn += 1
        left = np.where(is_few, 0.0, count)
        for index in range(
            rows if np.any(~is_few) else 0
        ):  # a multinomial draw of how often each row came up
            times = binomial_quantile(uniform_at(key, as_integer(index)), left, broadcast(1 / (rows - index)))
            left -= times
            for d in range(env.D):
                env.drawn_sum[d] += times * self.rows[(int(self.first[k]) + index) * env.D + d]


def noise_of(instance: Instance) -> Frame:
    """The frame whose kernels draw this instance's rewards. For a user's own noise, see `own_noise.py`."""
    if instance.has_plain_noise:
        return _LAWS[instance.law]
    if instance.law != "empirical":
        given = instance.sigmas if instance.arm_sigmas is None else instance.arm_sigmas
        sigmas, factor = (
            np.broadcast_to(given, instance.means.shape[1:]).flatten(),
            instance.correlation_factor,
        )
        if instance.law == "student_t":
            return Frame(StudentT, {"sigmas": sigmas, "df": instance.df})
        return Frame(
            GeneralGaussian, {"sigmas": sigmas, "factor": np.zeros((0, 0)) if factor is None else factor}
        )
    count = np.array([len(rows) for rows in instance.observations], dtype=float)
    rows = np.concatenate(instance.observations).ravel()
    return Frame(Empirical, {"first": np.cumsum(count) - count, "count": count, "rows": rows})


_LAWS = {
    name: Frame(law, {})
    for name, law in {"bernoulli": Bernoulli, "gaussian": Gaussian, "none": Exact, "shared": Shared}.items()
}
