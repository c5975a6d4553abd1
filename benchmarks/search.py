"""The default search on the best known worst cases, seed by seed, and beside Optuna's plain samplers."""

import argparse
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from statistics import median
from typing import Any

import numpy as np
import optuna
from optuna.samplers import CmaEsSampler, RandomSampler, TPESampler

from benchmarks.timing import print_table
from momab_dist import run_search
from momab_dist.config.cell import Restorer
from momab_dist.runner.pool import usable_cores
from momab_dist.search.evaluator import Evaluator, Stage
from momab_dist.search.file import read_search

_PHASES = {"K": 3, "space": {"name": "adversarial", "phases": 4}}
ROWS: dict[str, tuple[dict[str, Any], int]] = {
    "`ucb`, adversarial": (_PHASES | {"algorithm": "ucb"}, 2598),
    "`pareto_ucb`, adversarial": (_PHASES | {"algorithm": "pareto_ucb"}, 2579),
    "`pareto_ucb`, stochastic": ({"K": 5, "space": "stochastic", "algorithm": "pareto_ucb"}, 1532),
}
"""Each search, and the mean Pareto regret of the worst instance that was known beforehand."""
PLAIN = {"TPE": TPESampler, "CMA-ES": CmaEsSampler, "random": RandomSampler}


def search_file(row: str, seed: int) -> dict[str, Any]:
    return {"D": 2, "T": 4000, "seed": seed} | ROWS[row][0]


def default(row: str, seed: int, trials: int | None) -> tuple[float, float]:
    """The confirmed regret, and the seconds that all of `run_search` took, Ray's start included."""
    with tempfile.TemporaryDirectory() as out:
        began = time.perf_counter()
        outcome = run_search(search_file(row, seed) | {"trials": trials}, out, progress=False)
        return outcome.findings[0].score.value, time.perf_counter() - began


def plain(row: str, sampler: str, seconds: float) -> float:
    """One ordinary study, with 32 shared runs a trial. Its best trial is scored as the default's is."""
    (search,), _ = read_search(search_file(row, 0))
    evaluator, space = Evaluator(search.problem, Restorer({}), lambda rounds: None), search.space

    def regret(trial: optuna.Trial) -> float:
        unit = np.array([trial.suggest_float(dimension.name, 0, 1) for dimension in space.dimensions])
        return evaluator.value(space.changes(space.point(unit)), Stage.SEARCH, range(1))

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(direction="maximize", sampler=PLAIN[sampler](seed=0))
    study.optimize(regret, timeout=seconds)
    best = space.point(np.array(list(study.best_params.values())))
    return evaluator.score(space.changes(best)).objective.value


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="one seed and few trials")
    seeds, trials = (range(1), 30) if parser.parse_args().quick else (range(10), None)
    cores = usable_cores()
    for row in ROWS:
        default(row, 0, 1)  # fills the cache of compiled code
    ours = {row: np.array([default(row, seed, trials) for seed in seeds]).T for row in ROWS}
    seconds = {row: median(ours[row][1]) for row in ROWS}
    with ProcessPoolExecutor(cores, get_context("spawn")) as pool:
        futures = {
            row: [pool.submit(plain, row, name, cores * seconds[row]) for name in PLAIN] for row in ROWS
        }
        theirs = {row: [f"{future.result():,.0f}" for future in futures[row]] for row in ROWS}

    print_table(
        ["search", "best known", "least", "median", "greatest", "seeds at 98%", "seconds", *PLAIN],
        (
            [
                row,
                f"{known:,}",
                *(f"{value:,.0f}" for value in np.quantile(ours[row][0], [0, 0.5, 1])),
                f"{(ours[row][0] >= 0.98 * known).sum()} of {len(seeds)}",
                f"{seconds[row]:.0f}",
                *theirs[row],
            ]
            for row, (_, known) in ROWS.items()
        ),
    )


if __name__ == "__main__":
    main()
