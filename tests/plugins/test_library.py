"""What compiled single-run code can call gives what NumPy gives."""

import numba
import numpy as np
import pytest

from momab_dist import Policy, State, pareto
from momab_dist.engine.block import Block
from momab_dist.engine.resolved import ResolvedSetup
from momab_dist.lanes.jit.checks import CheckingCompiler
from tests.plugins.test_single_run import interpreted
from tests.reference.harness import cell


@numba.njit
def order(points):
    first, second = points[0], points[1]
    return pareto.front(points), pareto.dominates(first, second), pareto.distance(first, points)


def test_the_pareto_order():
    for points in np.random.default_rng(0).integers(0, 3, (100, 5, 3)).astype(float):
        np.testing.assert_equal(order(points), order.py_func(points))


@numba.njit(pipeline_class=CheckingCompiler)
def reductions(a, axis):
    by_function = np.max(a, axis=axis), np.mean(a, axis=axis), np.any(a > 0.8, axis)
    return by_function, (a > 0.2).all(axis=axis), a.min(axis), a.sum(axis=axis, keepdims=True)


@pytest.mark.parametrize("shape", [(4,), (5, 3), (2, 3, 4)])
def test_reductions_by_axis(shape):
    a = np.random.default_rng(0).random(shape[::-1]).T
    for axis in range(-1, len(shape)):
        ours, numpys = (
            [*first, *rest] for first, *rest in (reductions(a, axis), reductions.py_func(a, axis))
        )
        for our, their in zip(ours, numpys, strict=True):
            np.testing.assert_allclose(our, their, strict=True)


class Assigns(Policy):
    counts = State("K", dtype=int)
    backwards = State("K")
    level = State("K")

    def choose(self, run):
        self.counts = run.pulls
        self.backwards = run.pulls[::-1]
        self.level = 2
        return min(run.t % 7, 1)


def test_what_is_assigned_to_a_state_is_converted_to_its_type_and_layout():
    block = Block(ResolvedSetup(cell(Assigns, K=3, T=15)), [0])
    block.play(15)
    found = {name: values[0].tolist() for name, values in block.policy.variables.items()}
    assert found == {"counts": [2, 12, 0], "backwards": [0, 12, 2], "level": [2, 2, 2]}


class Draws(Policy):
    drawn = State(8)

    def choose(self, run):
        rng, shape = run.rng, run.pulls + 0.5
        self.drawn[0] = rng.integers(10**12) + rng.integers(1) + rng.integers(-3, 4)
        self.drawn[1] = rng.uniform(-1, shape)[2] + rng.uniform()
        self.drawn[2] = rng.gamma(shape)[1] + rng.gamma(2, 3)
        self.drawn[3] = rng.dirichlet(shape)[1]
        self.drawn[4] = rng.normal(size=3)[2] + rng.normal(1, 2)
        self.drawn[5] = rng.choice(shape, p=shape / shape.sum())
        self.drawn[6] = rng.exponential(2.0) + rng.standard_normal()
        self.drawn[7] = rng.beta(1, 2) + rng.random()
        return rng.choice(run.K)


def test_the_generator_draws_numpy_s_numbers():
    blocks = [Block(ResolvedSetup(cell(policy, T=50)), range(3)) for policy in (Draws, interpreted(Draws))]
    for block in blocks:
        block.play(50)
    compiled, plain = (block.policy.variables["drawn"][:3] for block in blocks)
    assert compiled.all()
    np.testing.assert_allclose(compiled, plain, rtol=1e-13)
