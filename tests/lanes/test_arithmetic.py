"""Functions and indexing in lanes, against NumPy."""

import numpy as np
import pytest

from momab_dist.components.version import value_digest
from momab_dist.lanes import add_at
from momab_dist.lanes.functions import NEAR_ZERO, exp_near_zero
from momab_dist.lanes.jit.user_functions import UserFunctions, copies
from momab_dist.lanes.jit.widths import WIDE
from momab_dist.lanes.powers import with_inverse_root
from momab_dist.user_code import UserCode
from tests.lanes.probe import empty, lanes, run

EPSILON = np.finfo(float).eps


class Kernels:
    def functions(self, run):
        for i in range(len(self.x)):
            x = self.x[i]
            self.out[0, i], self.out[1, i], self.out[2, i] = np.exp(x), np.log(x), np.log1p(x)
            self.out[3, i], self.out[4, i] = exp_near_zero(x), x**self.power

    def formulas(self, run):
        n = with_inverse_root(self.n, 1 / np.sqrt(self.n))
        self.out[0], self.out[1] = self.x + np.sqrt(3.0 / (2 * n)), 3 / np.sqrt(n) - self.x
        self.out[2], self.out[3], self.out[4] = np.sqrt(n / 4), 100 / n, np.log(n) + self.x / n

    def indexing(self, run):
        self.read = self.table[self.arm, 1]
        self.table[self.arm, 0] = self.value
        add_at(self.table, (self.arm, 2), self.value)


def apply(x, power=2.5):
    out = empty(5, len(x) // WIDE)
    run(Kernels, "functions", x=lanes(x.reshape(-1, WIDE)), out=out, power=power)
    return dict(zip(["exp", "log", "log1p", "near", "power"], out.array.reshape(5, -1), strict=True))


def test_exp_and_log_are_right_to_the_last_digits():
    rng = np.random.default_rng(0)
    x = rng.uniform(-708, 709, 2**16)
    np.testing.assert_allclose(apply(x)["exp"], np.exp(x), rtol=2 * EPSILON)
    for positive in (np.exp(x), 1 + rng.uniform(-0.4, 0.5, 2**16)):
        np.testing.assert_allclose(apply(positive)["log"], np.log(positive), rtol=3 * EPSILON)
    small = rng.uniform(-NEAR_ZERO, NEAR_ZERO, 2**16)
    np.testing.assert_allclose(apply(small)["near"], np.exp(small), rtol=EPSILON)
    np.testing.assert_allclose(apply(small**3)["log1p"], np.log1p(small**3), rtol=4 * EPSILON)


@pytest.mark.parametrize("power", [0.0, 0.5, 2.0, 3.0, -1.5])
def test_special_values_follow_numpy(power):
    x = np.resize([0.0, 1.0, -1.0, -2.0, 0.3, 800.0, -800.0, np.inf, np.nan], WIDE)
    got = apply(x, power)
    with np.errstate(all="ignore"):
        wanted = {"exp": np.exp(x), "log": np.log(x), "log1p": np.log1p(x), "power": x**power}
    for name, values in wanted.items():
        np.testing.assert_allclose(got[name], values, rtol=1e-14, err_msg=name)


def test_formulas_in_pull_counts_keep_their_value():
    n, x, out = np.arange(1.0, WIDE + 1) ** 3, np.arange(WIDE) / 31, empty(5)
    run(Kernels, "formulas", n=lanes(n), x=lanes(x), out=out)
    wanted = [x + np.sqrt(3 / (2 * n)), 3 / np.sqrt(n) - x, np.sqrt(n / 4), 100 / n, np.log(n) + x / n]
    np.testing.assert_allclose(out.array, wanted, rtol=1e-14)


@pytest.mark.parametrize("K", [2, 6, 7, 300])
@pytest.mark.parametrize("alike", [False, True])
def test_each_lane_meets_its_own_entry(K, alike):
    rng, lane = np.random.default_rng(K), np.arange(WIDE)
    wanted, value = rng.random((K, 3, WIDE)), rng.random(WIDE)
    arm = np.full(WIDE, K - 1) if alike else rng.integers(K, size=WIDE)
    table, read = lanes(wanted), empty()
    run(Kernels, "indexing", table=table, arm=lanes(arm), value=lanes(value), read=read)
    wanted[arm, 0, lane] = value
    wanted[arm, 2, lane] += value
    np.testing.assert_array_equal(read.array, wanted[arm, 1, lane])
    np.testing.assert_array_equal(table.array, wanted)


def test_an_index_out_of_range_raises_in_users_code():
    users = type("Users", (Kernels,), {})
    copies[users] = UserFunctions(users, ["indexing"], value_digest(users, UserCode(users)))
    with pytest.raises(IndexError):
        run(
            users,
            "indexing",
            table=empty(4, 3),
            arm=lanes([0] * (WIDE - 1) + [4]),
            value=empty(),
            read=empty(),
        )
