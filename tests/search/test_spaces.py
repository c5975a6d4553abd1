"""Whatever a sampler proposes, the instance keeps the user's rules."""

import numpy as np
import pytest

from momab_dist.search.file import read_search
from momab_dist.search.moves import draw, moved
from tests.search.support import SMALL


def space_of(space, **changes):
    return read_search(SMALL | {"space": space} | changes)[0][0].space


def walk(space, steps=300):
    rng = np.random.default_rng(0)
    unit = None
    for step in range(steps):
        unit = draw(space.shape, rng) if step % 20 == 0 else moved(unit, space.shape, rng)
        assert 0 <= unit.min() <= unit.max() <= 1
        yield space.point(unit)


def gaps_of_dominated(means):
    for arm in means:
        better = [
            other for other in means if all(o >= a for o, a in zip(other, arm, strict=True)) and other != arm
        ]
        if better:
            yield max(min(o - a for o, a in zip(other, arm, strict=True)) for other in better)


@pytest.mark.parametrize("fixed", [{}, {1: [0.5, 0.35]}])
def test_bounds_fixed_arms_and_the_least_gap_hold(fixed):
    rules = {"name": "adversarial", "phases": 2, "bounds": [[0.1, 0.9], [0.3, 0.6]], "min_gap": 0.1}
    space = space_of(rules | {"fixed": fixed}, K=4)
    allowed, gaps = [point for point in walk(space) if space.allows(point)], []
    for point in allowed:
        regime = space.changes(point).regime
        assert 0 <= regime["breaks"][0] <= 1
        for means in regime["means"]:
            assert all(0.1 <= first <= 0.9 and 0.3 <= second <= 0.6 for first, second in means)
            assert all(list(means[arm]) == row for arm, row in fixed.items())
            gaps += gaps_of_dominated(means)
    assert min(gaps) == pytest.approx(0.1, abs=1e-9)
    assert len(allowed) > 50 if fixed else len(allowed) == 300


@pytest.mark.parametrize(("K", "D", "phases"), [(2, 1, 1), (2, 1, 2), (3, 4, 5)])
def test_moves_reach_the_corners_at_every_shape(K, D, phases):
    space = space_of({"name": "adversarial", "phases": phases}, K=K, D=D)
    means = np.array([space.instance(point)[0] for point in walk(space)])
    assert (means.min(axis=0) == 0).all()
    assert (means.max(axis=0) == 1).all()
    assert ((means > 0) & (means < 1)).any(axis=0).all()


def test_a_start_sets_the_size_and_is_cut_into_the_phases():
    early, late = [[0.1], [0.2], [0.3]], [[0.6], [0.5], [0.4]]
    start = {"name": "adversarial", "means": [early, late], "breaks": [0.2]}
    space = space_of({"name": "adversarial", "phases": 3, "start": start}, K=None, D=None)
    means, breaks = space.instance(space.point(space.unit(space.start)))
    assert means.tolist() == [early, late, late]
    assert breaks.tolist() == [0.2, 0.6]


def test_merging_gives_a_phase_to_either_neighbour():
    a, b, c = ([[mean], [0]] for mean in (0.1, 0.2, 0.3))
    space = space_of({"name": "adversarial", "breaks": [0.5, 0.6], "start": [a, b, c]}, D=1)
    merged = [[part.tolist() for part in new.instance(point)] for new, point in space.merges(space.start)]
    assert merged == [[[a, c], [0.5]], [[a, c], [0.6]], [[a, b], [0.5]], [[b, c], [0.6]]]


def test_means_outside_the_unit_interval_share_one_range():
    space = {"name": "stochastic", "bounds": [[0, 1], [-5, 20]], "noise": "gaussian", "sigma": 2}
    search = read_search(SMALL | {"space": space})[0][0]
    assert search.cell.regime.component.range == ((0, 1), (-5, 20))
    search = read_search(SMALL | {"space": space | {"bounds": [-0.25, 0.25]}})[0][0]
    assert search.cell.regime.component.range == ((-0.25, 0.75),) * 2


def test_an_attack_s_default_ranges_hold_wide_noise():
    regime = {"name": "stochastic", "noise": "gaussian", "sigma": 2}
    space = space_of({"name": "attack", "budget": 3, "regime": regime}, adversary="ucb_attack")
    assert {d.name: d.high for d in space.dimensions if d.name in ("sigma", "delta0")} == {
        "sigma": 4,
        "delta0": 4,
    }


def test_an_attack_varies_what_the_file_leaves_open():
    adversary = {"name": "pareto_ucb_attack", "delta": 0.2}
    space = space_of({"name": "attack", "budget": 3}, K=3, adversary=adversary)
    attacks = [space.changes(point).adversary for point in walk(space)]
    assert set(attacks[0]) == {"delta0", "sigma", "rule", "target"}
    assert {(a["rule"], a["target"]) for a in attacks} == {
        (r, t) for r in ("paper", "strict") for t in range(3)
    }
