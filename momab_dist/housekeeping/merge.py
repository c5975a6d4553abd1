"""`momab merge`: copies into one folder what it lacks of others. What a file refers to is copied first."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import count

import numpy as np

from momab_dist.analysis.dataset import Dataset
from momab_dist.errors import InputError
from momab_dist.housekeeping.folders import BESIDE, results_folder, worst_cases
from momab_dist.results.searches import Searches
from momab_dist.store import findings, metric_values, plans, runs, snapshots, timings, trials
from momab_dist.store.editable import content_of, write_files
from momab_dist.store.files import BlobStore, Stored, scan
from momab_dist.store.folder import Folder, Location, locked
from momab_dist.store.repair import repairing


def merge_folders(locations: Sequence[Location], out: Location) -> tuple[int, int]:
    """Add the results of some folders to `out`, and return how many runs and trials it then holds."""
    sources, target = [results_folder(location) for location in locations], Folder(out)
    if _place(target) in map(_place, sources):
        raise InputError(f"{target} is given twice. To add to it, name it after --out alone")
    _check_labels([target, *sources])
    with locked(target), repairing(target):
        for source in sources:
            _copy_blobs(source, target)
            for directory in (
                plans.DIRECTORY,
                metric_values.DIRECTORY,
                timings.DIRECTORY,
                snapshots.DIRECTORY,
            ):
                for file in scan(source, directory):
                    file.write(target, directory)
        counts = _copy_runs(sources, target), _copy_trials(sources, target)
        for source in sources:
            _copy_findings(source, target)
    return counts


def _place(folder: Folder) -> object:
    return folder.address() if folder.path is None else folder.path.resolve()


def _check_labels(folders: list[Folder]) -> None:
    """Folders that `load` would refuse are refused."""
    if any(any(scan(folder, runs.DIRECTORY)) for folder in folders):
        Dataset(folders)
    if any(map(findings.all_findings, folders)):
        Searches.read(folders)


def _copy_blobs(source: Folder, target: Folder) -> None:
    blobs = BlobStore(source)
    for key in filter(blobs.__contains__, blobs):
        BlobStore(target).add(blobs[key])


def _copy_runs(sources: list[Folder], target: Folder) -> int:
    """Each run goes to runs/ once. A copy with columns that the first one lacks goes to completed/."""
    plain, (stored, complete) = runs.RunSet(), runs.stored_and_complete_runs(target)
    for file in scan(target, runs.DIRECTORY):
        plain.add_new(file.note)
    for source in sources:
        for file in scan(source, runs.DIRECTORY):
            is_new = plain.add_new(file.note)
            runs.copy_runs(file, is_new, target, runs.DIRECTORY)
            if runs.is_complete(file):
                runs.copy_runs(file, complete.add_new(file.note) & ~is_new, target, runs.COMPLETED)
            stored.add_new(file.note)
        for file in scan(source, runs.COMPLETED):
            # Which columns the target has of an incomplete run is not known, so all are copied.
            known = complete if runs.is_complete(file) else runs.RunSet()
            runs.copy_runs(file, known.add_new(file.note), target, runs.COMPLETED)
            stored.add_new(file.note)
    return sum(map(stored.count, stored))


def _copy_trials(sources: list[Folder], target: Folder) -> int:
    seen = {key for file in scan(target, trials.DIRECTORY) for key in _trial_keys(file)}
    for source in sources:
        for file in scan(source, trials.DIRECTORY):
            keys = _trial_keys(file)
            is_new = np.array([key not in seen for key in keys])
            if is_new.any():
                trials.encode_trials(file.table().filter(is_new)).write(target, trials.DIRECTORY)
            seen.update(keys)
    return len(seen)


def _trial_keys(file: Stored) -> list[tuple[object, ...]]:
    return list(zip(*file.table(trials.KEY).to_pydict().values(), strict=True))


def _copy_findings(source: Folder, target: Folder) -> None:
    """If the target has other content under any worst case's name, all go to a directory of their own."""
    cases = worst_cases(source)
    for number in count(1):
        prefix = f"{BESIDE}/{number}/" if number > 1 else ""
        files = {prefix + name: content for name, content in cases.items()}
        if all(content_of(target, name) in (b"", content) for name, content in files.items()):
            break
    write_files(target, files)
    for file in scan(source, findings.DIRECTORY):
        if prefix:
            finding = findings.finding_in(file)
            findings.record_finding(target, replace(finding, file=prefix + finding.file))
        else:
            file.write(target, findings.DIRECTORY)
