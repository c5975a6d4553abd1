"""Run benchmarks one after another, and put what each prints into its place in docs/performance.md.

python -m benchmarks [PART ...]
"""

import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
PAGE = ROOT / "docs" / "performance.md"
USUAL = ["headline", "short", "components", "plugins", "commands"]


def place(part: str) -> re.Pattern[str]:
    return re.compile(rf"(?<=<!-- {re.escape(part)} -->\n).*?(?=<!-- end -->)", re.DOTALL)


def main(parts: list[str]) -> None:
    if unknown := [part for part in parts if not place(part).search(PAGE.read_text())]:
        sys.exit(f"docs/performance.md has no part called {unknown[0]}")
    for part in parts:
        print(f"timing {part}", file=sys.stderr)
        printed = subprocess.check_output([sys.executable, "-m", f"benchmarks.{part}"], cwd=ROOT, text=True)
        print(printed)
        section = printed if "| ---" in printed else f"```text\n{printed}```\n"
        before, after = place(part).split(PAGE.read_text(), maxsplit=1)
        PAGE.write_text(before + section + after)


if __name__ == "__main__":
    main(sys.argv[1:] or USUAL)
