"""Objectives against their definitions, and intervals against their promise."""

from itertools import pairwise

import numpy as np
import pytest

from momab_dist import simulate
from momab_dist.config.cell import Restorer
from momab_dist.policies.ucb import UCB
from momab_dist.search.bounds import bound_on_space
from momab_dist.search.evaluator import FIRST_SCREENING_RUN, Evaluator, Stage
from momab_dist.search.file import read_search
from momab_dist.search.objective import Objective
from tests.search.support import SMALL

MEANS = [[0.8, 0.7], [0.4, 0.5]]


class OwnUCB(UCB):
    def index(self, run, arm):
        return arm.mean


def only(**changes):
    return read_search(SMALL | {"algorithm": "exp3p"} | changes)[0][0]


def pseudo_regret(runs):
    totals, collected = (
        np.mean([list(value) for value in runs[name]], axis=0)
        for name in ("expected_arm_totals", "expected_collected")
    )
    return max(0, *(min(arm - collected) for arm in totals))


@pytest.mark.parametrize(
    ("objective", "definition"),
    [
        ("stochastic_pareto_regret", lambda own, rival: own.stochastic_pareto_regret.mean()),
        ("dimension_regret[1]", lambda own, rival: np.stack(own.dimension_regret)[:, 1].mean()),
        ({"quantile": 0.9}, lambda own, rival: own.pareto_regret.quantile(0.9)),
        ({"minus": "ucb"}, lambda own, rival: own.pareto_regret.mean() - rival.pareto_regret.mean()),
        (
            {"minus": "ucb", "quantile": 0.9},
            lambda own, rival: (own.pareto_regret - rival.pareto_regret).quantile(0.9),
        ),
        ("pareto_pseudo_regret", lambda own, rival: pseudo_regret(own)),
        (
            {"name": "pareto_pseudo_regret", "minus": "ucb"},
            lambda own, rival: pseudo_regret(own) - pseudo_regret(rival),
        ),
    ],
)
def test_the_score_is_that_of_the_runs_which_simulate_gives(objective, definition):
    search = only(objective=objective, replicates=4)
    evaluator = Evaluator(search.problem, Restorer({}), lambda rounds: None)
    score, _ = evaluator.score(search.space.changes(np.ravel(MEANS)))
    regime = {"name": "stochastic", "means": MEANS}
    runs = [
        simulate(name, regime, T=SMALL["T"], replicates=128, seed=SMALL["seed"]) for name in ("exp3p", "ucb")
    ]
    assert score.value == pytest.approx(definition(*runs))
    assert score.low <= score.value <= score.high
    assert score.low < score.high


def test_no_two_stages_share_a_run():
    problem = only(replicates=100_000).problem
    stages = sorted((problem.runs(stage) for stage in Stage), key=lambda runs: runs.start)
    assert all(one.stop <= next_.start for one, next_ in pairwise(stages))
    assert problem.runs(Stage.SEARCH, range(7, 8)).stop == problem.runs(Stage.SEARCH).stop
    assert stages[-1].stop <= FIRST_SCREENING_RUN


def test_a_quantiles_interval_covers_it():
    objective, truth = Objective(quantile=0.9), -np.log(0.1)
    samples = np.random.default_rng(0).exponential(size=(1000, 1, 256))
    estimates = [objective.estimate(sample) for sample in samples]
    assert 0.94 <= np.mean([estimate.low <= truth <= estimate.high for estimate in estimates]) <= 0.985


def bound(**changes):
    return bound_on_space(only(**{"K": 4, "T": 10_000} | changes))


def test_bounds_worked_by_hand():
    # sqrt(TK ln K) = 235.48, sqrt(TK / ln K) = 169.86 and ln 20 = 2.9957
    assert (bound().value, bound().statistic) == (pytest.approx(1382.6, abs=0.1), "mean pareto_regret")
    assert bound(objective={"quantile": 0.95}).value == pytest.approx(1721.6, abs=0.1)
    assert bound(algorithm="mo_ks", space="adversarial") == bound()
    assert bound(algorithm="exp3").value == pytest.approx(470.96, abs=0.1)
    assert bound(algorithm="exp3").statistic == "pareto_pseudo_regret"


@pytest.mark.parametrize(
    ("algorithm", "value"),
    [  # sqrt(TK) = 200, ln T = 9.21034, ln(DK)/4 = 0.51986 and 3(1 + π²/3) = 12.87
        ("exp3_ix", 1518.8),
        ("mo_us", 945.9),
        ("tsallis_inf", 931.8),
        ({"name": "tsallis_inf", "estimator": "iw"}, 801),
        ("moss", 5000),
        ("ucb", 1499.6),
        ("pareto_ucb", 1541.0),
    ],
)
def test_the_other_bounds_worked_by_hand(algorithm, value):
    assert bound(algorithm=algorithm).value == pytest.approx(value, abs=0.1)


@pytest.mark.parametrize(("delta", "statistic"), [(0.05, "q95"), (0.07, "q93"), (1e-9, "q99.9999")])
def test_a_bound_at_a_confidence_claims_no_higher_quantile(delta, statistic):
    assert bound(algorithm={"name": "exp3p", "delta": delta}).statistic == f"{statistic} pareto_regret"


@pytest.mark.parametrize(
    "algorithm",
    [
        *("exp3", "exp3p", "exp3_ix", "mo_us", "tsallis_inf", "moss", "ucb", "pareto_ucb"),
        {"name": "tsallis_inf", "estimator": "iw"},
    ],
)
def test_a_policy_keeps_its_bound_where_uniform_breaks_it(algorithm):
    regime, T = {"name": "stochastic", "means": [[0.6, 0.6], *[[0.4, 0.4]] * 3]}, 200_000
    own, uniform = (simulate(policy, regime, T=T, replicates=32) for policy in (algorithm, "uniform"))
    metrics = ["pareto_regret", "stochastic_pareto_regret"]
    assert own[metrics].mean().max() < bound(algorithm=algorithm, T=T).value < uniform[metrics].mean().min()


@pytest.mark.parametrize("algorithm", ["exp3p", "exp3_ix", "ucb", "pareto_ucb"])
def test_a_bound_in_one_objective_is_never_claimed_for_the_mean_of_all(algorithm):
    assert bound(algorithm=algorithm, objective="scalarized_regret") == bound(algorithm=algorithm)


def test_a_random_objective_has_no_bound_on_pseudo_regret():
    ucb, exp3p = ({"name": name, "dimension": "random"} for name in ("ucb", "exp3p"))
    regime = {"name": "stochastic", "means": [[1, 0], [0, 1], [0.8, 0.8], [0, 0]]}
    runs = simulate(ucb, regime, T=10_000, replicates=128)
    assert 8000 - np.mean(runs["expected_collected"].tolist(), axis=0).max() > bound(algorithm="ucb").value
    assert bound(algorithm=ucb, objective="pareto_pseudo_regret") is None
    assert bound(algorithm=ucb, objective="stochastic_pareto_regret").value == bound(algorithm="ucb").value
    assert bound(algorithm=exp3p, objective="pareto_pseudo_regret") == bound()


@pytest.mark.parametrize(
    "changes",
    [
        {"algorithm": "uniform"},
        {"algorithm": "ucb", "space": "adversarial"},
        {"algorithm": {"name": "ucb", "alpha": 0.1}},
        {"algorithm": {"name": "exp3p", "dimension": "burn_in"}},
        {"adversary": "ucb_attack"},
        {"objective": "dimension_regret[1]"},
        {"space": {"name": "stochastic", "noise": "gaussian"}},
        {"space": {"name": "stochastic", "noise": "none", "bounds": [0, 5000], "range": [0, 1]}},
        {"space": {"name": "stochastic", "noise": "none", "bounds": [-0.5, 1], "range": [0, 1]}},
        {"space": {"name": "adversarial", "noise": "none", "bounds": [[0, 1], [0, 1.5]], "range": [0, 1]}},
        {"space": {"name": "stochastic", "noise": "none", "fixed": {0: [9, 9]}, "range": [0, 1]}},
        {"space": {"name": "stochastic", "noise": "none", "bounds": [0, 5000]}},
        {"space": {"name": "stochastic", "range": [0, 50]}},
        {"adversary": "ucb_attack", "space": {"name": "attack", "budget": 5}},
        {"algorithm": {"name": "pareto_ucb", "offset": 0}},
        {"algorithm": OwnUCB},
    ],
)
def test_no_bound_is_claimed_outside_its_theorem(changes):
    assert bound(**changes) is None
