"""The default search on the known worst cases, and beside Optuna's plain samplers at equal time."""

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

ROWS: dict[str, tuple[dict[str, Any], int]] = {
    "uniform": ({"K": 5, "space": "stochastic"}, 3200),
    "pareto_ucb": ({"K": 5, "space": "stochastic"}, 1434),
    "ucb": ({"K": 3, "space": {"name": "adversarial", "phases": 4}}, 1895),
}
"""Each policy's space, and its target: the mean Pareto regret of the worst instance known beforehand."""
PLAIN = {"TPE": TPESampler, "CMA-ES": CmaEsSampler, "random": RandomSampler}


def search_file(policy: str, seed: int) -> dict[str, Any]:
    return {"algorithm": policy, "D": 2, "T": 4000, "seed": seed} | ROWS[policy][0]


def default(policy: str, seed: int, trials: int | None) -> tuple[float, float]:
    """The confirmed regret, and the seconds that all of `run_search` took in one process."""
    with tempfile.TemporaryDirectory() as out:
        began = time.perf_counter()
        outcome = run_search(search_file(policy, seed) | {"trials": trials}, out, workers=0, progress=False)
        return outcome.findings[0].score.value, time.perf_counter() - began


def plain(policy: str, sampler: str, seed: int, seconds: float) -> float:
    """One ordinary study, with 32 shared runs a trial. Its best trial is scored as the default's is."""
    (search,), _ = read_search(search_file(policy, seed))
    evaluator, space = Evaluator(search.problem, Restorer({}), lambda rounds: None), search.space

    def regret(trial: optuna.Trial) -> float:
        unit = np.array([trial.suggest_float(dimension.name, 0, 1) for dimension in space.dimensions])
        return evaluator.value(space.changes(space.point(unit)), Stage.SEARCH, 0)

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(direction="maximize", sampler=PLAIN[sampler](seed=seed))
    study.optimize(regret, timeout=seconds)
    return evaluator.score(space.changes(space.point(np.array(list(study.best_params.values())))))[0].value


def spread(values: list[float]) -> str:
    return f"{median(values):,.0f} ({min(values):,.0f} to {max(values):,.0f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="one seed and few trials")
    quick = parser.parse_args().quick
    seeds, plain_seeds, trials = (range(1), range(1), 100) if quick else (range(5), range(2), None)
    for policy in ROWS:
        default(policy, 0, 1)  # fills the cache of compiled code

    with ProcessPoolExecutor(usable_cores(), get_context("spawn")) as pool:
        ours = {policy: [pool.submit(default, policy, seed, trials) for seed in seeds] for policy in ROWS}
        found = {policy: [future.result()[0] for future in ours[policy]] for policy in ROWS}
        seconds = {policy: median(future.result()[1] for future in ours[policy]) for policy in ROWS}
        others = {
            (policy, sampler): [pool.submit(plain, policy, sampler, s, seconds[policy]) for s in plain_seeds]
            for policy in ROWS
            for sampler in PLAIN
        }
        theirs = {key: [future.result() for future in futures] for key, futures in others.items()}

    print("Confirmed mean Pareto regret at T = 4,000 and D = 2, with default settings, on one core.\n")
    print_table(
        ["policy", "target", "found, by seed", "seeds within 5% or above", "seconds"],
        (
            [
                policy,
                f"{target:,}",
                " / ".join(f"{value:,.0f}" for value in found[policy]),
                f"{sum(value >= 0.95 * target for value in found[policy])} of {len(seeds)}",
                f"{seconds[policy]:.0f}",
            ]
            for policy, (_, target) in ROWS.items()
        ),
    )
    print(
        f"Optuna's plain samplers, in as many seconds: median and range over {len(plain_seeds)} seeds. "
        "The default's seconds include its own random search and its confirmation.\n"
    )
    print_table(
        ["policy", "default", *PLAIN, "default / random"],
        (
            [
                policy,
                spread(found[policy]),
                *(spread(theirs[policy, sampler]) for sampler in PLAIN),
                f"{median(found[policy]) / median(theirs[policy, 'random']):.1f}",
            ]
            for policy in ROWS
        ),
    )


if __name__ == "__main__":
    main()
