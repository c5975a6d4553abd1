"""How soon the pool starts and stops, and how many tasks a second its driver can hand out.

python -m benchmarks.pool [--quick]
"""

import argparse
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.timing import figure, print_table
from momab_dist.runner.pool import Job, Progress, open_pool

STOP_TARGET_SECONDS = 3.0
ENDLESS = {"K": 10, "D": 3, "T": 10**10, "regime": "stochastic", "algorithm": ["mo_us", "pareto_ucb"]}


class Echo(Job[int, int]):
    def run(self, task: int, progress: Progress) -> int:
        return task


def overheads(tasks: int) -> list[list[str]]:
    began = time.perf_counter()
    with open_pool(Echo(), workers=2) as pool:
        list(pool.run([0]))
        start = time.perf_counter() - began
        list(pool.run(range(500)))
        used = time.process_time()
        list(pool.run(range(tasks)))
        each = (time.process_time() - used) / tasks
        began = time.perf_counter()
    return [
        ["from nothing to a first result", f"{figure(start)} s"],
        ["the driver's CPU time for an empty task", f"{figure(each * 1e3)} ms"],
        ["closing", f"{figure(time.perf_counter() - began)} s"],
    ]


def seconds_to_stop(workers: int, number: int, moment: float) -> float:
    """Signal a sweep with an empty kernel cache, so that the moments fall in start-up, compiling and work."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "endless.yaml").write_text(json.dumps(ENDLESS))
        momab = Path(sys.executable).with_name("momab")
        with subprocess.Popen(
            [momab, "sweep", "endless.yaml", "--workers", str(workers)],
            cwd=folder,
            env=os.environ | {"MOMAB_CACHE": f"{folder}/cache"},
            stderr=subprocess.PIPE,
            start_new_session=True,
        ) as sweep:
            time.sleep(moment)
            began = time.perf_counter()
            os.killpg(sweep.pid, number)
            try:
                _, said = sweep.communicate(timeout=60)
            finally:
                sweep.kill()
        if sweep.returncode != 130 or b"Traceback" in said:
            print(f"\nexit code {sweep.returncode} after a signal at {moment} s:\n{said.decode()}")
        return time.perf_counter() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    quick = parser.parse_args().quick
    print_table(["embedded Ray, 2 workers", "time"], overheads(1000 if quick else 10_000))
    moments = [1.5, 4] if quick else [0.5, 1, 1.5, 2, 3, 4, 6, 12]
    rows = []
    for workers, number in [(0, signal.SIGINT), (2, signal.SIGINT), (2, signal.SIGTERM)]:
        slowest = max(seconds_to_stop(workers, number, moment) for moment in moments)
        rows.append(
            [number.name, str(workers), f"{figure(slowest)} s", figure(slowest / STOP_TARGET_SECONDS)]
        )
    limit = f"share of the {STOP_TARGET_SECONDS:g} s allowed"
    print_table(["signal", "workers", f"slowest stop of {len(moments)}", limit], rows)


if __name__ == "__main__":
    main()
