"""What the MLP, the n-tuple network and the CNN are shown of a board.

Beside the observation's three planes they may get counts that follow from the rules, such as the
discs that a move flips and the replies that it leaves. What those are worth is learned. An n-tuple
is a group of squares, each of whose states has a learned row.

Saved models rely on every definition here, so none comes from the solver, and a change needs a new
version of the model format.
"""

import functools
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from agents.networks.operations import TableRows
from othello_env._compile.intrinsics import bit, lowest_square, popcount, without_lowest
from othello_env._compile.jit import Bitboard, Int, kernel
from othello_env.game import rules
from othello_env.game.boards import Boards, legal_squares
from othello_env.game.regions import CORNERS, EDGES, END_COLUMNS, END_ROWS, around, joined
from othello_env.game.symmetry import ACTION_IMAGES, SYMMETRIES

OBSERVED_PLANES = 3
PLANES = 5  # then: the other side's legal squares, and empty squares in regions of odd size
MOVE_FEATURES = 24


class Inputs(NamedTuple):
    """N boards with M legal moves that flip F discs in all, as NumPy arrays or as tensors."""

    planes: Any  # float32 (N, squares, planes)
    places: Any  # int64 (M,): each move's squares * board + square
    moves: Any  # float32 (M, features)
    flipped: Any  # int64 (F,): each flipped disc's squares * board + square
    flippers: Any  # int64 (F,): the move that flips it, in rising order


def encode(boards: Boards, features: bool, size: int) -> Inputs:
    """The inputs for checked, contiguous boards; without `features`, just the observation."""
    bitboards = _plane_bitboards(boards, features, size)
    legal = bitboards[:, 2].copy()
    count = int(np.bitwise_count(legal).sum())
    moves = np.empty((count, MOVE_FEATURES if features else 0), np.float32)
    flips = np.empty(count if features else 0, np.uint64)
    if features:
        _describe(bitboards, moves, flips, size)
    planes = _as_planes(bitboards, size)
    rows, squares = _list_squares(legal)
    flippers, flipped = _list_squares(flips)
    firsts = size * size * rows
    return Inputs(planes, firsts + squares, moves, firsts[flippers] + flipped, flippers)


def planes_of(boards: Boards, features: bool, size: int) -> NDArray[np.float32]:
    """`encode(...).planes`, without the cost of describing the moves."""
    return _as_planes(_plane_bitboards(boards, features, size), size)


def _plane_bitboards(boards: Boards, features: bool, size: int) -> NDArray[np.uint64]:
    bitboards = np.empty((len(boards), PLANES if features else OBSERVED_PLANES), np.uint64)
    bitboards[:, :2], bitboards[:, 2] = boards, legal_squares(boards, size)
    if features:
        _fill_last_planes(bitboards, size)
    return bitboards


def _as_planes(bitboards: NDArray[np.uint64], size: int) -> NDArray[np.float32]:
    planes = np.empty((len(bitboards), size * size, bitboards.shape[1]), np.float32)
    _spread(bitboards, planes)
    return planes


def boards_in(planes: NDArray[Any]) -> Boards:
    """The boards whose discs are the first two of (N, planes, squares)."""
    bits = np.zeros((len(planes), 2, 64), np.bool_)
    bits[:, :, : planes.shape[2]] = planes[:, :2]
    return np.packbits(bits, bitorder="little").view("<u8").reshape(-1, 2)


def _list_squares(bitboards: Any) -> tuple[Any, Any]:
    """The row and the square of every set bit."""
    rows, squares = np.empty((2, int(np.bitwise_count(bitboards).sum())), np.int64)
    _fill_squares(bitboards, rows, squares)
    return rows, squares


@kernel("uint64(uint64, int64)", inline=True)
def _with_neighbours(squares: Bitboard, size: Int) -> Bitboard:
    return squares | around(squares, size)


@kernel("int64(uint64, int64)")
def _anchored(discs: Bitboard, size: Int) -> Int:
    """How many discs a run along an edge joins to a corner of their own."""
    corners = discs & CORNERS[size]
    return popcount(
        joined(corners, discs & END_ROWS[size], size)
        | joined(corners, discs & END_COLUMNS[size], size)
    )


@kernel("UniTuple(uint64, 2)(uint64, int64)")
def _odd_and_small_regions(empty: Bitboard, size: Int) -> tuple[Bitboard, Bitboard]:
    unvisited = empty
    odd = small = rules.NO_SQUARES
    while unvisited:
        region = joined(bit(lowest_square(unvisited)), empty, size)
        unvisited ^= region
        odd |= region if popcount(region) & 1 else rules.NO_SQUARES
        small |= region if popcount(region) <= 3 else rules.NO_SQUARES
    return odd, small


@kernel("void(uint64[:, ::1], int64)")
def _fill_last_planes(bitboards: Any, size: Int) -> None:
    for i in range(len(bitboards)):
        player, opponent = bitboards[i, 0], bitboards[i, 1]
        empty = rules.empty_squares(player, opponent, size)
        bitboards[i, 3] = rules.legal_moves(opponent, player, size)
        bitboards[i, 4] = _odd_and_small_regions(empty, size)[0]


@kernel("void(uint64[:, ::1], float32[:, ::1], uint64[::1], int64)")
def _describe(bitboards: Any, moves: Any, flips: Any, size: Int) -> None:
    """Fill in each legal move's flips and features."""
    row = 0
    for i in range(len(bitboards)):
        player, opponent, legal = bitboards[i, 0], bitboards[i, 1], bitboards[i, 2]
        empty = rules.empty_squares(player, opponent, size)
        odd, small = _odd_and_small_regions(empty, size)
        threats, anchored = bitboards[i, 3], _anchored(player, size)
        while legal:
            square = lowest_square(legal)
            legal = without_lowest(legal)
            theirs, ours = rules.play(player, opponent, square, size)
            replies, follow_ups = (
                rules.legal_moves(theirs, ours, size),
                rules.legal_moves(ours, theirs, size),
            )
            left, gained = empty ^ bit(square), ours ^ player
            frontier = _with_neighbours(left, size)
            by_corner = _with_neighbours(left & CORNERS[size], size) & ~CORNERS[size]
            flips[row] = opponent ^ theirs
            # The square itself, and the stage of the game.
            moves[row, 0] = odd >> square & 1
            moves[row, 1] = small >> square & 1
            moves[row, 2] = threats >> square & 1
            moves[row, 3] = 4 * popcount(empty) / (size * size) - 2
            moves[row, 4] = popcount(empty) & 1
            # The discs that the move gains.
            moves[row, 5] = popcount(gained) / 2 - 2
            moves[row, 6] = popcount(gained & frontier) / 2 - 1
            moves[row, 7] = popcount(gained & EDGES[size])
            moves[row, 8] = popcount(gained & by_corner & EDGES[size])
            moves[row, 9] = popcount(gained & by_corner & ~EDGES[size]) * 2
            moves[row, 10] = (_anchored(ours, size) - anchored) / 2
            # The other side's moves after it, and then our own if we could move again.
            moves[row, 11] = (popcount(replies) - popcount(threats)) / 2
            moves[row, 12] = popcount(replies & ~by_corner) / 3 - 2
            moves[row, 13] = popcount(replies & ~follow_ups) / 3 - 1
            moves[row, 14] = popcount(replies & CORNERS[size]) * 2
            moves[row, 15] = popcount(replies & EDGES[size]) / 2 - 1
            moves[row, 16] = popcount(replies & odd & small)
            moves[row, 17] = popcount(replies & _with_neighbours(bit(square), size))
            moves[row, 18] = replies == 0
            moves[row, 19] = popcount(follow_ups & ~by_corner) / 3 - 2
            moves[row, 20] = popcount(follow_ups & ~replies & small)
            moves[row, 21] = popcount(follow_ups & CORNERS[size])
            # Each side's discs, on a scale that shows how near it is to having none.
            moves[row, 22] = 4 / popcount(ours)
            moves[row, 23] = 4 / (1 + popcount(theirs))
            row += 1


@kernel("void(uint64[:, ::1], float32[:, :, ::1])")
def _spread(bitboards: Any, planes: Any) -> None:
    for i in range(len(bitboards)):
        for plane in range(bitboards.shape[1]):
            squares = bitboards[i, plane]
            for square in range(planes.shape[1]):
                planes[i, square, plane] = np.int32(squares >> square & 1)


@kernel("void(uint64[::1], int64[::1], int64[::1])")
def _fill_squares(bitboards: Any, rows: Any, squares: Any) -> None:
    count = 0
    for row in range(len(bitboards)):
        left = bitboards[row]
        while left:
            rows[count], squares[count] = row, lowest_square(left)
            left = without_lowest(left)
            count += 1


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
        player, opponent = boards[board, 0], boards[board, 1]
        legal = rules.legal_moves(player, opponent, size)
        while legal:
            square = lowest_square(legal)
            legal = without_lowest(legal)
            for i in range(rows.shape[1]):
                rows[move, i] = turned[board, i] + 2 * powers[square, i]
            flips = opponent ^ rules.play(player, opponent, square, size)[0]
            _add_digits(rows[move], powers, flips, np.uint16(1))
            move += 1
