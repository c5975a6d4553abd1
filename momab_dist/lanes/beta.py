"""Exact Beta draws in lanes. A draw can also be taken from its upper tail alone."""

import numpy as np

from momab_dist.lanes.functions import exp_in_range, log_in_range, stirling_remainders
from momab_dist.lanes.operators import broadcast
from momab_dist.lanes.random import normal, uniform, within
from momab_dist.lanes.types import Lanes, Stream, kernel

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
