"""The contract suite passes every built-in policy, and rejects broken ones."""

import itertools

import numpy as np
import pytest

from momab_dist import IndexPolicy, InputError, Policy, VectorPolicy, check_policy
from momab_dist.check import ContractError
from momab_dist.components.base import builtins

SIZES = {"K = 2", "K = 1,000", "D = 1", "D = 50", "T < K", "all arms equal", "is deterministic"}
NEVER_LEARN = {"uniform", "round_robin"}


@pytest.mark.parametrize("name", builtins("algorithm"))
def test_every_built_in_keeps_the_contract(name):
    assert set(check_policy(name, learns=name not in NEVER_LEARN)) >= SIZES


@pytest.mark.slow
@pytest.mark.parametrize("name", builtins("algorithm"))
def test_every_built_in_stays_finite_for_a_hundred_million_rounds(name):
    assert "T = 10⁸" in check_policy(name, learns=name not in NEVER_LEARN, long=True)


def test_sizes_that_the_parameters_rule_out_are_left_out():
    assert SIZES - set(check_policy({"name": "ucb", "dimension": 3})) == {"D = 1"}


@pytest.mark.parametrize("policy", ["ubc", {"name": "ucb", "alpha": [1, 2]}])
def test_bad_input_is_not_a_broken_contract(policy):
    with pytest.raises(InputError):
        check_policy(policy)


class Sound(Policy, compile=False, opening=1):
    def choose(self, run):
        return np.argmax(run.sums / run.pulls + np.sqrt(2 * np.log(run.t) / run.pulls))


class Stubborn(Sound):
    def choose(self, run):
        return 0


ticks = itertools.count()


class Leaky(Sound):
    def choose(self, run):
        return next(ticks) // 7 % run.K if run.t < 40 else super().choose(run)


class FewArms(Sound):
    def choose(self, run):
        return 2 if run.t == 10 else super().choose(run)


class Normalising(Sound):
    def choose(self, run):
        return (
            int(run.sums.max()) // int(run.sums.max()) * super().choose(run)
            if run.t == 250
            else super().choose(run)
        )


class TwoObjectives(VectorPolicy, compile=False, opening=1):
    def choose(self, run):
        return np.argmax(run.sums[:, 1] / run.pulls + np.sqrt(2 * np.log(run.t) / run.pulls))


@pytest.mark.parametrize(
    ("policy", "check", "reason"),
    [
        (Stubborn, "learns an easy instance", "arm 1 got 0%"),
        ("uniform", "learns an easy instance", "arm 0 got 3"),
        (Leaky, "is deterministic", "a run differs"),
        (FewArms, "K = 2", "in round 10 of replicate 0, FewArms chose arm 2"),
        (Normalising, "all arms equal", "ZeroDivisionError"),
        (TwoObjectives, "D = 1", "IndexError"),
    ],
)
def test_a_broken_policy_is_rejected_for_its_fault(policy, check, reason):
    with pytest.raises(ContractError, match=reason) as caught:
        check_policy(policy, learns=check.startswith("learns"))
    assert list(caught.value.failures) == [check]


class AddsTruths(Policy, opening=1):
    def choose(self, run):
        # NumPy's truth values add up to True, and compiled ones to 2.
        return int((run.pulls[0] > 0) + (run.pulls[1] > 0)) % run.K


class CountsTruths(IndexPolicy):
    def index(self, run, arm):
        return 1 / arm.pulls + ((arm.pulls > 0) + (arm.pulls > 5))


@pytest.mark.parametrize(
    ("policy", "reason"),
    [(AddsTruths, "pulls arm 2, but with compile=False it pulls arm 1"), (CountsTruths, "NumPy gives")],
)
def test_compiled_code_is_compared_with_plain_python(policy, reason):
    with pytest.raises(ContractError, match=reason) as caught:
        check_policy(policy, learns=False)
    assert list(caught.value.failures) == ["compiled code agrees with plain Python"]
