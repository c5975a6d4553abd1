"""Keeps a figure's text as it is written when matplotlib's `text.usetex` hands it to TeX."""

import re

from matplotlib.artist import Artist
from matplotlib.axis import Axis
from matplotlib.text import Text
from matplotlib.ticker import FixedFormatter, Formatter, FuncFormatter

from momab_dist.text import LATEX_SIGNS, latex_text

_RAISED = "⁻⁰¹²³⁴⁵⁶⁷⁸⁹"
_LOWERED = str.maketrans(_RAISED, "-0123456789")
_BEYOND_TEX = re.compile("[^\n -~À-ÏÑ-ÖØ-Ýß-ïñ-öø-ýÿ]")
"""Characters that LaTeX may lack without further packages."""


def escape_for_tex(figure: Artist) -> None:
    """Escape all text that TeX will set. Matplotlib's own font draws a text with a letter that TeX lacks."""
    axes = figure.findobj(Axis)
    ticks = {text for axis in axes for tick in axis.get_major_ticks() for text in (tick.label1, tick.label2)}
    for text in set(figure.findobj(Text)) - ticks:
        if _BEYOND_TEX.search(escaped := _escaped(text.get_text())):
            text.set_usetex(False)
        else:
            text.set_text(escaped)
    for axis in axes:
        _escape_ticks(axis)


def _escape_ticks(axis: Axis) -> None:
    formatter = axis.get_major_formatter()
    if not isinstance(formatter, FuncFormatter | FixedFormatter):
        return  # matplotlib's own numbers, or ticks that axes share and that are escaped already
    if any(
        _BEYOND_TEX.search(_escaped(text)) for text in formatter.format_ticks(list(axis.get_majorticklocs()))
    ):
        for tick in axis.get_major_ticks():
            tick.label1.set_usetex(False)
            tick.label2.set_usetex(False)
    else:
        axis.set_major_formatter(_Escaping(formatter))


class _Escaping(Formatter):
    def __init__(self, plain: Formatter) -> None:
        self._plain = plain

    def __call__(self, x: float, pos: int | None = None) -> str:
        return _escaped(self._plain(x, pos))


def _escaped(text: str) -> str:
    r"""`text` is as `wrap` returns it: plain, but with `\$` for a dollar sign. Math stays as it is."""
    parts = re.split(r"((?<!\\)\$[^$]+\$)", text)
    return "".join(part if place % 2 else _escaped_words(part) for place, part in enumerate(parts))


def _escaped_words(text: str) -> str:
    text = "\n".join(map(latex_text, text.replace(r"\$", "$").split("\n"))).translate(LATEX_SIGNS)
    return re.sub(f"[{_RAISED}]+", lambda power: f"$^{{{power[0].translate(_LOWERED)}}}$", text)
