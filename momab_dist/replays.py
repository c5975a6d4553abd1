"""A stored run again, round by round, from what its folder holds and nothing else."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from momab_dist.config.cell import Restorer
from momab_dist.engine.trace import trace
from momab_dist.errors import InputError, RunError
from momab_dist.limits import MAX_REPLAY_VALUES
from momab_dist.store import costs
from momab_dist.store.files import BlobStore
from momab_dist.store.folder import Folder, Location
from momab_dist.store.runs import iter_runs

if TYPE_CHECKING:
    import pandas as pd

_COLUMNS = ("cell", "replicate", "arm_names", "pulls", "collected", "attack_cost", *costs.COLUMNS)


def replay(out: Location, cell: str, replicate: int) -> "pd.DataFrame":
    """One stored run, with a row for each round: the arm, its true and its shown reward, and the attack.

    An objective that is minimized has its data file's values: costs, not rewards.

    Args:
        out: The results folder.
        cell: The digest in the dataset's `cell` column, or enough of its start to tell it from the others.
        replicate: The run's number.
    """
    run = StoredRun(out, cell, replicate)
    if run.cell.T * (3 + 2 * run.cell.D) > MAX_REPLAY_VALUES:
        raise InputError(f"{run.cell.T:,} rounds are too many for a DataFrame. `momab replay` streams them")
    return pa.concat_tables(run.rounds()).to_pandas()


class StoredRun:
    def __init__(self, out: Location, cell: str, replicate: int) -> None:
        folder = Folder(out)
        self.row = _find_row(folder, cell, replicate)
        self.cell = Restorer(BlobStore(folder)).cell(self.row["spec"])
        self.cost_offsets = costs.cost_offsets(self.row, [folder]) or [None] * self.cell.D

    def rounds(self, spell: Callable[[str], str] = str) -> Iterator[pa.Table]:
        """The rounds, some thousands at a time. Raises `RunError` if they do not end on the stored totals.

        The names of arms and objectives go through `spell`.
        """
        arm_names = [spell(name) for name in self.row["arm_names"] or ()]
        objectives = [spell(str(name)) for name in self.row["objective_names"] or range(self.cell.D)]
        K, D = self.cell.K, self.cell.D
        pulls = np.zeros(K, np.int64)
        sums, sizes = np.zeros(D + 1), np.zeros(D + 1)
        for chunk in trace(self.cell.setup(), self.row["replicate"]):
            pulls += np.bincount(chunk["arm"], minlength=K)
            terms = np.column_stack([chunk["true"], chunk["attack"]])
            sums += terms.sum(axis=0)
            sizes += np.abs(terms).sum(axis=0)
            yield _table(chunk, arm_names, objectives, self.cost_offsets)
        # The engine adds in another order. A sum of T terms rounds by at most T·ε of their size.
        rounding = (self.cell.T + 16) * np.finfo(float).eps * sizes
        stored = [*self.row["collected"], self.row["attack_cost"]]
        if pulls.tolist() != self.row["pulls"] or not np.all(np.abs(sums - stored) <= rounding):
            raise RunError(
                f"the replay of replicate {self.row['replicate']} of cell {self.row['cell']} does not end on "
                "the stored totals, so it is not the stored run. A plug-in may use randomness or files of "
                "its own, or NumPy's generators may have changed since the sweep"
            )


def _table(
    chunk: dict[str, Any], arm_names: list[str], objectives: list[str], cost_offsets: list[float | None]
) -> pa.Table:
    columns = {"round": chunk["round"], "arm": chunk["arm"]}
    if arm_names:
        columns["arm_name"] = pa.array(arm_names).take(chunk["arm"])
    for kind in ("true", "shown"):
        for name, rewards, offset in zip(objectives, chunk[kind].T, cost_offsets, strict=True):
            columns[f"{kind}_{name}"] = rewards if offset is None else offset - rewards
    return pa.table(columns | {"attack": chunk["attack"]})


@dataclass(frozen=True)
class _StartingWith:
    prefix: str

    def __contains__(self, cell: object) -> bool:
        return str(cell).startswith(self.prefix)


def _find_row(folder: Folder, cell: str, replicate: int) -> dict[str, Any]:
    cells: set[str] = set()
    row, last = None, 0
    for rows in iter_runs(folder, _COLUMNS, _StartingWith(cell.strip().lower())):
        cells.update(rows["cell"].unique().to_pylist())
        if len(cells) > 1:
            some = " and ".join(sorted(cells)[:2])
            raise InputError(
                f"several cells in {folder} start with {cell!r}, such as {some}. Give more digits"
            )
        replicates = rows["replicate"].to_numpy()
        last = max(last, replicates.max())
        for index in np.flatnonzero(replicates == replicate):
            row = rows.slice(index, 1).to_pylist()[0]
    if not cells:
        raise InputError(
            f"{folder} holds no run of a cell that starts with {cell!r}. "
            "`momab summary DIR --format csv` lists the cells"
        )
    if row is None:
        raise InputError(f"replicate {replicate} of cell {cells.pop()} is not stored. Its last is {last}")
    return dict(row)
