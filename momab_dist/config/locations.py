"""Where in the user's input a value stands, and the wording of errors about it."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from reprlib import Repr
from typing import Any

from momab_dist.errors import InputError

Keys = tuple[str | int, ...]


@dataclass(frozen=True)
class SourceLocation:
    """Where a value stands in a user's file, or in a dict if there is no `file`.

    `location / "key" / 0` is the location of an item inside it.
    """

    file: str | None = None
    lines: Mapping[Keys, int] = field(default_factory=dict, repr=False)
    keys: Keys = ()

    def __truediv__(self, key: str | int) -> "SourceLocation":
        return replace(self, keys=(*self.keys, key))

    def error(self, problem: str) -> InputError:
        """The error to raise, such as `sweep.yaml:7: algorithm[1].alpha: must be a number`."""
        known = (self.lines.get(self.keys[:n]) for n in range(len(self.keys), 0, -1))
        line = next(filter(None, known), None)
        file = f"{self.file}:{line}" if line else self.file
        path = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in self.keys)
        return InputError(": ".join(filter(None, (file, path.removeprefix("."), problem))))


def fold(name: str) -> str:
    """A name without the differences that people do not mean: letter case, spaces and hyphens."""
    return "_".join(name.casefold().replace("-", " ").split())


def find(given: Any, names: Collection[str]) -> str | None:
    """The one of `names` that equals `given` but for letter case, spaces and hyphens, or None."""
    if not isinstance(given, str):
        return None
    if given in names:
        return given
    alike = [name for name in names if fold(name) == fold(given)]
    return alike[0] if len(alike) == 1 else None


def unknown(what: str, given: Any, names: Iterable[str]) -> str:
    """The text of an error: `given` is not a known `what`, such as "key", and these `names` are."""
    folded = {fold(name): name for name in names}
    close = get_close_matches(fold(str(given)), folded, n=1)
    guess = f" Did you mean {folded[close[0]]!r}?" if close else ""
    choices = f"Choose from: {', '.join(folded.values())}" if folded else "There are none"
    return f"unknown {what} {shown(given)}.{guess} {choices}"


def shown(value: Any) -> str:
    """A value as a message quotes it: briefly, and with control codes escaped."""
    brief = Repr()
    brief.maxstring, brief.maxlevel = 60, 2
    return "nothing" if value is None else brief.repr(value)
