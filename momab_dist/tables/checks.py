"""Cells that are not rewards: gaps, codes for missing values, rows of totals, and clocks."""

import re
from dataclasses import replace

import numpy as np

from momab_dist.errors import InputError
from momab_dist.pareto import Floats
from momab_dist.tables.columns import Column, Mask, Sheet, folded
from momab_dist.tables.source import Ambiguous, Request
from momab_dist.text import listed


def values(
    sheet: Sheet, request: Request, objectives: list[Column], keys: list[Column], is_wide: bool
) -> tuple[Floats, Mask]:
    """The numbers [row][objective], with NaN for a gap, and whether each row has all its `keys`."""
    given = request.missing or ()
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
    if not codes and request.missing != () and (suspects := list(dict.fromkeys(suspects))):
        question = f"{listed(str(x).removesuffix('.0') for x in suspects)} may stand for a missing value"
        raise Ambiguous(question, {"missing": (*given, *suspects)}, {"missing": ()})
    for column, is_gap in gaps.items():
        row = int(is_gap.argmax())
        ends_early = is_wide and request.layout == "observations" and row and is_gap[row:].all()
        if is_gap.any() and not request.drop_incomplete and not ends_early:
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
        units = {re.sub(r"[-−+\d\s.,'’e]", "", cell) for cell in cells}
        if len(units if "%" in units else units - {""}) > 1:
            raise InputError(f"the column {column.name!r} mixes units: write all its cells alike")


def stem(name: str) -> str:
    """What the names in a series share: "ad" for Ad 1 and Ad 2, and nothing for A and B."""
    return " ".join(re.findall(r"[^\W\d_]{2,}|[^\x00-\u052f]", folded(name)))


def _missing_codes(column: Column) -> list[float]:
    """The values that stand apart from the column's others as codes such as -99.99, 9999 and -1 do."""
    values, counts = np.unique(column.values, return_counts=True)
    nines = np.zeros(len(values), dtype=bool)
    for index in np.flatnonzero(np.isin(np.trunc(np.abs(values)), 10.0 ** np.arange(2, 12) - 1)):
        nines[index] = bool(re.fullmatch(r"-?9+(\.9+)?", f"{values[index]:.12g}"))
    rest = values[~nines]
    if not len(rest):
        return [float(value) for value in values if value < 0]
    most_often = counts[~nines & (values != 0)].max(initial=2)
    codes = nines & (values < 0) & ((rest[0] > 0.8 * values) | (counts > most_often))
    if np.count_nonzero(rest) > 1 and not np.isclose(rest % 1, 0.99).any():  # 999 is also a usual price
        codes |= nines & (values > 10 * np.abs(rest).max())
    if len(values) > 3 and values[0] < 0:
        far_below = counts[0] > 1 and values[1] - values[0] > 10 * (values[-1] - values[1])
        codes[0] |= far_below or (values[0] in (-1, -9) and values[1] > 1)
    return [float(value) for value in values[codes]]


def without_totals(sheet: Sheet, request: Request) -> Sheet:
    rows = range(0) if request.total_row is False else _total_rows(sheet)
    if rows and request.total_row is None:
        question = f"row {sheet.rows[rows[0]]} holds the sum or the mean of the others, so it may be a total"
        raise Ambiguous(question, {"total_row": True}, {"total_row": False})
    if not request.total_row:
        return sheet
    kept = ~np.isin(np.arange(len(sheet.rows)), rows or [len(sheet.rows) - 1])
    columns = [column.take(kept) for column in sheet.columns]
    return replace(sheet, columns=columns, rows=sheet.rows[kept], total_rows=int((~kept).sum()))


def _total_rows(sheet: Sheet) -> range:
    """The rows at the end, or the first row, that have a label of their own and sum or average the others."""
    count = len(sheet.rows)
    numeric = [column for column in sheet.columns if column.is_numeric]
    for rows in (range(count - 2, count), range(count - 1, count), range(1)):
        if count - len(rows) < 2 or sheet.shape:
            continue
        row, all_match, is_sure = rows[0], [], False
        for column in numeric:
            value, others = column.numbers[row], np.delete(column.numbers, rows)
            if np.isfinite(value) and len(others := others[np.isfinite(others)]) > 1:
                digits = np.format_float_positional(abs(value), precision=12, trim="-")
                rounding = min(0.51 * 10.0 ** -len(digits.partition(".")[2]), 0.01 * abs(value))
                is_sum = abs(others.sum() - value) <= rounding and np.count_nonzero(others) > 1
                is_sure |= bool(is_sum) and len(digits.replace(".", "").strip("0")) + len(others) > 4
                if is_sum or np.ptp(others):
                    all_match.append(is_sum or abs(others.mean() - value) <= rounding)
        is_summary = is_sure or (row == count - 1 and any(all_match) and all(all_match))
        if is_summary and any(_is_own_label(column, row) for column in sheet.columns):
            return rows
    return range(0)


def _is_own_label(column: Column, row: int) -> bool:
    if np.isfinite(column.numbers[row]) or (column.has_dates and re.search(r"\d", column.cell(row))):
        return False
    others = column.text.filter(np.arange(len(column.numbers)) != row).unique()[:1000].to_pylist()
    label = column.cell(row)
    return stem(label) not in map(stem, others) if label else "" not in others


def is_clock(column: Column, series: Floats, is_first: bool) -> bool:
    """Whether a column only says when. `series` [arm][round] holds its numbers."""
    if series.shape[1] < 2 or not np.isfinite(series).all() or (series != series[0]).any():
        return False
    if is_first and column.is_whole and column.distinct == len(series[0]) and column.values.max() > 1:
        return True
    steps = np.diff(series[0])
    is_even = is_first and len(steps) > 1 and np.allclose(steps, steps[0]) and np.abs(series).max() > 1
    is_named = re.split(r"[\W_]", folded(column.name))[0] == "time"
    is_no_accident = len(series) > 1 or len(steps) >= 9 or is_even or is_named
    return bool(is_no_accident and ((steps > 0).all() or (steps < 0).all()))


def look_paired(names: tuple[str, ...]) -> bool:
    """Whether headers pair each arm with each objective, as A_gain, A_cost, B_gain and B_cost do."""
    pairs = [match.groups() for name in names if (match := re.fullmatch(r"(.+)[ _.:/-](.+)", folded(name)))]
    firsts, seconds = {first for first, _ in pairs}, {second for _, second in pairs}
    return len(pairs) == len(names) == len(firsts) * len(seconds) and min(len(firsts), len(seconds)) > 1
