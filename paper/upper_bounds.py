"""Theorems 4.2 and 4.4: how fast the regret of MO-KS and MO-US grows."""

from dataclasses import replace

import pandas as pd

from momab_dist.analysis.metrics import PSEUDO_REGRET
from momab_dist.analysis.results import Results
from momab_dist.labels import label_name
from paper import bend
from paper.findings import FAILS, Finding, all_of, exponent_of, extent, fits, growth, no_faster

_STOCHASTIC = "upper_stochastic", "Three Bernoulli arms, one best in both objectives"
_ADVERSARIAL = "upper_adversarial", "The lower bound's instance, and a trap of three phases"


def theorem_4_2(stochastic: Results, adversarial: Results) -> list[Finding]:
    claim = "The expected R′ of MO-KS is"
    return [
        _order("Theorem 4.2, s = 0", claim, "log T", *_STOCHASTIC, stochastic, "mo_ks", "pareto_regret"),
        _order("Theorem 4.2, s = 1", claim, "√T", *_ADVERSARIAL, adversarial, "mo_ks", "pareto_regret"),
    ]


def theorem_4_4(stochastic: Results, adversarial: Results, long_run: pd.DataFrame) -> list[Finding]:
    claim = "The Pareto pseudo-regret of MO-US is"
    short = _order("Theorem 4.4, s = 0", claim, "log² T", *_STOCHASTIC, stochastic, "mo_us", PSEUDO_REGRET)
    short = replace(short, measurements=[*short.measurements, f"Long run: {bend.late_growth(long_run)}."])
    if short.verdict == FAILS and bend.bends(long_run):
        remark = f"The gap term that gives this order first acts at {bend.shown_onset(long_run)} rounds"
        short = replace(short, verdict="Only at huge horizons", remark=remark)
    return [
        short,
        _order("Theorem 4.4, s = 1", claim, "√T", *_ADVERSARIAL, adversarial, "mo_us", PSEUDO_REGRET),
    ]


def _order(
    name: str, claim: str, rate: str, sweep: str, instances: str, results: Results, policy: str, metric: str
) -> Finding:
    lines = fits(results.filter(algorithm=policy), metric)
    measurements = [f"`{label_name(fit.regime)}`: " * (len(lines) > 1) + f"{growth(fit)}." for fit in lines]
    if "log" in rate:
        measurements.append(f"That of {rate} itself is {exponent_of(rate, lines[0].x):.3f}.")
    verdict = all_of(no_faster(fit, rate) for fit in lines)
    return Finding(
        name, f"{claim} O({rate}).", sweep, f"{instances}; {extent(results)}.", measurements, verdict
    )
