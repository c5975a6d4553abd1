"""A table that the page's script sorts, filters and turns the pages of."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

import pandas as pd

from momab_dist.analysis.formats import one_line
from momab_dist.analysis.layout import lines_of, setting, shown
from momab_dist.store.schema import LABELS

Kind: TypeAlias = Literal["label", "axis", "number", "interval", "text", "code"]
"""Labels and axes get a menu of their values. Axes, numbers and intervals sort as numbers."""
Column: TypeAlias = tuple[str, Kind, Sequence[str]]


@dataclass(frozen=True)
class Table:
    names: list[str]
    kinds: list[Kind]
    rows: list[tuple[str, ...]]
    spans: list[tuple[str, int]]
    """Headings above the columns, each with how many it covers."""
    note: str

    @classmethod
    def of(cls, columns: Sequence[Column], spans: Sequence[tuple[str, int]] = (), note: str = "") -> "Table":
        rows = list(zip(*(texts for _, _, texts in columns), strict=True))
        return cls(
            [name for name, _, _ in columns], [kind for _, kind, _ in columns], rows, list(spans), note
        )


def key_column(frame: pd.DataFrame, name: str) -> Column:
    texts = frame[name].map({value: one_line(shown(name, value)) for value in frame[name].unique().tolist()})
    return name, "axis" if frame[name].dtype.kind == "i" else "label", texts.tolist()


def of_summary(summary: pd.DataFrame) -> Table:
    lines = lines_of(summary, 0.95, 0.95)
    cells = lines.cells
    keys = [key for key in lines.keys if key == "algorithm" or (key != "cell" and cells[key].nunique() > 1)]
    keys.sort(key=lambda key: (key == "algorithm", key not in LABELS))
    columns = [key_column(cells, key) for key in keys]
    columns += [("", "code", [mark.strip() for mark in lines.marks])] * any(lines.marks)
    spans = [("", len(columns)), *lines.spans]
    columns += [
        (name, "interval" if name.endswith("CI") else "number", texts) for name, texts in lines.columns
    ]
    if "cell" in cells:
        columns.append(("cell", "code", cells["cell"].tolist()))
        spans.append(("", 1))
    shared = setting({key: cells[key].iloc[0] for key in lines.keys if key not in (*keys, "cell")})
    notes = [f"All rows have {shared}."] * bool(shared) + [f"{note}." for note in lines.notes]
    return Table.of(columns, spans, " ".join(notes))
