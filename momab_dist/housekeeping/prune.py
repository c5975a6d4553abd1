"""`momab prune`: deletes what no analysis shows. A file goes only once the rows to keep are in a new one."""

import re
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from momab_dist.housekeeping.folders import results_folder
from momab_dist.store import findings, metric_values, plans, runs, snapshots, timings, trials
from momab_dist.store.files import BLOBS, DAMAGED, Stored, aside, hash_in, is_whole, load_file, scan
from momab_dist.store.folder import Folder, Location, locked
from momab_dist.store.repair import repairing
from momab_dist.text import counted

_HASHED = (
    *runs.DIRECTORIES,
    metric_values.DIRECTORY,
    plans.DIRECTORY,
    trials.DIRECTORY,
    findings.DIRECTORY,
    timings.DIRECTORY,
    snapshots.DIRECTORY,
    BLOBS,
)
_BLOB_KEY = re.compile(r"[0-9a-f]{64}")


class Waste(Enum):
    SUPERSEDED = "superseded versions", "run"
    TWICE = "stored twice", "run"
    METRICS = "superseded or repeated values of metrics", "value"
    DAMAGED = "damaged", "file"
    BLOBS = "unused plug-ins and data", "file"
    SNAPSHOTS = "obsolete snapshots", "file"
    TIMINGS = "timings of removed cells", "file"

    def __init__(self, heading: str, unit: str) -> None:
        self.heading, self.unit = heading, unit


@dataclass
class Amount:
    count: int = 0
    bytes: float = 0
    """For some rows of a file, their share of its size."""


def prune_folder(location: Location, *, delete: bool) -> tuple[dict[Waste, Amount], list[str]]:
    """What can go from a folder, and notes on what has to stay. Only under `delete` is anything written."""
    folder = results_folder(location)
    if not delete:
        return _Pruning(folder, delete=False, is_alone=folder.path is not None).run()
    with locked(folder) as is_alone, repairing(folder):
        return _Pruning(folder, delete=True, is_alone=is_alone).run()


class _Pruning:
    """One pass over a folder. Unless it `is_alone`, a sweep may be adding to the folder meanwhile."""

    def __init__(self, folder: Folder, *, delete: bool, is_alone: bool) -> None:
        self._folder, self._delete, self._is_alone = folder, delete, is_alone
        self._waste: dict[Waste, Amount] = defaultdict(Amount)
        self._notes: list[str] = []
        self._used_blobs: set[str] = set()

    def run(self) -> tuple[dict[Waste, Amount], list[str]]:
        every_plan = plans.read_plans(self._folder)
        planned = plans.planned_cells(every_plan)
        stored, complete = runs.stored_and_complete_runs(self._folder)
        replaced = self._replaced(planned, stored)
        known = {*planned["cell"].to_pylist(), *stored}

        def is_gone(cell: str) -> bool:
            return cell in replaced or (self._is_alone and cell not in known)

        kept = set(stored) - replaced
        for directory in runs.DIRECTORIES:
            self._prune_runs(directory, replaced)
        self._prune_metrics(every_plan, replaced)
        self._prune_timings(is_gone)
        self._prune_snapshots(is_gone, complete)
        self._prune_damaged()
        self._prune_blobs(kept)
        return dict(self._waste), self._notes

    def _replaced(self, planned: pa.Table, stored: runs.RunSet) -> set[str]:
        """The older versions whose newest has all its planned runs, and every replicate that they have."""
        cells = planned.select(["cell", "family", "replicates", "newest"]).to_pylist()
        newest = {cell["family"]: cell for cell in cells if cell["newest"]}
        replaced, waiting = set(), 0
        for old in (cell for cell in cells if not cell["newest"]):
            new, count = newest[old["family"]], stored.count(old["cell"])
            if not stored.missing(new["cell"], 0, max(new["replicates"], stored.stop(old["cell"]))):
                replaced.add(old["cell"])
            elif count:
                waiting += 1
        if waiting:
            self._notes.append(
                f"kept: older versions of {counted(waiting, 'cell')}, whose newest versions lack runs. "
                "Run the sweep to its end, with at least as many replicates as before"
            )
        return replaced

    def _prune_runs(self, directory: str, replaced: set[str]) -> None:
        """A run stays in the file with most columns, and of those in that with fewest rows.

        A file that is written again therefore outranks the one that it replaces, and neither a later pass nor
        one at the same time deletes it as a copy of that.
        """
        ranks = {
            file.name: (-len(file.columns), sum(stop - start for _, start, stop in file.note), file.name)
            for file in scan(self._folder, directory)
        }
        seen = runs.RunSet()
        for name in sorted(ranks, key=ranks.__getitem__):
            if (file := load_file(self._folder, name)) is None:
                continue
            is_old = np.repeat([span[0] in replaced for span in file.note], [b - a for _, a, b in file.note])
            keep = seen.add_new(file.note) & ~is_old
            self._count_rows(Waste.SUPERSEDED, file, is_old)
            self._count_rows(Waste.TWICE, file, ~keep & ~is_old)
            for spec in file.table(["spec"], ["spec"]).filter(keep)["spec"].unique().to_pylist():
                self._used_blobs.update(_BLOB_KEY.findall(spec))
            if self._delete and not keep.all():
                runs.copy_runs(file, keep, self._folder, directory)
                self._folder.delete(name)

    def _prune_metrics(self, every_plan: list[plans.Plan], replaced: set[str]) -> None:
        """An older version's value goes once the run has that of the newest. Smaller files rank first, as
        above.
        """
        newest, measured = plans.newest_metrics(every_plan), metric_values.measured_runs(self._folder)
        current = {metric["digest"] for metric in newest.values()}
        successors = defaultdict(set)
        for name, metric in (item for plan in every_plan for item in plan.metrics.items()):
            successors[metric["digest"]].add(newest[name]["digest"])
        sizes = {
            file.name: sum(b - a for _, a, b in file.note) for _, file in metric_values.files_of(self._folder)
        }
        seen: dict[str, runs.RunSet] = defaultdict(runs.RunSet)
        for name in sorted(sizes, key=lambda name: (sizes[name], name)):
            if (file := load_file(self._folder, name)) is None:
                continue
            digest = file.added["metric"]
            newer = () if digest in current else successors[digest]
            is_old = [
                span[0] in replaced
                or (bool(newer) and not any(measured[each].missing(*span) for each in newer))
                for span in file.note
            ]
            keep = seen[digest].add_new(file.note) & ~np.repeat(is_old, [b - a for _, a, b in file.note])
            self._count_rows(Waste.METRICS, file, ~keep)
            if keep.any():
                specs = (
                    m["spec"] for plan in every_plan for m in plan.metrics.values() if m["digest"] == digest
                )
                self._used_blobs.update(_BLOB_KEY.findall(" ".join(specs)))
            if self._delete and not keep.all():
                if keep.any():
                    values = metric_values.encode_values(digest, file.table().filter(keep))
                    values.write(self._folder, metric_values.DIRECTORY)
                self._folder.delete(name)
        self._used_blobs.update(_BLOB_KEY.findall(" ".join(metric["spec"] for metric in newest.values())))

    def _prune_timings(self, is_gone: Callable[[str], bool]) -> None:
        """Only whole files go. A merge knows a file by its hash, and would count a rewritten one again."""
        for file in scan(self._folder, timings.DIRECTORY):
            if all(map(is_gone, file.note)):
                self._remove(Waste.TIMINGS, file.name)

    def _prune_snapshots(self, is_gone: Callable[[str], bool], stored: runs.RunSet) -> None:
        for file in scan(self._folder, snapshots.DIRECTORY):
            cell = file.note["cell"]
            if is_gone(cell) or not stored.missing(cell, file.note["first"], file.note["stop"]):
                self._remove(Waste.SNAPSHOTS, file.name)

    def _prune_damaged(self) -> None:
        """A file is set aside before it is deleted, since a sweep may write its name again at any time."""
        for directory in (*_HASHED, DAMAGED):
            for name in filter(hash_in, self._folder.names(directory)):
                if is_whole(self._folder, name):
                    continue
                if self._delete and directory != DAMAGED:
                    with suppress(FileNotFoundError):
                        self._folder.move(name, aside(name))
                else:
                    self._remove(Waste.DAMAGED, name)

    def _prune_blobs(self, with_runs: set[str]) -> None:
        """Only rows say which blobs a cell needs, and a sweep writes the blobs first."""
        names = filter(hash_in, self._folder.names(BLOBS))
        unused = [n for n in names if hash_in(n) not in self._used_blobs and is_whole(self._folder, n)]
        if unused and not self._is_alone:
            planned = plans.planned_cells(plans.read_plans(self._folder)).filter(pc.field("newest"))
            if not with_runs.issuperset(planned["cell"].to_pylist()):
                self._notes.append(
                    "kept: all plug-ins and data. This folder has no lock, and a sweep may need them for "
                    "cells that have no runs yet"
                )
                return
        for name in unused:
            self._remove(Waste.BLOBS, name)

    def _count_rows(self, kind: Waste, file: Stored, rows: np.ndarray) -> None:
        if rows.any():
            self._waste[kind].count += int(rows.sum())
            self._waste[kind].bytes += file.data.size * rows.mean()

    def _remove(self, kind: Waste, name: str) -> None:
        with suppress(FileNotFoundError), self._folder.open(name) as file:
            self._waste[kind].bytes += file.size()
            self._waste[kind].count += 1
        if self._delete:
            self._folder.delete(name)
