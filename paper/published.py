"""Measure figures that others have published, and write docs/published.md.

python -m paper.published
"""

import math
import sys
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
        return float(self.cell["T"] * self.cell["replicates"])


@dataclass(frozen=True)
class Measured:
    mean: float
    sd: float
    allowance: float
    agrees: bool


def measure(figure: Figure) -> Measured:
    values = simulate(**figure.cell)[figure.column].to_numpy(dtype=float)
    mean, sd, source = values.mean(), values.std(ddof=1), figure.source
    error = math.sqrt(sd**2 / len(values) + (figure.sd or sd) ** 2 / source.runs)
    allowance = ERRORS * error + source.reading * figure.published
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


FIGURES = [*_guan_xu(), *_xu(), *_zimmert_seldin(), *_garivier_cappe(), *_baudry(), *_jun()]

_OPENING = """\
# Published results

Figures from six papers, beside what this package measures in the same settings: {agreeing} of {count} agree.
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


def main() -> None:
    sections, agreeing = [], 0
    for source, figures in groupby(FIGURES, lambda figure: figure.source):
        sections += [f"## {source.credit}", "", source.setting, "", _HEADER]
        for figure in figures:
            found = measure(figure)
            agreeing += found.agrees
            sections.append(_row(figure, found))
            print(sections[-1], flush=True)
        sections.append("")
    opening = _OPENING.format(agreeing=agreeing, count=len(FIGURES), errors=ERRORS)
    PAGE.write_text("\n".join([opening, *sections]), encoding="utf-8")
    sys.exit(0 if agreeing == len(FIGURES) else 1)


if __name__ == "__main__":
    main()
