"""The order of moves at deep nodes: first the one that reaches the cut with the smallest proof.

The weights here and in `ranking` were fitted to the measured cost of every child of sampled nodes.
"""

import numpy as np
from numba import int64, uint64, void

from othello_env._compile.intrinsics import (
    WORDS,
    bit,
    lowest_square,
    popcount,
    prefetch,
    without_lowest,
)
from othello_env._compile.jit import Bitboard, Int, Pointer, kernel
from othello_env.game.frame import (
    count_empties,
    empty_squares,
    legal_moves,
    play,
)
from othello_env.game.regions import around
from solvers.endgame.state import DEEP, SOLVER, Solver
from solvers.endgame.table import bucket_of
from solvers.evaluator.value import DISC, evaluate_child, new_parent, set_parent
from solvers.midgame.children import child_at, rank_child, set_child
from solvers.midgame.search import search

_REPLY_EXPENSE = np.array([round(72 * np.log2(n + 2) + 6 * n) for n in range(65)], np.int64)
# Without each term there are so many more nodes at 20 empties: 3%, 3%, 1%, 2% and 1%.
_CORNER_REPLY, _IN_RESERVE, _REPLY_TO_COME, _BESIDE_CORNER, _FLIP = 36, -40, 12, 24, 8
# The further cost that offsets a disc of value while the cut is in doubt, which saves 3%.
_PER_DOUBTFUL_DISC = 6
# In discs from the cut: the window of a child's search, the value from which it gets one, and
# where doubt ends.
_LOST, _WON, _HOPEFUL, _SAFE = -8, 10, -6, 8


@kernel(int64(SOLVER, WORDS, uint64, uint64, uint64, int64), inline=True)
def list_children(
    solver: Solver,
    children: Pointer,
    player: Bitboard,
    opponent: Bitboard,
    moves: Bitboard,
    empties: Int,
) -> Int:
    """Make the children for `moves` and return their number."""
    count = 0
    while moves:
        square = lowest_square(moves)
        moves = without_lowest(moves)
        next_player, next_opponent = play(player, opponent, square)
        if empties > DEEP:
            prefetch(bucket_of(solver, next_player, next_opponent))
        set_child(
            children,
            count,
            next_player,
            next_opponent,
            legal_moves(solver.frame, next_player, next_opponent),
        )
        rank_child(children, count, square, 0)
        count += 1
    return count


@kernel(int64(SOLVER, int64, uint64, uint64, uint64, uint64), inline=True)
def _cost(
    solver: Solver,
    square: Int,
    flipped: Bitboard,
    next_player: Bitboard,
    next_opponent: Bitboard,
    replies: Bitboard,
) -> Int:
    """How large a child's tree looks."""
    return (
        _REPLY_EXPENSE[np.uint64(popcount(replies))]
        + _CORNER_REPLY * popcount(replies & solver.frame.corners)
        + _IN_RESERVE * popcount(legal_moves(solver.frame, next_opponent, next_player) & ~replies)
        + _REPLY_TO_COME
        * popcount(
            around(next_opponent, 8) & empty_squares(solver.frame, next_player, next_opponent)
        )
        + _BESIDE_CORNER * popcount(bit(square) & solver.frame.beside_corners)
        + _FLIP * popcount(flipped)
    )


@kernel(void(SOLVER, WORDS, int64, uint64, uint64, int64))
def order_children(
    solver: Solver, children: Pointer, count: Int, player: Bitboard, opponent: Bitboard, cut: Int
) -> None:
    """Rank the children by evaluation, and far from the end the hopeful ones by a search."""
    if count < 2:
        return
    searcher = solver.midgame
    depth = (count_empties(solver.frame, player, opponent) - solver.tuning.searched_from) // 2 + 1
    low, safe, high = (cut + _LOST) * DISC, (cut + _SAFE) * DISC, (cut + _WON) * DISC
    parent = new_parent()
    set_parent(searcher.evaluator, parent, player, opponent)
    for index in range(count):
        square, next_player, next_opponent, replies = child_at(children, index)
        flipped = opponent ^ next_player
        cost = _cost(solver, square, flipped, next_player, next_opponent, replies)
        value = -evaluate_child(
            searcher.evaluator, parent, next_player, next_opponent, replies, square, flipped
        )
        if depth > 0 and value > (cut + _HOPEFUL) * DISC:
            value = -search(searcher, next_player, next_opponent, -value, depth, -high, -low)
        else:
            searcher.nodes += 1
        gain = solver.tuning.per_disc * value + _PER_DOUBTFUL_DISC * min(value, safe)
        rank_child(children, index, square, gain - DISC * cost)
