"""The few operations that NumPy and torch spell differently, so that a network is written once."""

from collections.abc import Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from othello_env._compile.intrinsics import aligned_zeros
from othello_env._compile.jit import kernel
from othello_env._compile.lanes import vector_operations

Parameters: TypeAlias = Mapping[str, Any]
Shapes: TypeAlias = dict[str, tuple[int, ...]]
Floats: TypeAlias = NDArray[np.float32]
TableRows: TypeAlias = NDArray[np.uint16]

_LANES = 16
_zeros, _add, _ = vector_operations(_LANES)


class Scores(NamedTuple):
    """What a network makes of N boards with M legal squares in all."""

    logits: Any  # (M, 1)
    places: Any  # (M,): each move's squares * board + square
    values: Any  # (N,), for the mover


class Operations:
    """What a network needs of an array library, beyond the operators. These are NumPy's."""

    def adopt(self, array: NDArray[Any]) -> Any:
        """An input as the library's own array. Small counts, as uint8, become floats."""
        return array.astype(np.float32) if array.dtype == np.uint8 else array

    def take(self, array: Any, rows: Any) -> Any:
        """`array[rows]`, for a flat array of row numbers."""
        return array.take(rows, axis=0)

    def put(self, count: int, rows: Any, values: Any, fill: float) -> Any:
        """A float32 array of `count` rows of `fill`, but for `values` at `rows`."""
        array = np.full((count, values.shape[1]), fill, np.float32)
        array[rows] = values
        return array

    def sum_by(self, count: int, groups: Any, values: Any) -> Any:
        """The sum of the rows in each of `count` groups. Groups come in order and none is empty."""
        return np.add.reduceat(values, np.searchsorted(groups, np.arange(count)))

    def look_up(self, table: Any, *rows: Any) -> list[Any]:
        """`table[rows].sum(1)`, for each NumPy matrix of row numbers."""
        return [row_sums(table, each) for each in rows]

    def join(self, *parts: Any, axis: int = -1) -> Any:
        """Concatenate."""
        return np.concatenate(parts, axis=axis)

    def relu(self, array: Any, in_place: bool = True) -> Any:
        """Zero the negative values."""
        return np.maximum(array, 0, out=array if in_place else None)

    def dense(self, array: Any, weight: Any, bias: Any) -> Any:
        """`array @ weight + bias`, for a matrix."""
        product = array @ weight
        product += bias
        return product

    def convolve(self, array: Any, weight: Any, bias: Any) -> Any:
        """A zero-padded 3x3 convolution of (N, size, size, channels)."""
        count, size, _, channels = array.shape
        padded = np.zeros((count, size + 2, size + 2, channels), np.float32)
        padded[:, 1:-1, 1:-1] = array
        windows = sliding_window_view(padded, (3, 3), axis=(1, 2)).transpose(0, 1, 2, 4, 5, 3)
        flat = windows.reshape(count * size * size, -1), weight.reshape(-1, weight.shape[3])
        return self.dense(*flat, bias).reshape(count, size, size, -1)


NUMPY = Operations()


def with_biases(layers: Shapes) -> Shapes:
    """The stored tensors of some layers. A weight's last axis is its outputs."""
    weights = {f"{name}_weight": shape for name, shape in layers.items()}
    return weights | {f"{name}_bias": shape[-1:] for name, shape in layers.items()}


def aligned(array: Floats) -> Floats:
    """A copy that starts on a cache line, so that a table's rows straddle none."""
    copy = aligned_zeros(array.nbytes).view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


def row_sums(table: Floats, rows: TableRows) -> Floats:
    """`table[rows].sum(1)`, several times as fast as in NumPy or torch."""
    sums = np.zeros((len(rows), table.shape[1]), np.float32)
    _add_rows(table, rows, sums)
    return sums


@kernel("void(float32[:, ::1], uint16[:, ::1], float32[:, ::1])")
def _add_rows(table: Any, rows: Any, sums: Any) -> None:
    width, one = table.shape[1], np.float32(1)
    for i in range(len(rows)):
        for first in range(0, width - _LANES + 1, _LANES):
            total = _zeros()
            for j in range(rows.shape[1]):
                _add(total, table[rows[i, j], first:].ctypes, one)
            _add(sums[i, first:].ctypes, total, one)
        for unit in range(width - width % _LANES, width):
            for j in range(rows.shape[1]):
                sums[i, unit] += table[rows[i, j], unit]


@kernel("void(float32[:, ::1], uint16[:, ::1], float32[:, ::1])")
def add_to_rows(table: Any, rows: Any, parts: Any) -> None:
    """Add `parts[i]` to each of the table's `rows[i]`."""
    width, one = table.shape[1], np.float32(1)
    for i in range(len(rows)):
        for first in range(0, width - _LANES + 1, _LANES):
            part = _zeros()
            _add(part, parts[i, first:].ctypes, one)
            for j in range(rows.shape[1]):
                _add(table[rows[i, j], first:].ctypes, part, one)
        for unit in range(width - width % _LANES, width):
            for j in range(rows.shape[1]):
                table[rows[i, j], unit] += parts[i, unit]
