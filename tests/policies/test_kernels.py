"""The samplers and special functions behind the baselines, against SciPy."""

from functools import partial

import numpy as np
import pytest
from scipy import integrate, stats

from momab_dist.lanes.beta import beta, tail_bound, try_tail
from momab_dist.lanes.functions import normal_loss
from momab_dist.policies.kl_ucb import kl_bound
from tests.lanes import probe
from tests.policies import plain
from tests.reference.statistics import FALSE_ALARM, assert_mean

DRAWS = 160_000


class Probe:
    def beta(self, run):
        for i in range(len(self.out)):
            self.out[i] = beta(self.rng, self.a[i], self.b[i])

    def tail(self, run):
        for i in range(len(self.out)):
            self.out[i] = try_tail(self.rng, self.a[i], self.b[i], self.c[i])

    def bound(self, run):
        for i in range(len(self.out)):
            self.out[i] = tail_bound(self.a[i], self.b[i], self.c[i])

    def loss(self, run):
        for i in range(len(self.out)):
            self.out[i] = normal_loss(self.a[i])

    def kl(self, run):
        for i in range(len(self.out)):
            self.out[i] = kl_bound(self.a[i], self.b[i])


apply = partial(probe.apply, Probe)


@pytest.mark.parametrize(
    ("s", "f"), [(0, 0), (0, 1), (3, 0), (1, 1), (2, 5), (0, 300), (40, 9), (3e4, 7e4), (1e10, 2)]
)
def test_beta(s, f):
    quantiles = stats.beta.cdf(apply("beta", np.full(DRAWS, s), f), s + 1, f + 1)
    assert stats.kstest(quantiles, "uniform").pvalue > FALSE_ALARM
    assert_mean(np.c_[quantiles < 0.002, quantiles > 0.998], 0.002)


FALLING = [(0, 1, 0.7), (0, 40, 0.1), (3, 9, 0.5), (15, 16, 0.6), (200, 1, 0.999), (4e5, 6e5, 0.401)]
FLAT_OR_RISING = [(0, 0, 0.9), (5, 5, 0.5), (3, 0, 0.95), (30, 2, 0.85)]


@pytest.mark.parametrize(("s", "f", "bar"), FALLING + FLAT_OR_RISING)
def test_the_tail_has_the_beta_s_mass_and_shape(s, f, bar):
    law, draws = stats.beta(s + 1, f + 1), apply("tail", np.full(DRAWS, s), f, bar)
    assert_mean(draws > 0, law.sf(bar) / apply("bound", s, f, bar))
    assert stats.kstest(law.sf(draws[draws > 0]) / law.sf(bar), "uniform").pvalue > FALSE_ALARM


@pytest.mark.parametrize(("s", "f", "bar"), [*FALLING, (4e7, 6e7, 0.4001), (3, 0, 0.95)])
def test_the_tail_bound_is_the_area_under_the_tangent(s, f, bar):
    slope = s / bar - f / (1 - bar)
    area = stats.beta.pdf(bar, s + 1, f + 1) * np.expm1(slope * (1 - bar)) / slope
    assert apply("bound", s, f, bar) == pytest.approx(area, rel=1e-7)


def test_the_tail_bound_is_never_below_the_tail():
    counts = [0, 1, 2, 7, 15, 16, 100, 1e4, 1e8]
    s, f, bar = np.meshgrid(counts, counts, [1e-9, 1e-4, *np.linspace(0.02, 0.98, 49), 1 - 1e-4, 1 - 1e-9])
    assert (apply("bound", s, f, bar) >= stats.beta.sf(bar, s + 1, f + 1) * (1 - 1e-7)).all()


def test_normal_loss():
    z = np.r_[np.linspace(0, 36.9, 150), 1e-9]
    scaled = [
        integrate.quad(lambda x, z=z: x * np.exp(-x * (z + x / 2)), 0, 40 / (1 + z), epsrel=1e-13, epsabs=0)[
            0
        ]
        for z in z
    ]
    np.testing.assert_allclose(apply("loss", z), scaled * stats.norm.pdf(z), rtol=1e-12)
    assert not apply("loss", [37, 1e300, np.inf, np.nan]).any()


def test_kl_bound():
    small = np.logspace(-12, -1, 23)
    p, limit = np.meshgrid(np.r_[0, small, np.linspace(0.1, 0.9, 17), 1 - small, 1], np.logspace(-9, 1.4, 53))
    apart = abs(apply("kl", p, limit) - plain.kl_bound(p, limit))
    assert (apart < 1e-12 + 1e-15 / np.sqrt(limit)).all()  # kl itself is known only to about 10⁻¹⁶
