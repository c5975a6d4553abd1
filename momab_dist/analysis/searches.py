"""What the searches in some folders found."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import pandas as pd
import pyarrow as pa

from momab_dist.analysis.catalog import listing, require_one_meaning
from momab_dist.analysis.parameters import matches
from momab_dist.errors import InputError
from momab_dist.store.findings import Finding, all_findings, newest_findings
from momab_dist.store.folder import Folder
from momab_dist.store.labels import BareLabels
from momab_dist.store.scores import SETTING, cross_table, score_table
from momab_dist.store.trials import TRIALS, read_trials
from momab_dist.text import printable

if TYPE_CHECKING:
    from momab_dist.analysis.plots.of_searches import SearchPlots

_NAMES = (*SETTING, "algorithm", "search", "study")
_LABELS = ("algorithm", "adversary", "space")


@dataclass(frozen=True, eq=False, repr=False)
class Searches:
    """Finished searches: one for each algorithm, K, D and T."""

    folders: Sequence[Folder]
    findings: list[Finding]
    """Each holds its worst instance, as `means` [phase][arm][objective] and `breaks`."""
    policies: list[str]
    """Every label in the folders, whatever is selected."""
    loaded: list[Finding]
    """Every finding in the folders, whatever is selected."""

    @classmethod
    def read(cls, folders: Sequence[Folder]) -> Self:
        stored = [all_findings(folder) for folder in folders]
        findings = [found for each in stored for found in newest_findings(each)]
        latest = {found.family: found.revisions for found in newest_findings(findings)}
        findings = list({f.search: f for f in findings if f.revisions == latest[f.family]}.values())
        if not findings:
            raise InputError(f"no search has finished in {listing(folders)}: run `momab search` to its end")
        for study in {found.study for found in findings}:
            require_one_meaning("algorithm", [(f.algorithm, f.search) for f in findings if f.study == study])
        bare = BareLabels(found for each in stored for found in each)
        findings = [bare.distinct_finding(found) for found in findings]
        standing = {found.search: found.algorithm for found in findings}
        findings = [_among(found, standing) for found in findings]
        labels = [label for finding in findings for label in (*finding.cross, finding.algorithm)]
        return cls(folders, findings, list(dict.fromkeys(labels)), findings)

    @property
    def plot(self) -> "SearchPlots":
        """Figures: `.progress()`, `.worst()` and `.cross()`."""
        from momab_dist.analysis.plots.of_searches import SearchPlots

        return SearchPlots(self)

    def filter(self, conditions: Mapping[str, Any] | None = None, /, **more: Any) -> Self:
        """The searches with the given `algorithm`, `K`, `D`, `T` or other column of `summary`."""
        frame, loaded = self.summary(), score_table(self.loaded)
        for name, wanted in {**(conditions or {}), **more}.items():
            if name not in _NAMES:
                raise InputError(f"searches are chosen by {listing(_NAMES)}, not by {name!r}")
            chosen = matches(frame[name], wanted, loaded[name] if name in _LABELS else None)
            if not chosen.any():
                raise InputError(f"no search has that {name}. There is {listing(frame[name].unique())}")
            frame = frame[chosen]
        return replace(self, findings=[self.findings[position] for position in frame.index])

    def summary(self) -> pd.DataFrame:
        """A row for each search: its worst case's `value`, beside `random` search's and a proven `bound`."""
        return score_table(self.findings)

    def cross(self) -> pd.DataFrame:
        """A row for each `algorithm` on the `worst_case_of` each."""
        return cross_table(self.findings)

    def trials(self, *columns: str) -> pd.DataFrame:
        """The trials behind the findings, in order, with all columns or some. Random search's too."""
        if unknown := [name for name in columns if name not in TRIALS.names]:
            raise InputError(f"trials have no column {listing(unknown)}. They have {', '.join(TRIALS.names)}")
        counts = {found.search: found.trials for found in self.findings}
        tables = [read_trials(folder, counts, columns or None) for folder in self.folders]
        frame = pa.concat_tables(tables).to_pandas().drop_duplicates(["search", "sampler", "trial"])
        frame = frame[frame["trial"] < frame["search"].map(counts)]
        return frame.sort_values(["search", "sampler", "trial"], ignore_index=True)

    def __repr__(self) -> str:
        columns = ["algorithm", "K", "D", "T", "objective", "value", "low", "high", "random"]
        return printable(self.summary()[columns].to_string(index=False, max_rows=40))


def _among(finding: Finding, standing: Mapping[str, str]) -> Finding:
    """The finding with only those guests whose searches are `standing`, and under their labels there.

    An algorithm may have been renamed or edited since it was played on this worst case.
    """
    cross, guests = {}, {}
    for label, estimate in finding.cross.items():
        if label not in finding.guests:
            cross[label] = estimate
        elif (search := finding.guests[label]) in standing:
            cross[standing[search]], guests[standing[search]] = estimate, search
    return replace(finding, cross=cross, guests=guests)
