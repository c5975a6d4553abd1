"""The quantile functions against SciPy's distributions, at the very steps of the binomial."""

import numpy as np
import pytest
from scipy import special, stats

from momab_dist.lanes.quantiles import binomial_quantile, normal_quantile
from tests.lanes.probe import apply

LEAST = 2.0**-53


class Kernels:
    def normal(self, run):
        for i in range(len(self.out)):
            self.out[i] = normal_quantile(self.a[i])

    def binomial(self, run):
        for i in range(len(self.out)):
            self.out[i] = binomial_quantile(self.a[i], self.b[i], self.c[i])


def test_the_normal_quantile_has_13_digits():
    tail = np.geomspace(LEAST, 0.5, 20_000)
    u = np.r_[tail, 1 - tail, np.linspace(0, 1, 20_000)[1:-1]]
    np.testing.assert_allclose(apply(Kernels, "normal", u), special.ndtri(u), rtol=1e-13, atol=1e-15)


def laws():
    """Means on both sides of the change of method, at every skew."""
    for p in (1e-9, 1e-3, 0.03, 0.1, 0.17, 0.25, 0.33, 0.42, 0.5, 0.6, 0.9, 0.9999):
        for mean in (*np.linspace(0.01, 20, 60), *np.geomspace(20, 1e5, 25)):
            yield np.ceil(mean / min(p, 1 - p)), p


def test_the_binomial_quantile_steps_just_where_the_distribution_does():
    cases = []
    for n, p in laws():
        k = np.arange(stats.binom.ppf(1e-10, n, p), stats.binom.isf(1e-10, n, p))
        step, below, above = stats.binom.cdf(k, n, p), stats.binom.pmf(k, n, p), stats.binom.pmf(k + 1, n, p)
        rounding = 1e-15 + 1e-11 * (step if p <= 0.5 else 1 - step)  # of the sum from the rarer outcome up
        for share in (1e-6, 1e-4, 1e-3, 1e-2, 0.1, 0.5):
            for shift, wanted in (-share * below, k), (share * above, k + 1):
                is_clear = np.abs(shift) > rounding
                cases.append(np.array(np.broadcast_arrays(step + shift, n, p, wanted))[:, is_clear])
    u, n, p, wanted = np.concatenate(cases, axis=1)
    np.testing.assert_array_equal(apply(Kernels, "binomial", u, n, p), wanted)


def test_the_binomial_quantile_in_the_far_tails_and_of_huge_counts():
    n, p = np.array([*laws(), (1e9, 0.3), (1e11, 0.6), (1e13, 0.001)]).T
    tail = np.geomspace(LEAST, 0.45, 150)[:, None]
    u = np.r_[tail, 1 - tail[::-1]]
    found = apply(Kernels, "binomial", u, n, p)
    assert (stats.binom.cdf(found - 1, n, p) <= u + 1e-13).all()
    assert (stats.binom.cdf(found, n, p) > u - 1e-13).all()
    assert (found >= 0).all()
    assert (found <= n).all()
    assert (np.abs(found - n * p) <= 9 * np.sqrt(n * p * (1 - p)) + 100).all()


@pytest.mark.parametrize(("n", "p", "wanted"), [(0, 0.4, 0), (50, 0.0, 0), (50, 1.0, 50)])
def test_certain_binomials(n, p, wanted):
    assert (apply(Kernels, "binomial", [LEAST, 0.5, 1 - LEAST], n, p) == wanted).all()
