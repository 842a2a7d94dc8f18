"""Sums of a table's rows, and their gradient, several times as fast as NumPy's or torch's own."""

from typing import Any

import numpy as np

from agents.networks.operations import Floats
from agents.networks.tuples import TableRows
from othello_env._compile.jit import kernel
from othello_env._compile.lanes import vector_operations

_LANES = 16
_zeros, _add, _ = vector_operations(_LANES)


def row_sums(table: Floats, rows: TableRows) -> Floats:
    """`table[rows].sum(1)`."""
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
