"""The paper's attacks and the punisher for one run, in plain NumPy. Nothing here uses the package."""

from math import inf, log, pi, sqrt

import numpy as np

from tests.reference.policies import pareto_ucb_front


class Nobody:
    """Leaves every round alone."""

    def alter(self, rewards):
        """This round's true rewards [K, D], or their means."""
        return rewards

    def show(self, rewards, arm):
        """What the policy is shown [D], the cost, and the cost had each arm been pulled [K]."""
        return rewards[arm], 0.0, np.zeros(len(rewards))


class Punisher(Nobody):
    def __init__(self, strength):
        self.strength, self.last = strength, None

    def alter(self, rewards):
        rewards = rewards.copy()
        if self.last is not None:
            rewards[self.last] *= 1 - self.strength
        return rewards

    def show(self, rewards, arm):
        self.last = arm
        return super().show(rewards, arm)


class Attack(Nobody):
    """All in the user's units. `floor` [D] is the bottom of the range under `bounded: true`."""

    def __init__(self, K, D, sigma, target=None, delta0=0.1, delta=0.05, budget=inf, floor=None):
        self.K, self.target = K, K - 1 if target is None else target
        self.sigma, self.delta0, self.delta, self.left, self.floor = sigma, delta0, delta, budget, floor
        self.t, self.N, self.S = 1, np.zeros(K), np.zeros((K, D))

    def beta(self, n):
        return sqrt(2 * self.sigma**2 / n * log(pi**2 * self.K * n**2 / (3 * self.delta)))

    def needs(self, rewards):
        n = self.N[self.target]
        bar = self.S[self.target] / n - 2 * self.beta(n) - self.delta0
        return np.maximum(0, (self.S + rewards - (self.N[:, None] + 1) * bar).max(axis=1))

    def wishes(self, rewards, arm):
        """ᾱ [K] before the budget. α is its greatest entry."""
        raise NotImplementedError

    def show(self, rewards, arm):
        planned = np.zeros(self.K)
        if self.N[self.target] > 0:
            planned = np.minimum(self.wishes(rewards, arm), self.left)
        cost = planned.max() * (arm != self.target)
        shown = rewards[arm] - cost
        if self.floor is not None:
            shown = np.maximum(shown, np.minimum(self.floor, rewards[arm]))
            cost = (rewards[arm] - shown).max()
            planned = np.minimum(planned, np.maximum(0, (rewards - self.floor).max(axis=1)))
        self.left = max(0, self.left - cost)
        self.t += 1
        self.N[arm] += 1
        self.S[arm] += shown
        return shown, cost, planned


class UCBAttack(Attack):
    def wishes(self, rewards, arm):
        return self.needs(rewards) * (np.arange(self.K) == arm) * (self.t > self.K and arm != self.target)


class ParetoUCBAttack(Attack):
    """`index` is the (alpha, offset) that she assumes, on the unit scale: the range `low` to `high`.

    She fixes ᾱ before the pull, so it stands in a round when the target is pulled and nothing is paid.
    """

    def __init__(self, K, D, sigma, index, low=0.0, high=1.0, rule="paper", corruption=0.0, **common):
        super().__init__(K, D, sigma, **common)
        self.index, self.low, self.width, self.rule = index, low, high - low, rule
        self.corruption = corruption

    def wishes(self, rewards, arm):
        if self.t <= 2 * self.K or not self.N.all():
            return np.zeros(self.K)
        seen = (self.S + self.corruption - self.N[:, None] * self.low) / self.width
        front = pareto_ucb_front(seen, self.N, self.t, *self.index)
        if self.rule == "paper" and front[self.target]:
            return np.zeros(self.K)
        front[self.target] = False
        return self.needs(rewards) * front


class Corruption(Nobody):
    """`wish(reward, arm, t)` is what it would show. `ends` are those of the range under `bounded: true`."""

    def __init__(self, wish, target=-1, budget=inf, ends=None):
        self.wish, self.target, self.left, self.ends, self.t = wish, target, budget, ends, 0

    def show(self, rewards, arm):
        self.t += 1
        true = rewards[arm]
        shown = np.broadcast_to(self.wish(true, arm, self.t), true.shape)
        if self.ends:
            shown = shown.clip(np.minimum(self.ends[0], true), np.maximum(self.ends[1], true))
        cost = np.abs(shown - true).max()
        if cost > self.left:
            shown, cost = true + (shown - true) * self.left / cost, self.left
        self.left -= cost
        return shown, cost, cost * (np.arange(len(rewards)) == arm)


def flip(target, budget=inf, low=0.0, high=1.0):
    return Corruption(lambda reward, arm, t: high if arm == target else low, target, budget)


class Both(Nobody):
    """An adversary that changes true rewards, and then an attack."""

    def __init__(self, adversary, attack):
        self.adversary, self.attack, self.alter, self.target = (
            adversary,
            attack,
            adversary.alter,
            attack.target,
        )

    def show(self, rewards, arm):
        self.adversary.show(rewards, arm)
        return self.attack.show(rewards, arm)
