"""Text for terminals."""

import re
from collections.abc import Iterable

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """`text` with the codes that would steer a terminal spelled out. Line breaks and tabs stay."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def counted(number: int, noun: str) -> str:
    """Such as "1 run" or "2,048 runs"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(names: Iterable[str], most: int = 12) -> str:
    """The first few names, in quotes, for a message."""
    every = list(names)
    return ", ".join(map(repr, every[:most])) + (", …" if len(every) > most else "")


def abbreviated(number: float, suffixes: tuple[str, ...] = ("", "k", "M", "G", "T", "P")) -> str:
    """Three digits and a suffix for each factor of 1,000, such as "12.3M"."""
    power = 0
    while number >= 999.5 and power + 1 < len(suffixes):
        number, power = number / 1000, power + 1
    return f"{number:.3g}{suffixes[power]}"


def size(bytes_: float) -> str:
    return abbreviated(bytes_, (" bytes", " kB", " MB", " GB", " TB", " PB"))


def duration(seconds: float) -> str:
    """Such as "0.4 s", "75 s", "12 min" or "3.5 h"."""
    units = (("days", 86400), ("h", 3600), ("min", 60))
    unit, length = next(((unit, length) for unit, length in units if seconds >= 2 * length), ("s", 1))
    amount = seconds / length
    return f"{amount:.1f} {unit}" if amount < 9.95 else f"{amount:,.0f} {unit}"
