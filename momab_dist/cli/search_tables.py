"""The findings of one study, arranged for reading."""

from collections.abc import Sequence

from momab_dist.analysis.formats import one_line
from momab_dist.analysis.layout import MISSING, Layout, number, search_interval, setting
from momab_dist.store.findings import Finding


def by_study(findings: Sequence[Finding]) -> list[list[Finding]]:
    """A study's searches part where they met other versions of a data file, an adversary or a rival."""
    studies: dict[tuple[str, ...], list[Finding]] = {}
    for found in findings:
        studies.setdefault((found.study, found.space, found.adversary, found.objective), []).append(found)
    return list(studies.values())


def all_tables(findings: Sequence[Finding]) -> list[Layout]:
    return [table for study in by_study(findings) for table in tables(study)]


def tables(findings: list[Finding]) -> list[Layout]:
    """The scores, and the cross table if any worst case was played by another algorithm."""
    crossed = any(len(found.cross) > 1 for found in findings)
    return [scores(findings), cross_table(findings)] if crossed else [scores(findings)]


def scores(findings: list[Finding]) -> Layout:
    first = findings[0]
    title = setting({name: getattr(first, name) for name in ("K", "D", "T", "space", "adversary")})
    rows = []
    notes: list[str] = []
    for found in findings:
        bound = MISSING
        if found.bound:
            other = "" if found.bound.statistic == found.objective else f"on {found.bound.statistic} only: "
            notes.append(f"[{len(notes) + 1}] {other}{found.bound.source}")
            bound = f"{number(found.bound.value)} [{len(notes)}]"
        score, random = found.score, number(found.random.value) if found.random else MISSING
        interval = search_interval(score, found.statistic)
        rows.append([found.algorithm, number(score.value), interval, random, bound, f"{found.trials:,}"])
    return Layout(
        title=title,
        spans=[("", 1), (f"{first.objective} on {first.score.runs:,} new runs", 3), ("", 2)],
        columns=["algorithm", "worst found", "95% CI", "random search", "proven bound", "trials"],
        blocks=[("", rows)],
        notes=notes,
    )


def cross_table(findings: list[Finding]) -> Layout:
    labels = list(dict.fromkeys(label for found in findings for label in found.cross))
    rows = [
        [found.algorithm, *(number(found.cross[x].value) if x in found.cross else MISSING for x in labels)]
        for found in findings
    ]
    return Layout(
        title="",
        spans=[("", 1), (f"{findings[0].statistic} of", len(labels))],
        columns=["on the worst case of", *map(one_line, labels)],
        blocks=[("", rows)],
        notes=[
            f"{own.algorithm} does worse on the worst case of {other.algorithm} than on its own: "
            "give that as `start`, or raise `trials`"
            for own in findings
            if (other := _worse_elsewhere(own, findings))
        ],
    )


def _worse_elsewhere(own: Finding, findings: list[Finding]) -> Finding | None:
    if own.objective != own.statistic:  # it maximised a difference, which the table does not show
        return None
    worst = max((f for f in findings if own.algorithm in f.cross), key=lambda f: f.cross[own.algorithm].low)
    return worst if worst.cross[own.algorithm].low > own.score.high else None
