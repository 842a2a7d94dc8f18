"""Between NumPy arrays and Arrow columns."""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from othello_env.errors import InputError


def column(values: NDArray[Any], known: NDArray[np.bool_] | None = None) -> Any:
    """A column of values, null where not `known`; for a matrix, of one fixed-size list per row."""
    if values.ndim == 2:
        return pa.FixedSizeListArray.from_arrays(column(values.reshape(-1)), values.shape[1])
    # pa.array would do, but it imports pandas where that is installed, which slows every start.
    content = _bits(values) if values.dtype == np.bool_ else pa.py_buffer(values.copy())
    buffers = [None if known is None else _bits(known), content]
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)


def list_column(values: Any, counts: NDArray[np.integer[Any]]) -> Any:
    """A column whose rows hold `counts` consecutive entries of the column `values`; null for 0."""
    offsets = np.concatenate([[0], np.cumsum(counts)]).astype(np.int32)
    return pa.ListArray.from_arrays(column(offsets), values, mask=column(counts == 0))


def array_of(table: Any, name: str, nullable: bool = False) -> NDArray[Any]:
    """A column as a new array: (N,), (N, size) for fixed-size lists, or other lists end to end.

    If `nullable`, a null value gives NaN, and a null list nothing.
    """
    stored = table[name].combine_chunks()
    is_fixed = pa.types.is_fixed_size_list(stored.type)
    values = stored.flatten() if is_fixed or pa.types.is_list(stored.type) else stored
    if (stored.null_count or values.null_count) and not nullable:
        raise InputError(f"the dataset's column {name} holds a null")
    array = np.array(values)
    return array.reshape(len(stored), stored.type.list_size) if is_fixed else array


def padded(table: Any, name: str, counts: NDArray[Any], width: int) -> NDArray[np.float32]:
    """A column of lists, each of `counts` numbers, as (N, width). NaN pads, and stands for null."""
    lengths = np.diff(table[name].combine_chunks().offsets)
    if not np.array_equal(lengths, counts):
        raise InputError(f"the dataset's column {name} has a list that does not fit its row")
    matrix = np.full((len(table), width), np.nan, np.float32)
    matrix[np.arange(width) < lengths[:, None]] = array_of(table, name, nullable=True)
    return matrix


def records(**fields: NDArray[Any]) -> NDArray[Any]:
    """One structured array from arrays of N rows each."""
    layout = [(name, values.dtype, values.shape[1:]) for name, values in fields.items()]
    rows = np.empty(len(fields["game"]), np.dtype(layout, align=True))
    for name, values in fields.items():
        rows[name] = values
    return rows


def _bits(flags: NDArray[np.bool_]) -> Any:
    return pa.py_buffer(np.packbits(flags, bitorder="little"))
