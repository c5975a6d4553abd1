"""A sweep's tasks: how a worker plays a unit of runs, and how the driver hands out and stores units."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import pyarrow as pa

from momab_dist.engine.runs import simulate_runs
from momab_dist.runner.command import CellJob, Compile
from momab_dist.runner.pool import Failed, Fault, Pool, Progress, Status
from momab_dist.runner.progress import Display, Meter
from momab_dist.store.files import Encoded, Writer
from momab_dist.store.rows import to_table
from momab_dist.store.runs import RunSet, encode_runs
from momab_dist.sweep.workload import Packer, RunRange

OWN_FILE_BYTES = 4 * 2**20
"""Rows that take this much make a file by themselves. The actor encodes it, which spares the driver."""


@dataclass(frozen=True)
class Unit:
    """One task for a worker: some ranges of runs, which may belong to different cells."""

    batches: list[RunRange]
    time_limit: float
    """Seconds after which the parts that have not begun are handed back, since estimates can be far out."""


@dataclass(frozen=True)
class Rows:
    """The result of a unit."""

    rows: pa.Table | Encoded
    batches: int
    """How many of the unit's batches, from the first on, they come from."""


class SweepJob(CellJob):
    """Its progress counts rounds."""

    def do(self, task: Unit, progress: Progress) -> Rows:
        deadline = time.monotonic() + task.time_limit
        results = []
        for batch in task.batches:
            cell = self.restorer.cell(batch.spec)
            results.append((cell, simulate_runs(cell.setup(), batch.replicates, progress)))
            if time.monotonic() > deadline:
                break
        rows = to_table(results)
        return Rows(
            encode_runs(rows) if rows.get_total_buffer_size() >= OWN_FILE_BYTES else rows, len(results)
        )

    def split(self, task: Unit | Compile) -> list[Unit]:
        if isinstance(task, Compile):
            return []
        cells = groupby(task.batches, key=lambda batch: batch.cell)
        return [Unit(list(batches), task.time_limit) for _, batches in cells]


_OVERRUN = 3.0
"""How many times its planned length a unit may take before the rest of it is shared out."""


class Feeder:
    """Hands units to a pool, stores the rows that come back, and shows the progress.

    Args:
        batches: The runs to compute.
        writers: For new runs, and for runs that are computed again to add columns.
        complete: Finished runs are added to it.
        display: Where progress is shown.
        failed: Is called once for each cell that fails, with the batches that were attempted.
    """

    def __init__(
        self,
        batches: list[RunRange],
        writers: tuple[Writer, Writer],
        complete: RunSet,
        display: Display,
        failed: Callable[[list[RunRange], Fault], None],
    ) -> None:
        self._packer = Packer(batches)
        self._writers, self._complete, self._display, self._failed = writers, complete, display, failed
        self._meter = Meter()
        self._seconds = self._packer.seconds
        self._seconds_in_pool, self._rounds_in_pool = 0.0, 0
        self.runs = self.rounds = 0

    def feed(self, pool: Pool[Any, Any], compiles: Sequence[Compile], workers: int) -> None:
        self._packer.workers = max(1, workers)
        for outcome in pool.run(self._tasks(compiles)):
            unit = outcome.task
            if isinstance(unit, Compile):
                continue  # if it failed, so will the cells that need it
            self._count_in_pool(unit.batches, -1)
            if isinstance(outcome, Failed):
                if unit.batches[0].cell not in self._packer.dropped:
                    self._packer.dropped.add(unit.batches[0].cell)
                    self._failed(unit.batches, outcome.fault)
            elif isinstance(outcome.result, Rows):
                self._store(outcome.result, unit.batches)
                rest = unit.batches[outcome.result.batches :]
                for half in filter(None, (rest[: len(rest) // 2], rest[len(rest) // 2 :])):
                    pool.submit(self._unit(half))

    def tick(self, status: Status) -> None:
        for writer in self._writers:
            writer.check()
        self._packer.workers = status.workers or self._packer.workers
        underway = min(1.0, status.underway / max(1, self._rounds_in_pool))
        left = self._packer.seconds + (1 - underway) * self._seconds_in_pool
        fraction = min(1.0, max(0.0, 1 - left / self._seconds))
        detail = self._meter.describe(time.monotonic(), fraction, self.rounds + status.underway)
        self._display.show(fraction, detail if status.workers else "waiting for workers")

    def _tasks(self, compiles: Sequence[Compile]) -> Iterator[Unit | Compile]:
        yield from compiles
        yield from map(self._unit, self._packer)

    def _unit(self, batches: list[RunRange]) -> Unit:
        self._count_in_pool(batches, 1)
        return Unit(batches, _OVERRUN * self._packer.unit_seconds)

    def _count_in_pool(self, batches: list[RunRange], sign: int) -> None:
        self._seconds_in_pool += sign * sum(batch.seconds for batch in batches)
        self._rounds_in_pool += sign * sum(batch.rounds for batch in batches)

    def _store(self, result: Rows, batches: list[RunRange]) -> None:
        of_new_runs, of_reruns = self._writers
        (of_reruns if batches[0].is_rerun else of_new_runs).add(result.rows)
        for batch in batches[: result.batches]:
            self._complete.add(batch.cell, batch.replicates.start, batch.replicates.stop)
            self.runs += len(batch.replicates)
            self.rounds += batch.rounds
