"""What a pool takes and gives back wherever its tasks run."""

import math
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, Generic, TypeVar

from momab_dist.runner.pool.actor import Outcome, Progress
from momab_dist.runner.signals import Interrupts

T = TypeVar("T")
R = TypeVar("R")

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

    def may_hang(self, task: T) -> bool:
        """Whether the task runs users' code. Only then is it stopped if it shows no progress."""
        return False


@dataclass(frozen=True)
class Done(Generic[T, R]):
    """The result of a task or of a part of one that was split, or what a running task has handed back."""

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
class Stopped(Generic[T]):
    """A task that the pool has stopped, to move to other workers or since it made no progress."""

    task: T
    has_hung: bool = False
    place: Any = None
    """What it last said that it was working on."""


Event = Done[T, R] | Failed[T] | Stopped[T]


class Watch:
    """Measures for how long a running task has shown no progress."""

    def __init__(self) -> None:
        self.silent_seconds = 0.0
        self.place: Any = None
        self._signs: object = None
        self._time = time.monotonic()

    def note(self, signs: tuple[Any, ...] | None) -> None:
        """Take the signs of life from a worker's reply."""
        if signs is None or signs != self._signs:
            self.silent_seconds, self._time = 0.0, time.monotonic()
        self._signs, self.place = signs, signs and signs[0]

    def wait(self) -> float:
        """Count the time since the last call, and return the total. Time spent suspended does not count."""
        self.silent_seconds += min(time.monotonic() - self._time, 1.0)
        self._time = time.monotonic()
        return self.silent_seconds


@dataclass
class Assigned(Generic[T]):
    """A task that a worker holds. `task` is what is left of it."""

    task: T

    def take(self, outcome: Outcome, unpack: Callable[[Any], Any] = lambda x: x) -> Done[T, Any] | Failed[T]:
        ending, content = outcome
        if ending == "fault":
            return Failed(self.task, Fault(*content))
        if ending == "done":
            return Done(self.task, unpack(content))
        result, self.task = unpack(content)
        return Done(self.task, result)


@dataclass(frozen=True)
class Status:
    """The pool at one moment."""

    size: int
    """The workers that it has or has asked for."""
    workers: int
    """Processes that are ready to work: 0 while Ray starts, or while a cluster has no free core."""
    underway: int
    """The progress reported by tasks since they last handed something back."""


class Workers(ABC, Generic[T, R]):
    """Where a pool's tasks run."""

    @abstractmethod
    def events(self, pool: "Pool[T, R]") -> Iterator[Event[T, R]]:
        """Work until `pool.take` has nothing more and every task is back."""

    @abstractmethod
    def status(self) -> Status: ...


class Pool(Generic[T, R]):
    """Runs the tasks of one job.

    Attributes:
        patience: The seconds without progress after which a task that `may_hang` is stopped.
    """

    def __init__(
        self, job: Job[T, R], workers: Workers[T, R], tick: Callable[[Status], None], interrupts: Interrupts
    ) -> None:
        self.job, self.workers, self.interrupts = job, workers, interrupts
        self.patience = math.inf
        self._on_tick = tick
        self._last_tick = 0.0
        self._submitted: deque[T] = deque()
        self._source: Iterator[T] = iter(())

    def submit(self, task: T) -> None:
        """Add a task to the `run` in progress, or to the next, ahead of those that it has yet to draw."""
        self._submitted.append(task)

    def run(self, tasks: Iterable[T] = ()) -> Iterator[Event[T, R]]:
        """Yield what happens as it comes, drawing tasks only as they are needed, until none is left.

        `tasks` is asked again after each event, also if it has run out before. An interrupt waits until the
        caller has dealt with an event, so what is finished is never half stored.
        """
        self._source = iter(tasks)
        for event in self.workers.events(self):
            if not (isinstance(event, Failed) and self.split(event.task)):
                yield event
        self.interrupts.check()

    # For the workers

    def take(self, count: int) -> list[T]:
        """The next tasks to start: fewer than `count` if there are no more for now."""
        tasks = [self._submitted.popleft() for _ in range(min(count, len(self._submitted)))]
        with self.interrupts.allowed():
            return [*tasks, *islice(self._source, count - len(tasks))]

    def split(self, task: T) -> bool:
        parts = self.job.split(task)
        if len(parts) < 2:
            return False
        self._submitted.extend(parts)
        return True

    def has_hung(self, task: T, watch: Watch) -> bool:
        return watch.wait() > self.patience and self.job.may_hang(task)

    def tick(self) -> None:
        if time.monotonic() - self._last_tick >= TICK_SECONDS:
            self._on_tick(self.workers.status())
            self._last_tick = time.monotonic()
