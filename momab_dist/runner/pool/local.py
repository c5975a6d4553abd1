"""Running a pool's tasks in this process, and moving to other workers if the job turns out to be long."""

import time
from collections.abc import Callable, Iterator

from momab_dist.runner.pool.actor import DEBUGGER, TaskThread
from momab_dist.runner.pool.base import (
    TICK_SECONDS,
    Assigned,
    Event,
    Job,
    Pool,
    R,
    Status,
    Stopped,
    T,
    Watch,
    Workers,
)

LONG_SECONDS = 4.0
"""A job moves from this process to Ray once it has taken this long, or is expected to take this much longer.
Starting Ray takes about half of this time.
"""


class LocalWorker(Workers[T, R]):
    """Runs tasks in a thread of this process, so that the main thread can always answer a signal.

    Args:
        job: What it runs.
        start_others: If given, it starts the workers to which a long job moves.
        seconds_left: The job's own estimate, from what it has measured.
    """

    def __init__(
        self,
        job: Job[T, R],
        start_others: Callable[[], Workers[T, R]] | None,
        seconds_left: Callable[[], float],
    ) -> None:
        self._job, self._start_others, self._seconds_left = job, start_others, seconds_left
        self._thread, self._watch = TaskThread(job.run), Watch()
        self._running: Assigned[T] | None = None
        self._underway, self._worked_seconds = 0, 0.0

    def close(self) -> None:
        self._thread.abandon()

    def status(self) -> Status:
        return Status(size=1, workers=1, underway=self._underway)

    def events(self, pool: Pool[T, R]) -> Iterator[Event[T, R]]:
        while (tasks := [] if self._running else pool.take(1)) or self._running:
            if tasks:
                self._running, self._watch = Assigned(tasks[0]), Watch()
            yield from self._exchange(pool, tasks, TICK_SECONDS)
            pool.interrupts.check()
            if self._running and pool.has_hung(self._running.task, self._watch):
                yield from self._stop(has_hung=True)
                self._thread = TaskThread(self._job.run)
            if self._start_others and max(self._worked_seconds, self._seconds_left()) > LONG_SECONDS:
                pool.workers = self._start_others()  # meanwhile the thread works on
                yield from self._exchange(pool, [], 0)
                yield from self._stop()
                yield from pool.workers.events(pool)
                return

    def _exchange(self, pool: Pool[T, R], tasks: list[T], timeout: float) -> Iterator[Event[T, R]]:
        began = time.monotonic()
        outcomes, _, self._underway, signs = self._thread.exchange(tasks, False, timeout)
        self._worked_seconds += time.monotonic() - began if signs else 0
        self._watch.note(signs)
        for outcome in outcomes:
            assert self._running is not None
            event = self._running.take(outcome)
            self._running = self._running if outcome[0] == "part" else None
            yield event
        if signs or not self._thread.is_in(DEBUGGER):  # progress would be drawn over a debugger's prompt
            pool.tick()

    def _stop(self, has_hung: bool = False) -> Iterator[Stopped[T]]:
        self._thread.abandon()
        stopped, self._running = self._running, None
        if stopped:
            yield Stopped(stopped.task, has_hung, self._watch.place)
