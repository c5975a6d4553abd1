"""How long a sweep file of 100,000 cells takes to read, check and digest, with each axis as the long one.

python benchmarks/expand.py [--quick]
"""

import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from momab_dist.config.sweep import read_sweep

TARGET_SECONDS_PER_CELL = 2 / 100_000


def grids(cells: int) -> dict[str, dict[str, str]]:
    steps = [n / cells for n in range(1, cells + 1)]
    return {
        "instances": {"regime": f"{{name: stochastic, instances: {cells}}}"},
        "T": {"T": str(list(range(1, cells + 1)))},
        "a policy's parameter": {"algorithm": f"{{name: ucb, alpha: {steps}}}"},
        "an attack's parameter": {"adversary": f"{{name: ucb_attack, delta0: {steps}}}"},
        "all of them": {
            "K": str(list(range(3, 13))),
            "T": str(list(range(100, 110))),
            "regime": f"{{name: stochastic, instances: {cells // 1000}}}",
            "adversary": "[none, ucb_attack]",
            "algorithm": "[mo_ks, {name: ucb, alpha: [1, 2, 3, 4]}]",
        },
    }


def main() -> None:
    cells = 10_000 if "--quick" in sys.argv else 100_000
    base = {"K": 3, "D": 2, "T": 1000, "regime": "stochastic", "algorithm": "ucb"}
    read_sweep(base)
    print(f"{'long axis':<24}{'cells':>9}{'CPU s':>8}{'of target':>11}")
    with TemporaryDirectory() as folder:
        file = Path(folder, "sweep.yaml")
        for name, grid in grids(cells).items():
            file.write_text("".join(f"{key}: {value}\n" for key, value in (base | grid).items()))
            start = time.process_time()
            count = len(read_sweep(file).cells)
            seconds = time.process_time() - start
            print(f"{name:<24}{count:>9,}{seconds:>8.2f}{seconds / count / TARGET_SECONDS_PER_CELL:>10.2f}×")


if __name__ == "__main__":
    main()
