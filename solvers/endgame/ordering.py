"""The order of moves at deep nodes: first the one that reaches the cut with the smallest proof.

The weights here and in `shallow` were fitted to the measured cost of every child of sampled nodes.
"""

import numpy as np
from numba import int64, uint64, void

from othello_env.game.intrinsics import bit, lowest_square, popcount, without_lowest
from othello_env.game.jit import Bitboard, Int, Pointer, kernel
from othello_env.game.memory import WORDS, prefetch
from othello_env.game.regions import BESIDE_CORNERS, CORNERS, around
from othello_env.game.rules import legal_moves, play
from solvers.endgame.state import DEEP, SOLVER, Solver
from solvers.endgame.table import bucket_of
from solvers.midgame.children import child_at, rank_child, set_child
from solvers.midgame.search import search
from solvers.patterns.evaluator import DISC, evaluate_child, new_family, set_parent

# With fewer empties, a search of the children costs more nodes than its better order saves.
_SEARCHED_FROM = 16
_REPLY_EXPENSE = np.array([round(72 * np.log2(n + 2) + 6 * n) for n in range(65)], np.int64)
# Without each term there are so many more nodes at 20 empties: 3%, 3%, 1%, 2% and 1%.
_CORNER_REPLY, _IN_RESERVE, _REPLY_TO_COME, _BESIDE_CORNER, _FLIP = 36, -40, 12, 24, 8
# The expense that offsets a disc of value, and more while the cut is in doubt, which saves 3%.
_PER_DISC, _PER_DOUBTFUL_DISC = 13, 6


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
        mover, waiter = play(player, opponent, square, 8)
        if empties > DEEP:
            prefetch(bucket_of(solver, mover, waiter))
        set_child(children, count, mover, waiter, legal_moves(mover, waiter, 8))
        rank_child(children, count, square, 0)
        count += 1
    return count


@kernel("int64(int64, uint64, uint64, uint64, uint64)", inline=True)
def _expense(
    square: Int, flipped: Bitboard, mover: Bitboard, waiter: Bitboard, replies: Bitboard
) -> Int:
    """How large a child's tree looks."""
    return (
        _REPLY_EXPENSE[np.uint64(popcount(replies))]
        + _CORNER_REPLY * popcount(replies & CORNERS[8])
        + _IN_RESERVE * popcount(legal_moves(waiter, mover, 8) & ~replies)
        + _REPLY_TO_COME * popcount(around(waiter, 8) & ~(mover | waiter))
        + _BESIDE_CORNER * popcount(bit(square) & BESIDE_CORNERS[8])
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
    depth = (popcount(~(player | opponent)) - _SEARCHED_FROM) // 2 + 1
    low, safe, high = (cut - 8) * DISC, (cut + 8) * DISC, (cut + 10) * DISC
    family = new_family()
    set_parent(family, player, opponent)
    for index in range(count):
        square, mover, waiter, replies = child_at(children, index)
        flipped = opponent ^ mover
        expense = _expense(square, flipped, mover, waiter, replies)
        value = -evaluate_child(searcher.evaluator, family, mover, waiter, replies, square, flipped)
        if depth > 0 and value > (cut - 6) * DISC:
            value = -search(searcher, mover, waiter, -value, depth, -high, -low)
        else:
            searcher.nodes += 1
        merit = _PER_DISC * value + _PER_DOUBTFUL_DISC * min(value, safe)
        rank_child(children, index, square, merit - DISC * expense)
