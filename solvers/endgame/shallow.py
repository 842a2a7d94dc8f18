"""The tier between the last squares and the deep nodes: fastest first, with a private cache."""

import numpy as np
from numba import int64, uint64

from othello_env.game.intrinsics import bit, lowest_square, popcount, without_lowest
from othello_env.game.jit import Bitboard, Int, kernel
from othello_env.game.memory import stack_buffer, words_at
from othello_env.game.regions import BESIDE_CORNERS, around
from othello_env.game.rules import CORNERS, final_score, legal_moves, play
from solvers.endgame.last_squares import QUADRANT_OF, last_five
from solvers.endgame.stability import ceiling_for_cut
from solvers.endgame.state import DEEP, SOLVER, WORST, Solver
from solvers.midgame.children import (
    CHILD_WORDS,
    LAST,
    best_index,
    index_of,
    rank_child,
    set_child,
    take,
)
from solvers.midgame.state import board_hash

# The cache saves over a quarter of all nodes. An entry is a whole board and its two bounds.
CACHE_ENTRY_BYTES = 32
_PLAYER, _OPPONENT, _LOWER, _UPPER = range(4)

_new_children = stack_buffer(uint64, CHILD_WORDS * DEEP)


@kernel("int64(int64, uint64, uint64, uint64)", inline=True)
def _priority(square: Int, replies: Bitboard, empty: Bitboard, odd: Bitboard) -> Int:
    """Few replies above all, and fewest of those that take a corner or fill a lone hole."""
    placed = bit(square)
    return (
        6 * popcount(placed & odd)
        + 24 * popcount(placed & CORNERS)
        - 12 * popcount(placed & BESIDE_CORNERS)
        - 32 * popcount(replies)
        - 26 * popcount(replies & CORNERS)
        - 16 * popcount(replies & ~around(empty ^ placed))
    )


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
    """Search from six to under DEEP empties. `odd` has the quadrants with an odd number."""
    solver.nodes += 1
    ceiling = ceiling_for_cut(player, opponent, cut, empties)
    if ceiling < cut:
        return ceiling
    if not moves:
        moves = legal_moves(opponent, player)
        if not moves:
            return final_score(player, opponent)
        return -shallow(solver, opponent, player, moves, -cut, empties, odd)

    slot = np.int64(board_hash(player, opponent) >> 32) & solver.cache_mask
    entry = words_at(solver.cache + CACHE_ENTRY_BYTES * slot)
    if entry[_PLAYER] == player and entry[_OPPONENT] == opponent:
        if np.int64(entry[_LOWER]) > cut:
            return np.int64(entry[_LOWER])
        if np.int64(entry[_UPPER]) < cut:
            return np.int64(entry[_UPPER])

    children, count, top = _new_children(), 0, LAST
    while moves:
        square = lowest_square(moves)
        moves = without_lowest(moves)
        mover, waiter = play(player, opponent, square)
        replies = legal_moves(mover, waiter)
        set_child(children, count, mover, waiter, replies)
        priority = _priority(square, replies, ~(player | opponent), odd)
        top = max(top, rank_child(children, count, square, priority))
        count += 1

    best, index, untried = WORST, index_of(top), count
    while True:
        square, mover, waiter, replies = take(children, index)
        left = odd ^ QUADRANT_OF[np.uint64(square)]
        if empties > 6:
            score = shallow(solver, mover, waiter, replies, -cut, empties - 1, left)
        else:
            score = last_five(solver, mover, waiter, replies, -cut, left)
        best, untried = max(best, -score), untried - 1
        if best > cut or not untried:
            break
        index = best_index(children, count)

    entry[_PLAYER], entry[_OPPONENT] = player, opponent
    entry[_LOWER], entry[_UPPER] = (best, 64) if best > cut else (-64, best)
    return best
