"""The instances that searches found: a table of means, beside the arms in objective space."""

from dataclasses import replace

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from momab_dist.analysis.plots import matrix, space, words
from momab_dist.analysis.plots.look import Look
from momab_dist.analysis.plots.scene import Scene
from momab_dist.analysis.plots.sheet import Sheet
from momab_dist.analysis.plots.styles import INK
from momab_dist.analysis.searches import SETTING, Searches
from momab_dist.errors import InputError
from momab_dist.pareto import Floats
from momab_dist.store.findings import Finding

_SPACE, _COLUMN = 2.3, 0.46
"""Inches for objective space, and for a column of the table."""


def worst(searches: Searches, look: Look) -> Figure:
    frame = searches.summary()[[bool(found.means) for found in searches.findings]]
    if frame.empty:
        raise InputError("these searches chose an attack and no means: see `attack` of their findings")
    shapes = np.array([np.shape(searches.findings[position].means) for position in frame.index])
    table = max(2.4, 0.6 + _COLUMN * (shapes[:, 0] * shapes[:, 2]).max())
    look = replace(look, columns=look.columns or 1)
    sheet = Sheet(look, frame, [*SETTING, "algorithm"], min(14, table + _SPACE), apart="search")
    height, table = max(2.1, 0.7 + 0.17 * shapes[:, 1].max()), sheet.panel_width - _SPACE

    scenes = []
    for panel in sheet:
        found = searches.findings[panel.rows.index[0]]
        means, lengths = np.array(found.means), np.diff([0, *found.breaks, 1])
        _draw_table(panel.axes, means, lengths, (table - 0.6) / means[:, 0].size)
        title = ", ".join(filter(None, [panel.name or found.algorithm, _attack(found), _score(found)]))
        panel.axes.set_title(
            words.fitted(title, max(1, table - 0.5)), fontsize=words.SIZE, color=INK, pad=15, y=1
        )
        color = look.styles[found.algorithm].color
        scenes.append(Scene(np.tensordot(lengths, means, 1), range(found.D), color))
        axes = sheet.add_beside(panel, (_SPACE - 0.5) / max(0.5, table - 0.5))
        space.draw(axes, scenes[-1], (_SPACE - 0.5, height - 0.5))
    note = "Left: each arm's mean reward. Right: the arms in objective space"
    note += ", averaged over all rounds." if shapes[:, 0].max() > 1 else "."
    if len(frame) < len(searches.findings):
        note += " Left out: searches for an attack alone."
    return sheet.finish(height, space.key(scenes), note)


def _draw_table(axes: Axes, means: Floats, lengths: Floats, column: float) -> None:
    """Arms run down. Objectives run across, and within each the phases, which all get one width."""
    P, K, D = means.shape
    values = means.transpose(1, 2, 0).reshape(K, D * P)
    shading = matrix.Shading(Normalize(min(0, means.min()), max(1, means.max())))
    matrix.draw(axes, values, shading, matrix.numbers(values) if column > 0.3 else None)
    axes.set_yticks(range(K))
    axes.set_ylabel("arm")
    if P == 1:
        axes.set_xticks(range(D))
        axes.set_xlabel("objective")
        return
    shares = [f"{100 * length:.3g}%" for length in lengths]
    axes.set_xticks(range(D * P), shares * D, rotation=90 * (column < 0.4))
    axes.set_xlabel("phases in order, with their shares of the rounds")
    axes.vlines(np.arange(1, D) * P - 0.5, -0.5, K - 0.5, color="white", linewidth=4)
    for d in range(D):
        name = f"objective {d}" if column * P > 0.7 else str(d)
        place = (d * P + (P - 1) / 2, -0.5)
        axes.annotate(
            name, place, (0, 3), textcoords="offset points", ha="center", size=words.SMALL, color=INK
        )


def _attack(found: Finding) -> str:
    return words.setting({k: words.short(v) if type(v) is float else v for k, v in found.attack.items()})


def _score(found: Finding) -> str:
    return f"{found.objective} = {words.short(found.score.value)}"
