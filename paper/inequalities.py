"""Theorems 4.1 and 4.3 and Lemma 8.1, which compare Pareto regret with the regret in one objective."""

import numpy as np

from momab_dist.intervals import mean_interval
from momab_dist.metrics import PSEUDO_REGRET
from momab_dist.results.sweeps import Results
from paper.findings import FAILS, HOLDS, Finding, extent, share

ROUNDING = 1e-6
_FLOORED = "Holds if cut off at 0", "As printed it fails where the bound is negative, since no distance is"


def theorem_4_1(results: Results) -> Finding:
    runs = results.read("pareto_regret", "min_dimension_regret")
    return _bounded(
        "Theorem 4.1",
        "In every run, R′ is at most the regret in any one objective.",
        f"{results.parameter('algorithm.name').nunique()} policies on random stochastic and "
        f"adversarial instances; {extent(results)}.",
        runs["pareto_regret"].to_numpy(),
        runs["min_dimension_regret"].to_numpy(),
        "runs",
    )


def theorem_4_3(results: Results) -> Finding:
    runs = results.read("cell", "expected_collected", "expected_arm_totals")
    least = []
    for _, cell in runs.groupby("cell", sort=False):
        arms = np.mean([np.stack(totals) for totals in cell["expected_arm_totals"]], axis=0)
        collected = np.mean(cell["expected_collected"].tolist(), axis=0)
        least.append((arms.max(axis=0) - collected).min())
    return _bounded(
        "Theorem 4.3",
        "The Pareto pseudo-regret is at most the pseudo-regret in any one objective.",
        "As for Theorem 4.1, with each cell's means for the expectations.",
        results.summary(PSEUDO_REGRET)["mean"].to_numpy(),
        np.array(least),
        "cells",
    )


def lemma_8_1(results: Results) -> Finding:
    runs = results.read("cell", "pareto_regret", "min_dimension_regret")
    dominated = runs[runs["pareto_regret"] > ROUNDING]
    excess = dominated["min_dimension_regret"] - dominated["pareto_regret"]
    instances = dominated["cell"].map(results.parameter("instance").set_axis(results.cells["cell"]))
    differs = (excess.abs() > ROUNDING).groupby(instances).mean()
    mean, low, high = map(float, mean_interval(differs))
    is_bound = bool((excess >= -ROUNDING).all())
    return Finding(
        "Lemma 8.1",
        "The distance to the front equals the least of the one-objective regrets.",
        "inequalities",
        f"The {len(dominated):,} runs of Theorem 4.1 in which R′ > 0.",
        [
            f"The two differ in {share(mean, max(0, low), min(1, high))} of them, averaged over instances.",
            f"The lemma's value is larger by up to {excess.max():,.0f}, "
            f"and smaller in {(excess < -ROUNDING).sum():,} runs.",
        ],
        FAILS if mean else HOLDS,
        "It is an upper bound, which is all that Theorems 4.1 and 4.3 need" if mean and is_bound else "",
    )


def _bounded(
    name: str, claim: str, experiment: str, left: np.ndarray, right: np.ndarray, unit: str
) -> Finding:
    broken = int((left > np.maximum(right, 0) + ROUNDING).sum())
    negative = int((right < -ROUNDING).sum())
    measurements = [
        f"It exceeds max(0, the bound) in {broken:,} of {len(left):,} {unit}.",
        f"The bound itself is negative in {negative:,}.",
    ]
    verdict, remark = (FAILS, "") if broken else _FLOORED if negative else (HOLDS, "")
    return Finding(name, claim, "inequalities", experiment, measurements, verdict, remark)
