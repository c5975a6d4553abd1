"""Policies as a careful researcher would write them in Numba: one run at a time.

They draw only the rewards that they read, break no ties and keep no accounts. Each returns the pulls. Arms
are Bernoulli unless said.
"""

import numpy as np
from numba import njit

from momab_dist.pareto import Floats

compiled = njit(fastmath=True, error_model="numpy")


@compiled
def ucb(means: Floats, T: int) -> Floats:
    K = len(means)
    pulls, sums, mean, width = np.zeros(K), np.zeros(K), np.zeros(K), np.zeros(K)
    for t in range(1, T + 1):
        arm = t - 1
        if t > K:
            scale, best = np.sqrt(2 * np.log(t)), -1.0
            for k in range(K):
                if mean[k] + scale * width[k] > best:
                    arm, best = k, mean[k] + scale * width[k]
        pulls[arm] += 1
        sums[arm] += np.random.random() < means[arm, 0]
        mean[arm], width[arm] = sums[arm] / pulls[arm], 1 / np.sqrt(pulls[arm])
    return pulls


@compiled
def _sample(score: Floats, eta: float, floor: float, p: Floats) -> int:
    K, top, total = len(score), score[0], 0.0
    for k in range(K):
        top = max(top, score[k])
    for k in range(K):
        p[k] = np.exp(eta * (score[k] - top))
        total += p[k]
    for k in range(K):
        p[k] = p[k] * (1 - K * floor) / total + floor
    left = np.random.random()
    for k in range(K - 1):
        left -= p[k]
        if left < 0:
            return k
    return K - 1


@compiled
def exp3p(means: Floats, T: int) -> Floats:
    K = len(means)
    pulls, gains, p = np.zeros(K), np.zeros(K), np.zeros(K)
    beta = np.sqrt(np.log(K) / (T * K))
    for _ in range(T):
        arm = _sample(gains, 0.95 * beta, 1.05 * beta, p)
        for k in range(K):
            gains[k] += beta / p[k]
        gains[arm] += (np.random.random() < means[arm, 0]) / p[arm]
        pulls[arm] += 1
    return pulls


@compiled
def mo_us(means: Floats, T: int) -> Floats:
    """Without the gap term, which cannot act at a benchmark's horizon."""
    K = len(means)
    pulls, score, p = np.zeros(K), np.zeros(K), np.zeros(K)
    for t in range(1, T + 1):
        eta = 0.5 * np.sqrt(np.log(K) / (t * K))
        arm = _sample(score, eta, min(0.5 / K, eta), p)
        score[arm] -= (np.random.random() >= means[arm, 0]) / p[arm]
        pulls[arm] += 1
    return pulls


@compiled
def pareto_ucb(means: Floats, T: int) -> Floats:
    K, D = means.shape
    pulls, width, sums, mean = np.zeros(K), np.zeros(K), np.zeros((K, D)), np.zeros((K, D))
    index, front = np.zeros((K, D)), np.zeros(K, np.int64)
    for t in range(1, T + 1):
        arm = t - 1
        if t > K:
            scale, size = np.sqrt(2 * (np.log(t) + np.log(D * K) / 4)), 0
            for k in range(K):
                for d in range(D):
                    index[k, d] = mean[k, d] + scale * width[k]
            for k in range(K):
                front[size] = k
                size += not _dominated(index, k)
            arm = front[int(np.random.random() * size)]
        pulls[arm] += 1
        width[arm] = 1 / np.sqrt(pulls[arm])
        for d in range(D):
            sums[arm, d] += np.random.random() < means[arm, d]
            mean[arm, d] = sums[arm, d] / pulls[arm]
    return pulls


@compiled
def _dominated(index: Floats, k: int) -> bool:
    for j in range(len(index)):
        least = most = index[j, 0] - index[k, 0]
        for d in range(1, index.shape[1]):
            lead = index[j, d] - index[k, d]
            least, most = min(least, lead), max(most, lead)
        if least >= 0 and most > 0:
            return True
    return False


@compiled
def ape(means: Floats, sigmas: Floats, delta: float, epsilon: float, lil: bool) -> Floats:
    """A pull updates one row and one column of M and β. Noise is Gaussian if there are `sigmas`."""
    K, D = means.shape
    sigma = sigmas.max() if len(sigmas) else 0.5
    pulls, part, sums, mean = np.zeros(K), np.zeros(K), np.zeros((K, D)), np.zeros((K, D))
    lows, highs = np.full((K, K), 1e300), np.full((K, K), 1e300)
    L, x = -np.log(delta), np.log(K * (K - 1) * D / 2 / delta) / 2
    constant = 2 * L + 3 * max(0.0, np.log(L)) if lil else x + max(0.0, np.log(x))
    arm, t = 0, 0
    while True:
        t, pulls[arm] = t + 1, pulls[arm] + 1
        for d in range(D):
            if len(sigmas):
                sums[arm, d] += means[arm, d] * sigma / sigmas[d] + sigma * np.random.standard_normal()
            else:
                sums[arm, d] += np.random.random() < means[arm, d]
            mean[arm, d] = sums[arm, d] / pulls[arm]
        log = np.log(pulls[arm])
        part[arm] = sigma * np.sqrt((constant + np.log(1 + log)) / pulls[arm]) if lil else np.log(4 + log)
        for j in range(min(t, K)):
            if j != arm:
                most = least = mean[arm, 0] - mean[j, 0]
                for d in range(1, D):
                    most, least = max(most, mean[arm, d] - mean[j, d]), min(least, mean[arm, d] - mean[j, d])
                beta = part[arm] + part[j]
                if not lil:
                    beta = 2 * sigma * np.sqrt((constant + beta) * (1 / pulls[arm] + 1 / pulls[j]))
                lows[arm, j], highs[arm, j] = most - beta, most + beta
                lows[j, arm], highs[j, arm] = -least - beta, -least + beta
        if t < K:
            arm = t
            continue
        b, top = -1, 0.0
        for i in range(K):
            low = high = 1e300
            for j in range(K):
                low, high = min(low, lows[i, j]), min(high, highs[i, j])
            if low + epsilon <= 0 and high >= top:
                b, top = i, high
        if b < 0:
            return pulls
        c = int(lows[b].argmin())
        arm = c if pulls[c] < pulls[b] else b


@compiled
def pareto_linucb(theta: Floats, features: Floats, fresh: bool, T: int, rng: np.random.Generator) -> Floats:
    """With Sherman and Morrison's update of V⁻¹, and Gaussian noise. If `fresh`, it overwrites `features`."""
    (K, n), D = features.shape, len(theta)
    inverse, moments, estimate, u = np.eye(n), np.zeros((D, n)), np.zeros((D, n)), np.zeros(n)
    pulls, index, front = np.zeros(K), np.zeros((K, D)), np.zeros(K, np.int64)
    for t in range(1, T + 1):
        gamma, size = 1 + np.sqrt(n * np.log(D * (1 + t) / 0.05)), 0
        for k in range(K):
            if fresh:
                squares = rng.standard_normal() ** 2 + rng.standard_normal() ** 2
                for i in range(n):
                    features[k, i] = rng.standard_normal()
                    squares += features[k, i] ** 2
                for i in range(n):
                    features[k, i] /= np.sqrt(squares)
            width = 0.0
            for i in range(n):
                for j in range(n):
                    width += features[k, i] * inverse[i, j] * features[k, j]
            for d in range(D):
                score = gamma * np.sqrt(width)
                for i in range(n):
                    score += estimate[d, i] * features[k, i]
                index[k, d] = score
        for k in range(K):
            front[size] = k
            size += not _dominated(index, k)
        arm, scale = front[int(rng.random() * size)], 1.0
        pulls[arm] += 1
        for i in range(n):
            u[i] = 0.0
            for j in range(n):
                u[i] += inverse[i, j] * features[arm, j]
            scale += u[i] * features[arm, i]
        for i in range(n):
            for j in range(n):
                inverse[i, j] -= u[i] * u[j] / scale
        for d in range(D):
            reward = 0.1 * rng.standard_normal()
            for i in range(n):
                reward += theta[d, i] * features[arm, i]
            for i in range(n):
                moments[d, i] += features[arm, i] * reward
            for i in range(n):
                estimate[d, i] = 0.0
                for j in range(n):
                    estimate[d, i] += inverse[i, j] * moments[d, j]
    return pulls
