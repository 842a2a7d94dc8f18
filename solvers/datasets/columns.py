"""Between NumPy arrays and Arrow columns."""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from othello_env.errors import InputError


def column(values: NDArray[Any], known: NDArray[np.bool_] | None = None) -> Any:
    """A column of values, null where not `known`; for a matrix, of one fixed-size list a row."""
    if values.ndim == 2:
        return pa.FixedSizeListArray.from_arrays(column(values.reshape(-1)), values.shape[1])
    # pa.array would do, but it imports pandas where that is installed, which slows every start.
    content = _bits(values) if values.dtype == np.bool_ else pa.py_buffer(values.copy())
    buffers = [None if known is None else _bits(known), content]
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)


def list_column(
    values: Any, counts: NDArray[np.integer[Any]], known: NDArray[np.bool_] | None = None
) -> Any:
    """A column whose rows hold `counts` consecutive entries of the column `values`, or null."""
    offsets = np.concatenate([[0], np.cumsum(counts)]).astype(np.int32)
    return pa.ListArray.from_arrays(
        column(offsets), values, mask=None if known is None else column(~known)
    )


def array_of(table: Any, name: str, nullable: bool = False) -> NDArray[Any]:
    """A column as a new array: (N,), (N, size) for fixed-size lists, or other lists end to end.

    If `nullable`, a null value gives NaN.
    """
    stored = table[name].combine_chunks()
    is_fixed = pa.types.is_fixed_size_list(stored.type)
    is_list = is_fixed or pa.types.is_list(stored.type)
    values = stored.flatten() if is_list else stored
    if (is_list and stored.null_count) or (values.null_count and not nullable):
        raise InputError(f"the dataset's column {name} holds a null")
    array = np.array(values)
    return array.reshape(len(stored), stored.type.list_size) if is_fixed else array


def matrix_of(
    table: Any, name: str, width: int, known: NDArray[np.bool_], filler: float
) -> NDArray[Any]:
    """A column with `width` entries in the `known` rows and null in the others, as (N, width)."""
    stored = table[name].combine_chunks()
    values = stored.flatten()
    if (
        values.null_count
        or not np.array_equal(stored.is_valid(), known)
        or (np.diff(stored.offsets)[known] != width).any()
    ):
        raise InputError(f"the dataset's column {name} has a list that does not fit its row")
    entries = np.array(values).reshape(-1, width)
    matrix = np.full((len(known), width), filler, entries.dtype)
    matrix[known] = entries
    return matrix


def _bits(flags: NDArray[np.bool_]) -> Any:
    return pa.py_buffer(np.packbits(flags, bitorder="little"))
