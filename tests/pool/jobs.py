"""A job whose tasks say what to do."""

import os
import signal
import time
from pathlib import Path

from momab_dist.runner.pool import Done, Failed, Job


class Steps(Job):
    """A task is a tuple of steps. A number is multiplied by the job's factor; a tuple names a method."""

    def __init__(self, factor=10):
        self.factor = factor
        self.starts = 0

    def start(self):
        self.starts += 1

    def run(self, task, progress):
        self.progress = progress
        return [
            getattr(self, step[0])(*step[1:]) if isinstance(step, tuple) else step * self.factor
            for step in task
        ]

    def split(self, task):
        return [(step,) for step in task]

    def may_hang(self, task):
        return True

    def hand_back(self, rest):
        self.progress.hand_back("so far", rest)

    def hang(self, place):
        self.progress.place = place
        while True:
            time.sleep(0.01)

    def fail(self):
        raise ValueError("no good")

    def exit(self):
        raise SystemExit(3)

    def die(self):
        os.kill(os.getpid(), signal.SIGKILL)

    def die_at_first(self, tally, times):
        with Path(tally).open("a") as file:
            file.write("x")
        if len(Path(tally).read_text()) <= times:
            self.die()

    def sleep(self, seconds):
        time.sleep(seconds)

    def wait_for(self, path, report=0):
        self.progress(report)
        while not Path(path).exists():
            time.sleep(0.02)
            self.progress(0)
        return os.getpid()

    def meet(self, folder, count):
        """Return only once so many processes are here."""
        (Path(folder) / f"{os.getpid()}.here").touch()
        while len(list(Path(folder).glob("*.here"))) < count:
            time.sleep(0.02)
        return os.getpid()

    def linger(self, folder):
        self.meet(folder, 1)
        self.wait_for(Path(folder) / "go")

    def about(self):
        return self.starts, os.environ.get("OMP_NUM_THREADS"), os.environ.get("OPENBLAS_NUM_THREADS")


def sort_out(outcomes):
    """Results and faults by task. No task may come back twice."""
    outcomes = list(outcomes)
    done = {outcome.task: outcome.result for outcome in outcomes if isinstance(outcome, Done)}
    failed = {outcome.task: outcome.fault for outcome in outcomes if isinstance(outcome, Failed)}
    assert len(done) + len(failed) == len(outcomes)
    return done, failed
