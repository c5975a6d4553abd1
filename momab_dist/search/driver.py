"""`run_search`: finds the instance on which each algorithm has the most regret."""

import time

from momab_dist.search.job import SearchJob
from momab_dist.search.outcome import SearchFailed, SearchOutcome
from momab_dist.search.request import Request
from momab_dist.search.session import Session
from momab_dist.spec.document import Source
from momab_dist.store import trials
from momab_dist.store.failures import forget_failures
from momab_dist.store.folder import Location
from momab_dist.store.lock import locked
from momab_dist.store.writer import Writer
from momab_dist.sweep.pool import choose_workers, open_pool
from momab_dist.sweep.progress import Display
from momab_dist.sweep.ranges import data_taken
from momab_dist.text import counted, duration

FLUSH_SECONDS = 10.0
_CONCLUSION_IN_TRIALS = 0.25  # a conclusion's cost, beside that of the sampler's trials


def run_search(
    file_or_dict: Source,
    out: Location | None = None,
    workers: int | None = None,
    address: str | None = None,
    shard: str | tuple[int, int] | None = None,
    *,
    cell: str | None = None,
    progress: bool = True,
) -> SearchOutcome:
    """Run the trials that `out` does not hold yet, and write each worst case there as a sweep file.

    Args:
        file_or_dict: A search file, or a dict with the same keys.
        out: A folder or an s3:// URL. By default, results/ and the file's stem.
        workers: 0 runs in this process, and N on N Ray actors. By default every core is used, unless the
            job is shorter than Ray's start-up.
        address: A Ray cluster to attach to.
        shard: "I/N" or (I, N): only part I, counting from 0, of the restarts. The last to end concludes.
        cell: Only the search with this digest.
        progress: Whether to show progress on stderr.

    Raises:
        InputError: Before any work.
        SearchFailed: If searches failed, once all the others are stored.
        KeyboardInterrupt: On Ctrl-C or SIGTERM, once the finished trials are stored.
    """
    choose_workers(workers)
    request = Request(file_or_dict, out, shard, cell)
    sweep, folder = request.sweep, request.folder
    workers = sweep.usable_workers(workers, address)
    with locked(folder, request.shard.index, request.shard.count), Display(progress) as display:
        writer = Writer(folder, trials.DIRECTORY, trials.encode_trials, flush_seconds=FLUSH_SECONDS)
        session = Session(request, writer, display)
        for text in data_taken(search.cell for search in request.searches):
            display.say(f"data of {text}")
        if session.trials or session.concludable():
            _compute(request, session, writer, workers, address, display)
        elif request.shard.count > 1:
            display.say("nothing to do in this shard")
        else:
            display.say(f"nothing to do: {folder} holds every trial and worst case")
        mended = {
            s.family for s in request.searches if s.id in session.findings.keys() - session.failures.keys()
        }
        forget_failures(folder, lambda failure: failure.family in mended)
    findings = tuple(session.findings[s.id] for s in request.searches if s.id in session.findings)
    outcome = SearchOutcome(
        folder.location, tuple(request.searches), findings, session.computed, tuple(session.failures.values())
    )
    if outcome.failures:
        raise SearchFailed(outcome, str(folder))
    return outcome


def _compute(
    request: Request,
    session: Session,
    writer: Writer,
    workers: int | None,
    address: str | None,
    display: Display,
) -> None:
    searches, began = request.searches, time.monotonic()
    seconds = session.seconds + _CONCLUSION_IN_TRIALS * sum(
        s.trials * s.seconds_per_trial(trials.BASELINE) for s in searches if s.id not in session.findings
    )
    display.say(
        f"{len(searches):,} {'search' if len(searches) == 1 else 'searches'}: "
        f"{counted(session.trials, 'trial')} to run, random search's included; "
        f"about {duration(seconds)} on one core"
    )
    job = SearchJob(request.sweep.blobs, request.sweep.folder)
    try:
        with (
            open_pool(job, workers=workers, address=address, seconds=seconds, tick=session.tick) as pool,
            writer,
        ):
            session.run(pool)
    except KeyboardInterrupt:
        display.say(f"interrupted after {counted(session.computed, 'trial')}: run it again to go on")
        raise
    elapsed = duration(time.monotonic() - began)
    display.say(f"stored {counted(session.computed, 'trial')} in {request.folder} ({elapsed})")
