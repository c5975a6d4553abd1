"""Tables for a terminal, for LaTeX and for spreadsheets. In each, users' labels stay text."""

import re
from collections.abc import Iterable
from itertools import accumulate

import pandas as pd
from rich.cells import cell_len

from momab_dist.analysis.layout import Layout
from momab_dist.text import printable

GAP = "  "

_LATEX = str.maketrans(
    {
        **{character: "\\" + character for character in "#$%&_{}"},
        # Brackets and stars would be taken for arguments of the \\ or the rule before them.
        **{character: "{" + character + "}" for character in "[]*"},
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
    }
)


def one_line(text: str) -> str:
    return printable(text).replace("\n", r"\n").replace("\t", r"\t")


def spreadsheet_text(text: str) -> str:
    """Text that a spreadsheet would run as a formula gets a ' in front.

    So does the text after a semicolon: a spreadsheet that splits there ignores the quotes around our fields.
    """
    return re.sub(r"""(^|;)(?=[\s"]*[-=+@])""", r"\1'", one_line(text))


def as_text(layout: Layout) -> str:
    indent = "  " if layout.blocks[0][0] else ""
    blocks = [(h, [[indent + one_line(row[0]), *row[1:]] for row in rows]) for h, rows in layout.blocks]
    rows = [layout.columns, *(row for _, rows in blocks for row in rows)]
    widths = [max(map(cell_len, set(column))) for column in zip(*rows, strict=True)]

    spans = []
    for (name, count), end in zip(layout.spans, accumulate(count for _, count in layout.spans), strict=True):
        name, room = one_line(name), sum(widths[end - count : end]) + len(GAP) * (count - 1)
        widths[end - count] += max(0, cell_len(name) - room)
        spare = max(0, room - cell_len(name))
        spans.append(" " * spare + name if not name or spare < 4 else f" {name} ".center(room, "-"))

    def aligned(row: list[str]) -> str:
        label = row[0] + " " * (widths[0] - cell_len(row[0]))
        return GAP.join([label, *map(str.rjust, row[1:], widths[1:])])

    lines = [one_line(layout.title), GAP.join(spans).rstrip(), aligned(layout.columns)]
    for heading, rows in blocks:
        lines += [one_line(heading), *map(aligned, rows)]
    return "\n".join(filter(None, [*lines, *map(one_line, layout.notes)]))


def as_latex(layout: Layout) -> str:
    """A tabular that needs the booktabs package."""
    width = len(layout.columns)

    def row(cells: Iterable[str]) -> str:
        return " & ".join(cells) + r" \\"

    def across(text: str) -> list[str]:
        return [row([rf"\multicolumn{{{width}}}{{l}}{{{latex_text(text)}}}"])] if text else []

    ends = accumulate(count for _, count in layout.spans)
    rules = [
        rf"\cmidrule(lr){{{end - count + 1}-{end}}}"
        for (name, count), end in zip(layout.spans, ends, strict=True)
        if name
    ]
    lines = [
        rf"\begin{{tabular}}{{l{'r' * (width - 1)}}}",
        r"\toprule",
        *across(layout.title),
        row(rf"\multicolumn{{{count}}}{{c}}{{{latex_text(name)}}}" for name, count in layout.spans),
        " ".join(rules),
        row(map(latex_text, layout.columns)),
    ]
    for heading, rows in layout.blocks:
        lines += [r"\midrule", *across(heading)]
        lines += [row([latex_text(label), *map(_latex_number, numbers)]) for label, *numbers in rows]
    notes = [line for note in layout.notes for line in across(note)]
    return "\n".join([*lines, r"\bottomrule", *notes, r"\end{tabular}"])


def as_csv(summary: pd.DataFrame) -> str:
    """Numbers keep all their digits."""
    texts = {
        name: column.map({text: spreadsheet_text(text) for text in column.unique()})
        for name, column in summary.select_dtypes("str").items()
    }
    table = summary.assign(**texts).rename(columns=spreadsheet_text)
    # The writer quotes a field that holds any character of the line ending, and so one with a semicolon.
    return str(table.to_csv(index=False, lineterminator=";\n")).replace(";\n", "\n").removesuffix("\n")


def latex_text(text: str) -> str:
    """One line of LaTeX that shows the text as it is."""
    return re.sub(r"-(?=-)", "-{}", one_line(text).translate(_LATEX))


def _latex_number(text: str) -> str:
    """Nothing here is a user's, and no number starts a row, so brackets need no guard."""
    text = re.sub(r"(?<!e)-(?=\d)", "$-$", text)
    return text.replace("%", r"\%").replace("<", "$<$").replace(">", "$>$")
