"""Time and memory of `momab summary` and `momab report` on a million runs, in many cells and in few.

python benchmarks/analysis.py [--quick] [--keep DIR]
"""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

MOMAB = str(Path(sys.executable).with_name("momab"))
SUMMARY_SECONDS, SUMMARY_GB, REPORT_SECONDS = 10, 2, 15
COMMANDS = [
    ["summary"],
    ["summary", "--format", "csv"],
    ["summary", "--format", "latex"],
    ["summary", "--over", "instance"],
    ["summary", "--metric", "pareto_pseudo_regret"],
    ["report"],
]


def sweeps(runs: int) -> dict[str, str]:
    common = "D: 3\nT: [200, 400]\nalgorithm: [ucb, exp3p]\n"
    return {
        "cells of 32": f"{common}K: [5, 10]\nregime: {{name: stochastic, instances: {-(-runs // 256)}}}\n"
        "replicates: 32",
        "4 cells": f"{common}K: 10\nregime: stochastic\nreplicates: {runs // 4}",
    }


def measure(*arguments: str) -> tuple[float, float, float]:
    """Seconds, CPU seconds and peak gigabytes of a whole process."""
    start = time.perf_counter()
    process = subprocess.Popen([MOMAB, *arguments], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"momab {' '.join(arguments)} failed")
    gigabytes = usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e9 / 1024)
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, gigabytes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a fiftieth of the runs")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the datasets here, for the next time")
    options = parser.parse_args()
    runs = 20_000 if options.quick else 1_000_000
    with TemporaryDirectory() as scratch:
        for name, text in sweeps(runs).items():
            out, file = Path(options.keep or scratch, f"{runs} runs in {name}"), Path(scratch, "sweep.yaml")
            file.write_text(text)
            measure("sweep", str(file), "--out", str(out))
            print(f"{out.name:<40}{'s':>7}{'CPU s':>7}{'GB':>6}  of target")
            for command, *rest in COMMANDS:
                seconds, cpu, gigabytes = measure(command, str(out), *rest)
                ratios = f"{seconds / REPORT_SECONDS:.2f}× time"
                if command == "summary":
                    ratios = f"{seconds / SUMMARY_SECONDS:.2f}× time, {gigabytes / SUMMARY_GB:.2f}× memory"
                label = " ".join([command, *rest])
                print(f"{label:<40}{seconds:>7.1f}{cpu:>7.1f}{gigabytes:>6.2f}  {ratios}", flush=True)


if __name__ == "__main__":
    main()
