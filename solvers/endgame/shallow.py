"""The tier between the last squares and the deep nodes: fastest first, with a private cache."""

import numpy as np
from numba import int64, uint64

from othello_env.game.intrinsics import bit, lowest_square, popcount, without_lowest
from othello_env.game.jit import Bitboard, Int, kernel
from othello_env.game.rules import CORNERS, final_score, flips, legal_moves
from solvers.endgame.last_squares import QUADRANT_OF, last_squares
from solvers.endgame.stability import score_ceiling
from solvers.endgame.state import DEEP, SOLVER, WORST, Solver
from solvers.midgame.children import best_index, rank_child, set_child, take
from solvers.midgame.frontier import BESIDE_CORNERS
from solvers.midgame.state import board_hash
from solvers.patterns.memory import stack_buffer, words_at

CACHE_ENTRY_BYTES = 32
FEWEST_EMPTIES = 6
_new_children = stack_buffer(uint64, 4 * DEEP)
_X = np.uint64(0x0042000000004200)


@kernel("uint64(uint64)", inline=True)
def _around(squares: Bitboard) -> Bitboard:
    sideways = (squares << 1 & np.uint64(0xFEFEFEFEFEFEFEFE)) | (
        squares >> 1 & np.uint64(0x7F7F7F7F7F7F7F7F)
    )
    wide = sideways | squares
    return sideways | wide << 8 | wide >> 8


@kernel(int64(SOLVER, uint64, uint64, uint64, int64, int64, uint64))
def shallow(
    solver: Solver,
    player: Bitboard,
    opponent: Bitboard,
    moves: Bitboard,
    cut: Int,
    empties: Int,
    odd: Bitboard,
) -> Int:
    """Search from FEWEST_EMPTIES to under DEEP empties, first the moves that leave few replies."""
    solver.nodes += 1
    if cut > 64 - 2 * popcount(opponent) + solver.tune[0] and cut > solver.tune[1] + 2 * empties:
        ceiling = score_ceiling(player, opponent)
        if ceiling < cut:
            return ceiling
    if not moves:
        moves = legal_moves(opponent, player)
        if not moves:
            return final_score(player, opponent)
        return -shallow(solver, opponent, player, moves, -cut, empties, odd)

    slot = np.int64(board_hash(player, opponent) >> 32) & solver.cache_mask
    entry = words_at(solver.cache + CACHE_ENTRY_BYTES * slot)
    cached = empties >= solver.tune[2]
    if cached and entry[0] == player and entry[1] == opponent:
        if np.int64(entry[2]) > cut:
            return np.int64(entry[2])
        if np.int64(entry[3]) < cut:
            return np.int64(entry[3])

    children, count = _new_children(), 0
    while moves:
        square = lowest_square(moves)
        moves = without_lowest(moves)
        flipped = flips(player, opponent, square)
        mover, waiter = opponent ^ flipped, player | flipped | bit(square)
        replies = legal_moves(mover, waiter)
        empty = ~(mover | waiter)
        priority = (
            solver.tune[3] * np.int64(odd >> square & np.uint64(1))
            + solver.tune[4] * np.int64(CORNERS >> square & np.uint64(1))
            - solver.tune[5] * np.int64(BESIDE_CORNERS >> square & np.uint64(1))
            - solver.tune[6] * popcount(replies & CORNERS)
            - solver.tune[7] * popcount(_around(waiter) & empty)
            + solver.tune[8] * popcount(flipped)
            + solver.tune[9] * np.int64((_around(bit(square)) & empty) == 0)
            + solver.tune[10] * popcount(legal_moves(waiter, mover))
            - 32 * popcount(replies)
        )
        set_child(children, count, mover, waiter, replies)
        rank_child(children, count, square, priority)
        count += 1

    best = WORST
    for _ in range(count):
        square, mover, waiter, replies = take(children, best_index(children, count))
        left = odd ^ QUADRANT_OF[np.uint64(square)]
        if empties > solver.tune[11]:
            score = shallow(solver, mover, waiter, replies, -cut, empties - 1, left)
        else:
            score = last_squares(solver, mover, waiter, replies, -cut, empties - 1, left)
        best = max(best, -score)
        if best > cut:
            break

    if cached:
        entry[0], entry[1] = player, opponent
        entry[2], entry[3] = (best, 64) if best > cut else (-64, best)
    return best
