"""The user's own texts and order for labels."""

import re
from collections.abc import Iterable, Mapping, Sequence

from momab_dist.errors import InputError
from momab_dist.labels import label_name, without_lone_versions
from momab_dist.text import listing

MATH = "\ue000"
"""Stands on both sides of the math in a text that a user gave for a label."""


class Naming:
    """The texts and the order that a user has chosen for labels, in a figure or a table.

    A key may also be a name, such as "ucb" for `ucb(alpha=0.5)`, whose parameters then follow its text.

    Args:
        known: Every label that there is, by the spellings that stand for just that one.
        shown: Those in this figure or table. Each keeps its version only if another stands beside it.
    """

    def __init__(
        self,
        known: Mapping[str, str],
        texts: Mapping[str, str] | None = None,
        order: Sequence[str] | None = None,
        shown: Iterable[str] = (),
    ) -> None:
        texts, order = texts or {}, [order] if isinstance(order, str) else order or ()
        self._short = without_lone_versions(list(shown))
        known = {short: label for label, short in self._short.items()} | dict(known)
        names = dict.fromkeys(known.values())
        for what, given in ("labels", texts), ("order", order):
            for key in given:
                if key not in known and key not in map(label_name, names):
                    raise InputError(f"{what}: there is no label {key!r}. There is {listing(list(names))}")
        self._texts = {known.get(key, key): _with_math_marked(str(text)) for key, text in texts.items()}
        self._ranks = {known.get(key, key): rank for rank, key in enumerate(order)}

    def text(self, label: str) -> str:
        """What to show for a label. Any math stands between two of `MATH`, so a label's own $ stays text."""
        if label in self._texts:
            return self._texts[label]
        name = label_name(label := self._short.get(label, label))
        return self._texts.get(name, name) + label[len(name) :]

    def rank(self, label: str) -> int:
        """Labels that were not listed come last."""
        return self._ranks.get(label, self._ranks.get(label_name(label), len(self._ranks)))


def _with_math_marked(text: str) -> str:
    return re.sub(r"(?<!\\)\$([^$]+)\$", lambda math: MATH + math[1] + MATH, text).replace(r"\$", "$")
