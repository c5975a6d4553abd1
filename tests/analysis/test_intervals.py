import numpy as np
import pytest
from scipy import stats

from momab_dist.intervals import mean_interval, share_interval
from momab_dist.metrics import pseudo_regret
from momab_dist.pareto import distance

LAWS = {
    "normal": (lambda rng, size: rng.normal(size=size), 0.0),
    "exponential": (lambda rng, size: rng.exponential(size=size), 1.0),
    "lognormal": (lambda rng, size: rng.lognormal(size=size), np.exp(0.5)),
    "mostly zero": (lambda rng, size: rng.exponential(size=size) * (rng.random(size) < 0.2), 0.2),
    "rarely large": (lambda rng, size: rng.normal(10, 1, size) + 100 * (rng.random(size) < 0.1), 20.0),
}


def coverage(interval, truth):
    return np.mean((interval.low <= truth) & (truth <= interval.high))


@pytest.mark.parametrize(("runs", "trials"), [(32, 10_000), (1000, 1500)])
@pytest.mark.parametrize("law", LAWS)
def test_intervals_cover_at_their_rate(law, runs, trials):
    draw, truth = LAWS[law]
    assert 0.93 <= coverage(mean_interval(draw(np.random.default_rng(1), (trials, runs))), truth) <= 0.985


@pytest.mark.parametrize(("runs", "confidence"), [(3, 0.95), (64, 0.8)])
def test_few_runs_and_other_levels(runs, confidence):
    values = np.random.default_rng(2).normal(size=(3000, runs))
    assert coverage(mean_interval(values, confidence), 0) == pytest.approx(confidence, abs=0.03)


def test_a_long_series_has_the_textbook_width():
    values = np.random.default_rng(3).exponential(size=(20, 100_003))
    mean, low, high = mean_interval(values)
    assert mean == pytest.approx(values.mean(axis=1))
    assert np.mean(high - low) == pytest.approx(2 * 1.96 / np.sqrt(100_003), rel=0.06)


def test_an_interval_does_not_depend_on_its_company():
    values = np.random.default_rng(4).exponential(size=(41, 33))
    together = np.array(mean_interval(values))
    for row in (0, 17, 40):
        assert np.array_equal(mean_interval(values[row]), together[:, row])


def test_equal_runs_and_a_single_run():
    assert np.array_equal(mean_interval([0.1] * 7), [0.1] * 3)
    assert np.array_equal(mean_interval([2.0]), [2, np.nan, np.nan], equal_nan=True)


@pytest.mark.parametrize(
    "leads",
    [
        [[1.0, 5.0], [-3.0, 9.0]],  # one lead decides
        [[1.0, 1.0], [-3.0, 9.0]],  # two objectives tie
        [[1.0, 1.0, 1.0, 1.0, 1.0]],
        [[1.0, 5.0], [5.0, 1.0]],  # two arms tie
        [[0.0, 5.0], [-3.0, 9.0]],  # on the front
    ],
)
def test_the_distance_is_covered_at_its_kinks(leads):
    leads = np.array(leads)
    noisy = leads[..., None] + np.random.default_rng(5).normal(size=(600, *leads.shape, 32))
    interval = pseudo_regret.interval(noisy)
    assert coverage(interval, distance(np.zeros(leads.shape[1]), leads)) >= 0.93
    assert np.median(interval.high - interval.low) < 1.3 * 2 * 2.04 / np.sqrt(32)


@pytest.mark.parametrize("hits", [0, 7, 50])
def test_shares_have_the_exact_interval(hits):
    expected = stats.binomtest(hits, 50).proportion_ci(0.9)
    assert share_interval(hits, 50, 0.9) == pytest.approx((hits / 50, expected.low, expected.high))
