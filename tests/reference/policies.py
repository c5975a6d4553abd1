"""The paper's policies for one run, in plain NumPy. Nothing here uses the package.

A policy says with what probability it pulls each arm, and the caller says which one was pulled.
So the same class can play by itself, or follow a history that the engine played.
"""

from math import ceil, log, sqrt

import numpy as np

from tests.reference.order import front


def evenly(candidates):
    return candidates / candidates.sum()


def softmax(x):
    return evenly(np.exp(x - x.max()))


class Policy:
    """Keeps the round `t`, the pulls `N` [K] before it, and the sums `S` [K, D] of what was shown."""

    clips = False  # whether it cuts what it is shown to [0, 1]
    opening = 0  # how often each arm is pulled, in turn, before `rule` takes over
    dimension = slice(None)  # the objectives that it reads

    def __init__(self, K, D, T):
        self.K, self.D, self.T = K, D, T
        self.t, self.N, self.S = 1, np.zeros(K), np.zeros((K, D))
        self.clipped = 0

    def rule(self):
        """The probability of each arm in this round."""
        raise NotImplementedError

    def learn(self, arm, reward):
        """Called before `t`, `N` and `S` move on. `self.p` holds this round's probabilities."""

    def probabilities(self):
        if self.t <= self.opening * self.K:
            self.p = 1.0 * (np.arange(self.K) == (self.t - 1) % self.K)
        else:
            self.p = self.rule()
        return self.p

    def observe(self, arm, shown):
        """`shown` [D] is on the unit scale."""
        reward = shown.clip(0, 1) if self.clips else shown
        self.clipped += bool((reward != shown)[self.dimension].any())
        self.learn(arm, reward)
        self.N[arm] += 1
        self.S[arm] += reward
        self.t += 1


class Uniform(Policy):
    def rule(self):
        return np.full(self.K, 1 / self.K)


class RoundRobin(Policy):
    def rule(self):
        return np.eye(self.K)[(self.t - 1) % self.K]


def default_alpha(sigma):
    """The radius of alpha = 2, times 2σ where σ on the unit scale is more than a coin's ½."""
    return 2 * np.maximum(1, 2 * np.asarray(sigma)) ** 2


class UCB(Policy):
    opening = 1

    def __init__(self, K, D, T, alpha=None, dimension=0, sigma=0.0):
        super().__init__(K, D, T)
        self.alpha, self.dimension = default_alpha(sigma) if alpha is None else alpha, dimension

    def rule(self):
        index = self.S[:, self.dimension] / self.N + np.sqrt(self.alpha * log(self.t) / self.N)
        return evenly(index == index.max())


def pareto_ucb_front(S, N, t, alpha, offset):
    return front(S / N[:, None] + np.sqrt(alpha * (log(t) + offset) / N[:, None]))


class ParetoUCB(Policy):
    opening = 1

    def __init__(self, K, D, T, alpha=None, offset=None, sigma=0.0):
        super().__init__(K, D, T)
        self.alpha = default_alpha(sigma) if alpha is None else alpha
        self.offset = log(D * K) / 4 if offset is None else offset

    def rule(self):
        return evenly(pareto_ucb_front(self.S, self.N, self.t, self.alpha, self.offset))


class Exp3P(Policy):
    clips = True

    def __init__(self, K, D, T, delta=None, dimension=0):
        super().__init__(K, D, T)
        self.beta = sqrt(log(K if delta is None else K / delta) / (T * K))
        self.eta = 0.95 * sqrt(log(K) / (T * K))
        self.gamma = min(1, 1.05 * sqrt(K * log(K) / T))
        self.dimension, self.G = dimension, np.zeros(K)

    def rule(self):
        return (1 - self.gamma) * softmax(self.eta * self.G) + self.gamma / self.K

    def learn(self, arm, reward):
        self.G += (reward[self.dimension] * (np.arange(self.K) == arm) + self.beta) / self.p


def mo_ks(K, D, T, s, dimension=0):
    return (Exp3P if s else UCB)(K, D, T, dimension=dimension)


class MoUS(Policy):
    clips = True
    opening = 1

    def __init__(self, K, D, T, c=256.0, alpha=3.0, dimension=0):
        super().__init__(K, D, T)
        self.c, self.alpha, self.dimension = c, alpha, dimension
        self.plain, self.weighted = np.zeros(K), np.zeros(K)
        self.gap_rounds = 0  # how often the gap term decided an arm's exploration

    def rule(self):
        K, t, alpha = self.K, self.t, self.alpha
        radius = np.sqrt(alpha * log(t * K ** (1 / alpha)) / (2 * self.N))
        upper = np.minimum(1, self.plain / self.N + radius)
        lower = np.maximum(0, self.plain / self.N - radius)
        gap = np.maximum(0, lower - upper.min())
        eta = 0.5 * sqrt(log(K) / (t * K))
        xi = np.divide(self.c * log(t), t * gap**2, out=np.full(K, np.inf), where=gap > 0)
        epsilon = np.minimum(min(1 / (2 * K), eta), xi)
        self.gap_rounds += bool((epsilon == xi).any())
        return (1 - epsilon.sum()) * softmax(-eta * self.weighted) + epsilon

    def learn(self, arm, reward):
        loss = 1 - reward[self.dimension]
        self.weighted[arm] += loss / self.p[arm]
        self.plain[arm] += loss


def burn_in_pulls(T):
    """How often `dimension: burn_in` pulls each arm before it chooses."""
    return ceil(8 * log(T))


def widest_leads(means):
    """Which objectives [D] tie for the greatest lead of their best arm, given means [K, D]."""
    second, best = np.sort(means, axis=0)[-2:]
    return np.isclose(best - second, (best - second).max(), rtol=0, atol=1e-12)
