"""A mistake is refused at the user's line, or stops the run naming its round and replicate."""

import inspect
import os
import random

import numba
import numpy as np
import pytest
from scipy import stats

from momab_dist import (
    Adversary,
    Attack,
    IndexPolicy,
    InputError,
    LaneAdversary,
    LaneAttack,
    LanePolicy,
    LaneVectorPolicy,
    ParetoIndexPolicy,
    Policy,
    RunError,
    State,
    VectorPolicy,
    simulate,
)
from momab_dist.lanes import add_at
from tests.plugins.test_single_run import interpreted
from tests.reference.harness import cell, run, stochastic, traced

REGIME = stochastic([[0.5, 0.5]] * 3, 0.1)


def setup_with(component):
    players = ("ucb", component) if component.axis == "adversary" else (component, "none")
    return cell(players[0], REGIME, players[1], T=300)


class Branches(IndexPolicy):
    """np.where"""

    def index(self, run, arm):
        if arm.pulls < 5:  # here
            return np.inf
        return arm.mean


class Misspelt(IndexPolicy):
    """mean, pulls, variance and sigma"""

    def index(self, run, arm):
        return arm.average  # here


class Silent(IndexPolicy):
    """return a value"""

    def index(self, run, arm):  # here
        arm.mean + 1


class CallsSciPy(Policy):
    """compile=False"""

    def quantile(self, run):
        return stats.norm.ppf(1 / run.t)  # here

    def choose(self, run):
        return int(self.quantile(run) > 0)


class Undeclared(Policy):
    """State("""

    def choose(self, run):
        self.count = 1  # here
        return 0


class Cheats(Policy):
    """read-only"""

    def choose(self, run):
        run.pulls[0] = 3  # here
        return 0


class Peeks(Policy):
    """run has no `means`"""

    def choose(self, run):
        return np.argmax(run.means)  # here


class SharesAParameter(Policy):
    """read-only"""

    counts: tuple[float, ...] = (0, 0, 0)

    def choose(self, run):
        self.counts[0] += 1  # here
        return 0


class ReturnsScores(Policy):
    """return one number"""

    def choose(self, run):  # here
        return run.sums


class Updates(Policy):
    """the engine calls start, choose, learn"""

    def choose(self, run):
        return 0

    def update(self, run, arm, reward):  # here
        pass


class LacksRun(Policy):
    """def learn(self, run, arm, reward)"""

    def choose(self, run):
        return 0

    def learn(self, arm, reward):  # here
        pass


class GlobalNumPy(Policy):
    """use run.rng"""

    def choose(self, run):
        return np.random.randint(run.K)  # here


class GlobalPython(Policy, compile=False):
    """use run.rng"""

    def choose(self, run):
        return max([random.randrange(k + 1) for k in range(run.K)])  # here


SHARED = np.random.default_rng(0)


class GlobalGenerator(Policy, compile=False):
    """use run.rng"""

    def choose(self, run):
        return SHARED.integers(run.K)  # here


class Unchecked(Policy):
    """ravel()"""

    def choose(self, run):
        return run.sums.flat[run.t]  # here


class FloatIndex(Policy):
    """use int()"""

    def choose(self, run):
        return run.sums[run.pulls[0]]  # here


class Imports(Policy):
    """compile=False"""

    def choose(self, run):
        import math  # here

        return math.floor(0.5)


class Overfills(Policy):
    """cannot hold"""

    best = State()

    def choose(self, run):
        self.best = run.sums  # here
        return 0


class OwnBookkeeping(IndexPolicy):
    """`learn`, which would replace ours"""

    def index(self, run, arm):
        return arm.mean

    def learn(self, run, arm, reward):  # here
        pass


class Misnamed(Policy):
    """`on_reward` that nothing calls"""

    def choose(self, run):
        return 0

    def on_reward(self, run, arm, reward):  # here
        pass


class Starts(Attack):
    """the engine calls before, after"""

    def start(self, run):  # here
        pass

    def after(self, run, arm, reward):
        return 0


class Discounts(LanePolicy):
    """read-only"""

    def choose(self, run):
        run.sums[0] *= 0.999  # here
        return 0


class Forgets(LanePolicy):
    """read-only"""

    def choose(self, run):
        add_at(run.pulls, 0, -1.0)  # here
        return 0


class Rescales(LaneVectorPolicy):
    """read-only"""

    def choose(self, run):
        return 0

    def learn(self, run, arm, reward):
        reward[0] = 1  # here


class Quietens(LaneVectorPolicy):
    """read-only"""

    def choose(self, run):
        run.sigma[0] = 0  # here
        return 0


class Refunds(LaneAttack):
    """read-only"""

    def after(self, run, arm, reward):
        run.spent = 0  # here
        return 1


class AttackEdits(LaneAttack):
    """read-only"""

    def before(self, run):
        run.rewards[0, 0] = 0  # here

    def after(self, run, arm, reward):
        return 1


class EditsTooLate(LaneAdversary):
    """read-only"""

    def after(self, run, arm, reward):
        run.rewards[arm, 0] = 0  # here


class Scores(LaneAdversary):
    """run has no `collected`"""

    def before(self, run):
        run.collected[0] = 0  # here


class SingleAttackEdits(Attack):
    """read-only"""

    def before(self, run, rewards):
        rewards[0, 0] = 0  # here

    def after(self, run, arm, reward):
        return 1


class FillsTheAccounts(Adversary):
    """read-only"""

    def before(self, run, rewards):
        np.fill_diagonal(run.earned, 0)  # here


class Rebinds(Adversary):
    """changes no reward"""

    def before(self, run, rewards):
        rewards = rewards * 0.5  # here


class Truncates(Policy):
    """fractions into integers"""

    counts = State("K", dtype=int)

    def choose(self, run):  # here
        self.counts *= 0.9
        return 0


class OwnClock(IndexPolicy):
    """there is no 't' here"""

    def index(self, run, arm):
        return arm.mean + self.t / arm.pulls  # here


class DrawsFromSciPy(Policy, compile=False):
    """random_state=run.rng"""

    def choose(self, run):
        return np.argmax(stats.beta.rvs(1 + run.pulls, 1))  # here


class ReadsTheEnvironment(Policy):
    """at the top of the file"""

    def resolve(self, problem):
        return {"arm": int(os.environ.get("ARM", "0"))}  # here

    def choose(self, run):
        return self.arm


class ReturnsRewards(Adversary):
    """in place"""

    def before(self, run, rewards):  # here
        return rewards[0]


@pytest.mark.parametrize(
    "component",
    [
        *(Branches, Misspelt, Silent, CallsSciPy, Undeclared, Cheats, Peeks, SharesAParameter, ReturnsScores),
        *(Unchecked, FloatIndex, Imports, Overfills),
        *(Updates, LacksRun, GlobalNumPy, GlobalPython, GlobalGenerator, ReturnsRewards),
        *(OwnBookkeeping, Misnamed, Starts, Discounts, Forgets, Rescales, Quietens, Refunds, AttackEdits),
        *(EditsTooLate, Scores, SingleAttackEdits, FillsTheAccounts, Rebinds, Truncates, OwnClock),
        *(DrawsFromSciPy, ReadsTheEnvironment),
    ],
)
def test_a_mistake_is_refused_briefly_at_its_line(component):
    """Each class's docstring is the advice that it must get."""
    lines, first = inspect.getsourcelines(component)
    (offset,) = (offset for offset, line in enumerate(lines) if "# here" in line)
    with pytest.raises(InputError) as caught:
        run(setup_with(component))
    message = str(caught.value)
    assert message.startswith(f"{__file__}, line {first + offset}: {component.__name__} ")
    assert lines[offset].strip() in message
    assert component.__doc__ in message
    assert len(message.splitlines()) <= 4


def test_a_mistake_in_a_file_or_a_cell_names_that_file_or_cell(tmp_path):
    source = (
        "from momab_dist import Policy\n"
        "def helper(run):\n    return open('x')\n"
        "class Broken(Policy, name='helped'):\n    def choose(self, run):\n        return helper(run)\n"
    )
    (tmp_path / "mine.py").write_text(source)
    with pytest.raises(InputError, match=r"mine.py, line 3: Broken does not compile\n +return open"):
        simulate("helped", REGIME, T=5, replicates=1, plugins=tmp_path / "mine.py")
    scope = {"__name__": "__main__"}
    exec(compile(source.replace(", name='helped'", ""), "<cell 7>", "exec"), scope)
    with pytest.raises(InputError, match="<cell 7>, line 3: Broken does not compile"):
        simulate(scope["Broken"], REGIME, T=5, replicates=1)


def test_a_missing_method_and_a_constructor_are_refused():
    class Idle(Adversary):
        pass

    with pytest.raises(InputError, match="Idle needs a method `before`"):
        run(setup_with(Idle))
    with pytest.raises(TypeError, match="declare parameters as"):

        class Classic(Policy):
            def __init__(self, alpha):
                self.alpha = alpha


LUCKY = 0.78  # each faulty component below pulls arm 0, and misbehaves once a reward exceeds this


@numba.njit
def poke(array, index):
    array[index] = 1


class Faulty(Policy):
    fault: str
    value: float = 0

    due = State(dtype=bool)
    memory = State("K")
    unset = State(fill=np.nan)

    def choose(self, run):
        if self.due and self.fault == "choice":
            return run.rng.choice(run.K, p=self.memory)
        if self.due and self.fault == "beta":
            return run.rng.beta(np.nan, 1)
        if self.due and self.fault == "nan":
            return np.nan
        return self.value if self.due else 0

    def learn(self, run, arm, reward):
        self.due = reward > LUCKY
        if self.due and self.fault == "index":
            self.memory[run.K] = 1
        if self.due and self.fault == "helper":
            poke(self.memory, 10**9)
        if self.due and self.fault == "state":
            self.memory[1] = np.nan
        if self.due and self.fault == "raise":
            raise ValueError("too good")


class FaultyLanes(LanePolicy):
    memory = State("K")

    def choose(self, run):
        return 0

    def learn(self, run, arm, reward):
        self.memory[np.where(reward > LUCKY, run.K, 0)] = 1


def first_luck(replicates):
    """The first round in which any of these runs draws a lucky reward, and that run."""
    setup = cell(Faulty(fault="none"), REGIME, T=300)
    lucky = {r: np.flatnonzero(traced(setup, r).true[:, 0] > LUCKY) for r in replicates}
    return min((rounds[0] + 1, replicate) for replicate, rounds in lucky.items() if len(rounds))


@pytest.mark.parametrize("form", [Faulty, interpreted(Faulty)], ids=["compiled", "interpreted"])
@pytest.mark.parametrize(
    ("given", "delay", "what"),
    [
        ({"fault": "arm", "value": 3}, 1, "chose arm 3; arms are the whole numbers from 0 to 2"),
        ({"fault": "arm", "value": -1}, 1, "chose arm -1"),
        ({"fault": "arm", "value": 0.5}, 1, "chose arm 0.5"),
        ({"fault": "nan"}, 1, "met a NaN"),
        ({"fault": "choice"}, 1, "raised ValueError"),
        ({"fault": "index"}, 0, "raised IndexError"),
        ({"fault": "helper"}, 0, "raised IndexError"),
        ({"fault": "state"}, 0, "state `memory` became NaN"),
        ({"fault": "raise"}, 0, "raised ValueError: too good"),
    ],
)
def test_a_fault_names_its_round_and_replicate(form, given, delay, what):
    t, replicate = first_luck(range(50, 60))
    with pytest.raises(RunError, match=f"in round {t + delay} of replicate {replicate}, Faulty.*{what}"):
        run(cell(form(**given), REGIME, T=300), range(50, 60))


def test_a_beta_draw_from_nan_fails_instead_of_hanging():
    with pytest.raises(RunError, match="must be positive"):
        run(cell(Faulty(fault="beta"), REGIME, T=300))


def test_an_interpreted_fault_names_its_line_too():
    with pytest.raises(RunError, match=r"line \d+: in learn\n +self.memory\[run.K\] = 1"):
        run(cell(interpreted(Faulty)(fault="index"), REGIME, T=300))


def test_a_fault_in_lanes_names_the_one_replicate():
    t, replicate = first_luck(range(50, 60))
    with pytest.raises(
        RunError, match=f"in round {t} of replicate {replicate}, FaultyLanes raised IndexError"
    ):
        run(cell(FaultyLanes, REGIME, T=300), range(50, 60))


class HiddenNaN(IndexPolicy):
    def index(self, run, arm):
        return max(np.sqrt(arm.mean * (50 - run.t)), 0)


class ParetoNaN(ParetoIndexPolicy):
    def index(self, run, arm):
        return np.minimum(np.sqrt(arm.mean * (50 - run.t)), 1)


class Gift(Attack):
    def after(self, run, arm, reward):
        return -1.0 if run.t > 50 else 0.0


class Spoiler(Adversary):
    def before(self, run, rewards):
        if run.t == 51:
            rewards[1, 1] = np.nan


@pytest.mark.parametrize(
    ("component", "what"),
    [
        (HiddenNaN, "51 of replicate 0, HiddenNaN met a NaN"),
        (ParetoNaN, "51 of replicate 0, ParetoNaN met a NaN"),
        (Gift, r"51 of replicate \d+, Gift gave an attack of -1"),
        (Spoiler, "51 of replicate 0, Spoiler set a reward to nan"),
    ],
)
def test_a_bad_number_never_passes_in_silence(component, what):
    with pytest.raises(RunError, match=f"in round {what}"):
        run(setup_with(component))


@pytest.mark.parametrize("size", [-1, 0, 2.5, (2, 3)])
def test_a_state_needs_a_possible_size(size):
    with pytest.raises(ValueError, match="positive whole numbers"):
        State(size)


class OwnCheck:
    def check(self, K, D, T):
        pass


class ChecksAttack(OwnCheck, Attack):
    def after(self, run, arm, reward):
        return 0.5


class ChecksPolicy(OwnCheck, Policy, compile=False):
    window: int = 1

    recent = State("K", "window")

    def choose(self, run):
        return 0


@pytest.mark.parametrize(
    ("component", "message"),
    [
        (ChecksAttack(target=3), "target is 3, but K = 3"),
        (ChecksPolicy(dimension=2), "dimension is 2, but D = 2"),
        (ChecksPolicy(window=10**7), r"`recent` would have the shape \[3\]\[10000000\]"),
        (ChecksPolicy(window=-1), r"`recent` would have the shape \[3\]\[-1\]"),
    ],
)
def test_the_engine_checks_what_its_memory_depends_on(component, message):
    with pytest.raises(InputError, match=message):
        run(setup_with(component))


def test_a_policy_of_vectors_may_have_its_own_parameter_named_dimension():
    class Embedding(VectorPolicy, compile=False):
        dimension: int = 8

        def choose(self, run):
            return self.dimension % run.K

    assert simulate(Embedding, REGIME, T=5, replicates=1).pulls[0].tolist() == [0, 0, 5]
