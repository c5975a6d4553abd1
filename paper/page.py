"""The text of docs/paper.md."""

from collections.abc import Iterable
from pathlib import Path

from momab_dist.results.sweeps import Results
from paper.findings import FAILS, HOLDS, MARGIN, Finding

_TEMPLATE = Path(__file__).with_name("template.md")


def page(findings: list[Finding], sweeps: Iterable[Results], long_run: str) -> str:
    cells = [results.cells for results in sweeps]
    by_verdict: dict[str, list[str]] = {}
    for finding in findings:
        by_verdict.setdefault(finding.verdict, []).append(finding.name)
    verdicts = sorted(by_verdict, key=lambda verdict: (verdict in (HOLDS, "Illustrated"), verdict != FAILS))
    return _TEMPLATE.read_text(encoding="utf-8").format(
        runs=sum(some["runs"].sum() for some in cells),
        rounds=sum((some["runs"] * some["T"]).sum() for some in cells) / 1e9,
        exceptions="\n".join(f"- **{verdict}:** {'; '.join(by_verdict[verdict])}." for verdict in verdicts),
        claims="\n\n".join(map(_section, findings)),
        margin=MARGIN,
        long_run=long_run,
    )


def _section(finding: Finding) -> str:
    verdict = f"**{finding.verdict}.**" + (f" {finding.remark}." if finding.remark else "")
    experiment = f"{finding.experiment} ([file](../sweeps/paper/{finding.sweep}.yaml))"
    measurements = "\n".join(f"- {measurement}" for measurement in finding.measurements)
    return "\n\n".join([f"### {finding.name}", f"> {finding.claim}", verdict, experiment, measurements])
