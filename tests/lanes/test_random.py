"""Random draws in lanes, against a plain generator and SciPy's distributions."""

import numpy as np
import pytest
from scipy import stats

from momab_dist.lanes import normal, uniform, within
from momab_dist.lanes.jit.widths import WIDE
from momab_dist.lanes.operators import reinterpret
from momab_dist.lanes.random import as_integer, hashed
from tests.lanes.probe import apply, empty, generators, lanes, run

UNLIKELY = 1e-4


class Kernels:
    def draw(self, run):
        rng = within(self.rng, self.active > 0)
        for i in range(len(self.out)):
            if self.law == "uniform":
                self.out[i] = uniform(rng)
            else:
                self.out[i] = normal(rng)

    def hashes(self, run):
        for i in range(len(self.out)):
            self.out[i] = reinterpret(hashed(as_integer(self.a[i]), as_integer(self.b[i])))


def draw(law, count, rng=None, active=1):
    out = empty(count)
    run(Kernels, "draw", law=law, out=out, rng=rng or generators(), active=lanes(np.resize(active, WIDE)))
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


def test_the_hash_is_splitmix64():
    """The first outputs for the seed 1234567, as Rosetta Code lists them."""
    published = [6457827717110365317, 3203168211198807973, 9817491932198370423, 4593380528125082431]
    assert apply(Kernels, "hashes", 1234567, [1, 2, 3, 4]).view(np.uint64).tolist() == published


@pytest.mark.parametrize("law", ["uniform", "normal"])
def test_a_lane_draws_the_same_whatever_its_neighbours_do(law):
    rng = generators()
    draw(law, 3, rng, active=[0, 1, 1, 1])
    np.testing.assert_array_equal(draw(law, 50, rng)[:, 4], draw(law, 50, generators([4]))[:, 0])
