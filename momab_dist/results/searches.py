"""What the searches in some folders found, as DataFrames."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from math import nan
from typing import TYPE_CHECKING, Any, Self

import pandas as pd
import pyarrow as pa

from momab_dist.analysis.cell_index import require_one_meaning
from momab_dist.analysis.parameters import matches
from momab_dist.errors import InputError
from momab_dist.store.findings import SEARCH_KEYS, Estimate, Finding, all_findings, newest_findings
from momab_dist.store.folder import Folder
from momab_dist.store.labels import UnversionedLabels, with_lone_versions_hidden
from momab_dist.store.trials import TRIALS, read_trials
from momab_dist.text import listing, printable


def _columns(estimate: Estimate) -> dict[str, float]:
    """An estimate as columns. Equal runs give an interval of no width, which is shown as missing."""
    return asdict(estimate) | ({"low": nan, "high": nan} if estimate.low == estimate.high else {})


def score_table(findings: Iterable[Finding]) -> pd.DataFrame:
    """The rows of `Searches.summary`."""
    return pd.DataFrame(
        {name: getattr(found, name) for name in ("algorithm", *SEARCH_KEYS, "trials")}
        | _columns(found.score)
        | {
            "random": found.random.value if found.random else nan,
            "bound": found.bound.value if found.bound else nan,
            "bound_on": found.bound and found.bound.statistic,
        }
        | {name: getattr(found, name) for name in ("file", "search", "study")}
        for found in findings
    )


def cross_table(findings: Iterable[Finding]) -> pd.DataFrame:
    """The rows of `Searches.cross`."""
    return pd.DataFrame(
        {name: getattr(found, name) for name in SEARCH_KEYS}
        | {"worst_case_of": found.algorithm, "algorithm": label, "statistic": found.statistic}
        | _columns(estimate)
        | {"study": found.study}
        for found in findings
        for label, estimate in found.cross.items()
    )


if TYPE_CHECKING:
    from momab_dist.plots.searches import SearchPlots

_NAMES = (*SEARCH_KEYS, "algorithm", "search", "study")
_LABELS = ("algorithm", "adversary", "space")


@dataclass(frozen=True, eq=False, repr=False)
class Searches:
    """Finished searches: one for each algorithm, K, D and T."""

    folders: Sequence[Folder]
    findings: list[Finding]
    """Each holds its worst instance, as `means` [phase][arm][objective] and `breaks`."""
    loaded: list[Finding]
    """Every finding in the folders, whatever is selected."""
    spellings: Mapping[str, str]
    """Their labels as they are shown, by their stored form."""

    @classmethod
    def read(cls, folders: Sequence[Folder]) -> Self:
        """The newest finding of each search in the folders. Those from older revisions are left out."""
        stored = [all_findings(folder) for folder in folders]
        findings = [found for each in stored for found in newest_findings(each)]
        latest = {found.family: found.revisions for found in newest_findings(findings)}
        findings = list({f.search: f for f in findings if f.revisions == latest[f.family]}.values())
        if not findings:
            raise InputError(
                f"no search has finished in {listing(folders)}: run `momab search` or `tune` to its end"
            )
        for study in {found.study for found in findings}:
            require_one_meaning("algorithm", [(f.algorithm, f.search) for f in findings if f.study == study])
        bare = UnversionedLabels(found for each in stored for found in each)
        findings = [bare.distinct_finding(found) for found in findings]
        newest_labels = {found.search: found.algorithm for found in findings}
        findings = [_relabelled(found, newest_labels) for found in findings]
        findings, spellings = with_lone_versions_hidden(findings)
        return cls(folders, findings, findings, spellings)

    @property
    def policies(self) -> list[str]:
        """Every algorithm's label in the folders, whatever is selected."""
        return list(
            dict.fromkeys(label for found in self.loaded for label in (*found.cross, found.algorithm))
        )

    @property
    def plot(self) -> "SearchPlots":
        """Figures: `.progress()`, `.worst()` and `.cross()`."""
        from momab_dist.plots.searches import SearchPlots

        known = {label: label for label in self.spellings.values()} | dict(self.spellings)
        return SearchPlots(self.findings, self.summary(), self.cross(), self.trials, self.policies, known)

    def filter(self, conditions: Mapping[str, Any] | None = None, /, **more: Any) -> Self:
        """The searches with the given `algorithm`, `K`, `D`, `T` or other column of `summary`."""
        frame, loaded = self.summary(), score_table(self.loaded)
        for name, wanted in {**(conditions or {}), **more}.items():
            if name not in _NAMES:
                raise InputError(f"searches are chosen by {listing(_NAMES)}, not by {name!r}")
            chosen = matches(frame[name], wanted, loaded[name] if name in _LABELS else None, self.spellings)
            if not chosen.any():
                raise InputError(f"no search has that {name}. There is {listing(frame[name].unique())}")
            frame = frame[chosen]
        return replace(self, findings=[self.findings[position] for position in frame.index])

    def summary(self) -> pd.DataFrame:
        """A row for each search, with its worst case's `value` on new `runs`, between `low` and `high`.

        `random` is what random search found in as many `trials`. `bound` is a proven bound on `bound_on`.
        """
        return score_table(self.findings)

    def cross(self) -> pd.DataFrame:
        """A row for each `algorithm` on the `worst_case_of` each, with the `value` of `statistic`."""
        return cross_table(self.findings)

    def trials(self, *columns: str) -> pd.DataFrame:
        """The trials behind the findings, in order, with all columns or some. Random search's too."""
        if unknown := [name for name in columns if name not in TRIALS.names]:
            raise InputError(f"trials have no column {listing(unknown)}. They have {', '.join(TRIALS.names)}")
        counts = {found.search: found.trials for found in self.findings}
        tables = [read_trials(folder, counts, columns or None) for folder in self.folders]
        frame = pa.concat_tables(tables).to_pandas().drop_duplicates(["search", "sampler", "trial"])
        frame = frame[frame["trial"] < frame["search"].map(counts).astype(int)]
        return frame.sort_values(["search", "sampler", "trial"], ignore_index=True)

    def __repr__(self) -> str:
        columns = ["algorithm", "K", "D", "T", "objective", "value", "low", "high", "random"]
        return printable(self.summary()[columns].to_string(index=False, max_rows=40))


def _relabelled(finding: Finding, newest_labels: Mapping[str, str]) -> Finding:
    """The finding with its cross table cut to the algorithms of `newest_labels`, and under those labels.

    `newest_labels` maps the digest of each current search to its algorithm's label. An algorithm may have
    been renamed or edited since it was played on this worst case.
    """
    cross, guests = {}, {}
    for label, estimate in finding.cross.items():
        if label not in finding.guests:
            cross[label] = estimate
        elif (search := finding.guests[label]) in newest_labels:
            cross[newest_labels[search]], guests[newest_labels[search]] = estimate, search
    return replace(finding, cross=cross, guests=guests)
