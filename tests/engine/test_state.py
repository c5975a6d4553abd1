"""A block can list all its state, and its curves do not depend on how often it pauses for them."""

import numpy as np
import pytest

from momab_dist.engine import record
from momab_dist.engine.block import Block
from momab_dist.engine.resolved import ResolvedSetup
from tests.plugins.test_single_run import Grudge, MyExp3P, Oracle
from tests.reference.harness import cell, run

GAUSSIAN = {"name": "adversarial", "noise": "gaussian"}


@pytest.mark.parametrize(
    "components",
    [
        ({"name": "ucb", "dimension": "burn_in"}, "adversarial", "none"),
        ("pareto_thompson", GAUSSIAN, "pareto_ucb_attack"),
        ("mo_us", "drifting", "punisher"),
        (MyExp3P, "stochastic", Oracle),
        ("ucb", GAUSSIAN, Grudge),
    ],
)
@pytest.mark.parametrize("pause", [3, 333])
def test_a_copy_of_the_state_continues_to_the_same_bits(components, pause):
    setup = ResolvedSetup(cell(*components, T=600))
    first, second = Block(setup, [4, 9]), Block(setup, [4, 9])
    first.play(pause)
    for name, array in second.state().items():
        array[...] = first.state()[name]
    second.play(600)
    np.testing.assert_equal(second.columns(), run(setup.given, [4, 9]))


def test_curves_are_the_same_with_room_for_only_one_checkpoint(monkeypatch):
    setup = cell("ucb", "stochastic", "ucb_attack", checkpoints=9)
    whole = run(setup)
    monkeypatch.setattr(record, "_MOST_WAITING", 1)
    np.testing.assert_equal(run(setup), whole)
