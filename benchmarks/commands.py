"""Each way in, as a whole process: first with no compiled code on disk, then with it.

python -m benchmarks.commands
"""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

import momab_dist
from benchmarks.timing import figure, print_table, seconds

MOMAB = str(Path(sys.executable).with_name("momab"))
QUICKSTART = Path(__file__).parents[1] / "sweeps" / "quickstart.yaml"
SIMULATE = "import momab_dist; momab_dist.simulate('ucb', 'stochastic', K=5, D=2, T=1000, replicates=32)"
FILES = {
    "tiny.yaml": "{K: 3, D: 2, T: 1000, regime: stochastic, algorithm: [ucb, pareto_ucb]}",
    "search.yaml": "{K: 3, D: 2, T: 1000, space: stochastic, algorithm: ucb, trials: 100}",
    "short.yaml": QUICKSTART.read_text()
    .replace("T: [1e4, 1e5]", "T: 10")
    .replace("replicates: 64", "replicates: 1"),
}


def rows(folder: Path) -> Iterator[list[str]]:
    def timed(name: str, *command: str, compiles: bool = True, out: str | None = None) -> list[str]:
        def run() -> None:
            if out:
                shutil.rmtree(folder / "results" / out, ignore_errors=True)
            environment = os.environ | {"MOMAB_CACHE": str(folder / "cache")}
            subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True)

        shutil.rmtree(folder / "cache", ignore_errors=True)
        cold = seconds(run, repeats=1)
        return [name, figure(cold) if compiles else "", figure(seconds(run, repeats=1 if cold > 15 else 3))]

    for name, text in FILES.items():
        (folder / name).write_text(text)
    yield timed("`momab --help`", MOMAB, "--help", compiles=False)
    yield timed("`momab list`", MOMAB, "list", compiles=False)
    yield timed("`simulate`, 1,000 rounds", sys.executable, "-c", SIMULATE)
    yield timed("`momab sweep`, two tiny cells", MOMAB, "sweep", "tiny.yaml", out="tiny")
    cell = pd.read_parquet(folder / "results" / "tiny" / "runs")["cell"].iloc[0]
    yield timed("`momab replay`, one of their runs", MOMAB, "replay", "results/tiny", cell, "0")
    yield timed("`momab search`, 100 trials", MOMAB, "search", "search.yaml", out="search")
    yield timed("the quickstart at T = 10: its compilation", MOMAB, "sweep", "short.yaml", out="short")
    yield timed("the quickstart's `--dry-run`", MOMAB, "sweep", str(QUICKSTART), "--dry-run", compiles=False)
    yield timed("the quickstart", MOMAB, "sweep", str(QUICKSTART), out="quickstart")
    yield timed("the quickstart again, with nothing to do", MOMAB, "sweep", str(QUICKSTART), compiles=False)
    yield timed("its `momab summary`", MOMAB, "summary", "results/quickstart", compiles=False)
    yield timed("its `momab report`", MOMAB, "report", "results/quickstart", compiles=False)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        print_table(["seconds", "cold", "warm"], rows(Path(folder)))
    warm = seconds(
        lambda: momab_dist.simulate("ucb", "stochastic", K=5, D=2, T=1000, replicates=32), repeats=50
    )
    print(f"In a running process, that `simulate` call of 32 runs takes {figure(warm * 1e3)} ms.")


if __name__ == "__main__":
    main()
