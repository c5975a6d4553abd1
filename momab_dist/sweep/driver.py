"""`run_sweep`: computes the runs that a folder lacks."""

import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from momab_dist.errors import InputError
from momab_dist.spec.cell import Cell
from momab_dist.spec.document import Source
from momab_dist.store import runs as dataset
from momab_dist.store.folder import Location
from momab_dist.store.lock import locked
from momab_dist.store.plans import read_plans
from momab_dist.store.writer import Writer
from momab_dist.sweep.feed import Feeder
from momab_dist.sweep.job import Compile, Result, SweepJob, Task
from momab_dist.sweep.outcome import Failures, Outcome, SweepFailed
from momab_dist.sweep.pool import Done, Pool, choose_workers, open_pool
from momab_dist.sweep.progress import Display
from momab_dist.sweep.ranges import data_taken, inferred_ranges
from momab_dist.sweep.request import Request
from momab_dist.sweep.workload import Batch, missing
from momab_dist.text import abbreviated, counted, duration


def run_sweep(
    file_or_dict: Source,
    out: Location | None = None,
    workers: int | None = None,
    address: str | None = None,
    shard: str | tuple[int, int] | None = None,
    *,
    cell: str | None = None,
    progress: bool = True,
) -> Outcome:
    """Compute the runs of a sweep that `out` does not hold yet, and store them there.

    Args:
        file_or_dict: A sweep file, or a dict with the same keys.
        out: A folder or an s3:// URL. By default, results/ and the file's stem.
        workers: 0 runs in this process, and N on N Ray actors. By default every core is used, unless the
            job is shorter than Ray's start-up.
        address: A Ray cluster to attach to.
        shard: "I/N" or (I, N): only part I, counting from 0, of N balanced parts.
        cell: Only the cell with this digest.
        progress: Whether to show progress on stderr.

    Raises:
        InputError: Before any work.
        SweepFailed: If cells failed, once all the others are stored.
        KeyboardInterrupt: On Ctrl-C or SIGTERM, once what is finished is stored.
    """
    choose_workers(workers)
    request = Request.of(file_or_dict, out, shard, cell)
    sweep, folder = request.sweep, request.folder
    workers = sweep.usable_workers(workers, address)
    with locked(folder, request.shard.index, request.shard.count), Display(progress) as display:
        earlier = read_plans(folder)
        plan = request.fit_to_folder(earlier)
        stored = dataset.stored_runs(folder, request.cells)
        batches = missing(request.assigned, stored)
        _announce(request, batches, display)
        failures = Failures(request, display)
        writer = Writer(folder, dataset.DIRECTORY, dataset.encode_runs)
        feeder = Feeder(batches, writer, stored, display, failures.add)
        if batches:
            cells = [request.cells[batch.cell] for batch in batches]
            job, seconds = SweepJob(sweep.blobs, sweep.folder), sum(batch.seconds for batch in batches)
            actors = choose_workers(workers, seconds)
            with (
                _reporting(request, feeder, display),
                open_pool(job, workers=workers, address=address, seconds=seconds, tick=feeder.tick) as pool,
                writer,
            ):
                _refuse_broken_plugins(pool, cells)
                request.record(plan, earlier)
                feeder.feed(pool, _compilations(cells) if actors > 1 else [], actors)
        else:
            request.record(plan, earlier)
        failures.forget_mended(stored)
    outcome = Outcome(folder.location, tuple(request.cells), request.runs, feeder.runs, tuple(failures.found))
    if outcome.failures:
        raise SweepFailed(outcome, str(folder))
    return outcome


def _announce(request: Request, batches: list[Batch], display: Display) -> None:
    size = f"{counted(request.runs, 'run')} in {counted(len(request.cells), 'cell')}"
    if not request.runs:
        display.say("nothing to do in this shard")
    elif not batches:
        display.say(f"nothing to do: {request.folder} holds {size}")
    else:
        runs, rounds = sum(len(batch.replicates) for batch in batches), sum(batch.rounds for batch in batches)
        display.say(f"{size}: {runs:,} to compute, {abbreviated(rounds)} rounds")
        for text in inferred_ranges((request.cells[batch.cell] for batch in batches), plugins=False):
            display.say(f"range of {text}")
    for text in data_taken(request.sweep.cells):
        display.say(f"data of {text}")


@contextmanager
def _reporting(request: Request, feeder: Feeder, display: Display) -> Iterator[None]:
    began = time.monotonic()
    try:
        yield
    except KeyboardInterrupt:
        display.say(f"interrupted after {counted(feeder.runs, 'run')}: run it again to go on")
        raise
    elapsed = time.monotonic() - began
    speed = f"{abbreviated(feeder.rounds / elapsed)} rounds/s"
    display.say(f"stored {counted(feeder.runs, 'run')} in {request.folder} ({duration(elapsed)}, {speed})")


def _compilations(cells: Iterable[Cell]) -> list[Compile]:
    """A task for each cell that brings in a new class, so that actors compile different ones side by side."""
    seen: set[type] = set()
    tasks = []
    for cell in cells:
        kinds = {type(choice.component) for choice in (cell.algorithm, cell.regime, cell.adversary)}
        if not kinds <= seen:
            seen |= kinds
            tasks.append(Compile(cell.spec))
    return tasks


def _refuse_broken_plugins(pool: Pool[Task, Result], cells: list[Cell]) -> None:
    """A plug-in that does not compile is bad input. Whatever else goes wrong is left to its cells."""
    users = (cell for cell in cells if cell.algorithm.kind.source or cell.adversary.kind.source)
    for outcome in pool.run(_compilations(users)):
        if isinstance(outcome, Done) and isinstance(outcome.result, str):
            raise InputError(outcome.result)
