"""The files and the versions that made the results."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from momab_dist.store.findings import Finding
from momab_dist.store.plans import Plan
from momab_dist.text import counted

_MOST_LETTERS = 20_000


@dataclass(frozen=True)
class Origin:
    """A sweep or search file that made some of the results, and the versions that ran it."""

    name: str
    time: datetime
    versions: dict[str, str]
    text: str


def origins_of_plans(plans: Sequence[Plan]) -> list[Origin]:
    """Newest first."""
    return [
        Origin(
            f"{plan.name}, {counted(plan.cells.num_rows, 'cell')}", plan.time, plan.versions, _cut(plan.text)
        )
        for plan in reversed(plans)
    ]


def origins_of_findings(findings: Sequence[Finding]) -> list[Origin]:
    """Newest first, with one entry for the searches of one file."""
    by_time = sorted(findings, key=lambda found: found.time)
    last = {(found.text, *found.versions.items()): found for found in by_time}
    return [
        Origin("search", found.time, found.versions, _cut(found.text)) for found in reversed(last.values())
    ]


def _cut(text: str) -> str:
    rest = len(text) - _MOST_LETTERS
    return text if rest <= 0 else f"{text[:_MOST_LETTERS]}\n[and {counted(rest, 'more character')}]"
