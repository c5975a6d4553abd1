"""A search's part of the page."""

from collections.abc import Sequence

from momab_dist.analysis.catalog import listing
from momab_dist.analysis.layout import MISSING, number, search_interval, setting
from momab_dist.analysis.report.page import Page, Picture, Section
from momab_dist.analysis.report.table import Column, Table, key_column
from momab_dist.analysis.searches import SETTING, Searches
from momab_dist.store import trials
from momab_dist.store.files import scan
from momab_dist.store.findings import Estimate, Finding
from momab_dist.text import counted

_MOST_SEARCHES, _MOST_STUDIES = 12, 4


def add(page: Page, searches: Searches) -> None:
    findings, frame = searches.findings, searches.summary()
    page.facts.append(("searches", f"{len(findings):,}, with {counted(int(frame['trials'].sum()), 'trial')}"))
    page.facts += [(name, listing(frame[name].unique().tolist(), 20)) for name in ("algorithm", *SETTING)]
    known = {found.search for found in Searches.read(searches.folders).findings}
    begun = {
        one for folder in searches.folders for file in scan(folder, trials.DIRECTORY) for one in file.note
    }
    if others := len(begun - known):
        page.notices.append(
            f"Left out: trials of searches that are unfinished or older versions ({others:,})."
        )

    keys = [name for name in SETTING if frame[name].nunique() > 1]
    text = (
        "Each value is from new runs, which had no part in choosing the instance. A search shows that a "
        "policy can do this badly, never that it cannot do worse. Each file is a sweep."
    )
    page.sections.append(Section("Worst cases", text, table=_scores(searches, keys)))

    with_means = [found for found in findings if found.means]
    studies = list(dict.fromkeys(found.study for found in findings))[-_MOST_STUDIES:]
    crossed = [found for found in findings if found.study in studies]
    for title, plot, shown, every in (
        ("Instances", "worst", with_means[-_MOST_SEARCHES:], with_means),
        ("Progress", "progress", findings[-_MOST_SEARCHES:], findings),
        ("Cross table", "cross", crossed, findings),
    ):
        if shown:
            figure = getattr(searches.filter(search=[found.search for found in shown]).plot, plot)()
            scope = f"Shows {len(shown)} of {len(every):,} searches: the largest." * (len(shown) < len(every))
            page.sections.append(
                Section(title, pictures=[Picture.of(figure, "", f"results.plot.{plot}()", scope)])
            )
    page.sections[-1].table = _cross(searches, keys)


def _scores(searches: Searches, keys: list[str]) -> Table:
    findings, frame = searches.findings, searches.summary()
    columns = [key_column(frame, key) for key in (*keys, "algorithm")]
    spans = [("", len(columns)), ("worst case", 3), ("random search", 2), ("proven bound", 2)]
    columns += _estimates([(found.score, found) for found in findings])
    columns.append(("runs", "number", [f"{found.score.runs:,}" for found in findings]))
    columns += _estimates([(found.random, found) for found in findings])
    columns.append(("value", "number", list(map(number, frame["bound"]))))
    columns.append(("on", "text", list(map(_bounded, findings))))
    if any(found.attack for found in findings):
        columns.append(("attack", "text", [setting(found.attack) for found in findings]))
    columns.append(("file", "code", frame["file"].tolist()))
    spans.append(("", len(columns) - sum(count for _, count in spans)))
    return Table.of(columns, spans)


def _cross(searches: Searches, keys: list[str]) -> Table:
    frame = searches.cross()
    columns = [key_column(frame, key) for key in (*keys, "worst_case_of", "algorithm", "statistic")]
    columns += _estimates([(one, found) for found in searches.findings for one in found.cross.values()])
    return Table.of(columns)


def _estimates(estimates: Sequence[tuple[Estimate | None, Finding]]) -> list[Column]:
    return [
        ("value", "number", [number(one.value) if one else MISSING for one, _ in estimates]),
        (
            "95% CI",
            "interval",
            [search_interval(one, found.statistic) if one else MISSING for one, found in estimates],
        ),
    ]


def _bounded(found: Finding) -> str:
    if found.bound is None:
        return MISSING
    other = ", which is not the objective" * (found.bound.statistic != found.objective)
    return f"{found.bound.statistic}{other} ({found.bound.source})"
