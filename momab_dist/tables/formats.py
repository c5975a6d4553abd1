"""From a file's bytes to named columns."""

import csv
import io
from collections import Counter
from pathlib import PurePath
from typing import Any
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from momab_dist.errors import InputError
from momab_dist.limits import MAX_DATA_BYTES
from momab_dist.tables.columns import ROUND_HEADERS, Column, Sheet, folded, parse_columns
from momab_dist.tables.source import Ambiguous, DataFile
from momab_dist.text import listed

_NOT_READ = (".xls", ".ods", ".json", ".jsonl", ".gz", ".zip", ".pkl", ".mat", ".feather")
_AS_TEXT: dict[str, Any] = {"header": None, "dtype": "str", "keep_default_na": False}


def read_sheet(file: DataFile, name: str | int | None, decimal: str | None) -> Sheet:
    """`name` chooses a workbook's sheet or an archive's array, and `decimal` says how to read 1,234."""
    suffix, content = PurePath(file.name).suffix.lower(), io.BytesIO(file.content)
    if suffix in _NOT_READ:
        raise InputError(f"{suffix} files are not read: save the table as CSV, .xlsx, Parquet, .npy or .npz")
    if name is not None and suffix not in (".xlsx", ".npz"):
        raise InputError("`sheet` is only for .xlsx and .npz files: remove it")
    try:
        if _unpacked_size(file.content, suffix) > MAX_DATA_BYTES:
            raise InputError(f"unpacked, it is larger than the limit of {MAX_DATA_BYTES >> 20:,} MB")
        if suffix == ".xlsx":
            return _from_text(
                _choose(pd.read_excel(content, None, engine="openpyxl", **_AS_TEXT), name), decimal
            )
        if suffix == ".npz":
            return _from_array(_choose(np.load(content), name), decimal)
        if suffix == ".npy":
            return _from_array(np.lib.format.read_array(content), decimal)
        if suffix in (".parquet", ".pq"):
            return _from_arrow(pq.ParquetFile(content).read(), decimal)
        return _from_csv(file.content.decode("utf-8-sig"), decimal)
    except InputError:
        raise
    except UnicodeDecodeError:
        raise InputError("it is not UTF-8 text: save it as “CSV UTF-8”") from None
    except (csv.Error, pd.errors.ParserError):
        raise InputError(
            "its cells cannot be told apart: look for a stray or unclosed quotation mark"
        ) from None
    except Exception as error:  # each library has errors of its own for a damaged file
        raise InputError(f"it is not a readable {suffix} file ({error})") from None


def _unpacked_size(content: bytes, suffix: str) -> int:
    if suffix in (".parquet", ".pq"):
        metadata = pq.read_metadata(io.BytesIO(content))
        return int(8 * metadata.num_rows * metadata.num_columns)
    parts = ZipFile(io.BytesIO(content)).infolist() if suffix in (".xlsx", ".npz") else []
    return sum(part.file_size for part in parts)


def _choose(parts: dict[str, Any], name: str | int | None) -> Any:
    """The sheet or array with this name or place, or else the only one that holds several numbers."""
    if name is None:
        found = [key for key, part in parts.items() if _has_numbers(part)] or list(parts)[:1]
    else:
        found = [key for key in parts if folded(key) == folded(str(name))]
        found = found or [key for place, key in enumerate(parts) if place == name]
    if len(found) > 1:
        raise Ambiguous(f"it holds several tables: {listed(found)}", *({"sheet": key} for key in found))
    if not found:
        raise InputError(f"`sheet` asks for {name!r}, but it holds {listed(parts)}")
    return parts[found[0]]


def _has_numbers(part: Any) -> bool:
    cells = pd.Series(list(map(str, np.asarray(part).flat[:10_000])), dtype="str")
    return bool(cells.str.fullmatch(r"\W*\d[\d.,]*(e.\d+)?\W*|True|False|\(.*\d.*\)").sum() > 1)


def _from_array(array: np.ndarray, decimal: str | None) -> Sheet:
    if array.dtype.names:
        return _from_arrow(pa.table({name: array[name] for name in array.dtype.names}), decimal)
    if array.dtype.kind not in "biuf" or not 1 <= array.ndim <= 3 or not array.size:
        raise InputError(f"it holds {array.dtype} in the shape {array.shape}, not numbers along 1 to 3 axes")
    table = array.astype(float).reshape(-1, array.shape[-1] if array.ndim > 1 else 1)
    columns = [Column(str(place), numbers) for place, numbers in enumerate(table.T)]
    return Sheet(columns, np.arange(1, len(table) + 1), has_header=False, shape=array.shape)


def _from_arrow(table: pa.Table, decimal: str | None) -> Sheet:
    columns = []
    for name, cells in zip(table.column_names, table.columns, strict=True):
        if pa.types.is_floating(cells.type):
            columns.append(Column(name.strip(), cells.cast(pa.float64()).to_numpy()))
        else:
            text = map(str, cells.to_pylist()) if pa.types.is_nested(cells.type) else cells.cast(pa.string())
            columns += parse_columns([name.strip()], [pd.Series(text, dtype="str")], decimal)
    return Sheet(columns, np.arange(1, len(table) + 1))


def _from_csv(text: str, decimal: str | None) -> Sheet:
    """The separator is the one that cuts the most lines into equally many cells."""

    def widths(text: str, separator: str) -> Counter[int]:
        return Counter(
            map(len, csv.reader(io.StringIO(text, None), delimiter=separator, skipinitialspace=True))
        )

    if "\0" in text[:4]:
        raise InputError("it is not UTF-8 text: save it as “CSV UTF-8”")
    agreeing = {s: [n for width, n in widths(text[:100_000], s).items() if width > 1] for s in "\t;|,"}
    separator = max(agreeing, key=lambda s: max(agreeing[s], default=0))
    places = range(max([1, *widths(text, separator)]))
    lines = io.StringIO(text.replace("\0", ""), newline=None)
    cells = pd.read_csv(
        lines, sep=separator, names=places, skip_blank_lines=False, skipinitialspace=True, **_AS_TEXT
    )
    return _from_text(cells, decimal, usual="comma" if separator == ";" else "point")


def _from_text(cells: pd.DataFrame, decimal: str | None, usual: str = "point") -> Sheet:
    """Find the header and the data among rows of text. `usual` is the format's usual decimal mark."""
    cells = cells.fillna("").apply(lambda column: column.str.strip())
    cells = cells.loc[(cells != "").any(axis=1), (cells != "").any()]
    if cells.empty:
        raise InputError("it is empty")
    rows, filled = cells.index.to_numpy() + 1, (cells != "").to_numpy()
    counts, after_blank = filled.sum(axis=1), np.diff(rows, prepend=0) > 1

    # A title has fewer cells than the table, in which only the first column may lack a name.
    top = int(np.argmax(counts + ~filled[:, 0] >= np.median(counts[len(counts) // 2 :])))
    names = _header(cells.iloc[top].tolist(), rows[top], below_title=top > 0)
    footnotes = len(rows) - int(np.argmax(counts[::-1] > 1))  # where the last rows of one cell begin
    body = slice(top + bool(names), footnotes if after_blank[footnotes:][:1].any() else None)
    texts = [cells[place].iloc[body] for place in cells]
    columns = parse_columns(names or list(map(str, range(len(texts)))), texts, decimal, usual)

    words = sum(np.isnan(column.numbers) & ~column.gaps for column in columns)
    is_set_apart = (after_blank | np.roll(after_blank & (counts == 1), 1))[body]
    is_header = (
        (is_set_apart & (words == counts[body]) & (words > 1)) | (cells[body] == names).all(axis=1)
        if names
        else np.zeros(1)
    )
    if is_header.any():
        raise InputError(f"a second table begins at row {rows[body][is_header.argmax()]}: keep one in a file")
    for column in columns[1:]:
        if not column.name and not column.gaps.all():
            row = rows[body][column.gaps.argmin()]
            raise InputError(
                f"row {row} has a cell in a column that the header, in row {rows[top]}, does not name"
            )
    return Sheet([c for c in columns if c.name or not c.gaps.all()], rows[body], has_header=bool(names))


def _header(cells: list[str], row: int, below_title: bool) -> list[str] | None:
    """The names in the table's first row, or None if it is already data."""
    (column,) = parse_columns([""], [pd.Series(cells, dtype="str")], None)
    numeric = np.isfinite(column.numbers) & ~column.matches("yes|no")
    is_numbered = np.diff(column.numbers) == 1
    if (
        not numeric.any()
        or folded(cells[0]) in ("arm", *ROUND_HEADERS)
        or (not cells[0] and is_numbered[1:].all())
    ):
        return [cells[0].removeprefix("# "), *cells[1:]]  # as `numpy.savetxt` starts a header
    if below_title or not numeric.all():
        raise InputError(
            f"row {row} ({listed(cells)}) holds numbers, but no header above it has as many cells. Head each "
            "column with a word, and remove any stray comma (decimal commas need semicolons between columns)"
        )
    if is_numbered.all() and column.numbers[0] in (0, 1):
        raise InputError(
            f"row {row} ({listed(cells)}) could be column numbers or data: add a header of words"
        )
    return None
