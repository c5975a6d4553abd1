"""A pool that runs any job's tasks: in this process, on an embedded Ray, or on a Ray cluster."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from copy import copy
from numbers import Integral

from momab_dist.errors import InputError
from momab_dist.lanes.jit.cache import check_compiler
from momab_dist.runner.pool.actor import Progress, installation
from momab_dist.runner.pool.base import Done, Failed, Fault, Job, Pool, R, Status, Stopped, T, Workers
from momab_dist.runner.pool.embedded import embedded_ray
from momab_dist.runner.pool.local import LocalWorker
from momab_dist.runner.pool.machine import changed_environment, usable_cores
from momab_dist.runner.signals import Interrupts, catching_interrupts

__all__ = [
    "Done",
    "Failed",
    "Fault",
    "Job",
    "Pool",
    "Progress",
    "Status",
    "Stopped",
    "check_workers",
    "open_pool",
    "usable_cores",
]


def check_workers(workers: int | None, address: str | None) -> None:
    if workers is not None and (not isinstance(workers, Integral) or workers < 0):
        raise InputError(f"workers must be a whole number, 0 (this process) or more, not {workers!r}")
    if workers == 0 and address is not None:
        raise InputError("0 workers means this process, so it cannot go with an address. Leave out one.")


@contextmanager
def open_pool(
    job: Job[T, R],
    *,
    workers: int | None = None,
    address: str | None = None,
    start_here: bool = False,
    seconds_left: Callable[[], float] = lambda: 0.0,
    tick: Callable[[Status], None] = lambda status: None,
) -> Iterator[Pool[T, R]]:
    """Give a pool for the block, and let go of all that it holds afterwards.

    Within the block, Ctrl-C and SIGTERM raise KeyboardInterrupt from `Pool.run`.

    Args:
        job: What the workers do.
        workers: 0 for this process, or a number of Ray actors. By default, one for each core.
        address: A Ray cluster to attach to.
        start_here: With neither of those, begin in this process, and start Ray only if the job is long.
        seconds_left: Estimates the job's remaining time on one core, for that decision.
        tick: Is called in this thread about ten times a second during `Pool.run`.
    """
    check_compiler()
    check_workers(workers, address)
    with catching_interrupts() as interrupts, ExitStack() as stack:

        def on_ray() -> Workers[T, R]:
            return _ray_workers(job, workers, address, stack, interrupts)

        if workers == 0 or (start_here and workers is None and address is None):
            with interrupts.allowed():
                (own := copy(job)).start()  # the job as it was may yet have to be pickled
            may_move = workers is None and (usable_cores() > 1 or _has_users_ray())
            here = LocalWorker(own, on_ray if may_move else None, seconds_left)
            stack.callback(here.close)
            yield Pool(job, here, tick, interrupts)
        else:
            yield Pool(job, on_ray(), tick, interrupts)


def _has_users_ray() -> bool:
    return "ray" in sys.modules and bool(sys.modules["ray"].is_initialized())


def _ray_workers(
    job: Job[T, R], workers: int | None, address: str | None, stack: ExitStack, interrupts: Interrupts
) -> Workers[T, R]:
    """Start the embedded Ray, or attach to a cluster, until the `stack` is closed."""
    stack.enter_context(changed_environment())
    if address is None and not _has_users_ray():
        actors = int(workers or usable_cores())
        check_ray = stack.enter_context(embedded_ray(actors, interrupts))
        from momab_dist.runner.pool.remote import RayWorkers

        return RayWorkers(job, actors, check_ray=check_ray)
    from momab_dist.runner.pool.cluster import attached
    from momab_dist.runner.pool.remote import RayWorkers

    stack.enter_context(attached("auto" if address is None else address, interrupts))
    on_cluster = RayWorkers(job, workers, installation=installation())
    stack.callback(on_cluster.close)
    return on_cluster
