"""Holding the engine against the transcription."""

from pathlib import Path
from types import SimpleNamespace

import numpy as np

from momab_dist.components.adversary import BaseCorruption
from momab_dist.components.combination import members_of
from momab_dist.config.catalogue import Catalogue
from momab_dist.config.locations import SourceLocation
from momab_dist.engine.block import Block
from momab_dist.engine.resolved import ResolvedSetup
from momab_dist.engine.runs import simulate_runs
from momab_dist.engine.setup import Setup
from momab_dist.engine.trace import trace
from momab_dist.lanes.jit.widths import WIDE
from tests.reference.adversaries import Nobody
from tests.reference.run import metrics, play
from tests.reference.statistics import assert_drawn_from, assert_same_distribution

NEED_MEANS = (
    "front_share",
    "unfairness",
    "kl_unfairness",
    "dynamic_pareto_regret",
    "curve_dynamic_pareto_regret",
)
OF_ANSWERS = ("curve_correct", "curve_jaccard")  # tests/identification has those


def cell(policy, regime="stochastic", adversary="none", *, K=5, D=2, T=500, seed=0, checkpoints=6):
    """A `Setup` from names, dicts, classes or instances. A regime with means of its own sets K and D."""
    regime = _component("regime", regime)
    K, D = (own or given for own, given in zip(regime.size() or (K, D), (K, D), strict=True))
    policy, adversary = _component("algorithm", policy), _component("adversary", adversary)
    return Setup(policy, regime, adversary, K, D, T, seed, checkpoints)


def _component(axis, given):
    if isinstance(given, str):
        given = {"name": given}
    if isinstance(given, dict):
        cls = Catalogue(Path()).component_type(axis, given["name"], SourceLocation()).cls
        return cls(**{key: given[key] for key in given if key != "name"})
    return given() if isinstance(given, type) else given


def stochastic(means, sigma=None, **others):
    noise = {} if sigma is None else {"noise": "gaussian", "sigma": sigma}
    return {"name": "stochastic", "means": means} | noise | others


def replayed(means, sigma, T, **others):
    """A `replay` regime of Gaussian draws, so that the transcription knows every arm's rewards."""
    rewards = np.random.default_rng(0).normal(means, sigma, (T, *np.shape(means)))
    return {"name": "replay", "rewards": rewards} | others


def run(setup, replicates=32, **options):
    """The columns of so many replicates, or of those listed."""
    replicates = range(replicates) if isinstance(replicates, int) else replicates
    return simulate_runs(setup, replicates, **options).columns


def traced(setup, replicate=0):
    chunks = list(trace(setup, replicate))
    return SimpleNamespace(**{name: np.concatenate([chunk[name] for chunk in chunks]) for name in chunks[0]})


def states(setup, name):
    """A lane policy's `State` of this name after each round, for the first replicates: [run, round, ...]."""
    block, rounds = Block(ResolvedSetup(setup), range(WIDE)), []
    for t in range(1, setup.T + 1):
        block.play(t)
        rounds.append(block.policy.variables[name].copy())
    return np.stack(rounds, axis=1)


def follow(setup, policy, adversary=Nobody, replicates=6):
    """Take the transcription through the engine's runs, round by round, and return its histories.

    `policy(K, D, T)` and `adversary()` make fresh transcriptions. Every pull must be one that the policy
    could make, and be made as often as it says; every attack, shown reward and count of clips must be the
    same. An adversary that reads arms which were not pulled needs a regime without noise.
    """
    instance, columns, histories = _instance(setup), run(setup, replicates), []
    for replicate in range(replicates):
        engine, means = traced(setup, replicate), means_by_round(instance)
        rewards, pulled = means.copy(), (np.arange(setup.T), engine.arm)
        if instance.law != "none":
            rewards[pulled] = engine.true
        arms, players = engine.arm, (policy(setup.K, setup.D, setup.T), adversary())
        ours = play(*players, rewards, means, lambda t, p, a=arms: a[t - 1], instance.low, instance.high)
        ours.replicate, ours.tied = replicate, _rounding_ties(engine, setup.K)
        agree = {
            "arm": (ours.p[pulled] > 0) | ours.tied[pulled],
            "true reward": np.isclose(ours.rewards[pulled], engine.true, 1e-9, 1e-9).all(axis=1),
            "attack": np.isclose(ours.attack, engine.attack, 1e-9, 1e-9),
            "shown reward": np.isclose(ours.shown, engine.shown, 1e-9, 1e-9).all(axis=1),
        }
        if len(wrong := np.flatnonzero(~np.all(list(agree.values()), axis=0))):
            what = [name for name, same in agree.items() if not same[wrong[0]]]
            excused = what[0] == "attack" and ours.tied[wrong[0]].any()
            assert excused, f"replicate {replicate}, round {wrong[0] + 1}: another {what[0]}"
            continue
        assert columns["clipped"][replicate] == ours.policy.clipped
        histories.append(ours)
    assert histories, "rounding ties parted every run from its transcription"
    p, arms, tied = (np.concatenate([vars(h)[name] for h in histories]) for name in ("p", "arm", "tied"))
    clear = ~(tied & (p > 0)).any(axis=1)
    assert_drawn_from(p[clear], arms[clear])
    return histories


def _rounding_ties(engine, K):
    """[T, K]: an attack has left this arm level with another, so that rounding decides their order."""
    pulled = engine.arm[:, None] == np.arange(K)
    tied = np.zeros_like(pulled)
    pulls, costs = pulled.cumsum(axis=0), (pulled * engine.attack[:, None]).cumsum(axis=0)
    sums = (pulled[:, :, None] * engine.shown[:, None]).cumsum(axis=0)
    for i, j in zip(*np.triu_indices(K if costs.any() else 0, 1), strict=True):
        level = np.isclose(sums[:, i], sums[:, j], 1e-12, 1e-12).any(axis=1) & (pulls[:, i] == pulls[:, j])
        tied[1:, [i, j]] |= (level & (costs[:, i] > 0) & (costs[:, j] > 0))[:-1, None]
    return tied


def assert_chances(setup, histories, name="p_pulled", first=0):
    """After round `first`, this `State` holds the transcription's probability of the pulled arm."""
    kept = states(setup, name)
    for history in histories:
        chances = history.p[np.arange(setup.T), history.arm]
        np.testing.assert_allclose(kept[history.replicate, first:], chances[first:], rtol=1e-7)


def assert_columns(setup, histories, target=-1):
    """Every metric and curve is the transcription's. It needs every reward, so a regime without noise."""
    columns = run(setup, [history.replicate for history in histories])
    for index, history in enumerate(histories):
        curves = [metrics(history, target, t) for t in columns["checkpoints"][index]]
        expected = curves[-1] | {
            name: [point[name.removeprefix("curve_")] for point in curves]
            for name in columns
            if name.startswith("curve_") and name not in OF_ANSWERS
        }
        if not setup.regime.iid or setup.adversary.edits:
            expected["stochastic_pareto_regret"] = expected["curve_stochastic_pareto_regret"] = np.nan
        if setup.adversary.edits and not members_of(setup.adversary)[0].is_builtin():
            expected |= dict.fromkeys(NEED_MEANS, np.nan)
        if isinstance(members_of(setup.adversary)[-1], BaseCorruption):
            expected["post_attack_regret_1"] = expected["post_attack_regret_2"] = np.nan
        # Rounding may have put another arm on the attacker's front.
        if history.tied.any() and setup.adversary.reports_counterfactuals:
            del expected["post_attack_regret_2"]
        for name, value in expected.items():
            np.testing.assert_allclose(columns[name][index], value, 1e-9, 1e-8, err_msg=name)


def alike(setup, policy, adversary=Nobody, runs=300, target=-1):
    """The engine and the transcription, each playing by itself, give every metric the same distribution."""
    instance, rng, rows = _instance(setup), np.random.default_rng(1), []
    means = means_by_round(instance)

    def pick(t, p):
        return np.searchsorted(p.cumsum(), rng.random() * p.sum(), side="right")

    for _ in range(runs):
        players = policy(setup.K, setup.D, setup.T), adversary()
        history = play(*players, _draw(instance, means, rng), means, pick, instance.low, instance.high)
        rows.append(metrics(history, target) | {"clipped": history.policy.clipped})
    ours, theirs = run(setup, 4096), {name: np.array([row[name] for row in rows]) for name in rows[0]}
    if not setup.regime.iid or setup.adversary.edits:
        assert np.isnan(ours["stochastic_pareto_regret"]).all()
        del theirs["stochastic_pareto_regret"]
    del theirs["kl_unfairness"]  # it may be infinite, and follows from the pulls
    assert_same_distribution(ours, theirs)


def means_by_round(instance):
    return np.repeat(instance.means, np.diff(instance.ends, prepend=0), axis=0)


def _instance(setup):
    return setup.regime.build(setup.K, setup.D, setup.T, setup.seed)


def _draw(instance, means, rng):
    match instance.law:
        case "bernoulli":
            return 1.0 * (rng.random(means.shape) < means)
        case "shared":
            return 1.0 * (rng.random((*means.shape[:2], 1)) < means)
        case "empirical":
            return np.stack([rng.choice(rows, len(means)) for rows in instance.observations], axis=1)
    return rng.normal(means, instance.sigmas)
