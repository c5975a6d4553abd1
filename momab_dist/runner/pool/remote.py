"""Running a pool's tasks on long-lived Ray actors, and running them again when an actor dies."""

import math
import pickle
import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, Generic

import ray
from ray import cloudpickle
from ray.exceptions import RayError

from momab_dist.errors import InputError
from momab_dist.runner.pool import actor
from momab_dist.runner.pool.base import (
    TICK_SECONDS,
    Assigned,
    Event,
    Failed,
    Fault,
    Job,
    Pool,
    R,
    Status,
    Stopped,
    T,
    Watch,
    Workers,
)

SPLIT_AFTER = 2
"""Deaths after which a task is split, to find the part at fault."""

_FEWEST, _MOST = 4, 30
_RISK = 1e-6


class CrashCounter:
    """Tells a task that kills its actor from one that was merely running when its actor was killed.

    It learns how often actors die by chance from the tasks that died and later succeeded.
    """

    def __init__(self) -> None:
        self._attempts = 0
        self._deaths = 0

    def record_success(self, deaths: int) -> None:
        """Note a task that has come back, after this many deaths of its actor."""
        self._attempts += deaths + 1
        self._deaths += deaths

    def retry_limit(self) -> int:
        """The number of deaths in a row that chance gives to less than one task in a million."""
        if not self._deaths:
            return _FEWEST
        needed = math.log(_RISK) / math.log(self._deaths / self._attempts)
        return min(max(math.ceil(needed), _FEWEST), _MOST)


cloudpickle.register_pickle_by_value(actor)

IDLE_SECONDS = 20.0
"""An actor with nothing to do for this long is let go, so that a cluster can shrink."""

_DEPTH = 2  # tasks that an actor holds: one running, and one that starts without a round trip
_FIRST_REQUEST = 16  # a cluster is asked for twice the actors that are ready, plus this many
_POLLS_PER_SECOND = 200  # for the progress of long tasks, over all actors
_FAILED_WAVES = 10  # of actors that die starting, with none that works in between


@dataclass
class _PendingTask(Assigned[T]):
    alone: bool = False
    """Whether it was on an actor that died. It then runs alone, so that another death is its own fault."""
    deaths: list[str] = field(default_factory=list)
    """The node of each actor that died running it."""


@dataclass(eq=False)
class _Worker(Generic[T]):
    handle: Any
    wave: int
    """How many waves of actors had failed to start when this one was asked for."""
    node: str | None = None  # None until it has started
    tasks: deque[_PendingTask[T]] = field(default_factory=deque)
    underway: int = 0
    watch: Watch = field(default_factory=Watch)


class RayWorkers(Workers[T, R]):
    """Keeps one call open to each actor that is starting or has tasks, and answers those that return."""

    def __init__(
        self,
        job: Job[T, R],
        most: int | None,
        check_ray: Callable[[], None] = lambda: None,
        installation: str | None = None,
    ) -> None:
        self._most = most
        self._check_ray = check_ray
        self._installation = installation
        self._payload = ray.put(cloudpickle.dumps(job))
        self._actors: Any = ray.remote(num_cpus=1)(actor.Actor)
        self._workers: set[_Worker[T]] = set()
        self._starting: set[_Worker[T]] = set()
        self._idle: list[_Worker[T]] = []
        self._calls: dict[Any, _Worker[T]] = {}
        self._waiting: deque[_PendingTask[T]] = deque()
        self._held = 0  # tasks that actors hold
        self._last_demand = self._last_watch = time.monotonic()
        self._crashes = CrashCounter()
        self._failed_waves = 0

    def close(self) -> None:
        for worker in list(self._workers):
            self._release(worker)

    def status(self) -> Status:
        ready = len(self._workers) - len(self._starting)
        return Status(self._most or max(ready, _FIRST_REQUEST), ready, sum(w.underway for w in self._workers))

    def events(self, pool: Pool[T, R]) -> Iterator[Event[T, R]]:
        self._pool = pool
        while True:
            self._check_ray()
            self._dispatch()
            if not self._waiting and not self._held:
                return
            for call in self._returned():
                # As a list, so that our counts are right if the caller stops.
                yield from list(self._receive(call))
            yield from list(self._stop_hung())
            pool.tick()

    def _stop_hung(self) -> Iterator[Stopped[T]]:
        if time.monotonic() - self._last_watch < TICK_SECONDS:
            return
        self._last_watch = time.monotonic()
        for call, worker in list(self._calls.items()):
            if worker.tasks and self._pool.has_hung(worker.tasks[0].task, worker.watch):
                del self._calls[call]
                self._release(worker)
                self._held -= len(worker.tasks)
                yield Stopped(worker.tasks.popleft().task, True, worker.watch.place)
                yield from (Stopped(queued.task) for queued in worker.tasks)

    def _returned(self) -> list[Any]:
        calls = list(self._calls)
        ray.wait(calls, timeout=TICK_SECONDS)
        return ray.wait(calls, num_returns=len(calls), timeout=0)[0]

    def _dispatch(self) -> None:
        """Size the pool to the work in sight, and open a call to each actor that has or gets a task."""
        ready = len(self._workers) - len(self._starting)
        ceiling = self._most or 2 * ready + _FIRST_REQUEST
        room = _DEPTH * ceiling - self._held - len(self._waiting)
        self._waiting.extend(_PendingTask(task) for task in self._pool.take(max(room, 0)))
        # Actors that no node has room for stay pending, which is what makes an autoscaler add nodes.
        for _ in range(min(ceiling, self._held + len(self._waiting)) - len(self._workers)):
            self._spawn()

        free, self._idle = sorted(self._idle, key=lambda worker: len(worker.tasks)), []
        given: dict[_Worker[T], list[bytes]] = {worker: [] for worker in free}
        for depth in range(_DEPTH):
            for worker in free:
                if len(worker.tasks) == depth and self._fits(worker):
                    worker.watch = worker.watch if worker.tasks else Watch()
                    worker.tasks.append(self._waiting.popleft())
                    given[worker].append(cloudpickle.dumps(worker.tasks[-1].task))
                    self._held += 1
        self._idle = [worker for worker in free if not worker.tasks]
        timeout = max(2 * TICK_SECONDS, ready / _POLLS_PER_SECOND)
        for worker in free:
            if worker.tasks:
                self._calls[worker.handle.exchange.remote(given[worker], bool(self._idle), timeout)] = worker
        self._shrink()

    def _fits(self, worker: _Worker[T]) -> bool:
        if not self._waiting:
            return False
        return not worker.tasks or not (worker.tasks[0].alone or self._waiting[0].alone)

    def _spawn(self) -> None:
        worker: _Worker[T] = _Worker(self._actors.remote(), self._failed_waves)
        self._workers.add(worker)
        self._starting.add(worker)
        self._calls[worker.handle.start.remote(self._payload, self._installation)] = worker

    def _shrink(self) -> None:
        if self._held + len(self._waiting) >= len(self._workers):
            self._last_demand = time.monotonic()
        elif time.monotonic() - self._last_demand > IDLE_SECONDS:
            surplus = len(self._workers) - self._held - len(self._waiting)
            spare = set([*self._starting, *self._idle][:surplus])
            self._calls = {call: worker for call, worker in self._calls.items() if worker not in spare}
            self._idle = [worker for worker in self._idle if worker not in spare]
            for worker in spare:
                self._release(worker)

    def _release(self, worker: _Worker[T]) -> None:
        self._workers.remove(worker)
        self._starting.discard(worker)
        ray.kill(worker.handle)

    def _receive(self, call: Any) -> Iterator[Event[T, R]]:
        worker = self._calls.pop(call)
        try:
            answer = ray.get(call)
        except RayError as error:
            yield from self._on_death(worker, error)
            return
        self._idle.append(worker)
        if worker in self._starting:
            self._on_start(worker, answer)
            return
        outcomes, returned, worker.underway, signs = answer
        worker.watch.note(None if outcomes else signs)
        self._held -= returned
        self._waiting.extendleft(worker.tasks.pop() for _ in range(returned))
        for outcome in outcomes:
            pending = worker.tasks[0]
            self._crashes.record_success(len(pending.deaths))
            pending.deaths = []  # a long task that keeps handing work back is not what killed its actors
            if outcome[0] != "part":
                worker.tasks.popleft()
                self._held -= 1
            yield pending.take(outcome, pickle.loads)

    def _on_start(self, worker: _Worker[T], handshake: actor.Handshake) -> None:
        worker.node, host, problem = handshake
        if problem:
            raise InputError(f"A worker on {host} cannot take part: {problem}")
        self._starting.remove(worker)
        self._failed_waves = 0

    def _on_death(self, worker: _Worker[T], error: RayError) -> Iterator[Failed[T]]:
        """Put a dead actor's tasks back, unless the one that it was running has done this too often."""
        self._release(worker)
        if worker.node is None:
            self._note_failed_start(worker, error)
            return
        self._held -= len(worker.tasks)
        running = worker.tasks[0]
        running.deaths.append(worker.node)
        if len(running.deaths) >= SPLIT_AFTER:
            # A node is declared dead some time after its actors, so earlier deaths are looked at again.
            alive = {node["NodeID"] for node in ray.nodes() if node["Alive"]}
            running.deaths = [node for node in running.deaths if node in alive]
        deaths = len(running.deaths)
        if deaths >= self._crashes.retry_limit():
            message = f"its worker died {deaths} times in a row: it crashes, exits, or runs out of memory"
            yield Failed(worker.tasks.popleft().task, Fault("WorkerDied", message, str(error)))
        elif deaths >= SPLIT_AFTER and self._pool.split(running.task):
            worker.tasks.popleft()
        for pending in worker.tasks:
            pending.alone = True
        self._waiting.extendleft(worker.tasks)

    def _note_failed_start(self, worker: _Worker[T], error: RayError) -> None:
        # Actors that were asked for together count once, since a lost node fails all that were queued on it.
        if worker.wave == self._failed_waves:
            self._failed_waves += 1
        if self._failed_waves >= _FAILED_WAVES and self._workers == self._starting:
            raise ChildProcessError(
                "Workers keep dying as they start. A plug-in may crash when it is imported, or memory may "
                f"be short. Ray said of the last:\n{error}"
            )
