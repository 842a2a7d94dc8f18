"""What the MLP and the CNN are shown of a board.

Beside the observation's three planes it may get counts that follow from the rules, such as the
discs that a move flips and the replies that it leaves. What they are worth is learned. Saved models
rely on every definition here, so a change needs a new version of the model format.
"""

from typing import Any, NamedTuple

import numpy as np

from othello_env._compile.intrinsics import bit, lowest_square, popcount, without_lowest
from othello_env._compile.jit import Bitboard, Int, kernel
from othello_env.game import rules
from othello_env.game.boards import Boards, legal_squares
from othello_env.game.regions import CORNERS, EDGES, END_COLUMNS, END_ROWS, around, joined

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
    legal = legal_squares(boards, size)
    count = int(np.bitwise_count(legal).sum())
    bitboards = np.empty((len(boards), PLANES if features else OBSERVED_PLANES), np.uint64)
    bitboards[:, :2], bitboards[:, 2] = boards, legal
    moves = np.empty((count, MOVE_FEATURES if features else 0), np.float32)
    flips = np.empty(count if features else 0, np.uint64)
    if features:
        _describe(bitboards, moves, flips, size)
    planes = np.empty((len(boards), size * size, bitboards.shape[1]), np.float32)
    _spread(bitboards, planes)
    rows, squares = _list_squares(legal)
    flippers, flipped = _list_squares(flips)
    firsts = size * size * rows
    return Inputs(planes, firsts + squares, moves, firsts[flippers] + flipped, flippers)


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


@kernel("void(uint64[:, ::1], float32[:, ::1], uint64[::1], int64)")
def _describe(bitboards: Any, moves: Any, flips: Any, size: Int) -> None:
    """Fill in the last two planes, and for each legal move its flips and its features."""
    row = 0
    for i in range(len(bitboards)):
        own, other, legal = bitboards[i, 0], bitboards[i, 1], bitboards[i, 2]
        empty = unvisited = rules.empty_squares(own, other, size)
        odd = small = rules.NO_SQUARES
        while unvisited:
            region = joined(bit(lowest_square(unvisited)), empty, size)
            unvisited ^= region
            odd |= region if popcount(region) & 1 else rules.NO_SQUARES
            small |= region if popcount(region) <= 3 else rules.NO_SQUARES
        threats, anchored = rules.legal_moves(other, own, size), _anchored(own, size)
        bitboards[i, 3], bitboards[i, 4] = threats, odd
        while legal:
            square = lowest_square(legal)
            legal = without_lowest(legal)
            theirs, ours = rules.play(own, other, square, size)
            replies, follow_ups = (
                rules.legal_moves(theirs, ours, size),
                rules.legal_moves(ours, theirs, size),
            )
            left, gained = empty ^ bit(square), ours ^ own
            frontier = _with_neighbours(left, size)
            by_corner = _with_neighbours(left & CORNERS[size], size) & ~CORNERS[size]
            flips[row] = other ^ theirs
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
