"""Exact binomial and Beta draws in lanes. A Beta draw can also be taken from its upper tail alone."""

import math

import numpy as np

from momab_dist.lanes.functions import exp_in_range, log_in_range
from momab_dist.lanes.operators import broadcast, polynomial
from momab_dist.lanes.random import normal, uniform, within
from momab_dist.lanes.types import Lanes, Stream, View, kernel

_STIRLING = (1 / 12, -1 / 360, 1 / 1260, -1 / 1680, 1 / 1188)
_STIRLING_START: View = np.array(
    [math.lgamma(k + 1) - (k + 0.5) * math.log(k + 1) + k + 1 - math.log(2 * math.pi) / 2 for k in range(16)]
)


@kernel
def binomial(rng: Stream, n: Lanes, p: float) -> Lanes:
    """The successes among n trials of chance p."""
    rare = min(p, 1 - p)
    count = broadcast(0.0)
    if rare > 0:
        many = rng.active & (n * rare >= 10)
        few = rng.active & ~many & (n > 0)
        if np.any(few):
            count = _by_inversion(within(rng, few), np.where(few, n, 0.0), rare)
        if np.any(many):
            count = np.where(
                many, _by_rejection(within(rng, many), np.where(many, n, 10 / rare), rare), count
            )
    return n - count if p > 0.5 else count


@kernel
def _by_inversion(rng: Stream, n: Lanes, p: float) -> Lanes:
    mass = exp_in_range(n * math.log1p(-p))
    left = uniform(rng) - mass
    count = broadcast(0.0)
    for k in range(100):  # the mean is under 10, so less than 10⁻⁶⁰ lies beyond
        further = (left >= 0) & (n > k)
        if not np.any(further):
            break
        count = np.where(further, k + 1, count)
        mass *= (n - k) * (p / ((1 - p) * (k + 1)))
        left = np.where(further, left - mass, left)
    return count


@kernel
def _by_rejection(rng: Stream, n: Lanes, p: float) -> Lanes:
    """Hörmann's transformed rejection (BTRS, 1993), for n·p ≥ 10 and p ≤ ½."""
    odds = p / (1 - p)
    deviation = np.sqrt(n * (p * (1 - p)))
    b = 1.15 + 2.53 * deviation
    a = 0.0248 * b + (0.01 * p - 0.0873)
    height = (2.83 + 5.1 / b) * deviation
    mode = np.floor((n + 1) * p)
    at_mode = (mode + 0.5) * log_in_range((mode + 1) / (odds * (n - mode + 1)))
    at_mode += stirling_remainders(mode, n - mode)
    count, pending = broadcast(0.0), rng.active
    while np.any(pending):
        u = uniform(within(rng, pending)) - 0.5
        v = 1 - uniform(within(rng, pending))
        stretch = 1 / (0.5 - abs(u))
        k = np.floor((2 * a * stretch + b) * u + (n * p + 0.5))
        possible = pending & (k >= 0) & (k <= n)
        k = np.where(possible, k, mode)
        log_ratio = (
            at_mode
            + (n + 1) * log_in_range((n - mode + 1) / (n - k + 1))
            + (k + 0.5) * log_in_range(odds * (n - k + 1) / (k + 1))
            - stirling_remainders(k, n - k)
        )
        accepted = possible & (log_in_range(v * height / (a * stretch * stretch + b)) <= log_ratio)
        count = np.where(accepted, k, count)
        pending &= ~accepted
    return count


@kernel
def stirling_remainders(successes: Lanes, failures: Lanes) -> Lanes:
    """What Stirling's formula leaves out of ln(successes!·failures!)."""
    both = 1 / ((successes + 1) * (failures + 1))
    return _remainder(successes, both * (failures + 1)) + _remainder(failures, both * (successes + 1))


@kernel
def _remainder(k: Lanes, inverse: Lanes) -> Lanes:
    series = inverse * polynomial(inverse * inverse, _STIRLING)
    if np.any(k < 16):
        return np.where(k < 16, _STIRLING_START[min(k, 15.0)], series)
    return series


_TINY = 1e-300
_FLAT, _STEEP = 0.01, 5.0


@kernel
def beta(rng: Stream, successes: Lanes, failures: Lanes) -> Lanes:
    """One draw. With no failures it is U^(1 / (successes + 1)), and with no successes the mirror image."""
    one_sided = min(successes, failures) == 0
    value = broadcast(0.0)
    if np.any(rng.active & one_sided):
        value = exp_in_range(log_in_range(1 - uniform(within(rng, one_sided))) / (successes + failures + 1))
        value = np.where(failures == 0, value, 1 - value)
    if np.any(rng.active & ~one_sided):
        value = np.where(one_sided, value, _from_gammas(within(rng, ~one_sided), successes, failures))
    return value


@kernel
def _from_gammas(rng: Stream, successes: Lanes, failures: Lanes) -> Lanes:
    """X / (X + Y) for two gamma draws by Marsaglia and Tsang's method (2000), accepted or refused as a pair.

    A gamma of shape d + ⅓ is d·(1 + w)³ for a normal w of variance 1/(9d), kept with chance exp(−penalty).
    """
    a, b = successes + 2 / 3, failures + 2 / 3
    root_a, root_b = np.sqrt(a), np.sqrt(b)
    both = (1 / 3) / (root_a * root_b)
    value, pending = broadcast(0.0), rng.active
    while True:
        stream = within(rng, pending)
        v, w = normal(stream) * (root_b * both), normal(stream) * (root_a * both)
        u, least = uniform(stream), 1 + min(min(v, w), 0.0)
        x, y = a * ((1 + v) * (1 + v) * (1 + v)), b * ((1 + w) * (1 + w) * (1 + w))
        value = np.where(pending, x / (x + y), value)
        pending &= u * least <= 0.75 * (a * (v * v) * (v * v) + b * (w * w) * (w * w))  # a bound on it
        if np.any(pending):
            pending &= (least <= 0) | (-log_in_range(1 - u) < _penalty(a, v) + _penalty(b, w))
        if not np.any(pending):
            return value


@kernel
def _penalty(d: Lanes, w: Lanes) -> Lanes:
    return 3 * d * (w * (1 + w * (w * (1 / 3) - 0.5)) - log_in_range(max(1 + w, _TINY)))


@kernel
def tail_bound(successes: Lanes, failures: Lanes, threshold: Lanes) -> Lanes:
    """At least the chance of a draw above `threshold`, in (0, 1). It is infinite where the density climbs
    steeply.

    The density is log-concave, so it lies under the exponential that touches it at `threshold`. This is the
    area under that exponential from there to 1.
    """
    rise = _rise(successes, failures, threshold)
    useful = rise < _STEEP
    if not np.any(useful):
        return broadcast(np.inf)
    n = successes + failures
    log_density = (
        (successes + 0.5) * log_in_range(threshold * (n + 1) / (successes + 1))
        + (failures + 0.5) * log_in_range((1 - threshold) * (n + 1) / (failures + 1))
        + (stirling_remainders(n, broadcast(0.0)) - stirling_remainders(successes, failures))
    )
    density = _exp(log_density) * np.sqrt((n + 1) / (threshold * (1 - threshold)))
    return np.where(useful, density * (1 - threshold) * (_exp(rise) - 1) / rise, np.inf)


@kernel
def try_tail(rng: Stream, successes: Lanes, failures: Lanes, threshold: Lanes) -> Lanes:
    """A draw from under `tail_bound`'s exponential, or 0 if it is not under the density too.

    Called with chance `tail_bound`, it gives each value above `threshold` just as often as `beta` does.
    """
    rise = _rise(successes, failures, threshold)
    climb = log_in_range(1 + uniform(rng) * (_exp(rise) - 1))
    way = climb / rise  # from the threshold to 1
    x = threshold + way * (1 - threshold)
    log_ratio = successes * log_in_range(x / threshold) + failures * log_in_range(max(1 - way, _TINY))
    return np.where(log_in_range(1 - uniform(rng)) <= log_ratio - climb, x, 0.0)


@kernel
def _rise(successes: Lanes, failures: Lanes, threshold: Lanes) -> Lanes:
    """The change in the exponential's logarithm from `threshold` to 1. Raising it keeps it clear of 0."""
    rise = successes * (1 - threshold) / threshold - failures
    return np.where(abs(rise) < _FLAT, _FLAT, rise)


@kernel
def _exp(x: Lanes) -> Lanes:
    return exp_in_range(max(-600.0, min(_STEEP, x)))
