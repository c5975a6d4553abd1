"""The table of all cells in some results folders, from their plans and their stored rows."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import pandas as pd

from momab_dist.errors import InputError
from momab_dist.store.labels import distinct_labels
from momab_dist.store.plans import Plan, planned_cells
from momab_dist.store.schema import AXES, LABELS
from momab_dist.text import counted, listing

SETTING = ["K", "D", "T", "regime", "adversary", "seed"]
"""What a policy meets. The cells of one setting differ in their algorithm alone."""


def index_cells(
    stored: pd.DataFrame, plans: list[Plan], read_specs: Callable[[], Mapping[str, Any]]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """One row a cell, in the order of tables, given `stored`: cell, the axes, seed and parameters.

    A plan's labels win over those in the rows, since a cell may have been renamed since it ran.
    `read_specs` gives the decoded spec of each stored cell. It is only called if some rows have no plan, or
    if the plans come from different revisions.

    The second table is the `twins` that `without_twins` takes.
    """
    planned = planned_cells(plans).to_pandas().rename(columns={"replicates": "planned"})
    has_runs = pd.Index(stored["cell"]).get_indexer(planned["cell"]) >= 0
    unplanned = stored[~stored["cell"].isin(planned["cell"])].assign(planned=0, newest=True)
    with_runs, specs = planned[has_runs], {}
    if len(unplanned) or any(plan.revisions != plans[0].revisions for plan in plans):
        specs = dict(read_specs())
        with_runs = _versions_apart(pd.concat([with_runs, unplanned]), specs)
        labels = with_runs[list(LABELS)].to_numpy()
        planned.loc[has_runs, list(LABELS)] = labels[: has_runs.sum()]
        unplanned[list(LABELS)] = labels[has_runs.sum() :]
    _check_labels(with_runs)
    if not has_runs.all():
        planned = planned[has_runs | ~_overruled(planned)]
    columns = ["cell", *AXES, "seed", "planned", "newest"]
    cells = pd.concat([planned[columns], unplanned[columns]], ignore_index=True)
    cells = cells.merge(stored[["cell", "parameters"]], on="cell", how="left")
    return in_order(cells).reset_index(drop=True), _twins(with_runs, plans, specs)


def without_twins(cells: pd.DataFrame, twins: pd.DataFrame) -> pd.DataFrame:
    """Of cells that differ in their checkpoints alone, keep that with most runs, and of those the newest."""
    rivals = cells[["cell", "newest", "runs"]].merge(twins, on="cell")
    ranked = rivals.sort_values(["newest", "runs", "plan", "cell"], ascending=False)
    return cells[~cells["cell"].isin(ranked["cell"][ranked.duplicated("group")])]


def in_order(cells: pd.DataFrame) -> pd.DataFrame:
    """Numbers rise, and labels keep the order in which they first appear."""

    def rank(column: pd.Series) -> pd.Series:
        return pd.Series(column.factorize()[0]) if column.name in LABELS else column

    return cells.sort_values([*SETTING, "algorithm"], key=rank, kind="stable")


def notes_on(
    cells: pd.DataFrame, left_out: pd.DataFrame, twins: int, lacking: Mapping[str, set[str]]
) -> list[str]:
    """What a reader of these cells' results should know is missing from them."""
    notes = []
    if (cells["runs"] < cells["planned"]).any():
        empty = int((cells["runs"] == 0).sum())
        notes.append(
            f"{cells['runs'].sum():,} of {counted(int(cells['planned'].sum()), 'planned run')} are stored"
            + (f", none yet for {counted(empty, 'cell')}" if empty else "")
        )
    if older := int((left_out["runs"] > 0).sum()):
        runs = counted(int(left_out["runs"].sum()), "run")
        notes.append(
            f"left out: older versions of {counted(older, 'cell')} ({runs}), "
            "from before a plug-in, a data file or momab-dist changed"
        )
    if twins:
        notes.append(
            f"left out: {counted(twins, 'cell')} with the same runs as another, at other checkpoints. "
            "The one with most runs is shown, or else the newest"
        )
    if incomplete := [lacking[cell] for cell in cells["cell"].tolist() if cell in lacking] if lacking else []:
        notes.append(
            f"{listing(sorted(set().union(*incomplete)))}: null in {counted(len(incomplete), 'cell')}, "
            "which an earlier release stored. Running the sweep again computes runs that have it"
        )
    return notes


def require_one_meaning(axis: str, labels: Iterable[tuple[str, str]]) -> None:
    """Refuse a label that stands for two settings. `labels` pairs each with the digest of its settings."""
    meanings: dict[str, str] = {}
    for label, meaning in labels:
        if meanings.setdefault(label, meaning) != meaning:
            raise InputError(
                f"the {axis} label {label!r} stands for different settings in these results. "
                "Load them apart, or give one another label and run it again"
            )


def _twins(cells: pd.DataFrame, plans: list[Plan], specs: Mapping[str, Any]) -> pd.DataFrame:
    """The cells that differ from others in their checkpoints alone: cell, its last plan, and its group.

    `specs` is empty if all cells have plans, and those have the same revisions.
    """
    if specs:
        own = [specs[cell] for cell in cells["cell"].tolist()]
        engines, rounds = [spec["engine"] for spec in own], [str(spec.get("checkpoints")) for spec in own]
        cells = cells.assign(engine=engines, rounds=rounds)
    else:
        settings = [str(plan.checkpoints) for plan in plans]
        cells = cells.assign(engine=0, rounds=[settings[plan] for plan in cells["plan"].tolist()])
    if cells["rounds"].nunique() == 1:
        return cells[["cell", "plan"]][:0].assign(group=0)
    groups = cells.groupby(["K", "D", "T", "seed", "engine", *(f"{axis}_settings" for axis in LABELS)])
    cells = cells.assign(group=groups.ngroup().to_numpy())
    return cells.loc[groups["rounds"].transform("nunique").to_numpy() > 1, ["cell", "plan", "group"]]


def _overruled(planned: pd.DataFrame) -> pd.Series:
    """Mark the cells whose place in the grid, or one of whose labels, a later plan gave to other settings."""
    overruled = planned.duplicated([*AXES, "seed"], keep="last")
    for axis in LABELS:
        meaning = f"{axis}_settings"
        overruled |= planned[meaning] != planned.groupby(axis)[meaning].transform("last")
    return overruled


def _versions_apart(cells: pd.DataFrame, specs: Mapping[str, Any]) -> pd.DataFrame:
    """The cells, with `@version` added to any label that two revisions share, and each label's digest."""
    own = [specs[cell] for cell in cells["cell"].tolist()]
    labels = {axis: distinct_labels(axis, cells[axis].tolist(), own) for axis in LABELS}
    digests = {f"{axis}_settings": [spec[axis]["digest"] for spec in own] for axis in LABELS}
    return cells.assign(**labels, **digests)


def _check_labels(cells: pd.DataFrame) -> None:
    """A sweep keeps labels unambiguous within its folder, but not between folders or simulations."""
    for axis in LABELS:
        pairs = cells[[axis, f"{axis}_settings"]].drop_duplicates().itertuples(index=False, name=None)
        require_one_meaning(axis, pairs)
