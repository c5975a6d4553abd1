"""How sweeps scale with cells and workers, and how much one driver can take in.

    python benchmarks/scale.py [--quick] [tiny] [cells] [runs] [workers] [intake]

Run it on an idle machine. Each figure is printed beside its target, which `--quick` sizes need not meet.
"""

import argparse
import json
import math
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple

from momab_dist.config.sweep import read_sweep
from momab_dist.engine.runs import RUNS_TOGETHER, simulate_runs
from momab_dist.runner.pool import Progress, Status, open_pool
from momab_dist.store.runs import RunSet
from momab_dist.sweep.driver import SweepCommand
from momab_dist.sweep.feeder import Feeder
from momab_dist.sweep.job import SweepJob
from momab_dist.sweep.packing import Unit
from momab_dist.sweep.snapshots import SnapshotKeeper
from momab_dist.sweep.workload import missing

POLICIES = ["ucb", "exp3p", "mo_us", "pareto_ucb"]
ORDINARY = {"K": 10, "D": 3, "T": 10**6, "regime": "stochastic", "algorithm": POLICIES}
TINY = {"K": 3, "D": 2, "T": 1000, "replicates": 32, "regime": "stochastic", "algorithm": POLICIES}
MEASURED = """
import atexit, resource, sys
from momab_dist.cli import main
unit = 1 if sys.platform == "darwin" else 1024
atexit.register(lambda: print(unit * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss))
main()
"""


class Timing(NamedTuple):
    seconds: float
    megabytes: float
    output: str
    log: str


def sweep(folder: Path, grid: dict[str, Any], *options: str) -> Timing:
    """A whole `momab sweep` process, and the peak memory of that process alone."""
    folder.mkdir(exist_ok=True)
    (folder / "grid.yaml").write_text(json.dumps(grid))
    command = [sys.executable, "-c", MEASURED, "sweep", "grid.yaml", *options]
    began = time.perf_counter()
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if result.returncode:
        sys.exit(result.stderr)
    return Timing(
        time.perf_counter() - began, int(result.stdout.split()[-1]) / 1e6, result.stdout, result.stderr
    )


def tiny(scratch: Path, quick: bool) -> None:
    best = min(sweep(scratch / f"tiny{attempt}", TINY).seconds for attempt in range(1 if quick else 5))
    print(f"a tiny warm sweep, whole process: {best:.2f} s (target 2.5)")


def cells(scratch: Path, quick: bool) -> None:
    timings = []
    for count in (1000, 10_000) if quick else (10_000, 100_000):
        regime = {"name": "stochastic", "instances": count // len(POLICIES)}
        grid = TINY | {"regime": regime, "checkpoints": 1}
        first, again = (sweep(scratch / f"cells{count}", grid) for _ in range(2))
        if "nothing to do" not in again.log:
            sys.exit(again.log)
        print(
            f"{count:,} cells: {first.seconds:.1f} s, driver {first.megabytes:.0f} MB; "
            f"again: {again.seconds:.1f} s"
        )
        timings.append(first)
    small, large = timings
    print(
        f"  ten times the cells take {large.seconds / small.seconds:.1f} times as long and "
        f"{large.megabytes / small.megabytes:.1f} times the memory (targets at 100,000: 30 s, 1500 MB, 10 s)"
    )


def runs(scratch: Path, quick: bool) -> None:
    for count in (250_000, 1_000_000) if quick else (1_000_000, 4_000_000):
        grid = TINY | {"T": 20, "algorithm": "ucb", "replicates": count}
        timing = sweep(scratch / f"runs{count}", grid, "--workers", "2")
        print(f"{count:,} runs of one cell: driver {timing.megabytes:.0f} MB (target: no growth)")


def bare_seconds(grid: dict[str, Any]) -> float:
    """The engine alone, in this process."""
    setups = [cell.setup() for cell in read_sweep(grid).cells]
    began = time.perf_counter()
    for setup in setups:
        simulate_runs(setup, range(grid["replicates"]))
    return time.perf_counter() - began


def workers(scratch: Path, quick: bool) -> None:
    """A sweep that keeps one worker busy for four minutes, and so two for two."""
    bare_seconds(TINY)
    blocks = round((10 if quick else 240) / bare_seconds(ORDINARY | {"replicates": RUNS_TOGETHER}))
    grid = ORDINARY | {"replicates": RUNS_TOGETHER * max(2, blocks + blocks % 2)}
    half = grid | {"replicates": grid["replicates"] // 2}
    one, two = (sweep(scratch / f"workers{n}", grid, "--workers", str(n)).seconds for n in (1, 2))
    print(f"1 worker {one:.1f} s, 2 workers {two:.1f} s: {one / two:.2f} times the throughput (target 1.85)")
    bare, whole = bare_seconds(half), sweep(scratch / "overhead", half, "--workers", "1").seconds
    print(
        f"engine alone {bare:.1f} s, the whole command on 1 worker {whole:.1f} s: "
        f"start-up, Ray and Parquet add {whole / bare - 1:.1%} (target 5%)"
    )


class Instant(SweepJob):
    """Answers every unit with the rows of the first, played to a short horizon, to keep the driver busy."""

    played = None

    def run(self, task: Any, progress: Progress) -> Any:
        if self.played is None and isinstance(task, Unit):
            spec = json.dumps(json.loads(task.batches[0].spec) | {"T": 5000}, separators=(",", ":"))
            short = Unit([batch._replace(spec=spec, T=5000) for batch in task.batches], math.inf)
            self.played = super().run(short, progress)
            self.played.timings = [time._replace(seconds=time.work / 1e9) for time in self.played.timings]
        return self.played


def intake(scratch: Path, quick: bool) -> None:
    """The driver's CPU time, in all its threads, for the units that it would give a pool of 1,000."""
    for T in (10**5, 10**6, 10**7):
        grid = ORDINARY | {"T": T, "algorithm": "exp3p", "replicates": RUNS_TOGETHER}
        bare_seconds(grid | {"T": 10})
        run_seconds = bare_seconds(grid) / RUNS_TOGETHER
        command, stored = SweepCommand(grid, scratch / f"intake{T}", None, None), RunSet()
        batches = missing(dict.fromkeys(command.assigned, range(10**12)), stored, stored)
        feeder = Feeder(command, command.cells, batches, stored, SnapshotKeeper(command.folder, [], stored))
        with open_pool(Instant({}, scratch), workers=1) as pool:
            feeder.feed(limited(pool, 2))
            runs, began = feeder.runs, time.process_time()
            with feeder:
                feeder.feed(limited(pool, 30 if quick else 200))
            rate = (feeder.runs - runs) / (time.process_time() - began)
        print(
            f"K = 10, D = 3, T = {T:,}: the driver takes in {rate:,.0f} rows a second of CPU, "
            f"and a worker makes {1 / run_seconds:,.0f}. "
            f"Projection: one core feeds {rate * run_seconds:,.0f} (target 1,000)"
        )


def limited(pool: Any, count: int) -> Any:
    """`pool`, drawing only `count` tasks in all, and claiming to have 1,000 workers."""
    tickets = iter(range(count))
    return SimpleNamespace(
        run=lambda tasks: pool.run(task for _, task in zip(tickets, tasks, strict=False)),
        workers=SimpleNamespace(status=lambda: Status(1000, 1000, 0)),
    )


def main() -> None:
    parts = {part.__name__: part for part in (tiny, cells, runs, workers, intake)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(parts)}; all by default")
    parser.add_argument("--quick", action="store_true")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"no such part: {', '.join(unknown)}")
    with tempfile.TemporaryDirectory() as scratch:
        sweep(Path(scratch, "compile"), TINY)
        for name in arguments.parts or parts:
            parts[name](Path(scratch), arguments.quick)


if __name__ == "__main__":
    main()
