"""A pool that runs any job's tasks: in this process, on an embedded Ray, or on a Ray cluster."""

import math
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from numbers import Integral

from momab_dist.errors import InputError
from momab_dist.lanes.jit.cache import check_compiler
from momab_dist.runner.pool.actor import installation
from momab_dist.runner.pool.base import Done, Failed, Fault, Job, LocalPool, Pool, Progress, R, Status, T
from momab_dist.runner.pool.embedded import embedded_ray
from momab_dist.runner.pool.machine import changed_environment, usable_cores
from momab_dist.runner.signals import catching_interrupts

__all__ = [
    "Done",
    "Failed",
    "Fault",
    "Job",
    "Pool",
    "Progress",
    "Status",
    "choose_workers",
    "open_pool",
    "usable_cores",
]

RAY_START_SECONDS = 3.0


def choose_workers(workers: int | None, seconds: float = math.inf) -> int:
    """How many actors this machine gives a job of `seconds` on one core; 0 means this process."""
    if workers is None:
        return usable_cores() if seconds > RAY_START_SECONDS else 0
    if not isinstance(workers, Integral) or workers < 0:
        raise InputError(f"workers must be a whole number, 0 (this process) or more, not {workers!r}")
    return int(workers)


@contextmanager
def open_pool(
    job: Job[T, R],
    *,
    workers: int | None = None,
    address: str | None = None,
    seconds: float = math.inf,
    tick: Callable[[Status], None] = lambda status: None,
) -> Iterator[Pool[T, R]]:
    """Give a pool for the block, and let go of all that it holds afterwards.

    `seconds` is the job's estimated time on one core, which decides whether Ray is worth starting when
    neither `workers` nor `address` is given. `tick` is called in this thread about ten times a second
    during `Pool.run`. Within the block, Ctrl-C and SIGTERM raise KeyboardInterrupt from `Pool.run`.
    """
    check_compiler()
    actors = choose_workers(workers, seconds)
    if workers == 0 and address is not None:
        raise InputError("0 workers means this process, so it cannot go with an address. Leave out one.")
    with catching_interrupts() as interrupts, ExitStack() as stack:
        if address is None and actors == 0:
            yield LocalPool(job, tick, interrupts)
            return
        stack.enter_context(changed_environment())
        embedded = address is None and not ("ray" in sys.modules and sys.modules["ray"].is_initialized())
        if embedded:
            check_ray = stack.enter_context(embedded_ray(actors, interrupts))
        else:
            from momab_dist.runner.pool.cluster import attached

            stack.enter_context(attached("auto" if address is None else address, interrupts))
        from momab_dist.runner.pool.remote import RayPool

        if embedded:
            pool = RayPool(job, tick, interrupts, actors, check_ray=check_ray)
        else:
            pool = RayPool(job, tick, interrupts, workers, installation=installation())
            stack.callback(pool.close)
        yield pool
