"""The baselines and two attacks for one run, in plain NumPy and SciPy. Nothing here uses the package."""

from itertools import permutations
from math import ceil, e, log, log2, sqrt

import numpy as np
from scipy import optimize, special
from scipy.sparse.csgraph import connected_components

from tests.reference.adversaries import Attack
from tests.reference.order import front
from tests.reference.policies import Policy, default_alpha, evenly, softmax


def best(values):
    return evenly(values == values.max())


def nearly_best(values):
    """For values that two ways of computing give to within rounding."""
    return evenly(values >= values.max() - 1e-12)


class OneObjective(Policy):
    def __init__(self, K, D, T, dimension=0):
        super().__init__(K, D, T)
        self.dimension = dimension

    @property
    def mean(self):
        return self.S[:, self.dimension] / self.N


class Exp3(OneObjective):
    clips = True
    implicit = 0.0

    def __init__(self, K, D, T, dimension=0):
        super().__init__(K, D, T, dimension)
        self.L = np.zeros(K)

    def rule(self):
        self.eta = sqrt(log(self.K) / (self.t * self.K))
        return softmax(-self.eta * self.L)

    def learn(self, arm, reward):
        self.L[arm] += (1 - reward[self.dimension]) / (self.p[arm] + self.implicit * self.eta)


class Exp3IX(Exp3):
    implicit = 0.5


class TsallisINF(OneObjective):
    clips = True

    def __init__(self, K, D, T, estimator="rv", dimension=0):
        super().__init__(K, D, T, dimension)
        self.reduced, self.L = estimator == "rv", np.zeros(K)

    def rule(self):
        self.eta = (4 if self.reduced else 2) / sqrt(self.t)

        def p(x):
            return 4 / (self.eta * (self.L - x)) ** 2

        low, high = self.L.min() - 4 * sqrt(self.K) / self.eta, self.L.min() - 1 / self.eta
        return p(optimize.brentq(lambda x: p(x).sum() - 1, low, high, xtol=1e-13))

    def learn(self, arm, reward):
        B = 0.5 * (self.p >= self.eta**2) * self.reduced
        self.L += (np.arange(self.K) == arm) * (1 - reward[self.dimension] - B) / self.p + B


class MOSS(OneObjective):
    opening = 1

    def __init__(self, K, D, T, dimension=0, sigma=0.0):
        super().__init__(K, D, T, dimension)
        self.factor = max(1, 2 * sigma)

    def rule(self):
        radius = np.sqrt(np.maximum(0, np.log(self.T / (self.K * self.N))) / self.N)
        return best(self.mean + self.factor * radius)


def kl_bound(p, limit):
    """By bisection."""
    low, high = p, np.ones_like(p)
    for _ in range(52):
        q = (low + high) / 2
        inside = special.rel_entr(p, q) + special.rel_entr(1 - p, 1 - q) <= limit
        low, high = np.where(inside, q, low), np.where(inside, high, q)
    return low


class KLUCB(OneObjective):
    clips = True
    opening = 1

    def rule(self):
        return nearly_best(kl_bound(self.mean, log(self.t) / self.N))


class EpsilonGreedy(OneObjective):
    opening = 1

    def __init__(self, K, D, T, c=None, dimension=0):
        super().__init__(K, D, T, dimension)
        self.c = 5 * K if c is None else c

    def rule(self):
        epsilon = min(1, self.c / self.t)
        return epsilon / self.K + (1 - epsilon) * best(self.mean)


class ScalarizedUCB(Policy):
    def __init__(self, K, D, T, weights, kind="linear", alpha=None, reference=0.0, sigma=0.0):
        super().__init__(K, D, T)
        self.weights = np.array([np.divide(w, sum(w)) for w in weights])
        self.kind, self.z = kind, np.array(reference)
        self.alpha = default_alpha(sigma) if alpha is None else alpha
        self.pulls, self.sums = np.zeros((len(weights), K)), np.zeros((len(weights), K, D))
        self.opening = len(weights)
        self.learners = None  # who plays each round, which the caller must say

    def rule(self):
        j = self.learners[self.t - 1]
        w, N, mean = self.weights[j], self.pulls[j], self.sums[j] / self.pulls[j, :, None]
        value = mean @ w if self.kind == "linear" else (w * (mean - self.z))[:, w > 0].min(axis=1)
        return nearly_best(value + (w * np.sqrt(self.alpha * log(N.sum() + 1) / N[:, None])).sum(axis=1))

    def learn(self, arm, reward):
        self.pulls[self.learners[self.t - 1], arm] += 1
        self.sums[self.learners[self.t - 1], arm] += reward


class AnnealingPareto(Policy):
    opening = 1

    def __init__(self, K, D, T, epsilon=1.0, decay=0.999):
        super().__init__(K, D, T)
        self.epsilon, self.decay, self.members = epsilon, decay, np.ones(K, dtype=bool)

    def rule(self):
        means = self.S / self.N[:, None]
        near = means >= means.max(axis=0) - self.epsilon * self.decay ** (self.t - self.K)
        self.members = near.any(axis=1) | (self.members & front(means))
        return evenly(self.members)


class ParetoKG(Policy):
    opening = 2

    def __init__(self, K, D, T, prior_variance=0.25):
        super().__init__(K, D, T)
        self.prior_variance, self.squares = prior_variance, np.zeros((K, D))

    def rule(self):
        N = self.N[:, None]
        means = self.S / N
        s = np.sqrt((self.prior_variance + np.maximum(0, self.squares - self.S * means)) / (N * (N - 1)))
        others = np.array([np.delete(means, k, axis=0).max(axis=0) for k in range(self.K)])
        z = abs(means - others) / np.where(s > 0, s, 1)
        gain = s * (np.exp(-z * z / 2) / sqrt(2 * np.pi) - z * special.ndtr(-z))
        return evenly(front(means + (self.T - self.t + 1) * self.K * self.D * gain))

    def learn(self, arm, reward):
        self.squares[arm] += reward**2


def project(point, floor):
    """The nearest distribution with no entry below `floor`, by sorting."""
    ordered = np.sort(point - floor)[::-1]
    cuts = (ordered.cumsum() - (1 - floor * len(point))) / np.arange(1, len(point) + 1)
    return np.maximum(point - cuts.max(), floor)


class MoOGDE(Policy):
    """In costs, as the paper has it."""

    opening = 1

    def __init__(self, K, D, T, delta=0.1, weights=None):
        super().__init__(K, D, T)
        self.delta, self.w = delta, np.array(weights or [2.0**-d for d in range(D)])
        self.mix = np.full(K, 1 / K)

    def rule(self):
        return self.mix

    def observe(self, arm, shown):
        t = self.t
        super().observe(arm, shown)
        if t > self.K:
            costs = 1 - self.S / self.N[:, None]
            worst_first = np.argsort(-(self.mix @ costs), kind="stable")
            eta = sqrt(2) / (1 - 1 / sqrt(self.K)) * sqrt(log(2 / self.delta) / t)
            self.mix = project(self.mix - eta * costs[:, worst_first] @ self.w, min(1, eta) / self.K)


class WidthGuided(Policy):
    opening = 1

    def __init__(self, K, D, T, alpha=None, sigma=0.0):
        super().__init__(K, D, T)
        self.alpha = np.full(D, default_alpha(sigma) if alpha is None else alpha)
        self.certain, self.committed = False, None

    def rule(self):
        if self.committed is not None:
            return 1.0 * (np.arange(self.K) == self.committed)
        radii = np.sqrt(self.alpha[:, None] * log(self.T) / self.N)
        races = list(map(self.race, self.S.T / self.N + radii, radii))
        self.certain, width = max(race[:2] for race in races)
        return np.mean([race[2] for race in races if race[:2] == (self.certain, width)], axis=0)

    def race(self, upper, radius):
        """Whether it is decided, its width, and the chance of each arm if it is the one played."""
        second, first = np.sort(upper)[-2:]
        top = np.flatnonzero(upper >= second)
        pairs = [(a, b) for a, b in permutations(top, 2) if (upper[a], upper[b]) == (first, second)]
        leader, challenger = pairs[0]
        decided, p = upper[leader] - 2 * radius[leader] >= upper[challenger], np.zeros(self.K)
        for a, b in pairs:
            p[[a, b]] += [1, 0] if decided else best(-self.N[[a, b]])
        return decided, radius[leader] + radius[challenger], evenly(p)

    def learn(self, arm, reward):
        if self.certain and self.committed is None:
            self.committed = arm


def thompson_pulls(means, T, runs, sigma=None, opening=0):
    """Pulls [runs, K] of Pareto Thompson sampling, which at D = 1 is the usual kind."""
    rng, means = np.random.default_rng(1), np.array(means)
    (K, D), every = means.shape, np.arange(runs)
    N, S = np.zeros((runs, K, 1)), np.zeros((runs, K, D))
    for t in range(T):
        if t < opening * K:
            arm = np.full(runs, t % K)
        else:
            sample = rng.beta(1 + S, 1 + N - S) if sigma is None else rng.normal(S / N, sigma / np.sqrt(N))
            if D == 1:
                arm = sample[:, :, 0].argmax(axis=1)
            else:
                beaten = (sample[:, :, None] > sample[:, None]).all(axis=3).any(axis=1)
                arm = (rng.random((runs, K)) - beaten).argmax(axis=1)
        N[every, arm] += 1
        S[every, arm] += (
            rng.random((runs, D)) < means[arm] if sigma is None else rng.normal(means[arm], sigma)
        )
    return N[:, :, 0]


class Thompson(OneObjective):
    """For rewards of 0 and 1. The chance that each arm's sample is the greatest is found by quadrature."""

    clips = True
    x = (np.arange(1000) + 0.5) / 1000

    def rule(self):
        S = self.S[:, [self.dimension]]
        log_density = S * np.log(self.x) + (self.N[:, None] - S) * np.log1p(-self.x)
        mass = special.softmax(log_density, axis=1) + 1e-30
        below = mass.cumsum(axis=1) - mass / 2
        return evenly((mass / below * below.prod(axis=0)).sum(axis=1))


class ACEAttack(Attack):
    def __init__(self, K, D, sigma, **common):
        super().__init__(K, D, sigma, **common)
        self.true = np.zeros((K, D))

    def wishes(self, rewards, arm):
        n, target = self.N[arm], self.target
        lead = (self.true[arm] / n if n else rewards[arm]) - self.true[target] / self.N[target]
        alpha = max(0, lead.max() + self.beta(max(n, 1)) + self.beta(self.N[target]))
        return alpha * (np.arange(self.K) == arm) * (self.t > self.K and arm != self.target)

    def show(self, rewards, arm):
        shown = super().show(rewards, arm)
        self.true[arm] += rewards[arm]
        return shown


class OracleAttack(Attack):
    def __init__(self, means, **common):
        """`means` is [T, K, D]."""
        super().__init__(*means.shape[1:], sigma=None, **common)
        self.means = means

    def wishes(self, rewards, arm):
        now = self.means[self.t - 1]
        alpha = max(0, (now[arm] - now[self.target]).max() + self.delta0)
        return alpha * (np.arange(self.K) == arm) * (self.t > self.K and arm != self.target)


class RobustUCB(Policy):
    """`ucb` on objective 0, or if `pareto`, `pareto_ucb`. `corruption` [D] is on the unit scale."""

    opening = 1

    def __init__(self, K, D, T, corruption, pareto=False):
        super().__init__(K, D, T)
        self.C, self.pareto = corruption, pareto

    def rule(self):
        N, offset = self.N[:, None], self.pareto * log(self.D * self.K) / 4
        index = self.S / N + np.sqrt(2 * (log(self.t) + offset) / N) + self.C / N
        return evenly(front(index)) if self.pareto else best(index[:, 0])


class SlidingWindowUCB(Policy):
    """On objective `dimension`, or if that is None, in the Pareto form."""

    def __init__(self, K, D, T, window=None, alpha=1.0, dimension=None):
        super().__init__(K, D, T)
        self.window = window or ceil(2 * sqrt(T * log(T)))
        self.alpha, self.read = alpha, slice(None) if dimension is None else [dimension]
        self.arms, self.rewards = [], []

    def weights(self, ages):
        return 1.0 * (ages < self.window)

    def level(self, N):
        return self.alpha * log(min(self.t, self.window))

    def rule(self):
        pulled = np.arange(self.K)[:, None] == self.arms
        weights = pulled * self.weights(np.arange(len(self.arms))[::-1])
        N = weights.sum(axis=1, keepdims=True)
        if not N.all():
            return evenly(N[:, 0] == 0)
        index = weights @ np.array(self.rewards) / N + np.sqrt(self.level(N) / N)
        return evenly(front(index[:, self.read].round(11)))

    def learn(self, arm, reward):
        self.arms.append(arm)
        self.rewards.append(reward)


class DiscountedUCB(SlidingWindowUCB):
    def __init__(self, K, D, T, gamma=None, **others):
        super().__init__(K, D, T, **others)
        self.gamma = gamma or 1 - 1 / (4 * sqrt(T))

    def weights(self, ages):
        return self.gamma**ages

    def level(self, N):
        return self.alpha * log(N.sum()) / 2


class BARBAR(OneObjective):
    clips = True

    def __init__(self, K, D, T, scale=1024, delta=0.05, dimension=0):
        super().__init__(K, D, T, dimension)
        self.lam, self.gap, self.m = scale * log(8 * K / delta * log2(T)), np.ones(K), 0
        self.begin()

    def begin(self):
        self.m, self.n, self.earned = self.m + 1, self.lam / self.gap**2, np.zeros(self.K)
        self.left = ceil(self.n.sum())

    def rule(self):
        return self.n / self.n.sum()

    def learn(self, arm, reward):
        self.earned[arm] += reward[self.dimension]
        self.left -= 1
        if self.left == 0:
            r = self.earned / self.n
            self.gap = np.maximum(2.0**-self.m, (r - self.gap / 16).max() - r)
            self.begin()


class Exp3S(OneObjective):
    clips = True

    def __init__(self, K, D, T, segments=2, dimension=0):
        super().__init__(K, D, T, dimension)
        self.gamma, self.w = min(1, sqrt(K * (segments * log(K * T) + e) / ((e - 1) * T))), np.ones(K)

    def rule(self):
        return (1 - self.gamma) * self.w / self.w.sum() + self.gamma / self.K

    def learn(self, arm, reward):
        estimate = (np.arange(self.K) == arm) * reward[self.dimension] / self.p
        self.w = self.w * np.exp(self.gamma * estimate / self.K) + e / (self.K * self.T) * self.w.sum()


class Exp3PP(Exp3):
    gap_rounds = 0  # how often the gap term decided an arm's exploration

    def rule(self):
        K, t = self.K, self.t
        eta, gap = 0.5 * sqrt(log(K) / (t * K)), np.minimum(1, (self.L - self.L.min()) / t)
        xi = np.divide(18 * log(t) ** 2, t * gap**2, out=np.full(K, np.inf), where=gap > 0)
        epsilon = np.minimum(min(1 / (2 * K), eta), xi)
        self.gap_rounds += bool((epsilon == xi).any())
        return (1 - epsilon.sum()) * softmax(-eta * self.L) + epsilon

    def learn(self, arm, reward):
        self.L[arm] += (1 - reward[self.dimension]) / self.p[arm]


class ExploitativeParetoUCB(Policy):
    opening = 1

    def __init__(self, K, D, T):
        super().__init__(K, D, T)
        self.waiting = np.zeros(K, dtype=bool)

    def rule(self):
        if not self.waiting.any():
            level = 2 * (log(self.t) + log(self.D * self.K) / 4)
            self.index = self.S / self.N[:, None] + np.sqrt(level / self.N[:, None])
            self.waiting = front(self.index)
        return nearly_best(np.where(self.waiting, self.index.sum(axis=1), -np.inf))

    def learn(self, arm, reward):
        self.waiting[arm] = False


class PFLex(Policy):
    exploited = 0

    def __init__(self, K, D, T, delta=None, epsilon=None):
        super().__init__(K, D, T)
        self.delta, self.epsilon = delta or T**-0.2, epsilon or T**-0.2

    def rule(self):
        N = np.maximum(self.N, 1)
        w = np.sqrt((1 + N) / N**2 * (1 + 2 * np.log(self.K * self.D * np.sqrt(1 + N) / self.delta)))
        w = np.where(self.N > 0, w, np.inf)
        lower, upper = self.S.T / N - w, self.S.T / N + w

        def chained_to_top(A, d):
            overlap = (lower[d] <= upper[d][:, None]) & (upper[d] >= lower[d][:, None])
            _, chain = connected_components(overlap)
            return A & (chain == chain[np.where(A, upper[d], -np.inf).argmax()])

        A = chained_to_top(np.ones(self.K, dtype=bool), 0)
        if (wide := A & (w > self.epsilon / 2)).any():
            return evenly(wide)
        self.exploited += 1
        for d in range(1, self.D - 1):
            A = chained_to_top(A, d)
        return nearly_best(np.where(A, upper[-1], -np.inf))


def top_two_pulls(means, T, runs, p=0.5, sigma=None):
    """The pulls [run, K] of top-two Pareto front Thompson sampling, on Bernoulli or Gaussian arms."""
    rng, means = np.random.default_rng(3), np.array(means)
    K, every = len(means), np.arange(runs)
    N, S = np.zeros((runs, K, 1)), np.zeros((runs, *means.shape))

    def fronts(points, among):
        at_least = (points[:, :, None] >= points[:, None]).all(axis=-1)
        return among & ~(at_least & ~at_least.swapaxes(1, 2) & among[:, :, None]).any(axis=1)

    for t in range(T):
        arms = np.full(runs, t % K)
        if t >= 2 * K:
            sample = rng.normal(S / N, sigma / np.sqrt(N)) if sigma else rng.beta(1 + S, 1 + N - S)
            first = fronts(sample, np.ones((runs, K), dtype=bool))
            second = fronts(sample, ~first)
            takes_second = (rng.random(runs) >= p) & second.any(axis=1)
            arms = (np.where(takes_second[:, None], second, first) * rng.random((runs, K))).argmax(axis=1)
        N[every, arms] += 1
        S[every, arms] += rng.normal(means[arms], sigma) if sigma else rng.binomial(1, means[arms])
    return N[..., 0]
