"""Generated instances are what their docstrings say, at every size."""

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from momab_dist.components.base import builtins
from momab_dist.regimes.adversarial import Adversarial
from momab_dist.regimes.drifting import Drifting
from momab_dist.regimes.stochastic import Stochastic
from tests.regimes.brute_force import averages, distance, on_front

GENERATING = sorted(set(builtins("regime")) - {"empirical", "replay"})
seeded = settings(max_examples=60, derandomize=True, deadline=None, database=None)


@st.composite
def cases(draw):
    K, D = draw(st.integers(2, 12)), draw(st.sampled_from([1, 2, 3, 5, 20, 50]))
    parameters = {
        "front": draw(st.sampled_from(["linear", "convex", "concave"])),
        "front_size": draw(st.none() | st.integers(1, K - 1)),
        "gap": draw(st.sampled_from([1e-6, 0.02, 0.1, 0.3, 0.5])),
        "instance": draw(st.integers(0, 1000)),
    }
    return K, D, parameters


def assert_as_described(means, regime):
    K, D = means.shape
    front = on_front(means)
    assert front.sum() == regime.resolved(K, D)["front_size"]
    assert not front[-1]
    measured = np.flatnonzero(~front[:-1])[:12] if K > 2 else [1]
    assert [distance(means[arm], means) for arm in measured] == pytest.approx(
        [regime.gap] * len(measured), abs=1e-12
    )
    assert (means[:-1] > means[-1]).all()


@seeded
@given(cases())
@example((1000, 50, {"front": "concave"}))
@example((1000, 2, {"front": "concave", "gap": 0.5}))
@example((1000, 1, {}))
def test_stochastic_has_its_front_and_gap(case):
    K, D, parameters = case
    regime = Stochastic(**parameters)
    assert_as_described(regime.build(K, D, 100, 0).means[0], regime)


@seeded
@given(cases())
@example((1000, 50, {}))
@example((1000, 2, {"gap": 0.5}))
def test_adversarial_has_them_over_the_horizon_and_its_early_leaders_fall_behind(case):
    K, D, parameters = case
    regime = Adversarial(**parameters)
    instance = regime.build(K, D, 1000, 0)
    assert_as_described(averages(instance), regime)
    winners = on_front(averages(instance))
    assert not (on_front(instance.means[0]) & winners).any()
    assert not (on_front(instance.means[1]) & winners).any()
    assert (on_front(instance.means[2]) == winners).all()
    if winners.sum() < K - 1:
        assert (instance.means[:, :-1] > instance.means[:, -1:]).all()


@seeded
@given(cases().filter(lambda case: case[0] > 2))
def test_drifting_starts_and_ends_on_such_instances(case):
    K, D, parameters = case
    regime = Drifting(**parameters)
    means = regime.build(K, D, 1000, 0).means
    assert_as_described(means[0], regime)
    assert_as_described(means[-1], regime)
    assert (means[:, :-1] > means[:, -1:]).all()
    size = on_front(means[0]).sum()
    assert (on_front(means[0]) & on_front(means[-1])).sum() == max(0, 2 * size - (K - 1))


def test_two_drifting_arms_change_places():
    means = Drifting().build(2, 1, 1000, 0).means
    assert means[[0, -1], :, 0] == pytest.approx(np.array([[0.9, 0.8], [0.8, 0.9]]))


@pytest.mark.parametrize(("front", "side"), [("linear", 0), ("convex", 1), ("concave", -1)])
def test_the_front_lies_on_its_side_of_the_chord(front, side):
    means = Stochastic(front=front, front_size=8).build(9, 2, 10, 0).means[0, :8]
    x, y = means[means[:, 0].argsort()].T
    above_chord = (y - np.interp(x, x[[0, -1]], y[[0, -1]]))[1:-1]
    assert (np.sign(above_chord.round(12)) == side).all()


@pytest.mark.parametrize("change", [{"gap": 0.3}, {"noise": "none"}, {"noise": "gaussian", "sigma": 2}])
def test_gap_noise_and_horizon_keep_the_front(change):
    before, after = (
        Stochastic().build(9, 3, 10, 4).means[0],
        Stochastic(**change).build(9, 3, 10**9, 4).means[0],
    )
    assert (on_front(before) == on_front(after)).all()
    assert (before[on_front(before)] == after[on_front(after)]).all()


@pytest.mark.parametrize("cls", [Stochastic, Adversarial, Drifting])
@pytest.mark.parametrize("front", ["linear", "random"])
def test_seeds_and_instances_all_differ_and_horizons_do_not(cls, front):
    def means(seed, instance, T=1000):
        return cls(front=front, instance=instance).build(6, 2, T, seed).means.tobytes()

    assert len({means(seed, instance) for seed in range(4) for instance in range(4)}) == 16
    assert means(1, 2) == means(1, 2, T=10**12)
    assert cls(instance=7).instance_number() == 7


def test_random_means_are_uniform():
    means = np.sort(Stochastic(front="random").build(1000, 10, 10, 0).means, axis=None)
    assert np.abs(means - np.linspace(0, 1, means.size)).max() < 0.02  # Kolmogorov's bound at p = 0.001


def test_the_best_arm_is_anywhere_but_last():
    best = {Stochastic(instance=number).build(4, 1, 10, 0).means.argmax() for number in range(40)}
    assert best == {0, 1, 2}


@pytest.mark.parametrize("name", GENERATING)
def test_defaults_are_valid_at_every_size(name):
    for K, D, T in [(2, 1, 1), (2, 50, 3), (3, 1, 10**15), (1000, 1, 10), (40, 7, 10**10)]:
        instance = builtins("regime")[name]().build(K, D, T, 0)
        assert instance.means.shape == (len(instance.ends), K, D)
        assert len(instance.ends) <= 100
        assert instance.ends[-1] == T
        assert (np.diff(instance.ends, prepend=0) > 0).all()
        assert (-1 if name == "linear" else 0) <= instance.means.min() <= instance.means.max() <= 1
        assert instance.means.flags.carray
        assert instance.ends.dtype == np.int64
