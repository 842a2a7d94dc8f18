"""What a network is shown of a board.

Beside the observation's three planes it may get facts that the rules give directly, such as the
number of discs that a move flips. None of them is a judgement: what they are worth is learned.
"""

from typing import Any, NamedTuple

import numpy as np

from othello_env.game import rules
from othello_env.game.boards import Boards, legal_squares
from othello_env.game.intrinsics import bit, lowest_square, popcount, without_lowest
from othello_env.game.jit import Bitboard, kernel

OBSERVED_PLANES = 3
PLANES = 5  # then: the other side's legal squares, and empty squares in regions of odd size
MOVE_FEATURES = 12

_NOT_A, _NOT_H = np.uint64(0xFEFEFEFEFEFEFEFE), np.uint64(0x7F7F7F7F7F7F7F7F)


class Inputs(NamedTuple):
    """N boards with M legal squares in all, as NumPy arrays or as tensors."""

    planes: Any  # float32 (N, 64, planes)
    places: Any  # int64 (M,): 64 * row + square
    moves: Any  # float32 (M, features)


def encode(boards: Boards, features: bool) -> Inputs:
    """The inputs for checked boards; without `features`, no more than the observation holds."""
    legal = legal_squares(boards)
    count = int(np.bitwise_count(legal).sum())
    bitboards = np.empty((len(boards), PLANES if features else OBSERVED_PLANES), np.uint64)
    bitboards[:, :2], bitboards[:, 2] = boards, legal
    places = np.empty(count, np.int64)
    moves = np.empty((count, MOVE_FEATURES if features else 0), np.float32)
    planes = np.empty((len(boards), 64, bitboards.shape[1]), np.float32)
    if features:
        _describe(bitboards, moves)
    _spread(bitboards, planes, places)
    return Inputs(planes, places, moves)


@kernel("uint64(uint64)", inline=True)
def _with_neighbours(squares: Bitboard) -> Bitboard:
    rows = squares | (squares << 1 & _NOT_A) | (squares >> 1 & _NOT_H)
    return rows | rows << 8 | rows >> 8


@kernel("uint64(uint64, uint64)", inline=True)
def _region(seed: Bitboard, empty: Bitboard) -> Bitboard:
    """The empty squares that are joined to `seed`."""
    grown = _with_neighbours(seed) & empty
    while grown != seed:
        seed, grown = grown, _with_neighbours(grown) & empty
    return grown


@kernel("void(uint64[:, ::1], float32[:, ::1])")
def _describe(bitboards: Any, moves: Any) -> None:
    """Fill in the last two planes, and a row of numbers near 0-1 for each legal square."""
    row = 0
    for i in range(len(bitboards)):
        own, other, legal = bitboards[i, 0], bitboards[i, 1], bitboards[i, 2]
        empty = unvisited = ~(own | other)
        odd = small = rules.NO_SQUARES
        while unvisited:
            region = _region(bit(lowest_square(unvisited)), empty)
            unvisited ^= region
            odd |= region if popcount(region) & 1 else rules.NO_SQUARES
            small |= region if popcount(region) <= 3 else rules.NO_SQUARES
        bitboards[i, 3], bitboards[i, 4] = rules.legal_moves(other, own), odd
        while legal:
            square = lowest_square(legal)
            legal = without_lowest(legal)
            theirs, ours = rules.play(own, other, square)
            replies, follow_ups = rules.legal_moves(theirs, ours), rules.legal_moves(ours, theirs)
            frontier = _with_neighbours(empty ^ bit(square))
            moves[row, 0] = popcount(other ^ theirs) / 4
            moves[row, 1] = popcount(replies) / 4
            moves[row, 2] = popcount(follow_ups) / 4
            moves[row, 3] = popcount(replies & ~follow_ups) / 2
            moves[row, 4] = replies == 0
            moves[row, 5] = popcount(replies & rules.CORNERS)
            moves[row, 6] = popcount(follow_ups & rules.CORNERS)
            moves[row, 7] = (popcount(ours & frontier) - popcount(theirs & frontier)) / 8
            moves[row, 8] = odd >> square & 1
            moves[row, 9] = small >> square & 1
            moves[row, 10] = bitboards[i, 3] >> square & 1
            moves[row, 11] = popcount(empty) / 32
            row += 1


@kernel("void(uint64[:, ::1], float32[:, :, ::1], int64[::1])")
def _spread(bitboards: Any, planes: Any, places: Any) -> None:
    row = 0
    for i in range(len(bitboards)):
        for plane in range(bitboards.shape[1]):
            squares = bitboards[i, plane]
            for square in range(64):
                planes[i, square, plane] = np.int32(squares >> square & 1)
        legal = bitboards[i, 2]
        while legal:
            places[row] = 64 * i + lowest_square(legal)
            legal = without_lowest(legal)
            row += 1
