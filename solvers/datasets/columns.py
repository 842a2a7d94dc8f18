"""Between NumPy arrays and Arrow columns."""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray


def matrix_column(matrix: NDArray[Any]) -> Any:
    """A column with one fixed-size list for each row of a matrix."""
    return pa.FixedSizeListArray.from_arrays(matrix.reshape(-1), matrix.shape[1])


def list_column(values: Any, counts: NDArray[np.integer[Any]]) -> Any:
    """A column whose rows hold `counts` consecutive values each."""
    offsets = np.concatenate([[0], np.cumsum(counts)]).astype(np.int32)
    return pa.ListArray.from_arrays(offsets, values)


def array_of(table: Any, name: str) -> NDArray[Any]:
    """A column as a new array: (N,), or (N, size) for fixed-size lists."""
    column = table[name].combine_chunks()
    if pa.types.is_fixed_size_list(column.type):
        return np.array(column.flatten()).reshape(len(column), column.type.list_size)
    return np.array(column)
