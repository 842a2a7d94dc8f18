"""The network's forward and backward passes in floating point, one board at a time."""

import numpy as np
from numba import float32, int32, void
from numpy.typing import NDArray

from othello_env._compile.intrinsics import advanced, pointer_to
from othello_env._compile.jit import Int, Pointer, kernel
from othello_env._compile.lanes import FLOATS, vector_operations
from othello_env._compile.memory import prefetch
from othello_env.game.boards import Boards
from othello_env.game.rules import legal_moves
from solvers.evaluator.access import ACCESS_STARTS, new_access, set_access
from solvers.evaluator.features import FEATURE_ROWS, new_indices, set_indices
from solvers.evaluator.network import (
    BIASES,
    HEAD_SIZE,
    HIDDEN,
    HIDDEN_BIASES,
    MATRIX,
    OFFSET,
    OUTPUT,
    SKIP,
    UNITS,
)
from solvers.evaluator.shapes import FEATURES

_PATTERNS = len(FEATURES)
_STARTS = np.array([*(start for start, _ in FEATURES), *ACCESS_STARTS], np.int32)
FEATURE_COUNT = len(_STARTS)

_ZERO, _ONE = np.float32(0), np.float32(1)
_new_units, _add_units, _dot_units = vector_operations(UNITS)
_new_hidden, _add_hidden, _dot_hidden = vector_operations(HIDDEN)
_MATRIX = float32[:, ::1]


def fill_entries(boards: Boards, entries: NDArray[np.int32]) -> None:
    """The network's entry for each feature of each board."""
    _fill_entries(FEATURE_ROWS[8].ctypes.data, boards, entries)


@kernel("void(int64, uint64[:, ::1], int32[:, ::1])")
def _fill_entries(rows: Int, boards: Boards, entries: NDArray[np.int32]) -> None:
    indices, access = new_indices(), new_access()
    for board in range(len(boards)):
        player, opponent = boards[board, 0], boards[board, 1]
        set_indices(rows, indices, player, opponent)
        moves, waiting = legal_moves(player, opponent, 8), legal_moves(opponent, player, 8)
        set_access(access, ~(player | opponent), moves, waiting)
        for lane in range(_PATTERNS):
            entries[board, lane] = _STARTS[lane] + indices[lane]
        for lane in range(_PATTERNS, FEATURE_COUNT):
            entries[board, lane] = _STARTS[lane] + access[lane - _PATTERNS]


@kernel(void(FLOATS, FLOATS, float32, FLOATS, FLOATS), inline=True)
def _through_head(
    head: Pointer, units: Pointer, target: np.float32, gradient: Pointer, blame: Pointer
) -> None:
    """Add the squared error's gradient for the head to `gradient`, and for the units to `blame`."""
    active, hidden = _new_units(), _new_hidden()
    _add_hidden(hidden, advanced(head, HIDDEN_BIASES), _ONE)
    for unit in range(UNITS):
        active[unit] = max(units[unit], _ZERO)
    for unit in range(UNITS):
        _add_hidden(hidden, advanced(head, MATRIX + HIDDEN * unit), active[unit])
    for unit in range(HIDDEN):
        hidden[unit] = max(hidden[unit], _ZERO)
    value = _dot_hidden(hidden, advanced(head, OUTPUT)) + _dot_units(units, advanced(head, SKIP))
    error = value + head[OFFSET] - target

    hidden_blame = _new_hidden()
    for unit in range(HIDDEN):
        hidden_blame[unit] = error * head[OUTPUT + unit] * np.float32(hidden[unit] > 0)
    for unit in range(UNITS):
        at = MATRIX + HIDDEN * unit
        blame[unit] = _dot_hidden(hidden_blame, advanced(head, at)) * np.float32(units[unit] > 0)
        _add_hidden(advanced(gradient, at), hidden_blame, active[unit])
    _add_units(blame, advanced(head, SKIP), error)
    gradient[OFFSET] += error
    _add_hidden(advanced(gradient, OUTPUT), hidden, error)
    _add_hidden(advanced(gradient, HIDDEN_BIASES), hidden_blame, _ONE)
    _add_units(advanced(gradient, SKIP), units, error)
    _add_units(advanced(gradient, BIASES), blame, _ONE)


@kernel(void(int32[:, ::1], _MATRIX, _MATRIX, float32[::1], _MATRIX, _MATRIX, float32))
def descend(
    picked: NDArray[np.int32],
    targets: NDArray[np.float32],
    rows: NDArray[np.float32],
    history: NDArray[np.float32],
    heads: NDArray[np.float32],
    gradients: NDArray[np.float32],
    rate: float,
) -> None:
    """Step the rows that each board picked, and add up the heads' gradients.

    `targets` is (heads, boards for each), and NaN where a game had ended.
    """
    first_row, address = pointer_to(rows), np.int64(rows.ctypes.data)
    for board in range(len(picked)):
        number, column = divmod(board, targets.shape[1])
        if np.isnan(targets[number, column]):
            continue
        head = advanced(pointer_to(heads), HEAD_SIZE * number)
        units, blame = _new_units(), _new_units()
        _add_units(units, advanced(head, BIASES), _ONE)
        following = min(board + 1, len(picked) - 1)
        for feature in range(FEATURE_COUNT):
            for line in range(0, 4 * UNITS, 64):
                prefetch(address + 4 * UNITS * picked[following, feature] + line)
            _add_units(units, advanced(first_row, UNITS * picked[board, feature]), _ONE)

        gradient = advanced(pointer_to(gradients), HEAD_SIZE * number)
        _through_head(head, units, targets[number, column], gradient, blame)
        size = _dot_units(blame, blame)
        for feature in range(FEATURE_COUNT):
            row = np.uint32(picked[board, feature])
            history[row] += size
            _add_units(advanced(first_row, UNITS * row), blame, -rate / np.sqrt(history[row]))
