"""Arms in objective space: a line for one objective, a plane for two, and parallel axes for more."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba
from matplotlib.lines import Line2D

from momab_dist.analysis.plots import words
from momab_dist.analysis.plots.callouts import label_points, spaced
from momab_dist.analysis.plots.scales import set_scale
from momab_dist.analysis.plots.scene import Scene
from momab_dist.analysis.plots.styles import INK, MUTED, WASH
from momab_dist.pareto import Floats

_FEW = 5
"""More arms than this have only their names beside them, and the greatest shares are listed apart."""
_DOMINATED, _PALE = "#9A9A9A", "#B8B8B8"
_STAR: dict[str, Any] = {"marker": "*", "markersize": 10, "mfc": "white", "mec": INK, "mew": 0.8}


def draw(axes: Axes, scene: Scene, inches: tuple[float, float]) -> None:
    """`inches` is about the size that the panel will have inside its labels."""
    (_line, _plane, _parallel)[min(len(scene.shown), 3) - 1](axes, scene, inches)


def key(scenes: Sequence[Scene]) -> dict[str, Artist]:
    """Entries for the legend."""
    colors = {scene.color for scene in scenes}
    color = colors.pop() if len(colors) == 1 else INK
    line: Any = "-" if any(len(scene.shown) > 2 for scene in scenes) else ""
    entries: dict[str, Artist] = {
        "arm on the front": Line2D([], [], color=color, marker="o", ms=5, linestyle=line),
        "dominated arm": Line2D([], [], color=_DOMINATED, marker="o", ms=5, mfc="white", linestyle=line),
    }
    if scenes[0].collected is not None:
        entries["collected"] = Line2D([], [], color=INK, linewidth=0.9, linestyle=line and "--", **_STAR)
    if any(scene.runs is not None and len(scene.shown) == 2 for scene in scenes):
        entries["by one run"] = Line2D([], [], color=INK, marker="o", ms=1.8, mew=0, linestyle="")
    return entries


def _line(axes: Axes, scene: Scene, inches: tuple[float, float]) -> None:
    (d,) = scene.shown
    heights = np.zeros(len(scene.places)) if scene.pulled is None else scene.pulled
    points = np.column_stack([scene.points, heights])
    axes.vlines(points[:, 0], 0, heights, colors=_colors(scene), linewidth=1)
    _frame(axes, "x", scene.means[:, d])
    axes.set(ylim=(-0.08, 1.15), xlabel=words.fitted(scene.objective(d), inches[0]), yticks=[])
    if scene.collected is not None:
        axes.plot(scene.collected[d], 0, zorder=5, label="collected", **_STAR)
        axes.set_yticks([0, 0.5, 1], ["0%", "50%", "100%"])
        axes.set_ylabel("share of pulls")
    _bubbles(axes, scene, points, np.full(len(points), 3.0), np.empty((0, 2)), inches)


def _plane(axes: Axes, scene: Scene, inches: tuple[float, float]) -> None:
    points = scene.points
    runs = np.empty((0, 2)) if scene.runs is None else scene.runs[:, scene.shown]
    for side, values in zip("xy", np.vstack([points, runs]).T, strict=True):
        _frame(axes, side, values)
    if scene.means.shape[1] == 2:
        signs = scene.signs[scene.shown]
        x, y = (signs * np.unique(signs * points[scene.leading], axis=0)).T
        worst_x, worst_y = axes.get_xlim()[int(signs[0] < 0)], axes.get_ylim()[int(signs[1] < 0)]
        x, y = [worst_x, *x, x[-1]], [y[0], *y, worst_y]
        axes.fill_between(x, y, y[-1], step="pre", color=WASH, linewidth=0, zorder=0)
        axes.step(x, y, where="pre", color=_DOMINATED, linewidth=0.7)
    axes.grid(False)
    stars = np.empty((0, 2))
    if scene.collected is not None:
        stars = scene.collected[None, scene.shown]
        axes.plot(*runs.T, "o", color=INK, markersize=1.6, markeredgewidth=0, alpha=0.5, zorder=4)
        axes.plot(*stars.T, zorder=5, label="collected", **_STAR)
    names = [words.fitted(scene.objective(d), room) for d, room in zip(scene.shown, inches, strict=True)]
    axes.set(xlabel=names[0], ylabel=names[1])
    radii = np.full(len(points), 3.0) if scene.pulled is None else np.sqrt(3 + 110 * scene.pulled)
    _bubbles(axes, scene, points, radii, stars, inches)


def _colors(scene: Scene) -> list[str]:
    return [scene.color if leads else _DOMINATED for leads in scene.leading]


def _frame(axes: Axes, side: Any, values: Floats) -> None:
    margin = 0.2 * (np.ptp(values) or abs(values[0]) or 1)
    set_scale(axes, side, [values.min() - margin, values.max() + margin], log=False, origin=False)


def _bubbles(
    axes: Axes, scene: Scene, points: Floats, radii: Floats, stars: Floats, inches: tuple[float, float]
) -> None:
    faces = [to_rgba(scene.color, 0.8) if on else to_rgba("white", 0.8) for on in scene.leading]
    (x, y), edges = points.T, _colors(scene)
    axes.scatter(x, y, s=(2 * radii) ** 2, c=faces, edgecolors=edges, lw=0.9, zorder=3, label="arms")
    radii = np.concatenate([radii, np.full(len(stars), 5.0)])
    labels, crowded = scene.labels(0.45 * inches[0]), len(points) > _FEW and scene.shares is not None
    texts = scene.names(0.45 * inches[0]) if crowded else labels
    label_points(axes, np.vstack([points, stars]), radii, texts, inches)
    if crowded:
        listed = labels[: 3 if scene.arm_names else 4]
        blank = [Line2D([], [], linestyle="") for _ in listed]
        tight: dict[str, Any] = {"handlelength": 0, "handletextpad": 0, "labelspacing": 0.15, "borderpad": 0}
        axes.legend(blank, listed, loc="best", frameon=False, fontsize=words.SMALL, labelcolor=MUTED, **tight)


def _parallel(axes: Axes, scene: Scene, inches: tuple[float, float]) -> None:
    """Objectives outside [0, 1] have units of their own, so each then gets its own scale."""
    means, x = scene.points, np.arange(len(scene.shown))
    unit = means.min() >= 0 and means.max() <= 1
    low, high = (np.zeros(len(x)), np.ones(len(x))) if unit else (means.min(axis=0), means.max(axis=0))

    def scaled(values: Floats) -> Floats:
        return np.where(high > low, (values - low) / np.where(high > low, high - low, 1), 0.5)

    heights, order = scaled(means), np.argsort(scene.leading, kind="stable")
    widths = np.ones(len(means)) if scene.pulled is None else 0.5 + 6 * scene.pulled
    colors = np.where(scene.leading, scene.color, _PALE)
    lines = [np.column_stack([x, heights[arm]]) for arm in order]
    axes.add_collection(
        LineCollection(lines, colors=colors[order], lw=widths[order], alpha=0.75, label="arms")
    )
    if scene.collected is not None:
        star: dict[str, Any] = _STAR | {"markersize": 8 if len(x) <= 8 else 5}
        axes.plot(x, scaled(scene.collected[scene.shown]), "--", color=INK, lw=0.9, label="collected", **star)
    if unit:
        set_scale(axes, "y", heights, log=False, origin=False)
        axes.set_ylabel("value a round" if scene.costs else "reward a round")
    else:
        axes.set(ylim=(-0.16, 1.16), yticks=[])
        axes.spines["left"].set_visible(False)
        for d in range(len(x)):
            for y, end in ((-0.1, low[d]), (1.1, high[d])):
                axes.text(d, y, words.short(end), ha="center", va="center", size=words.SMALL, color=MUTED)
    axes.yaxis.grid(False)
    axes.set_xlim(-0.04 * x[-1] - 0.2 * (not unit), 1.04 * x[-1])
    _name_parallel(axes, scene, heights[:, -1], inches)


def _name_parallel(axes: Axes, scene: Scene, ends: Floats, inches: tuple[float, float]) -> None:
    count, labels = len(scene.shown), scene.labels(0.4 * inches[0])
    room = (inches[0] - max(words.width_of(text, words.SMALL) for text in labels)) / (count - 1)
    if scene.objective_names:
        upright = room < 0.5
        names = [
            words.fitted(scene.objective(d), 0.8 if upright else room, words.SMALL, 2) for d in scene.shown
        ]
        axes.set_xticks(range(count), names, rotation=90 * upright)
    else:
        ticks = range(0, count, 1 + int(0.16 / room))
        axes.set_xticks(ticks, [str(scene.shown[tick]) for tick in ticks])
        axes.set_xlabel("objective")
    bottom, top = axes.get_ylim()
    gap = max(words.height_of(text, words.SMALL) for text in labels) / inches[1]
    places = spaced((ends[: len(labels)] - bottom) / (top - bottom), min(gap, 1 / len(labels)))
    for text, end, leads, place in zip(labels, ends, scene.leading, places, strict=False):
        leader = {
            "arrowstyle": "-",
            "color": MUTED,
            "lw": 0.4,
            "shrinkA": 0,
            "shrinkB": 2,
            "relpos": (0, 0.5),
        }
        axes.annotate(
            text,
            (count - 1, end),
            (1.06, place),
            textcoords="axes fraction",
            arrowprops=leader,
            va="center",
            size=words.SMALL,
            color=INK if leads else MUTED,
        )
