"""A table of numbers, each on its colour."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, LogNorm, Normalize
from matplotlib.ticker import FuncFormatter, NullLocator

from momab_dist.pareto import Floats
from momab_dist.plots.panels import Panels
from momab_dist.plots.styles import INK, MUTED
from momab_dist.plots.text import SMALL, in_points, short_number, text_height, text_width, tick_text, wrap

MOST_NUMBERS = 1500
ROW = 0.22
"""The least inches for a row."""
_COLORS = ListedColormap(colormaps["YlGnBu"](np.linspace(0.04, 0.96, 256)))


@dataclass(frozen=True)
class Shading:
    """One scale of colours. If it is logarithmic, zeros lie off it and are grey."""

    norm: Normalize
    note: str = ""

    @classmethod
    def of(cls, values: Floats, log: bool | None = None) -> "Shading":
        """By default it is logarithmic if the values span two powers of ten and none is negative."""
        low, high = min(0.0, np.nanmin(values)), np.nanmax(values)
        least = values[values > 0].min(initial=np.inf)
        if low == 0 and least < high and (high >= 100 * least if log is None else log):
            return cls(LogNorm(least, high), " Grey is exactly 0." if (values == 0).any() else "")
        return cls(Normalize(low, high if high > low else low + 1))

    @property
    def logarithmic(self) -> bool:
        return isinstance(self.norm, LogNorm)

    def colors(self, values: Floats) -> Floats:
        colors = _COLORS(self.norm(values.ravel()).filled(0)).reshape(*values.shape, 4)
        colors[(values == 0) & self.logarithmic] = 0.88, 0.88, 0.88, 1
        colors[np.isnan(values)] = 1
        return np.asarray(colors)

    def add_bar(self, panels: Panels, label: str, inches: float) -> None:
        """Beside the first row of panels, which is about `inches` high."""
        length = min(inches, 2.4)
        bar = panels.figure.colorbar(
            ScalarMappable(self.norm, _COLORS),
            ax=[panel.axes for panel in panels if panel.row == 0],
            shrink=length / inches,
            aspect=length / 0.11,
            anchor=(0, 1),
            pad=0.1 / panels.width,
            format=FuncFormatter(lambda value, _: tick_text(value)),
        )
        bar.set_label(wrap(label, max(length, 1.1), SMALL, 3), size=in_points(SMALL), color=INK)
        bar.ax.tick_params(
            labelsize=in_points(SMALL), color=MUTED, labelcolor=INK, length=2.5, width=0.6, pad=2
        )
        if self.logarithmic and self.norm(100 * (self.norm.vmin or 1)) > 1:
            bar.set_ticks([float(f"{value:.2g}") for value in self.norm.inverse(np.array([0.1, 0.5, 0.9]))])
        bar.ax.yaxis.set_minor_locator(NullLocator())
        bar.ax.spines[:].set_visible(False)


@dataclass(frozen=True)
class Headings:
    """The labels of a table's rows and columns, and the inches that they need."""

    rows: list[str]
    columns: list[str]
    slanted: bool

    @classmethod
    def of(cls, rows: Sequence[str], columns: Sequence[str], column: float, side: float) -> "Headings":
        """Columns are `column` inches wide, and there are `side` inches for the labels of rows."""
        slanted = any(text_width(text, SMALL) > column - 0.06 for text in columns)
        return cls(
            [wrap(text, side, SMALL) for text in rows],
            [wrap(text, 2.0, SMALL, 5) for text in columns],
            slanted,
        )

    @property
    def left(self) -> float:
        return max(text_width(text, SMALL) for text in self.rows) + 0.1

    @property
    def column(self) -> float:
        """The least inches in which a column's label keeps clear of the next."""
        return 1.6 * max(text_height(text, SMALL) for text in self.columns) if self.slanted else 0.0

    @property
    def below(self) -> float:
        longest = max(text_width(text, SMALL) for text in self.columns)
        return 0.35 + (0.65 * longest + 0.4 * self.column if self.slanted else 0.0)

    def height(self, least: float = ROW) -> float:
        """Of the cells."""
        return len(self.rows) * max(least, *(text_height(text, SMALL) + 0.04 for text in self.rows))

    def put(self, axes: Axes, with_rows: bool = True) -> None:
        axes.set_yticks(range(len(self.rows)), [text if with_rows else "" for text in self.rows])
        axes.set_xticks(range(len(self.columns)), self.columns)
        if self.slanted:
            for label in axes.get_xticklabels():
                label.set(rotation=40, ha="right", rotation_mode="anchor")


def least_column(values: Floats, labels: Sequence[str]) -> float:
    """Inches for the widest number, and for upright labels too where a page has room for that."""
    number = max(0.45, *(text_width(short_number(value), SMALL) + 0.14 for value in values))
    upright = max(text_width(label, SMALL) for label in labels) + 0.08
    return max(number, upright) if upright * len(labels) <= 4.8 else number


def draw(axes: Axes, values: Floats, shading: Shading, texts: Sequence[Sequence[str]] | None) -> None:
    """Row 0 is at the top. NaN leaves a gap."""
    colors = shading.colors(values)
    y, x = (np.arange(size + 1) - 0.5 for size in values.shape)
    axes.pcolormesh(x, y, colors, edgecolors="white", linewidth=0.4)
    axes.set(xlim=(x[0], x[-1]), ylim=(y[-1], y[0]))
    axes.grid(False)
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0, pad=3)
    dark = colors[..., :3] @ (0.3, 0.59, 0.11) < 0.47
    for row, line in enumerate(texts or ()):
        for column, text in enumerate(line):
            if text:
                color = "white" if dark[row, column] else INK
                axes.text(
                    column,
                    row,
                    text,
                    ha="center",
                    va="center",
                    size=in_points(SMALL),
                    color=color,
                    in_layout=False,
                )


def numbers(values: Floats) -> list[list[str]]:
    return [["" if np.isnan(value) else short_number(value) for value in row] for row in values]
