"""Random draws in lanes, against a plain generator and SciPy's distributions."""

import numpy as np
import pytest
from scipy import stats

from momab_dist.lanes import WIDTH, normal, uniform, within
from momab_dist.lanes.distributions import binomial
from tests.lanes.probe import empty, generators, lanes, run

UNLIKELY = 1e-4


class Kernels:
    def draw(self, run):
        rng = within(self.rng, self.active > 0)
        for i in range(len(self.out)):
            if self.law == "uniform":
                self.out[i] = uniform(rng)
            elif self.law == "normal":
                self.out[i] = normal(rng)
            else:
                self.out[i] = binomial(rng, self.n, self.p)


def draw(law, count, rng=None, n=0, p=0.0, active=1):
    out, n, active = empty(count), lanes(np.resize(n, WIDTH)), lanes(np.resize(active, WIDTH))
    run(Kernels, "draw", law=law, out=out, rng=rng or generators(), n=n, p=p, active=active)
    return out.array


def xoshiro(state):
    """xoshiro256++ from its definition, in Python's integers."""

    def rotate(x, by):
        return (x << by | x >> (64 - by)) % 2**64

    s = list(state)
    while True:
        yield (rotate((s[0] + s[3]) % 2**64, 23) + s[0]) % 2**64
        shifted = (s[1] << 17) % 2**64
        for target, source in [(2, 0), (3, 1), (1, 2), (0, 3)]:
            s[target] ^= s[source]
        s[2], s[3] = s[2] ^ shifted, rotate(s[3], 45)


def test_each_lane_is_xoshiro():
    rng = generators()
    plain = [xoshiro(words.tolist()) for words in rng.state.array[:4].view(np.uint64).T]
    wanted = [[(next(lane) >> 12) / 2**52 for lane in plain] for _ in range(50)]
    np.testing.assert_array_equal(draw("uniform", 50, rng), wanted)


def test_normal_numbers_are_normal_and_their_pairs_independent():
    values = draw("normal", 20_000)
    assert stats.kstest(values.ravel(), "norm").pvalue > UNLIKELY
    first, second = values[::2].ravel(), values[1::2].ravel()
    assert stats.kstest(first**2 + second**2, "chi2", args=(2,)).pvalue > UNLIKELY
    assert stats.kstest(np.arctan2(first, second), "uniform", args=(-np.pi, 2 * np.pi)).pvalue > UNLIKELY


@pytest.mark.parametrize(
    ("n", "p"),
    [
        (1, 0.3),
        (7, 0.5),
        (19, 0.5),
        (20, 0.5),
        (40, 0.26),
        (500, 0.97),
        (10**4, 0.3),
        (10**9, 3e-9),
        (10**11, 0.6),
    ],
)
def test_binomials_fit_their_distribution(n, p):
    values, law = draw("binomial", 20_000, n=n, p=p).ravel(), stats.binom(n, p)
    edges = np.unique(law.ppf(np.r_[1e-4, 1e-3, np.linspace(0.01, 0.99, 99), 0.999, 0.9999]))
    edges = edges[edges < n]
    seen = np.bincount(np.searchsorted(edges, values), minlength=len(edges) + 1)
    assert stats.chisquare(seen, np.diff(np.r_[0, law.cdf(edges), 1]) * len(values)).pvalue > UNLIKELY
    assert values.min() >= 0
    assert values.max() <= n


@pytest.mark.parametrize(("n", "p", "wanted"), [(0, 0.4, 0), (50, 0.0, 0), (50, 1.0, 50)])
def test_certain_binomials(n, p, wanted):
    assert (draw("binomial", 10, n=n, p=p) == wanted).all()


@pytest.mark.parametrize("law", ["uniform", "normal", "binomial"])
def test_a_lane_draws_the_same_whatever_its_neighbours_do(law):
    rng = generators()
    draw(law, 3, rng, n=[5, 1000], p=0.3, active=[0, 1, 1, 1])
    among_others = draw(law, 50, rng, n=[100, 3, 0, 10**6], p=0.3)
    np.testing.assert_array_equal(among_others[:, 4], draw(law, 50, generators([4]), n=100, p=0.3)[:, 0])
