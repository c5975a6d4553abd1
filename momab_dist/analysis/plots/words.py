"""What figures say: names of metrics and settings, numbers on axes, and users' text kept as text."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

import pandas as pd
from matplotlib.font_manager import FontProperties, findfont, get_font

from momab_dist.analysis.catalog import listing
from momab_dist.analysis.formats import one_line
from momab_dist.analysis.layout import could_differ, number
from momab_dist.metrics import METRICS

SIZE, SMALL = 8.5, 7.5
"""Of text, in points."""

_AXES = {"T": "horizon T", "K": "arms K", "D": "objectives D"}
_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_GLUE = "\N{NO-BREAK SPACE}"
_BREAKS = (r"(?<= )", r"(?<=[(/])|(?=@)", r"(?<=[=_-])", r"(?<=.)")
"""Where a line may end, best first."""


def name_of(name: str) -> str:
    """A metric, an axis or a parameter, for the side of a panel."""
    return (METRICS[name].title if name in METRICS else _AXES.get(name)) or name


def amount(value: float, powers: range = range(-3, 4)) -> str:
    """Such as 10⁴ or 2·10⁻⁵, or in full if that is shorter or its power of ten is among `powers`."""
    digits, power = f"{value:.9e}".split("e")
    digits = digits.rstrip("0").rstrip(".")
    if value == 0 or int(power) in powers or (len(digits.lstrip("-")) > 3 and 0 < int(power) < 10):
        return signed(f"{value + 0.0:,.10g}")
    factor = {"1": "", "-1": "-"}.get(digits, f"{digits}·")
    return signed(f"{factor}10{str(int(power)).translate(_RAISED)}")


def short(value: float) -> str:
    """Three significant digits, without zeros at the end of a fraction."""
    return signed(re.sub(r"(\.\d*[1-9])0+$|\.0*$", lambda match: match[1] or "", number(value)))


def signed(text: str) -> str:
    return text.replace("-", "−")


def setting(values: Mapping[str, Any]) -> str:
    """Such as "stochastic, no adversary, K = 5"."""
    return ", ".join(_phrase(name, value) for name, value in values.items())


def width_of(text: str, size: float = SIZE) -> float:
    """The inches that the longest line takes."""
    font = findfont(FontProperties())
    return max(sum(_advance(font, letter) for letter in line) for line in text.split("\n")) * size / 72


def height_of(text: str, size: float = SIZE) -> float:
    return (text.count("\n") + 1) * size * 1.25 / 72 if text else 0.0


def fitted(text: str, inches: float, size: float = SIZE, lines: int = 8) -> str:
    """Any text as matplotlib must get it to show it as it is, in lines no wider than `inches`.

    If that takes too many lines, those in the middle go: labels differ at either end more often.
    """
    text = one_line(text).replace(" = ", f"{_GLUE}={_GLUE}")
    parts = [""]
    for piece in _pieces(text, inches, size, _BREAKS):
        if parts[-1] and width_of((parts[-1] + piece).rstrip(), size) > inches:
            parts.append("")
        parts[-1] += piece
    if len(parts) > lines:
        while text and width_of(f"…{text}", size) > inches:
            text = text[1 + len(text) // 20 :]
        parts = [*parts[: lines - 1], f"…{text}"]
    return "\n".join(map(str.rstrip, parts)).replace(_GLUE, " ").replace("$", r"\$")


def counts(values: pd.Series, noun: str) -> str:
    """Such as "1 run" or "32 to 64 runs"."""
    ends = dict.fromkeys(f"{end:,}" for end in (values.min(), values.max()))
    return f"{' to '.join(ends)} {noun}{'' if values.max() == 1 else 's'}"


def basis(summary: pd.DataFrame, confidence: float | None = None) -> str:
    """What the means in some rows of `Results.summary` are of, and what their reader must know."""
    noun = next(noun for noun in ("instance", "seed", "run") if f"{noun}s" in summary)
    text = f"Means of {counts(summary[f'{noun}s'], noun)}"
    if confidence is not None and summary["low"].notna().any():
        text += f", with {confidence * 100:g}% intervals"
    sentences = ["Single runs." if summary["runs"].max() == 1 else f"{text}."]
    if (summary["runs"] < summary["planned"]).any():
        sentences.append("Some planned runs are missing.")
    clipping = summary["algorithm"][summary["clipping_differs"] & (summary["clipped_share"] > 0)]
    if len(clipping):
        policies = listing(clipping.unique().tolist(), 6)
        sentences.append(f"{policies} clipped attacked rewards that other policies saw in full.")
    if confidence is not None and summary["carried"].any():
        policies = listing(summary["algorithm"][summary["carried"]].unique().tolist(), 6)
        sentences.append(f"One or two runs carry a final mean of {policies}.")
    if confidence is not None and (bounds := could_differ(summary)):
        sentences.append(f"Equal runs have no interval, and others could differ: {bounds}.")
    return " ".join(sentences)


def _pieces(text: str, inches: float, size: float, breaks: tuple[str, ...]) -> Iterator[str]:
    if not breaks or width_of(text.rstrip(), size) <= inches:
        yield text
    else:
        for piece in re.split(breaks[0], text):
            yield from _pieces(piece, inches, size, breaks[1:])


def _phrase(name: str, value: Any) -> str:
    if name == "metric":
        return name_of(value)
    if name == "adversary" and value == "none":
        return "no adversary"
    if name in ("regime", "adversary", "algorithm", "space", "objective"):
        return str(value)
    return f"{name} = {amount(value) if name == 'T' else value}"


@lru_cache(maxsize=4096)
def _advance(path: str, letter: str) -> float:
    """In ems. A letter that the font lacks is taken to be square."""
    font = get_font(path)
    if not font.get_char_index(ord(letter)):
        return 1.0
    font.set_size(100, 72)
    return font.load_char(ord(letter)).linearHoriAdvance / 65536 / 100
