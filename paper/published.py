"""Measure figures that others have published, and write docs/published.md.

python -m paper.published [COVBOOST.csv]

The means of the COV-BOOST trial are not ours to hand on. Without that file, its section stays as it is.
"""

import math
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from momab_dist import simulate

PAGE = Path(__file__).parents[1] / "docs" / "published.md"
ERRORS = 3  # standard errors of the difference within which two figures agree


@dataclass(frozen=True)
class Source:
    credit: str
    setting: str
    runs: float
    """How many runs the source averaged; infinite where reading a plot is the greater error."""
    reading: float = 0.0
    """The share by which a value read from a plot may be off."""
    margin: float = 0.0
    """The same as an amount."""


@dataclass(frozen=True)
class Figure:
    source: Source
    what: str
    published: float
    cell: dict[str, Any]
    """The arguments of `simulate`."""
    column: str = "stochastic_pareto_regret"
    sd: float | None = None
    """Between the source's runs, if it says. If not, ours stands in."""

    @property
    def rounds(self) -> float:
        length = self.published if self.column == "stopping_time" else self.cell["T"]
        return float(length * self.cell["replicates"])


@dataclass(frozen=True)
class Measured:
    mean: float
    sd: float
    allowance: float
    agrees: bool


def measure(figure: Figure) -> Measured:
    rows = simulate(**figure.cell)
    if figure.column == "stopping_time" and not rows["stopped"].all():
        raise RuntimeError(f"some runs of {figure.what} hit the cap")
    values = rows[figure.column].to_numpy(dtype=float)
    mean, sd, source = values.mean(), values.std(ddof=1), figure.source
    error = math.sqrt(sd**2 / len(values) + (figure.sd or sd) ** 2 / source.runs)
    allowance = ERRORS * error + source.reading * figure.published + source.margin
    return Measured(mean, sd, allowance, abs(mean - figure.published) <= allowance)


def _cell(algorithm: Any, means: Any, T: int, replicates: int, sigma: float = 0) -> dict[str, Any]:
    noise = {"noise": "gaussian", "sigma": sigma} if sigma else {}
    regime = {"name": "stochastic", "means": np.reshape(means, (len(means), -1))} | noise
    return {"algorithm": algorithm, "regime": regime, "T": T, "replicates": replicates}


def _guan_xu() -> list[Figure]:
    source = Source(
        "Guan & Xu 2026 (arXiv 2604.07096)",
        "Regret at T = 10⁶ on 20 arms: (.8, .25), (.25, .8), m arms at (.05, .8 − d) and the rest at "
        "(.05, .05). `pareto_ucb` has offset = ln(4DK)/4. Published as the mean ± sd of 20 runs.",
        runs=20,
    )
    pareto_ucb = {"name": "pareto_ucb", "offset": math.log(4 * 2 * 20) / 4}
    figures = []
    for d, m, name, mean, sd in [
        (0.12, 1, "pareto_ucb", 2490, 47),
        (0.12, 1, "width_guided", 458, 27),
        (0.02, 8, "pareto_ucb", 6997, 396),
        (0.02, 8, "width_guided", 304, 13),
    ]:
        means = [(0.8, 0.25), (0.25, 0.8), *[(0.05, 0.8 - d)] * m, *[(0.05, 0.05)] * (18 - m)]
        cell = _cell(pareto_ucb if name == "pareto_ucb" else name, means, 10**6, 128)
        figures.append(Figure(source, f"`{name}`, d = {d}, m = {m}", mean, cell, sd=sd))
    return figures


def _zimmert_seldin() -> list[Figure]:
    source = Source(
        "Zimmert & Seldin, JMLR 22, Figure 1",
        "Regret at T = 10⁴ with one arm at .5625 and seven at .4375. Means of 100 runs, read from the plot "
        "to within 10%.",
        runs=100,
        reading=0.1,
    )
    return [
        Figure(source, what, published, _cell(algorithm, [0.5625] + [0.4375] * 7, 10**4, 512))
        for what, algorithm, published in [
            ("`thompson`", "thompson", 107),
            ("`tsallis_inf`, rv", {"name": "tsallis_inf", "estimator": "rv"}, 164),
            ("`tsallis_inf`, iw", {"name": "tsallis_inf", "estimator": "iw"}, 294),
            ("`ucb`, alpha = 1.5", {"name": "ucb", "alpha": 1.5}, 414),
            ("`exp3`", "exp3", 371),
        ]
    ]


def _garivier_cappe() -> list[Figure]:
    source = Source(
        "Garivier & Cappé, COLT 2011, Figure 1",
        "Pulls of the worse arm by T = 20,000, with arms at .9 and .8. Read from the plot; we allow 2%.",
        runs=math.inf,
        reading=0.02,
    )
    return [
        Figure(source, what, published, _cell(algorithm, [0.9, 0.8], 20_000, 1024), "target_pulls")
        for what, algorithm, published in [
            ("`kl_ucb`", "kl_ucb", 175.5),
            ("`ucb`, alpha = 0.5", {"name": "ucb", "alpha": 0.5}, 362.3),
        ]
    ]


def _baudry() -> list[Figure]:
    source = Source(
        "Baudry, Kaufmann & Maillard, NeurIPS 2020",
        "Regret of `thompson` at T = 20,000. Means of 5,000 runs. On the Gaussian arms a few runs lose "
        "thousands, so even that many leave the mean uncertain.",
        runs=5000,
    )
    return [
        Figure(source, "Bernoulli arms .8 and .9", 11.2, _cell("thompson", [0.8, 0.9], 20_000, 2048)),
        Figure(source, "Gaussian arms .5 and 0, σ = 1", 24.4, _cell("thompson", [0.5, 0], 20_000, 16384, 1)),
    ]


def _jun() -> list[Figure]:
    source = Source(
        "Jun, Li, Ma & Zhu, NeurIPS 2018, Figure 2",
        "The cost of `ucb_attack` by T = 10⁷ against `ucb` with alpha = 9σ², on Gaussian arms at 1 and 0 "
        "(the gap is inferred). Read from the plot by eye, to within 15%.",
        runs=100,
        reading=0.15,
    )
    figures = []
    for sigma, delta0, cost in [(0.1, 0.1, 150), (0.1, 0.2, 27), (0.5, 0.1, 3550)]:
        cell = _cell({"name": "ucb", "alpha": 9 * sigma**2}, [1, 0], 10**7, 128, sigma)
        cell["adversary"] = {"name": "ucb_attack", "delta0": delta0}
        figures.append(Figure(source, f"σ = {sigma}, delta0 = {delta0}", cost, cell, "attack_cost"))
    return figures


def _xu() -> list[Figure]:
    source = Source(
        "Xu 2026, Balanced Sampling in Stochastic Multi-objective Bandits, Table 1",
        "`kl_unfairness` at T = 5,000, on `drugan6` and on six arms at (.6, .1), (.4, .2), (.3, .5), "
        "(.1, .8), (.2, .2) and (.1, .1). Means of 240 runs.",
        runs=240,
    )
    spread = [(0.6, 0.1), (0.4, 0.2), (0.3, 0.5), (0.1, 0.8), (0.2, 0.2), (0.1, 0.1)]
    drugan = {"regime": {"name": "stochastic", "benchmark": "drugan6"}}
    return [
        Figure(source, what, published, _cell(name, spread, 5000, 1024) | regime, "kl_unfairness")
        for what, name, regime, published in [
            ("`pareto_ucb` on `drugan6`", "pareto_ucb", drugan, 0.3291),
            ("`pareto_ucb` on the six arms", "pareto_ucb", {}, 0.1116),
            ("`pareto_thompson` on the six arms", "pareto_thompson", {}, 0.0222),
        ]
    ]


def _kone_2023() -> list[Figure]:
    source = Source(
        "Kone, Kaufmann & Richert, NeurIPS 2023, Table 2",
        "The `stopping_time` of `ape` with k = 1, delta = .1, epsilon = .005 and `union_bound: false`, on "
        "five arms with uniform means. Means over 2,000 instances, with one run each. The tail is heavy.",
        runs=2000,
    )
    ape = {"name": "ape", "k": 1, "epsilon": 0.005, "union_bound": False}
    regime = {"name": "stochastic", "front": "random", "instance": "per_run"}
    cell = {"algorithm": ape, "regime": regime, "K": 5, "T": 10**9, "replicates": 20_000}
    return [
        Figure(source, f"D = {D}", published, cell | {"D": D}, "stopping_time")
        for D, published in [(2, 811), (8, 119)]
    ]


def _saerens() -> list[Figure]:
    source = Source(
        "Saerens et al., on an instance of Kone, Kaufmann & Richert 2024",
        "The share of `correct` answers at T = 1,000, on Gaussian arms with σ = ¼ at (.4, .75), (.75, .4), "
        "and for i = 1 … 4 both (.45 + .2^i, .35 − .2^i) and (.1 + .2^i, .7 − .2^i). Read from the plot by "
        "eye, to within .07.",
        runs=math.inf,
        margin=0.07,
    )
    means = [(0.4, 0.75), (0.75, 0.4)]
    means += [(x + 0.2**i, y - 0.2**i) for i in range(1, 5) for x, y in [(0.45, 0.35), (0.1, 0.7)]]
    return [
        Figure(source, what, published, _cell(algorithm, means, 1000, 4096, 0.25), "correct")
        for what, algorithm, published in [
            ("`ege`, rejects", "ege", 0.92),
            ("`ege`, halving", {"name": "ege", "schedule": "halving"}, 0.8),
            ("`round_robin`", "round_robin", 0.82),
        ]
    ]


COVBOOST = Source(
    "Kone, Jourdan & Kaufmann 2025, on the COV-BOOST trial",
    "The `stopping_time` with `bonus: lil` and delta = .01, on the log immune responses to 20 booster "
    "schedules (Munro et al., Lancet 2021), as Kone, Kaufmann & Richert 2023 tabulate them. The noise is "
    "Gaussian, with variances .704, .828 and 1.537. The source marks these means in its figures; we allow "
    "2%. To measure them, put that table in a file with the columns `obj1`, `obj2` and `obj3`, and run "
    "`make published COVBOOST=FILE`.",
    runs=math.inf,
    reading=0.02,
)


def covboost_regime(file: str) -> dict[str, Any]:
    noise = {"noise": "gaussian", "sigmas": np.sqrt([0.704, 0.828, 1.537]).tolist()}
    return {"name": "stochastic", "file": Path(file).resolve(), "columns": ["obj1", "obj2", "obj3"]} | noise


def _kone_2025(file: str) -> list[Figure]:
    cell = {"regime": covboost_regime(file), "T": 10**7, "replicates": 1024}
    return [
        Figure(
            COVBOOST,
            f"`{name}`",
            published,
            cell | {"algorithm": {"name": name, "bonus": "lil", "delta": 0.01}},
            "stopping_time",
        )
        for name, published in [("ape", 32_277), ("pareto_elimination", 45_711)]
    ]


FIGURES = [*_guan_xu(), *_xu(), *_zimmert_seldin(), *_garivier_cappe(), *_baudry(), *_jun()]
FIGURES += [*_kone_2023(), *_saerens()]

_OPENING = """\
# Published results

Figures from nine papers, beside what this package measures in the same settings: {agreeing} of {count} agree.
`make published` measures them all and writes this page. The test suite repeats the quick ones.

Regret is `stochastic_pareto_regret`, rewards are Bernoulli unless said, and the seed is 0. Measured values
are the mean ± sd over runs. Two figures agree if they differ by no more than the allowance: {errors} standard
errors of the difference, plus the error of reading a plot.
"""
_HEADER = "| | published | measured | runs | difference | allowance | agree |\n|---|--:|--:|--:|--:|--:|---|"


def _row(figure: Figure, found: Measured) -> str:
    digits = 4 if figure.published < 1 else 1 if figure.published < 100 or figure.published % 1 else 0
    cells = [
        figure.what,
        f"{figure.published:,}" + (f" ± {figure.sd}" if figure.sd else ""),
        f"{found.mean:,.{digits}f} ± {found.sd:,.{digits}f}",
        f"{figure.cell['replicates']:,}",
        f"{found.mean / figure.published - 1:+.1%}".replace("-", "−"),
        f"{found.allowance / figure.published:.1%}",
        "yes" if found.agrees else "**no**",
    ]
    return f"| {' | '.join(cells)} |"


def _section(source: Source, figures: Iterable[Figure]) -> str:
    rows = []
    for figure in figures:
        rows.append(_row(figure, measure(figure)))
        print(rows[-1], flush=True)
    return "\n".join([f"## {source.credit}", "", source.setting, "", _HEADER, *rows, ""])


def main(covboost: str | None = None) -> None:
    sections = [_section(*group) for group in groupby(FIGURES, lambda figure: figure.source)]
    if covboost:
        sections.append(_section(COVBOOST, _kone_2025(covboost)))
    else:
        print("COV-BOOST was not measured again, since no file was given")
        sections.append("".join(PAGE.read_text(encoding="utf-8").partition(f"## {COVBOOST.credit}")[1:]))
    text = "\n".join(sections)
    agreeing, missed = text.count("| yes |"), text.count("| **no** |")
    opening = _OPENING.format(agreeing=agreeing, count=agreeing + missed, errors=ERRORS)
    PAGE.write_text(f"{opening}\n{text}", encoding="utf-8")
    sys.exit(1 if missed else 0)


if __name__ == "__main__":
    main(*sys.argv[1:2])
