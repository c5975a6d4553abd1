"""Labels beside points, placed so that they cover as little as possible."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from momab_dist.pareto import Floats
from momab_dist.plots.styles import INK, MUTED
from momab_dist.plots.text import SMALL, in_points, text_height, text_width

_TURNS = np.radians([45, 0, 90, 225, 180, 270, 315, 135, 22, 68, 202, 248, 338, 112, 292, 158])
_SIDES = np.column_stack([np.cos(_TURNS), np.sin(_TURNS)])
_DISTANCES = (1.5, 8, 15, 24, 34)


def label_points(
    axes: Axes, points: Floats, radii: Floats, texts: Sequence[str], inches: tuple[float, float]
) -> None:
    """`radii` are in typographic points. Points beyond the last text are only kept clear.

    The figure is not laid out yet, so `inches` is an estimate of the panel's size.
    """
    room = np.array(inches) * 72
    centres = axes.transLimits.transform(points) * room
    taken = np.hstack([centres - radii[:, None], centres + radii[:, None]])
    for point, centre, radius, text in zip(points, centres, radii, texts, strict=False):
        half = np.array([text_width(text, SMALL), text_height(text, SMALL)]) * 36 + (1, 0)
        reaches = np.repeat(_DISTANCES, len(_SIDES))
        sides = np.tile(_SIDES, (len(_DISTANCES), 1))
        offsets = sides * (radius + reaches[:, None]) + np.clip(1.5 * sides, -1, 1) * half
        boxes = np.hstack([centre + offsets - half, centre + offsets + half])
        outside = 4 * half.prod() - _overlaps(boxes, np.array([[0, 0, *room]]))
        best = int(np.argmin((4 * _overlaps(boxes, taken) + 2 * outside + reaches).round(3)))
        taken = np.vstack([taken, boxes[best]])
        leader = {"arrowstyle": "-", "color": MUTED, "lw": 0.4, "shrinkA": 0, "shrinkB": radius}
        axes.annotate(
            text,
            (point[0], point[1]),
            (offsets[best, 0], offsets[best, 1]),
            textcoords="offset points",
            arrowprops=leader if reaches[best] > _DISTANCES[0] else None,
            ha="center",
            va="center",
            size=in_points(SMALL),
            color=INK,
            zorder=6,
            bbox={"pad": 0, "facecolor": "none", "edgecolor": "none"},
        ).set_in_layout(False)


def spaced(heights: Floats, gap: float) -> Floats:
    """Positions near `heights`, in their order and at least `gap` apart. They stay in [0, 1] if they fit."""
    order = np.argsort(heights, kind="stable")
    steps = gap * np.arange(len(heights))
    level = heights[order] - steps
    level = (np.maximum.accumulate(level) + np.minimum.accumulate(level[::-1])[::-1]) / 2
    result = np.empty(len(heights))
    result[order] = np.clip(level, gap / 2, 1 - gap / 2 - steps[-1]) + steps
    return result


def _overlaps(boxes: Floats, others: Floats) -> Floats:
    """The area that each box shares with the others. A box is (left, bottom, right, top)."""
    sides = np.minimum(boxes[:, None, 2:], others[:, 2:]) - np.maximum(boxes[:, None, :2], others[:, :2])
    return np.asarray(np.maximum(sides, 0).prod(axis=2).sum(axis=1))
