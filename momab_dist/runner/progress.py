"""Progress on stderr: a bar in a terminal, and an occasional plain line in a log or a notebook."""

import sys
import time
from collections import deque
from typing import Self

from rich.console import Console
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from momab_dist.text import abbreviated, duration, printable

_FIRST_LINE_SECONDS = 5.0
_MOST_SECONDS_BETWEEN_LINES = 300.0
_RATE_WINDOW_SECONDS = 5.0


class Meter:
    """Speed and time left, from readings of the work done."""

    def __init__(self) -> None:
        self.seconds_left: float | None = None
        self._start: tuple[float, float] | None = None
        self._recent: deque[tuple[float, int]] = deque()

    def note(self, now: float, fraction: float) -> None:
        """Take a reading. Begin once work is under way, since start-up and compilation are not typical."""
        began, fraction_then = self._start = self._start or (now, fraction)
        if now - began >= 0.5 and fraction > fraction_then:
            self.seconds_left = (1 - fraction) * (now - began) / (fraction - fraction_then)

    def describe(self, now: float, fraction: float, rounds: int) -> str:
        if not rounds:
            return "compiling"
        self.note(now, fraction)
        self._recent.append((now, rounds))
        while len(self._recent) > 2 and now - self._recent[1][0] > _RATE_WINDOW_SECONDS:
            self._recent.popleft()
        if self.seconds_left is None:
            return "running"
        lately, rounds_then = self._recent[0]
        speed = max(0, rounds - rounds_then) / (now - lately)
        return f"{abbreviated(speed)} rounds/s, {duration(self.seconds_left)} left"


class Display:
    """Messages and a progress bar on stderr. With `shown` false it prints nothing."""

    def __init__(self, shown: bool = True) -> None:
        console = Console(
            stderr=True, quiet=not shown, force_terminal=sys.stderr.isatty(), force_jupyter=False
        )
        self._console = console
        animated = shown and console.is_terminal and not console.is_dumb_terminal
        self._live = (
            Live(console=console, auto_refresh=False, transient=True, redirect_stdout=False)
            if animated
            else None
        )
        self._began = time.monotonic()
        self._next_line = _FIRST_LINE_SECONDS

    def __enter__(self) -> Self:
        if self._live is not None:
            self._live.start()
        return self

    def __exit__(self, *exception: object) -> None:
        if self._live is not None:
            self._live.stop()

    def say(self, line: str) -> None:
        """Print a line that stays."""
        self._console.print(Text(printable(line)), soft_wrap=True)

    def show(self, fraction: float, detail: str) -> None:
        """Show that this `fraction` of the work is done."""
        text = f"{int(100 * fraction):3d}%  {detail}"
        elapsed = time.monotonic() - self._began
        if self._live is not None:
            row = Table.grid(padding=(0, 1))
            row.add_column(width=min(30, self._console.width // 4))
            row.add_column(no_wrap=True)
            row.add_row(ProgressBar(total=1, completed=fraction), Text(text))
            self._live.update(row, refresh=True)
        elif elapsed >= self._next_line:
            self.say(text)
            self._next_line = elapsed + min(
                max(_FIRST_LINE_SECONDS, elapsed / 4), _MOST_SECONDS_BETWEEN_LINES
            )
