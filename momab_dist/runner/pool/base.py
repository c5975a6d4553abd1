"""What a pool takes and gives back wherever its tasks run, and the pool that runs them in this process."""

import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Generic, TypeVar

from momab_dist.runner.pool.actor import describe
from momab_dist.runner.signals import Interrupts

T = TypeVar("T")
R = TypeVar("R")

Progress = Callable[[int], None]
"""Takes the work done since the last call, in any unit."""

TICK_SECONDS = 0.1


class Job(ABC, Generic[T, R]):
    """How to turn a task into a result. It is pickled once for each actor, with the data that it holds."""

    def start(self) -> None:
        """Prepare a process, before any task is unpickled in it: load plug-ins here."""
        return

    @abstractmethod
    def run(self, task: T, progress: Progress) -> R:
        """Do one task. It may be begun more than once, so it should have no side effects."""

    def split(self, task: T) -> Sequence[T]:
        """Parts to run in place of a task that went wrong. With fewer than two, the task itself fails."""
        return ()


@dataclass(frozen=True)
class Done(Generic[T, R]):
    """A finished task, or a finished part of one that was split."""

    task: T
    result: R


@dataclass(frozen=True)
class Fault:
    """Why a task failed, as text, since not every exception can be pickled."""

    kind: str
    message: str
    traceback: str = ""

    def __str__(self) -> str:
        return f"{self.kind}: {self.message}"


@dataclass(frozen=True)
class Failed(Generic[T]):
    """A task that cannot be split, and that raised or kept killing its actor."""

    task: T
    fault: Fault


@dataclass(frozen=True)
class Status:
    """The pool at one moment."""

    workers: int
    """Processes that are ready to work: 0 while Ray starts, or while a cluster has no free core."""
    underway: int
    """The progress reported by tasks that have not come back yet. It falls when one does, or is lost."""


class Pool(ABC, Generic[T, R]):
    """Runs the tasks of one job."""

    def __init__(self, job: Job[T, R], tick: Callable[[Status], None], interrupts: Interrupts) -> None:
        self._job = job
        self._interrupts = interrupts
        self._on_tick = tick
        self._last_tick = 0.0
        self._submitted: deque[T] = deque()
        self._source: Iterator[T] = iter(())

    def submit(self, task: T) -> None:
        """Add a task to the `run` in progress, or to the next, ahead of those that it has yet to draw."""
        self._submitted.append(task)

    def run(self, tasks: Iterable[T] = ()) -> Iterator[Done[T, R] | Failed[T]]:
        """Yield outcomes as they come, drawing tasks only as they are needed, until none is left.

        It can be called again once it has ended. An interrupt waits until the caller has dealt with an
        outcome, so what is finished is never half stored.
        """
        self._source = iter(tasks)
        for outcome in self._outcomes():
            if isinstance(outcome, Failed) and self._split(outcome.task):
                continue
            yield outcome
        self._interrupts.check()

    @abstractmethod
    def _outcomes(self) -> Iterator[Done[T, R] | Failed[T]]:
        """Work until `_take` has nothing more and every task is back."""

    @abstractmethod
    def _status(self) -> Status: ...

    def _take(self, count: int) -> list[T]:
        """The next tasks to start: fewer than `count` if there are no more for now."""
        tasks = [self._submitted.popleft() for _ in range(min(count, len(self._submitted)))]
        with self._interrupts.allowed():
            return [*tasks, *islice(self._source, count - len(tasks))]

    def _split(self, task: T) -> bool:
        parts = self._job.split(task)
        if len(parts) < 2:
            return False
        self._submitted.extend(parts)
        return True

    def _tick(self) -> None:
        if time.monotonic() - self._last_tick >= TICK_SECONDS:
            self._on_tick(self._status())
            self._last_tick = time.monotonic()


class _TickFailed(BaseException):
    """Carries an error of the caller's tick, such as a full disk, past the task that it is no fault of."""

    def __init__(self, error: Exception) -> None:
        self.error = error


class LocalPool(Pool[T, R]):
    def __init__(self, job: Job[T, R], tick: Callable[[Status], None], interrupts: Interrupts) -> None:
        super().__init__(job, tick, interrupts)
        self._underway = 0
        with interrupts.allowed():
            job.start()

    def _outcomes(self) -> Iterator[Done[T, R] | Failed[T]]:
        while drawn := self._take(1):
            yield self._attempt(drawn[0])
            self._tick()

    def _status(self) -> Status:
        return Status(workers=1, underway=self._underway)

    def _attempt(self, task: T) -> Done[T, R] | Failed[T]:
        try:
            with self._interrupts.allowed():
                return Done(task, self._job.run(task, self._progress))
        except _TickFailed as failure:
            raise failure.error from failure.error.__cause__
        except (Exception, SystemExit) as error:
            return Failed(task, Fault(*describe(error)))
        finally:
            self._underway = 0

    def _progress(self, amount: int) -> None:
        self._underway += amount
        try:
            with self._interrupts.allowed(False):
                self._tick()
        except Exception as error:
            raise _TickFailed(error) from None
        self._interrupts.check()
