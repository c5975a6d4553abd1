"""Ctrl-C and SIGTERM, both delivered as KeyboardInterrupt and only where it is safe to stop."""

import _thread
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from types import FrameType

_REPEAT_SECONDS = 3.0  # `timeout` and `make` deliver one signal twice, so a quick repeat means nothing


class Interrupts:
    """Delays Ctrl-C and SIGTERM until `check` is called or an `allowed` block is entered.

    A second signal some seconds after the first takes effect at once.
    """

    def __init__(self) -> None:
        self._received: float | None = None
        self._allowed = False

    def check(self) -> None:
        if self._received is not None:
            raise KeyboardInterrupt

    @contextmanager
    def allowed(self, allowed: bool = True) -> Iterator[None]:
        """A block that may be abandoned at any point (or, within one, a block that may not)."""
        before, self._allowed = self._allowed, allowed
        try:
            if allowed:
                self.check()
            yield
        except Exception:
            if allowed:
                self.check()  # a compiler or an import can turn an interrupt into an error of its own
            raise
        finally:
            self._allowed = before

    def handle(self, number: int, frame: FrameType | None) -> None:
        if self._received is None:
            self._received = time.monotonic()
        if self._allowed or time.monotonic() - self._received > _REPEAT_SECONDS:
            raise KeyboardInterrupt


@contextmanager
def catching_interrupts() -> Iterator[Interrupts]:
    """Take over SIGINT and SIGTERM for the block. Only the main thread can, or ever receives them."""
    interrupts = Interrupts()
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                stack.callback(signal.signal, number, signal.signal(number, interrupts.handle))
            stack.enter_context(_repeating_lost_interrupts())
        yield interrupts
    interrupts.check()


@contextmanager
def interruptible() -> Iterator[None]:
    """A block that Ctrl-C and SIGTERM stop at once, even if it is compiling."""
    with catching_interrupts() as interrupts, interrupts.allowed():
        yield


@contextmanager
def _repeating_lost_interrupts() -> Iterator[None]:
    """Python drops an exception raised in a callback from C, and LLVM calls back after each long step."""
    report = sys.unraisablehook
    repeats: list[threading.Timer] = []

    def notice(lost: "sys.UnraisableHookArgs") -> None:
        if lost.exc_type is KeyboardInterrupt:
            repeats.append(threading.Timer(0.02, _thread.interrupt_main))
            repeats[-1].start()
        else:
            report(lost)

    sys.unraisablehook = notice
    try:
        yield
    finally:
        sys.unraisablehook = report
        for repeat in repeats:
            repeat.cancel()
