"""The one model of a table, and how it is written for a terminal and for LaTeX. The report writes it as HTML.

A table holds plain text. Each format escapes it in its own way, so that users' labels stay text.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, groupby
from typing import Literal

import pandas as pd
from rich.cells import cell_len

from momab_dist.text import latex_text, one_line, spreadsheet_text

GAP = "  "


@dataclass(frozen=True)
class Column:
    """One column of a table, with its numbers already written as text.

    Attributes:
        kind: Only the report uses it. There, a "label" or an "axis" gets a menu of its values, and an "axis",
            a "number" or an "interval" sorts as a number.
        group: A heading above this column and its neighbours in the same group.
    """

    name: str
    texts: Sequence[str]
    kind: Literal["label", "axis", "number", "interval", "text", "code"] = "number"
    group: str = ""


@dataclass(frozen=True)
class Table:
    """Columns of equal length, of which the first names the rows.

    Attributes:
        headings: Empty, or one for each row. Rows that follow one another under one heading form a block.
    """

    columns: Sequence[Column]
    title: str = ""
    notes: Sequence[str] = ()
    headings: Sequence[str] = ()

    @property
    def rows(self) -> list[tuple[str, ...]]:
        return list(zip(*(column.texts for column in self.columns), strict=True))

    @property
    def groups(self) -> list[tuple[str, int]]:
        """The headings above the columns, each with the number of columns that it covers."""
        return [(name, len(list(same))) for name, same in groupby(column.group for column in self.columns)]

    @property
    def blocks(self) -> list[tuple[str, list[tuple[str, ...]]]]:
        """Each heading with its rows."""
        rows = self.rows
        pairs = zip(self.headings or [""] * len(rows), rows, strict=True)
        return [(heading, [row for _, row in block]) for heading, block in groupby(pairs, lambda x: x[0])]


def axis_text(axis: str, value: object) -> str:
    return f"{value:,}" if axis == "T" else str(value)


def setting_text(values: Mapping[str, object]) -> str:
    """Such as "K=5, T=10,000"."""
    return ", ".join(f"{axis}={axis_text(axis, value)}" for axis, value in values.items())


def axis_column(frame: pd.DataFrame, name: str) -> Column:
    """A column of labels or whole numbers that tells the rows of `frame` apart."""
    texts = {value: one_line(axis_text(name, value)) for value in frame[name].unique().tolist()}
    return Column(name, frame[name].map(texts).tolist(), "axis" if frame[name].dtype.kind == "i" else "label")


def as_text(table: Table) -> str:
    indent = "  " if any(table.headings) else ""
    names = [one_line(column.name) for column in table.columns]
    blocks = [(h, [[indent + one_line(row[0]), *row[1:]] for row in rows]) for h, rows in table.blocks]
    rows = [names, *(row for _, rows in blocks for row in rows)]
    widths = [max(map(cell_len, set(column))) for column in zip(*rows, strict=True)]

    groups = []
    for (name, count), end in zip(table.groups, accumulate(n for _, n in table.groups), strict=True):
        name, room = one_line(name), sum(widths[end - count : end]) + len(GAP) * (count - 1)
        widths[end - count] += max(0, cell_len(name) - room)
        spare = max(0, room - cell_len(name))
        groups.append(" " * spare + name if not name or spare < 4 else f" {name} ".center(room, "-"))

    def aligned(row: list[str]) -> str:
        label = row[0] + " " * (widths[0] - cell_len(row[0]))
        return GAP.join([label, *map(str.rjust, row[1:], widths[1:])])

    lines = [one_line(table.title), GAP.join(groups).rstrip(), aligned(names)]
    for heading, rows in blocks:
        lines += [one_line(heading), *map(aligned, rows)]
    return "\n".join(filter(None, [*lines, *map(one_line, table.notes)]))


def as_latex(table: Table) -> str:
    """A tabular that needs the booktabs package."""
    width = len(table.columns)

    def row(cells: Iterable[str]) -> str:
        return " & ".join(cells) + r" \\"

    def across(text: str) -> list[str]:
        return [row([rf"\multicolumn{{{width}}}{{l}}{{{latex_text(text)}}}"])] if text else []

    ends = accumulate(count for _, count in table.groups)
    rules = [
        rf"\cmidrule(lr){{{end - count + 1}-{end}}}"
        for (name, count), end in zip(table.groups, ends, strict=True)
        if name
    ]
    lines = [
        rf"\begin{{tabular}}{{l{'r' * (width - 1)}}}",
        r"\toprule",
        *across(table.title),
        row(rf"\multicolumn{{{count}}}{{c}}{{{latex_text(name)}}}" for name, count in table.groups),
        " ".join(rules),
        row(latex_text(column.name) for column in table.columns),
    ]
    for heading, rows in table.blocks:
        lines += [r"\midrule", *across(heading)]
        lines += [row([latex_text(label), *map(_latex_number, numbers)]) for label, *numbers in rows]
    notes = [line for note in table.notes for line in across(note)]
    return "\n".join([*lines, r"\bottomrule", *notes, r"\end{tabular}"])


def as_csv(summary: pd.DataFrame) -> str:
    """Numbers keep all their digits."""
    texts = {
        name: column.map({text: spreadsheet_text(text) for text in column.dropna().unique()})
        for name, column in summary.select_dtypes("str").items()
    }
    table = summary.assign(**texts).rename(columns=spreadsheet_text)
    # The writer quotes a field that holds any character of the line ending, and so one with a semicolon.
    return str(table.to_csv(index=False, lineterminator=";\n")).replace(";\n", "\n").removesuffix("\n")


def _latex_number(text: str) -> str:
    """Brackets need no escaping here: a number is no user's text, and never starts a row."""
    text = re.sub(r"(?<!e)-(?=\d)", "$-$", text)
    return text.replace("%", r"\%").replace("<", "$<$").replace(">", "$>$")
