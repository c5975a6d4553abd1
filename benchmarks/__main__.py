"""Run benchmarks one after another, and put what each prints into its place on one of the `PAGES`.

python -m benchmarks [PART ...]
"""

import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
PAGES = ROOT / "docs" / "performance.md", ROOT / "benchmarks" / "README.md"
USUAL = ["headline", "short", "components", "plugins", "commands"]


def place(part: str) -> re.Pattern[str]:
    return re.compile(rf"(?<=<!-- {re.escape(part)} -->\n).*?(?=<!-- end -->)", re.DOTALL)


def main(parts: list[str]) -> None:
    pages = {part: page for part in parts for page in PAGES if place(part).search(page.read_text())}
    if unknown := [part for part in parts if part not in pages]:
        sys.exit(f"there is no benchmark called {unknown[0]}")
    for part in parts:
        print(f"timing {part}", file=sys.stderr)
        printed = subprocess.check_output([sys.executable, "-m", f"benchmarks.{part}"], cwd=ROOT, text=True)
        print(printed)
        section = printed if "| ---" in printed else f"```text\n{printed}```\n"
        before, after = place(part).split(pages[part].read_text(), maxsplit=1)
        pages[part].write_text(before + section + after)


if __name__ == "__main__":
    main(sys.argv[1:] or USUAL)
