"""Arrow's columns of nested lists as NumPy arrays, and back."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray


def as_array(column: pa.ChunkedArray) -> NDArray[Any]:
    """A column whose lists all have one shape, as an array [run, ...].

    Null lists have length 0, and null entries are NaN.
    """
    shape = [len(column)]
    while pa.types.is_list(column.type):
        outer, column = len(column), pc.list_flatten(column)
        shape.append(len(column) // max(1, outer))
    has_gaps = pa.types.is_boolean(column.type) and column.null_count
    return np.asarray((column.cast(pa.float64()) if has_gaps else column).to_numpy()).reshape(shape)


def as_column(parts: list[NDArray[Any]], field: pa.Field) -> pa.Array:
    """Arrays [run, ...], which may differ in shape, as one column. NaN and negative integers become null."""
    types = [field.type]
    while pa.types.is_list(types[-1]):
        types.append(types[-1].value_type)
    values = np.concatenate(parts, axis=None, dtype=np.float64 if types[-1] == pa.float64() else None)
    nulls = np.isnan(values) if types[-1] == pa.float64() else ~(values >= 0)
    if types[-1] == pa.bool_():
        values = np.packbits(values > 0, bitorder="little")
    elif types[-1] == pa.int64():
        values = np.where(nulls, 0, values).astype(np.int64, copy=False)
    valid = pa.py_buffer(np.packbits(~nulls, bitorder="little")) if nulls.any() else None
    array = pa.Array.from_buffers(types[-1], len(nulls), [valid, pa.py_buffer(values)])
    if len(types) > 1:
        shapes = np.array([part.shape for part in parts])
        for depth in range(len(types) - 1, 0, -1):
            lengths = shapes[:, depth].repeat(shapes[:, :depth].prod(axis=1))
            offsets = np.zeros(len(lengths) + 1, np.int32)
            lengths.cumsum(out=offsets[1:])
            buffers = [None, pa.py_buffer(offsets)]
            array = pa.Array.from_buffers(types[depth - 1], len(lengths), buffers, children=[array])
    return array
