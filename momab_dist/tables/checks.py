"""Cells that are not rewards: gaps, codes for missing values, and rows of totals."""

import re
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from momab_dist.errors import InputError
from momab_dist.pareto import Floats
from momab_dist.tables.columns import Column, Mask, Sheet
from momab_dist.tables.source import Ambiguous, ReadOptions
from momab_dist.text import listed

_NINES = r"99|-99(\.9+)?|-?9{3,}(\.9+)?"  # without 99.9 and 99.99, which are usual percentages and prices


def read_values(
    sheet: Sheet, options: ReadOptions, objectives: list[Column], keys: list[Column], is_wide: bool
) -> tuple[Floats, Mask]:
    """The numbers [row][objective], with NaN for a gap, and whether each row has all its `keys`.

    `keys` are the columns of arms and rounds. `is_wide` says that each of `objectives` is an arm.
    """
    given = options.missing or ()
    codes = [code for code in given if not isinstance(code, str)]
    words = "|".join(["", *(re.escape(code) for code in given if isinstance(code, str))])
    gaps = {column: column.matches(words) for column in keys}  # NA may be a name
    suspects = [cell for c in keys for cell in c.text.filter(c.gaps & ~gaps[c]).unique().to_pylist()]
    for column in objectives:
        gaps[column] = (
            column.gaps | np.isin(column.numbers, codes) | (column.matches(words) if words else False)
        )
        _check_numbers(sheet, column, gaps[column])
        suspects += _missing_codes(column)
    if not codes and options.missing != () and (suspects := list(dict.fromkeys(suspects))):
        question = f"{listed(str(x).removesuffix('.0') for x in suspects)} may stand for a missing value"
        raise Ambiguous(question, {"missing": (*given, *suspects)}, {"missing": ()})
    for column, is_gap in gaps.items():
        row = int(is_gap.argmax())
        ends_early = is_wide and options.layout == "observations" and row and is_gap[row:].all()
        if is_gap.any() and not options.drop_incomplete and not ends_early:
            state = f"holds {column.cell(row)!r}, which is no value" if column.cell(row) else "is empty"
            advice = "fill it in, or set `drop_incomplete` to leave out the rows with a gap"
            raise Ambiguous(f"{sheet.place(row, column)} {state}: {advice}", {"drop_incomplete": True})
    has_keys = ~np.any([np.zeros(len(sheet.rows)), *(gaps[column] for column in keys)], axis=0)
    return np.column_stack([np.where(gaps[c], np.nan, c.numbers) for c in objectives]), has_keys


def _check_numbers(sheet: Sheet, column: Column, gaps: Mask) -> None:
    for row in np.flatnonzero(~np.isfinite(column.numbers) & ~gaps)[:1].tolist():
        raise InputError(
            f"{sheet.place(row, column)} holds {column.cell(row)!r}, which is not a number. Write numbers "
            "without units, between commas, semicolons or tabs, under one header row. If it means "
            "“no value”, list it in `missing`. If the column is no objective, leave it out of `columns` "
            "or name it in `arm`"
        )
    if column.ambiguous_cell:
        question = f"in the column {column.name!r}, {column.ambiguous_cell!r} may have decimals or thousands"
        raise Ambiguous(question, {"decimal": "point"}, {"decimal": "comma"})
    if column.written is not None and column.matches(r".*[%\p{Sc}].*").any():
        cells = column.text.filter(~gaps & (column.numbers != 0)).unique().to_pylist()
        units = {re.sub(r"[-−+\d\s.,'’e()]", "", cell) for cell in cells}
        if len(units if "%" in units else units - {""}) > 1:
            raise InputError(f"the column {column.name!r} mixes units: write all its cells alike")


def _missing_codes(column: Column) -> list[float]:
    """The values that the user is asked about, because they may mean “no value”."""
    values, counts = np.unique(column.values, return_counts=True)
    whole_part_is_nines = np.isin(np.trunc(np.abs(values)), 10.0 ** np.arange(2, 12) - 1)
    nines = [x for x in values[whole_part_is_nines].tolist() if re.fullmatch(_NINES, f"{x:.12g}")]
    others = np.setdiff1d(values, nines)
    lowest, largest = others.min(initial=0), np.abs(others).max(initial=0)
    commonest = values[counts >= counts[values != 0].max(initial=3)]
    codes = [x for x in nines if x < lowest or x > 10 * largest > 0 or (x < 0 and x in commonest)]
    if len(others) > 3 and others[0] < 0:
        least, second, greatest = others[[0, 1, -1]].tolist()
        is_far_below = least.is_integer() and second - least > 10 * (greatest - second)
        if is_far_below or (least in (-1, -9) and second > 1):
            codes.append(least)
    return codes


def without_totals(sheet: Sheet, options: ReadOptions) -> Sheet:
    """Leave out the rows of totals if `total_row` is true. If it is not given, ask about any such row."""
    if options.total_row is False or sheet.shape:
        return sheet
    rows = _total_rows(sheet, options)
    if not options.total_row:
        if rows:
            question = f"row {sheet.rows[rows[0]]} may be the total or the mean of the others"
            raise Ambiguous(question, {"total_row": True}, {"total_row": False})
        return sheet
    kept = ~np.isin(np.arange(len(sheet.rows)), rows or [len(sheet.rows) - 1])
    columns = [column.take(kept) for column in sheet.columns]
    return replace(sheet, columns=columns, rows=sheet.rows[kept], total_rows=int((~kept).sum()))


def _total_rows(sheet: Sheet, options: ReadOptions) -> range:
    """The last two rows, the last row or the first row, if they may sum up the others.

    A total of rates is a weighted mean, which no arithmetic on the table shows, so the label counts too.
    A user who names the column of arms may well have an arm called "mean".
    """
    count = len(sheet.rows)
    if count < 3:
        return range(0)
    words = "(grand )?total" if options.arm else "(grand )?total|sum|mean|average"
    last = count - 1
    for rows in (range(last - 1, count), range(last, count), range(1)):
        labels = [_own_labels(sheet, row) for row in rows]
        is_called_total = all(any(re.fullmatch(f"(?i)({words}):?", x) for x in row) for row in labels)
        if all(labels) and (is_called_total or _adds_up(sheet, rows)):
            return rows
    return range(0)


def _own_labels(sheet: Sheet, row: int) -> list[str]:
    """The row's cells that hold neither a number nor a date, and occur once in their column."""
    return [
        column.cell(row)
        for column in sheet.columns
        if np.isnan(column.numbers[row])
        and pc.sum(pc.equal(column.text, column.cell(row))).as_py() == 1
        and not (column.has_dates and re.search(r"\d", column.cell(row)))
    ]


def _adds_up(sheet: Sheet, rows: range) -> bool:
    """Whether the first of `rows` has the sums or the means of the rest, too exactly for an accident."""
    sums, means = [], []
    for column in sheet.columns:
        value, others = column.numbers[rows[0]], np.delete(column.numbers, rows)
        others = others[np.isfinite(others)]
        if not np.isfinite(value) or np.count_nonzero(others) < 2:
            continue
        text = np.format_float_positional(abs(value), precision=12, trim="-")
        rounding = min(0.51 * 10.0 ** -len(text.partition(".")[2]), 0.01 * abs(value))
        is_sum = abs(others.sum() - value) <= rounding
        if is_sum and len(text.replace(".", "").lstrip("0")) >= 3:
            return True
        if is_sum or np.ptp(others):  # a constant column shows nothing by equalling its mean
            sums.append(is_sum)
            means.append(abs(others.mean() - value) <= rounding)
    if not sums or rows[0] != len(sheet.rows) - 1:
        return False
    if len(sheet.rows) == 3:  # 0.1, 0.2 and 0.3 are usual means of three arms
        return len(sums) > 1 and all(sums)
    return bool(np.logical_or(sums, means).all())
