"""Arms in objective space: a line for one objective, a plane for two, and parallel axes for more."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba
from matplotlib.lines import Line2D

from momab_dist import pareto
from momab_dist.pareto import Floats
from momab_dist.plots.point_labels import label_points, spaced
from momab_dist.plots.scales import set_scale
from momab_dist.plots.styles import INK, MUTED, WASH
from momab_dist.plots.text import SMALL, in_points, short_number, text_height, text_width, wrap
from momab_dist.text import percent

MOST_NAMED, _NAMED_AMONG_MANY = 12, 4


@dataclass(frozen=True)
class ArmsView:
    """What one panel of objective space shows."""

    means: Floats
    """[K, D]: what each arm pays a round, over all rounds. A cost is as its data file has it."""
    shown: Sequence[int]
    """The objectives to draw."""
    color: str
    shares: Floats | None = None
    """[K]: each arm's share of the pulls."""
    collected: Floats | None = None
    """[D]: the mean reward a round."""
    runs: Floats | None = None
    """[run, D]: the same for single runs."""
    arm_names: Sequence[str] | None = None
    objective_names: Sequence[str] | None = None
    costs: Sequence[int] = ()
    """The objectives in which less is better."""

    @property
    def signs(self) -> Floats:
        """[D]: −1 for a cost, and 1 for a reward."""
        return np.where(np.isin(np.arange(self.means.shape[1]), self.costs), -1.0, 1.0)

    @cached_property
    def _rounded(self) -> Floats:
        """The means to ten digits, so that sums which differ only by rounding are equal."""
        return np.asarray(np.round(self.means / np.maximum(np.abs(self.means).max(axis=0), 1e-300), 10))

    @cached_property
    def front(self) -> np.ndarray:
        """[K]: whether each arm is on the front of all objectives, whichever of them are drawn."""
        return pareto.front(self._rounded * self.signs)

    @cached_property
    def places(self) -> list[list[int]]:
        """Groups of arms with equal means, each drawn as one point. The most pulled come first."""
        places: dict[tuple[float, ...], list[int]] = {}
        for arm, place in enumerate(self._rounded[:, self.shown].tolist()):
            places.setdefault((*place, self.front[arm]), []).append(arm)
        weights = self.front if self.shares is None else self.shares
        return sorted(places.values(), key=lambda arms: -weights[arms].sum())

    @property
    def points(self) -> Floats:
        """[place, objective drawn]."""
        return self.means[np.ix_([arms[0] for arms in self.places], self.shown)]

    @property
    def on_front(self) -> np.ndarray:
        """[place]: whether it is on the front."""
        return np.asarray(self.front[[arms[0] for arms in self.places]])

    @property
    def place_shares(self) -> Floats | None:
        """[place]: its share of the pulls."""
        shares = self.shares
        return None if shares is None else np.array([shares[arms].sum() for arms in self.places])

    def names(self, inches: float) -> list[str]:
        """The name of each place, or of the first few if there are many."""
        places = self.places if len(self.places) <= MOST_NAMED else self.places[:_NAMED_AMONG_MANY]
        return [wrap(self._name(arms), inches, SMALL, 3) for arms in places]

    def labels(self, inches: float) -> list[str]:
        """Names with their shares of the pulls."""
        names, pulled = self.names(inches), self.place_shares
        if pulled is None:
            return names
        return [f"{name}: {percent(share)}" for name, share in zip(names, pulled, strict=False)]

    def objective(self, d: int) -> str:
        return self.objective_names[d] if self.objective_names else f"objective {d}"

    def _name(self, arms: list[int]) -> str:
        if len(arms) > 3:
            return f"{len(arms)} arms"
        return ", ".join(self.arm_names[arm] if self.arm_names else str(arm) for arm in arms)


_FEW = 5
"""More arms than this have only their names beside them, and the greatest shares are listed apart."""
_DOMINATED, _PALE = "#9A9A9A", "#B8B8B8"
_STAR: dict[str, Any] = {"marker": "*", "markersize": 10, "mfc": "white", "mec": INK, "mew": 0.8}


def draw_arms(axes: Axes, view: ArmsView, inches: tuple[float, float]) -> None:
    """`inches` is about the size that the panel will have inside its labels."""
    (_draw_line, _draw_plane, _draw_parallel_axes)[min(len(view.shown), 3) - 1](axes, view, inches)


def legend_entries(views: Sequence[ArmsView]) -> dict[str, Artist]:
    """Entries for the legend."""
    colors = {view.color for view in views}
    color = colors.pop() if len(colors) == 1 else INK
    line: Any = "-" if any(len(view.shown) > 2 for view in views) else ""
    entries: dict[str, Artist] = {
        "arm on the front": Line2D([], [], color=color, marker="o", ms=5, linestyle=line),
        "dominated arm": Line2D([], [], color=_DOMINATED, marker="o", ms=5, mfc="white", linestyle=line),
    }
    if views[0].collected is not None:
        entries["collected"] = Line2D([], [], color=INK, linewidth=0.9, linestyle=line and "--", **_STAR)
    if any(view.runs is not None and len(view.shown) == 2 for view in views):
        entries["by one run"] = Line2D([], [], color=INK, marker="o", ms=1.8, mew=0, linestyle="")
    return entries


def _draw_line(axes: Axes, view: ArmsView, inches: tuple[float, float]) -> None:
    (d,) = view.shown
    heights = np.zeros(len(view.places)) if view.place_shares is None else view.place_shares
    points = np.column_stack([view.points, heights])
    axes.vlines(points[:, 0], 0, heights, colors=_colors(view), linewidth=1)
    _set_limits(axes, "x", view.means[:, d])
    axes.set(ylim=(-0.08, 1.15), xlabel=wrap(view.objective(d), inches[0]), yticks=[])
    if view.collected is not None:
        axes.plot(view.collected[d], 0, zorder=5, label="collected", **_STAR)
        axes.set_yticks([0, 0.5, 1], ["0%", "50%", "100%"])
        axes.set_ylabel("share of pulls")
    _draw_points(axes, view, points, np.full(len(points), 3.0), np.empty((0, 2)), inches)


def _draw_plane(axes: Axes, view: ArmsView, inches: tuple[float, float]) -> None:
    points = view.points
    runs = np.empty((0, 2)) if view.runs is None else view.runs[:, view.shown]
    for side, values in zip("xy", np.vstack([points, runs]).T, strict=True):
        _set_limits(axes, side, values)
    if view.means.shape[1] == 2:
        signs = view.signs[view.shown]
        x, y = (signs * np.unique(signs * points[view.on_front], axis=0)).T
        worst_x, worst_y = axes.get_xlim()[int(signs[0] < 0)], axes.get_ylim()[int(signs[1] < 0)]
        x, y = [worst_x, *x, x[-1]], [y[0], *y, worst_y]
        axes.fill_between(x, y, y[-1], step="pre", color=WASH, linewidth=0, zorder=0)
        axes.step(x, y, where="pre", color=_DOMINATED, linewidth=0.7)
    axes.grid(False)
    stars = np.empty((0, 2))
    if view.collected is not None:
        stars = view.collected[None, view.shown]
        axes.plot(*runs.T, "o", color=INK, markersize=1.6, markeredgewidth=0, alpha=0.5, zorder=4)
        axes.plot(*stars.T, zorder=5, label="collected", **_STAR)
    names = [wrap(view.objective(d), room) for d, room in zip(view.shown, inches, strict=True)]
    axes.set(xlabel=names[0], ylabel=names[1])
    radii = np.full(len(points), 3.0) if view.place_shares is None else np.sqrt(3 + 110 * view.place_shares)
    _draw_points(axes, view, points, radii, stars, inches)


def _colors(view: ArmsView) -> list[str]:
    return [view.color if leads else _DOMINATED for leads in view.on_front]


def _set_limits(axes: Axes, side: Any, values: Floats) -> None:
    margin = 0.2 * (np.ptp(values) or abs(values[0]) or 1)
    set_scale(axes, side, [values.min() - margin, values.max() + margin], log=False, origin=False)


def _draw_points(
    axes: Axes, view: ArmsView, points: Floats, radii: Floats, stars: Floats, inches: tuple[float, float]
) -> None:
    faces = [to_rgba(view.color, 0.8) if on else to_rgba("white", 0.8) for on in view.on_front]
    (x, y), edges = points.T, _colors(view)
    axes.scatter(x, y, s=(2 * radii) ** 2, c=faces, edgecolors=edges, lw=0.9, zorder=3, label="arms")
    radii = np.concatenate([radii, np.full(len(stars), 5.0)])
    labels, crowded = view.labels(0.45 * inches[0]), len(points) > _FEW and view.shares is not None
    texts = view.names(0.45 * inches[0]) if crowded else labels
    label_points(axes, np.vstack([points, stars]), radii, texts, inches)
    if crowded:
        listed = labels[: 3 if view.arm_names else 4]
        blank = [Line2D([], [], linestyle="") for _ in listed]
        tight: dict[str, Any] = {"handlelength": 0, "handletextpad": 0, "labelspacing": 0.15, "borderpad": 0}
        axes.legend(
            blank, listed, loc="best", frameon=False, fontsize=in_points(SMALL), labelcolor=MUTED, **tight
        )


def _draw_parallel_axes(axes: Axes, view: ArmsView, inches: tuple[float, float]) -> None:
    """Objectives outside [0, 1] have units of their own, so each then gets its own scale."""
    means, x = view.points, np.arange(len(view.shown))
    unit = means.min() >= 0 and means.max() <= 1
    low, high = (np.zeros(len(x)), np.ones(len(x))) if unit else (means.min(axis=0), means.max(axis=0))

    def scaled(values: Floats) -> Floats:
        return np.where(high > low, (values - low) / np.where(high > low, high - low, 1), 0.5)

    heights, order = scaled(means), np.argsort(view.on_front, kind="stable")
    widths = np.ones(len(means)) if view.place_shares is None else 0.5 + 6 * view.place_shares
    colors = np.where(view.on_front, view.color, _PALE)
    lines = [np.column_stack([x, heights[arm]]) for arm in order]
    axes.add_collection(
        LineCollection(lines, colors=colors[order], lw=widths[order], alpha=0.75, label="arms")
    )
    if view.collected is not None:
        star: dict[str, Any] = _STAR | {"markersize": 8 if len(x) <= 8 else 5}
        axes.plot(x, scaled(view.collected[view.shown]), "--", color=INK, lw=0.9, label="collected", **star)
    if unit:
        set_scale(axes, "y", heights, log=False, origin=False)
        axes.set_ylabel("value a round" if view.costs else "reward a round")
    else:
        axes.set(ylim=(-0.16, 1.16), yticks=[])
        axes.spines["left"].set_visible(False)
        for d in range(len(x)):
            for y, end in ((-0.1, low[d]), (1.1, high[d])):
                axes.text(
                    d, y, short_number(end), ha="center", va="center", size=in_points(SMALL), color=MUTED
                )
    axes.yaxis.grid(False)
    axes.set_xlim(-0.04 * x[-1] - 0.2 * (not unit), 1.04 * x[-1])
    _label_parallel_axes(axes, view, heights[:, -1], inches)


def _label_parallel_axes(axes: Axes, view: ArmsView, ends: Floats, inches: tuple[float, float]) -> None:
    count, labels = len(view.shown), view.labels(0.4 * inches[0])
    room = (inches[0] - max(text_width(text, SMALL) for text in labels)) / (count - 1)
    if view.objective_names:
        upright = room < 0.5
        names = [wrap(view.objective(d), 0.8 if upright else room, SMALL, 2) for d in view.shown]
        axes.set_xticks(range(count), names, rotation=90 if upright else 0)
    else:
        ticks = range(0, count, 1 + int(0.16 / room))
        axes.set_xticks(ticks, [str(view.shown[tick]) for tick in ticks])
        axes.set_xlabel("objective")
    bottom, top = axes.get_ylim()
    gap = max(text_height(text, SMALL) for text in labels) / inches[1]
    places = spaced((ends[: len(labels)] - bottom) / (top - bottom), min(gap, 1 / len(labels)))
    for text, end, leads, place in zip(labels, ends, view.on_front, places, strict=False):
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
            size=in_points(SMALL),
            color=INK if leads else MUTED,
        )
