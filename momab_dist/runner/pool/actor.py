"""What runs in a Ray actor.

This module travels to workers as code and imports only the standard library, so that a worker with another
version of the package, or none, can still say so.
"""

import hashlib
import os
import pickle
import signal
import socket
import threading
import traceback
from collections import deque
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

ONE_THREAD = dict.fromkeys(
    ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"], "1"
)

FaultText = tuple[str, str, str]
"""An exception's class, message and traceback."""

Handshake = tuple[str, str, str | None]
"""A new actor's answer: its node's id, its host's name, and why it cannot take part, if it cannot."""

Reply = tuple[list[bytes | FaultText], int, int]
"""Outcomes of the oldest tasks, how many of the newest are given back, and the running one's progress."""


def describe(error: BaseException) -> FaultText:
    return type(error).__name__, str(error), "".join(traceback.format_exception(error))


def installation() -> str:
    """What must be the same on two machines for them to compute the same rows."""
    spec = find_spec("momab_dist")
    if spec is None or spec.origin is None:
        return "no momab-dist"
    from momab_dist import __version__

    code = hashlib.sha256()
    for path in sorted(Path(spec.origin).parent.rglob("*.py")):
        if path.stem.isidentifier() and path.parent.name.isidentifier():  # not an editor's copy
            code.update(path.read_text(encoding="utf-8").encode())
    return (
        f"momab-dist {__version__} (code {code.hexdigest()[:10]}), "
        f"NumPy {version('numpy')}, Numba {version('numba')}"
    )


class Actor:
    """Works through its queue in a thread, so that it can answer the driver in the middle of a task."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._queue: deque[bytes] = deque()  # the first is running
        self._outcomes: list[bytes | FaultText] = []
        self._underway = 0

    def start(self, job: bytes, expected: str | None) -> Handshake:
        import ray

        os.environ.update(ONE_THREAD)
        problem = None
        try:
            if expected is not None and (found := installation()) != expected:
                raise ImportError(
                    f"it has {found}, but the driver has {expected}. Install the same on every node."
                )
            self._job = pickle.loads(job)
            self._job.start()
            threading.Thread(target=self._work, daemon=True).start()
        except (Exception, SystemExit) as error:
            problem = str(error) or repr(error)
        return ray.get_runtime_context().get_node_id(), socket.gethostname(), problem

    def exchange(self, tasks: list[bytes], give_back: bool, timeout: float) -> Reply:
        """Queue `tasks`, and answer once some task is done or `timeout` seconds have passed.

        With `give_back`, the tasks that have not started are taken off the queue, for an idle actor to run.
        """
        with self._changed:
            self._queue.extend(tasks)
            self._changed.notify_all()
            returned = max(len(self._queue) - 1, 0) if give_back else 0
            for _ in range(returned):
                self._queue.pop()
            self._changed.wait_for(lambda: self._outcomes or returned, timeout)
            outcomes, self._outcomes = self._outcomes, []
            return outcomes, returned, self._underway

    def _work(self) -> None:
        signal.pthread_sigmask(signal.SIG_UNBLOCK, {signal.SIGTERM})  # the keeper blocks it for Ray's sake
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._queue)
                task = self._queue[0]
            outcome = self._attempt(task)
            with self._changed:
                self._queue.popleft()
                self._outcomes.append(outcome)
                self._underway = 0
                self._changed.notify_all()

    def _attempt(self, task: bytes) -> bytes | FaultText:
        from ray import cloudpickle

        try:
            return bytes(cloudpickle.dumps(self._job.run(pickle.loads(task), self._progress)))
        except BaseException as error:
            return describe(error)

    def _progress(self, amount: int) -> None:
        self._underway += amount
