"""Confidence intervals for many series at once. Independent observations are the last axis.

The resamples depend on the number of observations alone, and each series is worked on apart, so
an interval is the same on every call, whatever other series are passed with it.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from momab_dist.pareto import Floats

RESAMPLES = 1999
ROUNDING = 1e-12
"""Values that agree to this share of their size count as equal."""
MOST_UNITS = 256
"""A longer series is resampled in this many batches, so that the cost does not grow with its length."""
_SERIES_AT_ONCE = 16  # their resamples fit the processor's cache
_ONE_THREAD = 2**18  # BLAS gives a larger product to threads, which on a busy machine wait for each other


class Interval(NamedTuple):
    mean: Floats
    low: Floats
    high: Floats

    def where_runs_differ(self) -> "Interval":
        """The same, but NaN where it has no width: equal runs say nothing of how far another might lie."""
        wide = self.high - self.low > ROUNDING * np.abs(self.mean)
        return Interval(self.mean, np.where(wide, self.low, np.nan), np.where(wide, self.high, np.nan))


def mean_interval(values: ArrayLike, confidence: ArrayLike = 0.95) -> Interval:
    """The mean of each series in `values` [..., n], with a studentised bootstrap interval.

    Regret is skewed and often zero. There the percentile bootstrap and Student's interval both end
    too low, which studentising mends. No end is put nearer than Student's, which is right for few
    observations. One observation has no interval, and nor has an infinite mean. Equal observations have one
    of no width.
    """
    from scipy.special import stdtrit

    values = np.ascontiguousarray(values, dtype=float)
    shape, n = values.shape[:-1], values.shape[-1]
    series = values.reshape(-1, n)
    with np.errstate(invalid="ignore"):
        spread = np.ptp(series, axis=1)
        mean = np.where(spread == 0, series.max(axis=1), series.mean(axis=1))
    varies = (spread > 0) & np.isfinite(mean)
    low, high = np.full((2, len(series)), np.where(np.isfinite(mean) & (n > 1), mean, np.nan))
    if varies.any():
        tails = (1 - np.broadcast_to(confidence, shape).ravel()[varies]) / 2
        deviations = _batched(series[varies] - mean[varies, None])
        units = deviations.shape[1]
        error = deviations.std(axis=1, ddof=1) / np.sqrt(units)
        least, most = _pivots(deviations, tails)
        levels, level = np.unique(tails, return_inverse=True)
        student = -stdtrit(units - 1, levels)[level]
        low[varies] -= error * np.maximum(most, student)
        high[varies] += error * np.maximum(-least, student)
    return Interval(mean.reshape(shape), low.reshape(shape), high.reshape(shape))


def share_interval(hits: ArrayLike, trials: ArrayLike, confidence: ArrayLike = 0.95) -> Interval:
    """The share `hits` / `trials`, with Clopper and Pearson's exact interval."""
    from scipy.special import betaincinv

    hits, trials = np.asarray(hits, dtype=float), np.asarray(trials, dtype=float)
    tail = (1 - np.asarray(confidence)) / 2
    low = np.where(hits > 0, betaincinv(hits, trials - hits + 1, tail), 0.0)
    high = np.where(hits < trials, betaincinv(hits + 1, trials - hits, 1 - tail), 1.0)
    return Interval(hits / trials, low, high)


def exact_or_bootstrap(values: Floats, confidence: ArrayLike = 0.95) -> Interval:
    """For shares in `values` [..., n]: `share_interval` where each is 0 or 1, and else `mean_interval`."""
    is_binary = ((values == 0) | (values == 1)).all(axis=-1)
    ends = np.array(share_interval(np.where(is_binary, values.sum(axis=-1), 0), values.shape[-1], confidence))
    if not is_binary.all():
        ends[:, ~is_binary] = mean_interval(
            values[~is_binary], np.broadcast_to(confidence, is_binary.shape)[~is_binary]
        )
    return Interval(*ends)


def share_that_could_differ(observations: ArrayLike, confidence: ArrayLike = 0.95) -> Floats:
    """After so many equal observations, an exact upper bound on the chance that another differs."""
    return share_interval(np.zeros_like(observations), observations, confidence).high


def most_would_agree(observations: ArrayLike, confidence: ArrayLike = 0.95) -> NDArray[np.bool_]:
    """Whether so many equal observations show that most others would equal them too: the sign test."""
    return share_that_could_differ(observations, confidence) < 0.5


def _batched(deviations: Floats) -> Floats:
    """At most MOST_UNITS values a series, whose mean has the same error as that of `deviations`."""
    n = deviations.shape[1]
    if n <= MOST_UNITS:
        return deviations
    starts = np.arange(MOST_UNITS) * n // MOST_UNITS
    return np.asarray(np.add.reduceat(deviations, starts, axis=1) * (MOST_UNITS / n))


def _pivots(deviations: Floats, tails: Floats) -> tuple[Floats, Floats]:
    """The `tails` and 1 − `tails` quantiles of the resamples' t statistics.

    Single precision halves the time, and its rounding is far below the noise of resampling.
    """
    count, n = deviations.shape
    parts = np.array_split(_weights(n), -(-2 * n * RESAMPLES // _ONE_THREAD), axis=1)
    spread = deviations.std(axis=1, keepdims=True)
    standard = deviations / np.where(spread > 0, spread, 1.0)
    powers = np.stack([standard, standard**2], axis=1, dtype=np.float32)
    ranks = np.maximum(0, np.floor(tails * (RESAMPLES + 1) + 1e-9).astype(int) - 1)
    least, most = np.empty((2, count))
    for start in range(0, count, _SERIES_AT_ONCE):
        some = slice(start, start + _SERIES_AT_ONCE)
        moments = np.concatenate([powers[some] @ part for part in parts], axis=2)
        shift = moments[:, 0]
        # The 1/n keeps the statistic finite for a resample of nothing but zeros.
        pivots = shift / np.sqrt(moments[:, 1] - shift * shift + 1 / n)
        pivots.sort(axis=1)
        rows = np.arange(len(pivots))
        least[some], most[some] = pivots[rows, ranks[some]], pivots[rows, -1 - ranks[some]]
    scale = np.sqrt((n - 1) * (1 + 1 / n))
    return least * scale, most * scale


@lru_cache(maxsize=8)
def _weights(n: int) -> NDArray[np.float32]:
    """[n, RESAMPLES]: each observation's share of each resample."""
    counts = np.random.default_rng(n).multinomial(n, np.full(n, 1 / n), RESAMPLES)
    return np.asarray(counts.T / n, dtype=np.float32, order="C")
