"""The quantile functions of the normal and the binomial distribution, in lanes.

A draw that is the quantile of a uniform number changes little when the distribution changes little. That is
what lets two policies meet nearly the same noise.
"""

import numpy as np

from momab_dist.lanes.functions import exp_in_range, log_in_range, stirling_remainders
from momab_dist.lanes.operators import broadcast, polynomial
from momab_dist.lanes.types import Lanes, kernel

# With x = 2u − 1 and w = −ln(1 − x²), the normal quantile over x is smooth in w (Giles 2011). These
# interpolate it at Chebyshev nodes: in powers of w − 3 up to w = 6, and beyond that in powers of √w − 4.2.
_CENTRE = (
    2.2960351246249746,
    0.3417169946534737,
    -0.008114948651939707,
    -0.001182539609549373,
    0.0002758583692353112,
    -1.798373721969116e-05,
    -2.4720464952978896e-06,
    6.363752841914586e-07,
    -3.350220430215573e-08,
    -7.731604775337338e-09,
    1.5714399794016066e-09,
    -4.4508256228832716e-11,
    -2.4642163351901412e-11,
    3.834196933965054e-12,
    3.022785986297965e-14,
    -7.770650384658409e-14,
    6.8928934654383e-15,
    6.80380619845423e-16,
    -1.1640916512227764e-16,
    4.807812705101812e-19,
)
_TAIL = (
    5.7158642464665785,
    1.4282175785676339,
    0.0011415523248604245,
    -0.0009220632185103277,
    0.00032407139463114416,
    -0.00010124697226911374,
    3.6758536431473144e-05,
    -1.8148978347512216e-05,
    1.0506090635335418e-05,
    -5.697535016418461e-06,
    2.5330435130117754e-06,
    -8.004401119873698e-07,
    9.248983356352576e-08,
    7.326186170078128e-08,
    -5.454506469639411e-08,
    2.093897870054247e-08,
    -5.498016457955736e-09,
    -3.248774396191374e-10,
    1.4211376202353487e-09,
    -5.119015965924522e-10,
    -4.430664837657479e-11,
    5.061427239576685e-11,
    -2.827499613956638e-12,
    -1.242636725609155e-12,
)

_FEW = 6.0  # below this mean, counting up from 0 is faster than the expansion


@kernel
def normal_quantile(u: Lanes) -> Lanes:
    """The standard normal's quantile to 13 digits, for u from 2⁻⁵³ to 1 − 2⁻⁵³."""
    w = -log_in_range(4 * u * (1 - u))
    ratio = polynomial(w - 3, _CENTRE)
    if np.any(w > 6):
        ratio = np.where(w > 6, polynomial(np.sqrt(w) - 4.2, _TAIL), ratio)
    return (2 * u - 1) * ratio


@kernel
def binomial_quantile(u: Lanes, n: Lanes, p: Lanes) -> Lanes:
    """The least number of successes, among n trials of chance p, whose cumulative probability exceeds u."""
    rare, v = min(p, 1 - p), np.where(p > 0.5, 1 - u, u)
    is_few = n * rare < _FEW
    count = broadcast(0.0)
    if np.any(is_few):
        trials = np.where(is_few, n, 0.0)
        count = _count_up(v, trials, rare, 0.0, _chance_of_none(trials, rare))
    if not np.all(is_few):
        # Lanes that are done get a distribution so wide that it is never in doubt.
        large = _by_expansion(v, np.where(is_few, 1e15, n), np.where(is_few, 0.5, rare))
        count = np.where(is_few, count, large)
    return np.where(p > 0.5, n - count, count)


@kernel
def _chance_of_none(n: Lanes, p: Lanes) -> Lanes:
    """(1 − p)ⁿ by repeated squaring. Squaring is done on the complement, so a tiny p keeps its digits."""
    chance = broadcast(1.0)
    while np.any(n > 0):
        half = np.floor(0.5 * n)
        chance *= 1 - (n - 2 * half) * p
        n, p = half, p * (2 - p)
    return chance


@kernel
def _count_up(u: Lanes, n: Lanes, p: Lanes, first: Lanes, mass: Lanes) -> Lanes:
    """The quantile, by adding up the probabilities from that of `first` successes, which is `mass`."""
    odds, count, left, k = p / (1 - p), broadcast(first), u - mass, first
    negligible = min(mass, 1e-20)  # where to stop, should rounding leave the whole sum short of u
    while True:
        further = min(left, mass - negligible) >= 0
        if not np.any(further):
            return min(count, n)
        count += further
        mass *= (n - k) * odds * (1 / (k + 1))
        left, k = left - mass, k + 1


@kernel
def _by_expansion(u: Lanes, n: Lanes, p: Lanes) -> Lanes:
    """The quantile for p ≤ ½ and n·p ≥ `_FEW`, from the normal expansion of Giles & Beentjes (2024).

    The quantile is the whole part of a smooth function of u, and the expansion misses that function by less
    than `error`, a bound of our own that the tests check. The few lanes that this leaves in doubt count up.
    """
    z, variance, skew = normal_quantile(u), p * (1 - p), 1 - 2 * p
    sigma, z2 = np.sqrt(n * variance), z * z
    inverse = 1 / sigma
    first = (2 + 2 * p + skew * z2) * (1 / 6)
    second = z * (14 * variance - 2 - (1 + 2 * variance) * z2) * (1 / 72)
    third = skew * (2 + variance) * (z2 * (7 + 3 * z2) - 16) * (1 / 1620)
    smooth = n * p + (sigma * z + (first + inverse * (second + inverse * third)))
    root = (3 + z2) * inverse
    error = root * root * root * (1 / 1500)
    count = np.floor(smooth + error)
    is_doubtful = (smooth - error < max(count, 0.0)) | (count > n)
    if np.any(is_doubtful):
        start = max(0.0, np.floor(n * p - 9 * sigma))  # less than 10⁻¹⁷ lies below
        exact = _count_up(np.where(is_doubtful, u, -1.0), n, p, start, _binomial_mass(start, n, p))
        count = np.where(is_doubtful, exact, count)
    return count


@kernel
def _binomial_mass(k: Lanes, n: Lanes, p: Lanes) -> Lanes:
    """The chance of k successes, by Stirling's formula with its remainders."""
    excess = k - p * (n + 1)
    log_mass = (
        (k + 0.5) * np.log1p(-(excess + 1) / (k + 1))
        + (n - k + 0.5) * np.log1p(excess / (n - k + 1))
        + (stirling_remainders(n, broadcast(0.0)) - stirling_remainders(k, n - k))
    )
    return exp_in_range(max(-700.0, min(0.0, log_mass))) / np.sqrt(p * (1 - p) * (n + 1))
