"""Between NumPy arrays and Arrow columns."""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray


def column(values: NDArray[Any], known: NDArray[np.bool_] | None = None) -> Any:
    """A column of values, null where not `known`; for a matrix, of one fixed-size list a row."""
    if values.ndim == 2:
        return pa.FixedSizeListArray.from_arrays(column(values.reshape(-1)), values.shape[1])
    # pa.array would do, but it imports pandas where that is installed, which slows every start.
    content = _bits(values) if values.dtype == np.bool_ else pa.py_buffer(values.copy())
    buffers = [None if known is None else _bits(known), content]
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)


def list_column(values: Any, counts: NDArray[np.integer[Any]]) -> Any:
    """A column whose rows hold `counts` consecutive entries of the column `values` each."""
    offsets = np.concatenate([[0], np.cumsum(counts)]).astype(np.int32)
    return pa.ListArray.from_arrays(column(offsets), values)


def array_of(table: Any, name: str) -> NDArray[Any]:
    """A column as a new array: (N,), or (N, size) for fixed-size lists."""
    stored = table[name].combine_chunks()
    if pa.types.is_fixed_size_list(stored.type):
        return np.array(stored.flatten()).reshape(len(stored), stored.type.list_size)
    return np.array(stored)


def _bits(flags: NDArray[np.bool_]) -> Any:
    return pa.py_buffer(np.packbits(flags, bitorder="little"))
