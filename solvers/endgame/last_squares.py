"""The last few empties, where the order of moves comes from parity and nothing is stored.

Solving the last three squares in lanes saves only 3%, and only with AVX-512; four save nothing.
"""

import numpy as np
from numba import int64, uint64

from othello_env._compile.intrinsics import bit, lowest_square, popcount, without_lowest
from othello_env._compile.jit import Bitboard, Int, kernel
from othello_env.game.frame import (
    FRAME,
    Frame,
    empty_squares,
    final_score,
    flips,
    legal_moves,
    play,
)
from othello_env.game.vector_rules import ray
from solvers.endgame.stability import ceiling_for_cut
from solvers.endgame.state import SOLVER, WORST, Solver


def _flips_on_line(place: int, own: int) -> int:
    """Discs flipped from `place` on a full line of eight, where `own` has the mover's."""
    before = [i for i in range(place) if own >> i & 1]
    after = [i for i in range(place + 1, 8) if own >> i & 1]
    return (place - before[-1] - 1 if before else 0) + (after[0] - place - 1 if after else 0)


_LINE_FLIPS = np.array([_flips_on_line(at, own) for at in range(8) for own in range(256)], np.uint8)
_DIAGONALS = np.array(
    [
        ray(square, side, 1, 8) | ray(square, -side, -1, 8)
        for square in range(64)
        for side in (1, -1)
    ],
    np.uint64,
)
_COLUMN_A = np.uint64(0x0101010101010101)
_QUADRANTS = tuple(np.uint64(0x0F0F0F0F << corner) for corner in (0, 4, 32, 36))
QUADRANT_OF = np.array([_QUADRANTS[(at >> 2 & 1) + (at >> 4 & 2)] for at in range(64)], np.uint64)


@kernel("uint64(uint64)", inline=True)
def odd_quadrants(empty: Bitboard) -> Bitboard:
    """The quadrants with an odd number of empties: who plays first in one may also play last."""
    odd = np.uint64(0)
    for quadrant in _QUADRANTS:
        odd |= quadrant * np.uint64(popcount(empty & quadrant) & 1)
    return odd


@kernel("int64(uint64, uint64)", inline=True)
def _count_last_flips(player: Bitboard, square: Bitboard) -> Int:
    """The flips from the only empty square. A multiplication gathers a line into one byte."""
    column, row = square & np.uint64(7), square >> 3
    across, down = column << 8, row << 8
    on_row = (player >> (row << 3)) & np.uint64(255)
    on_column = ((player >> column) & _COLUMN_A) * np.uint64(0x0102040810204080) >> 56
    on_diagonal = (player & _DIAGONALS[square << 1]) * _COLUMN_A >> 56
    on_other = (player & _DIAGONALS[(square << 1) + np.uint64(1)]) * _COLUMN_A >> 56
    return (
        np.int64(_LINE_FLIPS[across + on_row])
        + np.int64(_LINE_FLIPS[down + on_column])
        + np.int64(_LINE_FLIPS[across + on_diagonal])
        + np.int64(_LINE_FLIPS[across + on_other])
    )


@kernel(int64(FRAME, uint64, int64), inline=True)
def _last_one(frame: Frame, player: Bitboard, square: Int) -> Int:
    """The exact score with one square left; every other that is not the mover's is taken."""
    margin = 2 * popcount(player) + 1 - frame.squares
    flipped = _count_last_flips(player, np.uint64(square))
    if flipped:
        return margin + 1 + 2 * flipped
    flipped = _count_last_flips(frame.area ^ player, np.uint64(square))
    return margin - 1 - 2 * flipped if flipped or margin < 0 else margin + 1


@kernel(int64(SOLVER, uint64, uint64, int64, int64, int64), inline=True)
def _better_of_two(
    solver: Solver, player: Bitboard, opponent: Bitboard, cut: Int, first: Int, second: Int
) -> Int:
    """The score with two squares left, or WORST if the mover can take neither."""
    best = WORST
    flipped = flips(player, opponent, first)
    if flipped:
        solver.nodes += 1
        best = -_last_one(solver.frame, opponent ^ flipped, second)
    if best > cut:
        return best
    flipped = flips(player, opponent, second)
    if flipped:
        solver.nodes += 1
        best = max(best, -_last_one(solver.frame, opponent ^ flipped, first))
    return best


@kernel(int64(SOLVER, uint64, uint64, int64), inline=True)
def _last_two(solver: Solver, player: Bitboard, opponent: Bitboard, cut: Int) -> Int:
    solver.nodes += 1
    empty = empty_squares(solver.frame, player, opponent)
    first, second = lowest_square(empty), lowest_square(without_lowest(empty))
    best = _better_of_two(solver, player, opponent, cut, first, second)
    if best != WORST:
        return best
    best = _better_of_two(solver, opponent, player, -cut, first, second)
    if best == WORST:
        return final_score(solver.frame, player, opponent)
    solver.nodes += 1
    return -best


@kernel(int64(FRAME, uint64, uint64), inline=True)
def _next_by_parity(frame: Frame, moves: Bitboard, odd: Bitboard) -> Int:
    for preferred in (odd, ~frame.x_squares, frame.corners):
        moves = moves & preferred if moves & preferred else moves
    return lowest_square(moves)


@kernel(int64(SOLVER, uint64, uint64, int64, uint64), inline=True)
def _last_three(
    solver: Solver, player: Bitboard, opponent: Bitboard, cut: Int, odd: Bitboard
) -> Int:
    """A pass is no call, so that this can be part of its caller, which saves 5% of the time."""
    solver.nodes += 1
    moves, sign = legal_moves(solver.frame, player, opponent), 1
    if not moves:
        moves = legal_moves(solver.frame, opponent, player)
        if not moves:
            return final_score(solver.frame, player, opponent)
        solver.nodes += 1
        player, opponent, cut, sign = opponent, player, -cut, -1
    best = WORST
    while True:
        square = lowest_square(moves & odd if moves & odd else moves)
        moves ^= bit(square)
        flipped = flips(player, opponent, square)
        next_player, next_opponent = opponent ^ flipped, player | flipped | bit(square)
        best = max(best, -_last_two(solver, next_player, next_opponent, -cut))
        if best > cut or not moves:
            return best * sign


@kernel(int64(SOLVER, uint64, uint64, int64, uint64))
def last_four(solver: Solver, player: Bitboard, opponent: Bitboard, cut: Int, odd: Bitboard) -> Int:
    """Search four empties. `odd` has the quadrants with an odd number of them."""
    solver.nodes += 1
    ceiling = ceiling_for_cut(solver.frame, player, opponent, cut, 4)
    if ceiling < cut:
        return ceiling
    moves = legal_moves(solver.frame, player, opponent)
    if not moves:
        if not legal_moves(solver.frame, opponent, player):
            return final_score(solver.frame, player, opponent)
        return -last_four(solver, opponent, player, -cut, odd)
    best = WORST
    while True:
        square = _next_by_parity(solver.frame, moves, odd)
        moves ^= bit(square)
        flipped = flips(player, opponent, square)
        next_player, next_opponent = opponent ^ flipped, player | flipped | bit(square)
        left = odd ^ QUADRANT_OF[np.uint64(square)]
        best = max(best, -_last_three(solver, next_player, next_opponent, -cut, left))
        if best > cut or not moves:
            return best


@kernel(int64(SOLVER, uint64, uint64, uint64, int64, uint64))
def last_five(
    solver: Solver, player: Bitboard, opponent: Bitboard, moves: Bitboard, cut: Int, odd: Bitboard
) -> Int:
    """Search five empties. `moves` are the mover's legal squares."""
    solver.nodes += 1
    ceiling = ceiling_for_cut(solver.frame, player, opponent, cut, 5)
    if ceiling < cut:
        return ceiling
    if not moves:
        moves = legal_moves(solver.frame, opponent, player)
        if not moves:
            return final_score(solver.frame, player, opponent)
        return -last_five(solver, opponent, player, moves, -cut, odd)
    best = WORST
    while moves and best < cut:
        square = _next_by_parity(solver.frame, moves, odd)
        moves ^= bit(square)
        next_player, next_opponent = play(player, opponent, square)
        left = odd ^ QUADRANT_OF[np.uint64(square)]
        best = max(best, -last_four(solver, next_player, next_opponent, -cut, left))
    return best
