"""DataFrames as JSON that keeps every digit. `scripts/files.js` reads it, and writes it as CSV."""

import base64
from typing import Any

import numpy as np
import pandas as pd

from momab_dist.text import spreadsheet_text


def packed(frame: pd.DataFrame) -> list[dict[str, Any]]:
    """Each column by its `name`, as `floats`, or as the distinct `texts` and a position among them for each
    row. Texts are ready for a spreadsheet.
    """
    return [{"name": spreadsheet_text(str(name)), **_column(column)} for name, column in frame.items()]


def _column(column: pd.Series) -> dict[str, Any]:
    codes, values = column.factorize()
    if column.dtype.kind == "f" and 4 * len(values) > len(column):
        return {"floats": _encoded(column.to_numpy(dtype="<f8"))}
    texts = [spreadsheet_text(value) if isinstance(value, str) else str(value) for value in values.tolist()]
    width = 1 if len(texts) < 2**8 else 4
    return {"texts": ["", *texts], "width": width, "codes": _encoded((codes + 1).astype(f"<u{width}"))}


def _encoded(array: np.ndarray) -> str:
    return base64.b64encode(array.tobytes()).decode()
