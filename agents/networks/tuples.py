"""The n-tuples of the `ntuple` network: groups of squares, each of whose states has a learned row.

Saved models rely on just these groups and their order, so they do not come from the solver's.
"""

import functools
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from othello_env._compile.intrinsics import lowest_square, without_lowest
from othello_env._compile.jit import Bitboard, Int, kernel
from othello_env.game import rules
from othello_env.game.boards import Boards, legal_squares
from othello_env.game.symmetry import ACTION_IMAGES, SYMMETRIES

TableRows: TypeAlias = NDArray[np.uint16]


def _groups(size: int) -> list[list[int]]:
    """Rows, diagonals and two corner blocks. With their images they hold every line."""
    rows = [[size * row + i for i in range(size)] for row in range(size // 2)]
    diagonals = [[first + (size + 1) * i for i in range(size - first)] for first in range(size - 2)]
    corners = [
        [size * row + i for row in range(height) for i in range(width)]
        for height, width in ((3, 3), (2, 4))
    ]
    return rows + diagonals + corners


def table_rows(size: int) -> int:
    """The states of all groups together."""
    return sum(3 ** len(group) for group in _groups(size))


@functools.cache
def _digits(size: int) -> tuple[TableRows, TableRows]:
    """What each square counts in each group's index under each symmetry; the groups' first rows."""
    groups = _groups(size)
    powers = np.zeros((size * size, len(groups)), np.uint16)
    for column, group in enumerate(groups):
        powers[group, column] = 3 ** np.arange(len(group))
    firsts = np.cumsum([0] + [3 ** len(group) for group in groups[:-1]]).astype(np.uint16)
    images = powers[ACTION_IMAGES[size][:, :-1].T].reshape(size * size, -1)
    return np.ascontiguousarray(images), np.tile(firsts, SYMMETRIES)


def rows_of(boards: Boards, size: int) -> TableRows:
    """The table's rows for each image of each board, (N * 8, groups)."""
    powers, firsts = _digits(size)
    rows = np.empty((len(boards), len(firsts)), np.uint16)
    _fill_rows(boards, powers, firsts, rows)
    return rows.reshape(-1, len(firsts) // SYMMETRIES)


def rows_after_moves(boards: Boards, size: int) -> TableRows:
    """The rows for all images of the board that each legal square leaves, (M, 8 * groups)."""
    powers, firsts = _digits(size)
    turned = np.empty((len(boards), len(firsts)), np.uint16)
    _fill_rows(np.ascontiguousarray(boards[:, ::-1]), powers, firsts, turned)
    count = int(np.bitwise_count(legal_squares(boards, size)).sum())
    rows = np.empty((count, len(firsts)), np.uint16)
    _fill_rows_after_moves(boards, powers, turned, rows, size)
    return rows


@kernel("void(uint16[::1], uint16[:, ::1], uint64, uint16)", inline=True)
def _add_digits(rows: Any, powers: Any, squares: Bitboard, digit: Int) -> None:
    while squares:
        square = lowest_square(squares)
        squares = without_lowest(squares)
        for i in range(len(rows)):
            rows[i] += digit * powers[square, i]


@kernel("void(uint64[:, ::1], uint16[:, ::1], uint16[::1], uint16[:, ::1])")
def _fill_rows(boards: Boards, powers: Any, firsts: Any, rows: Any) -> None:
    for board in range(len(boards)):
        for i in range(len(firsts)):
            rows[board, i] = firsts[i]
        _add_digits(rows[board], powers, boards[board, 0], np.uint16(1))
        _add_digits(rows[board], powers, boards[board, 1], np.uint16(2))


@kernel("void(uint64[:, ::1], uint16[:, ::1], uint16[:, ::1], uint16[:, ::1], int64)")
def _fill_rows_after_moves(boards: Boards, powers: Any, turned: Any, rows: Any, size: Int) -> None:
    """`turned` has the boards as the other side sees them: a new disc is 2, and a flip adds 1."""
    move = 0
    for board in range(len(boards)):
        own, other = boards[board, 0], boards[board, 1]
        legal = rules.legal_moves(own, other, size)
        while legal:
            square = lowest_square(legal)
            legal = without_lowest(legal)
            for i in range(rows.shape[1]):
                rows[move, i] = turned[board, i] + 2 * powers[square, i]
            flips = other ^ rules.play(own, other, square, size)[0]
            _add_digits(rows[move], powers, flips, np.uint16(1))
            move += 1
