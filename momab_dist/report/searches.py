"""A search's part of the page."""

from momab_dist.display.searches import estimate_columns
from momab_dist.display.table import Column, Table, axis_column, setting_text
from momab_dist.report.page import Page, Picture, Section
from momab_dist.results.searches import Searches
from momab_dist.store import trials
from momab_dist.store.files import scan
from momab_dist.store.findings import SEARCH_KEYS, Finding
from momab_dist.text import MISSING, counted, listing, number

_MOST_SEARCHES, _MOST_STUDIES = 12, 4


def add_searches(page: Page, searches: Searches) -> None:
    """Add the facts, figures and tables of finished searches."""
    findings, frame = searches.findings, searches.summary()
    page.facts.append(("searches", f"{len(findings):,}, with {counted(int(frame['trials'].sum()), 'trial')}"))
    page.facts += [(name, listing(frame[name].unique().tolist(), 20)) for name in ("algorithm", *SEARCH_KEYS)]
    known = {found.search for found in Searches.read(searches.folders).findings}
    begun = {
        one for folder in searches.folders for file in scan(folder, trials.DIRECTORY) for one in file.note
    }
    if others := len(begun - known):
        page.notices.append(
            f"Left out: trials of searches that are unfinished or older versions ({others:,})."
        )

    keys = [name for name in SEARCH_KEYS if frame[name].nunique() > 1]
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
            scope = "" if shown == every else f"Shows {len(shown)} of {len(every):,} searches: the largest."
            page.sections.append(
                Section(title, pictures=[Picture.of(figure, "", f"results.plot.{plot}()", scope)])
            )
    page.sections[-1].table = _cross(searches, keys)


def _scores(searches: Searches, keys: list[str]) -> Table:
    findings, frame = searches.findings, searches.summary()
    columns = [
        *(axis_column(frame, key) for key in (*keys, "algorithm")),
        *estimate_columns("value", [(found.score, found) for found in findings], "worst case"),
        Column("runs", [f"{found.score.runs:,}" for found in findings], group="worst case"),
        *estimate_columns("value", [(found.random, found) for found in findings], "random search"),
        Column("value", list(map(number, frame["bound"])), group="proven bound"),
        Column("on", list(map(_bounded, findings)), "text", "proven bound"),
    ]
    if any(found.attack or found.regime for found in findings):
        texts = [setting_text(found.attack | found.regime) for found in findings]
        columns.append(Column("parameters", texts, "text"))
    return Table([*columns, Column("file", frame["file"].tolist(), "code")])


def _cross(searches: Searches, keys: list[str]) -> Table:
    frame = searches.cross()
    columns = [axis_column(frame, key) for key in (*keys, "worst_case_of", "algorithm", "statistic")]
    estimates = [(one, found) for found in searches.findings for one in found.cross.values()]
    return Table(columns + estimate_columns("value", estimates))


def _bounded(found: Finding) -> str:
    if found.bound is None:
        return MISSING
    other = "" if found.bound.statistic == found.objective else ", which is not the objective"
    return f"{found.bound.statistic}{other} ({found.bound.source})"
