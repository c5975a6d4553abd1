"""What the housekeeping commands need to know of a results folder."""

from itertools import count, takewhile

from momab_dist.results import sources_of
from momab_dist.store.editable import content_of
from momab_dist.store.folder import Folder, Location

BESIDE = "merged"
"""Holds a numbered directory of worst cases for each merged folder whose names were taken."""


def results_folder(location: Location) -> Folder:
    """The folder, which must hold results."""
    (folder,) = sources_of(location)
    assert isinstance(folder, Folder)
    return folder


def worst_cases(folder: Folder) -> dict[str, bytes]:
    """The sweep files of searches and tunings as they are now, after the plug-ins and data that they name."""
    names = [name for directory in ("sources", "worst", BESIDE) for name in folder.tree(directory)]
    tuned = (f"tuned{f'-{number}' if number > 1 else ''}.yaml" for number in count(1))
    names += takewhile(folder.exists, tuned)
    return {name: content_of(folder, name) for name in names}
