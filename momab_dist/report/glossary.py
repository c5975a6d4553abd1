"""The definitions of the metrics on the page."""

import re
from collections.abc import Iterable

from momab_dist.metrics import METRICS, Definition
from momab_dist.metrics.definitions import DISTANCE
from momab_dist.report.page import Section


def meaning(known: Definition | None) -> str:
    """What a metric is and which direction is better, as plain text."""
    if known is None:
        return ""
    return known.description.replace("`", "") + ("" if known.better else " Neither direction is better.")


def glossary(title: str, metrics: Iterable[Definition | None]) -> Section:
    """The metrics, and after them those that their definitions name."""
    shown = list(filter(None, metrics))
    named = [METRICS.get(word) for known in shown for word in re.findall(r"\w+", _formulas(known))]
    terms = {known.name: meaning(known) for known in (*shown, *filter(None, named))}
    return Section(title, DISTANCE.replace("`", ""), glossary=list(terms.items()))


def _formulas(known: Definition) -> str:
    """The parts of its meaning that stand in backticks."""
    return " ".join(known.meaning.split("`")[1::2])
