"""`--dry-run`: what a sweep would take. Nothing is written."""

from momab_dist.store.plans import read_plans
from momab_dist.store.runs import stored_runs
from momab_dist.sweep.pool import RAY_START_SECONDS, choose_workers
from momab_dist.sweep.ranges import data_taken, inferred_ranges
from momab_dist.sweep.request import Request
from momab_dist.sweep.workload import Batch, missing, numbers_per_row
from momab_dist.text import abbreviated, counted, duration, size

_DISK_BYTES_PER_NUMBER = 2.5


def describe(request: Request, workers: int | None, address: str | None) -> list[tuple[str, str]]:
    """Headings and figures. Refuses what a real run would refuse before it compiles."""
    folder = request.folder
    request.fit_to_folder(read_plans(folder, repair=False))
    cells, runs = request.cells, request.runs
    batches = missing(request.assigned, stored_runs(folder, cells, repair=False))
    rounds = sum(cell.T * len(replicates) for cell, replicates in request.assigned.items())
    runs_left = sum(len(batch.replicates) for batch in batches)
    rounds_left = sum(batch.rounds for batch in batches)
    lines = [("folder", str(folder))]
    if request.shard.count > 1:
        lines.append(("shard", str(request.shard)))
    lines += [
        ("cells", f"{len(cells):,}"),
        ("runs", f"{runs:,}"),
        ("rounds", f"{rounds:,}"),
        ("done", counted(runs - runs_left, "run")),
        (
            "to do",
            f"{counted(runs_left, 'run')}, {abbreviated(rounds_left)} rounds" if batches else "nothing",
        ),
    ]
    if batches:
        numbers = sum(len(batch.replicates) * numbers_per_row(cells[batch.cell]) for batch in batches)
        lines.append(("time", _time(batches, workers, address)))
        lines.append(("disk", f"about {size(_DISK_BYTES_PER_NUMBER * numbers)}"))
    lines += [("data", text) for text in data_taken(request.sweep.cells)]
    return lines + [("range", text) for text in inferred_ranges(cells.values(), plugins=True)]


def _time(batches: list[Batch], workers: int | None, address: str | None) -> str:
    seconds = sum(batch.seconds for batch in batches)
    longest = max(batch.block_seconds for batch in batches)
    if address is not None and not workers:
        return f"about {duration(seconds)} of one core, and at least {duration(longest)} on any cluster"
    actors = choose_workers(workers, seconds)
    if actors == 0:
        return f"about {duration(seconds)} in this process, plus any compilation"
    elapsed = RAY_START_SECONDS + max(longest, seconds / actors)
    return f"about {duration(elapsed)} on {counted(actors, 'worker')}, plus any compilation"
