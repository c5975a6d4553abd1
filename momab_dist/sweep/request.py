"""A sweep, the folder that it goes to, and the part of it that is wanted."""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import pyarrow as pa

from momab_dist.errors import InputError
from momab_dist.paths import user_path
from momab_dist.spec.cell import Cell
from momab_dist.spec.choice import installed_revisions
from momab_dist.spec.document import Source
from momab_dist.spec.sweep import Sweep, read_sweep
from momab_dist.store.blobs import Blobs
from momab_dist.store.findings import all_findings
from momab_dist.store.folder import Folder, Location
from momab_dist.store.labels import BareLabels
from momab_dist.store.plans import Plan, check_plan, record_plan
from momab_dist.store.schema import LABELS, PLANNED
from momab_dist.sweep.shards import Shard
from momab_dist.sweep.workload import assign


@dataclass(frozen=True)
class Request:
    sweep: Sweep
    file: Path | None
    folder: Folder
    shard: Shard
    assigned: dict[Cell, range]
    """The replicates of each cell that are this process's to compute."""

    @classmethod
    def of(
        cls, source: Source, out: Location | None, shard: str | tuple[int, int] | None, cell: str | None
    ) -> Self:
        part = Shard.parse(shard)
        sweep = read_sweep(source)
        assigned = assign(sweep.cells, part)
        if cell is not None:
            if not any(known.id == cell for known in sweep.cells):
                raise InputError(
                    f"{sweep.name} has no cell {cell!r}. Editing its settings, plug-in or data renames it"
                )
            assigned = {known: replicates for known, replicates in assigned.items() if known.id == cell}
        file = None if isinstance(source, Mapping) else user_path(source).absolute()
        return cls(sweep, file, Folder(Path("results", sweep.name) if out is None else out), part, assigned)

    @cached_property
    def cells(self) -> dict[str, Cell]:
        return {cell.id: cell for cell in self.assigned}

    @cached_property
    def runs(self) -> int:
        return sum(map(len, self.assigned.values()))

    def fit_to_folder(self, earlier: list[Plan]) -> Plan:
        """Add the version to labels that the folder holds from other revisions, and return the plan.

        A sweep that does not fit the folder is refused. `earlier` are the folder's plans.
        """
        folder, installed = self.folder, installed_revisions()
        has_whole_lock = self.shard.count == 1 and folder.path is not None
        choices = {getattr(cell, axis) for cell in self.sweep.cells for axis in LABELS}
        builtins = [choice for choice in choices if choice.version is None]
        others = {str(old.revisions): old.revisions for old in earlier if old.revisions != installed}
        revised = {(c.digest, c.digests_at(other)[1]) for other in others.values() for c in builtins}
        plan = self._plan(installed)
        check_plan(folder, plan, earlier, alone=has_whole_lock, revised=revised)

        bare = BareLabels(all_findings(folder, repair=False))
        bare.add_runs(folder, earlier, installed)
        taken = [c for c in builtins if bare.has_other(c.kind.cls.axis, c.label, c.kind.name, installed)]
        if taken:
            for choice in taken:
                choice.add_version(installed)
            plan = self._plan(installed)
            check_plan(folder, plan, earlier, alone=has_whole_lock)
        return plan

    def record(self, plan: Plan, earlier: list[Plan]) -> None:
        """Store what the rows will refer to."""
        for content in self.sweep.blobs.values():
            Blobs(self.folder).add(content)
        record_plan(self.folder, plan, earlier)

    def _plan(self, revisions: dict[str, int]) -> Plan:
        """The whole sweep, whichever part is wanted."""
        cells = self.sweep.cells
        columns = {
            "cell": [cell.id for cell in cells],
            **{
                name: [getattr(cell, name) for cell in cells]
                for name in ("family", "K", "D", "T", "seed", "replicates")
            },
        }
        for axis in LABELS:
            choices = [getattr(cell, axis) for cell in cells]
            columns[axis] = [choice.label for choice in choices]
            columns[f"{axis}_settings"] = [choice.digest for choice in choices]
        checkpoints = self.sweep.checkpoints
        return Plan(
            pa.table(columns, PLANNED),
            checkpoints if isinstance(checkpoints, int) else list(checkpoints),
            self.sweep.name if self.file is None else self.file.name,
            self.sweep.text,
            revisions=revisions,
        )

    def command(self, cell: str) -> str:
        return rerun_command("sweep", self.file, self.folder, self.shard, cell)


def rerun_command(verb: str, file: Path | None, folder: Folder, shard: Shard, cell: str) -> str:
    """What runs one cell alone and in one process: a shell command, or Python if there is no file."""
    options = {"out": folder.address(), "cell": cell, "workers": 0}
    if shard.count > 1:
        options["shard"] = str(shard)
    if file is None:
        return f"momab_dist.run_{verb}({verb}, {', '.join(f'{k}={v!r}' for k, v in options.items())})"
    words = [word for name, value in options.items() for word in (f"--{name}", str(value))]
    return shlex.join(["momab", verb, str(file), *words])
