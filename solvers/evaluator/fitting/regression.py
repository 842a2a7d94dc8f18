"""Ridge regression of one phase's weights on labelled boards."""

import functools
from typing import Any

import numpy as np
import scipy.sparse
from numba import int32, int64, uint64, void
from numpy.typing import NDArray
from scipy.sparse.linalg import LinearOperator, cg

from othello_env._compile.jit import Int, kernel
from othello_env.game.batch import PositionBatch
from othello_env.game.boards import Boards
from othello_env.game.frame import (
    FRAME,
    FRAME_FIELDS,
    Frame,
    count_empties,
    frame_of,
    framed,
    legal_moves,
)
from solvers.evaluator.features import (
    FEATURE_ROWS,
    LANES,
    mobility_entries,
    new_indices,
    set_indices,
)
from solvers.evaluator.shapes import (
    DISC,
    FEATURES,
    MOVER_MOBILITY,
    PHASE_ENTRIES,
    SHAPE_STARTS,
    SHAPES_OF,
    images_of,
)

Floats = NDArray[np.float64]
_STARTS = np.array([start for start, _ in FEATURES], np.int32)
_RUN_LENGTHS = (3, 5, 7)
_RIDGE = 300.0
# A large scale frees the mobility entries from the ridge.
_MOBILITY_SCALE = 30


@functools.cache
def parameter_map(size: int = 8) -> Any:
    """The sparse matrix that turns parameters into one phase's table.

    An entry is the sum of its own parameter and those of its shorter runs of squares, so an
    arrangement that the games never showed still gets a sensible weight. Mirror images add up the
    same parameters, which makes the table symmetric.
    """
    blocks: list[Any] = []
    for shape, start, end in zip(SHAPES_OF[size], SHAPE_STARTS, SHAPE_STARTS[1:], strict=False):
        entries = np.arange(end - start)
        digits = entries[:, None] // 3 ** np.arange(len(shape)) % 3
        mirrors = {tuple(image) for image in images_of(shape) if set(image) == set(shape)}
        runs = {(0, len(shape))}
        for length in _RUN_LENGTHS:
            runs |= {(at, at + length) for at in range(len(shape) - length + 1)}
        parts = []
        for first, last in sorted(runs):
            powers = 3 ** np.arange(last - first)
            columns = [
                digits[:, [shape.index(square) for square in mirror[first:last]]] @ powers
                for mirror in sorted(mirrors)
            ]
            rows = np.tile(entries, len(mirrors))
            values = np.full(len(rows), len(mirrors) ** -0.5)
            parts.append(scipy.sparse.csr_array((values, (rows, np.concatenate(columns)))))
        blocks.append(scipy.sparse.hstack(parts))
    blocks.append(_MOBILITY_SCALE * scipy.sparse.eye_array(PHASE_ENTRIES - MOVER_MOBILITY))
    return scipy.sparse.csr_array(scipy.sparse.block_diag(blocks))


def entries_of(boards: Boards, size: int = 8) -> NDArray[np.int32]:
    """The entries of its phase's table that each board adds up, (N, LANES)."""
    entries = np.empty((len(boards), LANES), np.int32)
    in_frame = framed(PositionBatch(boards, size=size))
    frames = np.array([frame_of(size)], FRAME_FIELDS)
    _fill_entries(frames, FEATURE_ROWS[size].ctypes.data, in_frame, entries)
    return entries


def fit_phase(
    boards: Boards,
    labels: NDArray[np.float32],
    prior: Floats,
    start: Floats,
    iterations: int,
    size: int = 8,
) -> Floats:
    """The parameters that best predict the labels, pulled towards `prior`, sought from `start`."""
    expand = parameter_map(size)
    entries = entries_of(boards, size)
    no_labels = np.zeros_like(labels)

    def error_sums(parameters: Floats, targets: NDArray[np.float32]) -> Floats:
        table = (expand @ parameters).astype(np.float32)
        sums = np.zeros(PHASE_ENTRIES)
        _add_errors(entries, table, targets, sums)
        return np.asarray(expand.T @ sums)

    counts = np.bincount(entries.reshape(-1), minlength=PHASE_ENTRIES)
    diagonal = expand.power(2).T @ counts + _RIDGE
    shape = (len(prior), len(prior))
    normal = LinearOperator(shape, lambda x: error_sums(x, no_labels) + _RIDGE * x, dtype=float)
    scaling = scipy.sparse.diags_array(1 / diagonal)
    gradient = error_sums(start, labels) + _RIDGE * (start - prior)
    change, _ = cg(normal, -gradient, maxiter=iterations, M=scaling)
    return start + change


def quantised(parameters: Floats, size: int = 8) -> NDArray[np.int16]:
    """One phase's table."""
    table = np.rint(DISC * (parameter_map(size) @ parameters))
    return np.asarray(np.clip(table, -(2**15), 2**15 - 1), np.int16)


@kernel(void(FRAME[::1], int64, uint64[:, ::1], int32[:, ::1]))
def _fill_entries(frames: Frame, rows: Int, boards: Boards, entries: NDArray[np.int32]) -> None:
    frame, indices = frames[0], new_indices()
    for row in range(len(boards)):
        player, opponent = boards[row, 0], boards[row, 1]
        set_indices(rows, indices, player, opponent)
        for lane in range(len(_STARTS)):
            entries[row, lane] = _STARTS[lane] + indices[lane]
        moves, waiting = legal_moves(frame, player, opponent), legal_moves(frame, opponent, player)
        mobility = mobility_entries(count_empties(frame, player, opponent), moves, waiting)
        entries[row, LANES - 2], entries[row, LANES - 1] = mobility


@kernel("void(int32[:, ::1], float32[::1], float32[::1], float64[::1])")
def _add_errors(
    entries: NDArray[np.int32],
    table: NDArray[np.float32],
    labels: NDArray[np.float32],
    sums: Floats,
) -> None:
    """Add each board's error to every entry that it uses."""
    for row in range(len(entries)):
        even, odd = -labels[row], np.float32(0)
        for lane in range(0, LANES, 2):
            even += table[np.uint32(entries[row, lane])]
            odd += table[np.uint32(entries[row, lane + 1])]
        for lane in range(LANES):
            sums[np.uint32(entries[row, lane])] += even + odd
