"""Choosing arms in lanes: the best, by weight, and from a front."""

import numpy as np
import pytest
from scipy import stats

from momab_dist.lanes import best_arm, draw_arm, front_arm, is_dominated, mark_front
from momab_dist.lanes.jit.widths import WIDE
from tests.lanes.probe import empty, generators, lanes, run

UNLIKELY = 1e-4


class Kernels:
    def best(self, run):
        for i in range(len(self.out)):
            self.out[i] = best_arm(self.rng, self.values)

    def weighted(self, run):
        for i in range(len(self.out)):
            self.out[i] = draw_arm(self.rng, self.values, 10.0)

    def front(self, run):
        for i in range(len(self.out)):
            self.out[i] = front_arm(self.rng, self.points, self.marks, self.scratch)
        self.size = mark_front(self.points, self.marks, self.favourite)
        self.beaten = is_dominated(self.points, self.points[0])


def choose(method, values, count=2000):
    out = empty(count)
    run(Kernels, method, values=lanes(np.tile(np.array(values)[:, None], WIDE)), out=out, rng=generators())
    return out.array.ravel()


@pytest.mark.parametrize(
    "values", [[1, 3, 2], [2, 2, 3], [3, 1, 3, 3, 2], [0, 0], [np.inf, -np.inf, np.inf], [-np.inf] * 3]
)
def test_the_best_arm_wins_and_ties_break_evenly(values):
    seen = np.bincount(choose("best", values).astype(int), minlength=len(values))
    best = np.array(values) == max(values)
    assert (seen[~best] == 0).all()
    assert best.sum() == 1 or stats.chisquare(seen[best]).pvalue > UNLIKELY


def test_arms_are_drawn_by_weight():
    seen = np.bincount(choose("weighted", [1, 0, 6, 3, 0]).astype(int), minlength=5)
    assert seen[1] == seen[4] == 0
    assert stats.chisquare(seen[[0, 2, 3]], seen.sum() * np.array([0.1, 0.6, 0.3])).pvalue > UNLIKELY


@pytest.mark.parametrize("method", ["best", "weighted"])
@pytest.mark.parametrize("place", range(3))
def test_a_nan_anywhere_gives_no_arm(method, place):
    assert np.isnan(choose(method, np.insert([4.0, 6.0], place, np.nan), 1)).all()


@pytest.mark.parametrize(("K", "D"), [(2, 1), (5, 2), (16, 3), (17, 1), (40, 2), (40, 5), (200, 3), (30, 20)])
@pytest.mark.parametrize("levels", [3, 1000])
@pytest.mark.parametrize("favourite", [-1, 1])
def test_the_front_is_found_and_drawn_from_evenly(K, D, levels, favourite):
    points = np.random.default_rng(K + D).integers(-1, levels - 1, (K, D, WIDE)) / 7
    a, b = points[:, None], points[None]
    on_front = ~((a >= b).all(axis=2) & (a > b).any(axis=2)).any(axis=0)
    out, marks, size, beaten = empty(1000), empty(K), empty(), empty()
    values = {"out": out, "marks": marks, "size": size, "beaten": beaten, "scratch": empty(2, D)}
    run(Kernels, "front", points=lanes(points), favourite=favourite, rng=generators(), **values)

    np.testing.assert_array_equal(marks.array, on_front)
    np.testing.assert_array_equal(size.array, on_front.sum(axis=0))
    np.testing.assert_array_equal(beaten.array, ~on_front[0])
    seen = np.array([np.bincount(arms.astype(int), minlength=K) for arms in out.array.T]).T
    assert (seen[~on_front] == 0).all()
    expected = np.broadcast_to(1000 / size.array, seen.shape)
    if on_front.sum() > WIDE:
        assert stats.chisquare(seen[on_front], expected[on_front], ddof=WIDE - 1).pvalue > UNLIKELY
