"""The order of moves at deep nodes: the cheapest move that is likely to reach the cut first."""

import numpy as np
from numba import int64, uint64, void

from othello_env.game.intrinsics import bit, lowest_square, popcount, without_lowest
from othello_env.game.jit import Bitboard, Int, Pointer, kernel
from othello_env.game.rules import CORNERS, flips, legal_moves
from solvers.endgame.state import DEEP, SOLVER, Solver
from solvers.endgame.table import bucket_of
from solvers.midgame.children import child_at, rank_child, set_child
from solvers.midgame.search import search
from solvers.patterns.evaluator import evaluate_child
from solvers.patterns.features import new_indices, set_indices
from solvers.patterns.memory import WORDS, prefetch
from solvers.patterns.shapes import DISC

_LOG = np.array([round(64 * np.log2(n + 2)) for n in range(72)], np.int64)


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
        flipped = flips(player, opponent, square)
        mover, waiter = opponent ^ flipped, player | flipped | bit(square)
        if empties > DEEP:
            prefetch(bucket_of(solver, mover, waiter))
        set_child(children, count, mover, waiter, legal_moves(mover, waiter))
        rank_child(children, count, square, 0)
        count += 1
    return count


@kernel(int64(SOLVER, int64, uint64, int64), inline=True)
def _priority(solver: Solver, surplus: Int, replies: Bitboard, empties: Int) -> Int:
    """`surplus` is the estimate less the cut. Beyond a safe one, few replies count for more."""
    doubt = max(0, solver.tune[13] * DISC - surplus)
    cost = _LOG[np.uint64(popcount(replies))] * (solver.tune[14] + solver.tune[15] * (empties - 11))
    return (
        16 * surplus
        + solver.tune[12] * -doubt
        - cost
        - solver.tune[16] * DISC * popcount(replies & CORNERS)
    )


@kernel(void(SOLVER, WORDS, int64, uint64, uint64, int64))
def order_children(
    solver: Solver, children: Pointer, count: Int, player: Bitboard, opponent: Bitboard, cut: Int
) -> None:
    """Rank the children by evaluation, and far from the end by a search."""
    if count < 2:
        return
    empties = popcount(~(player | opponent))
    passed = new_indices()
    set_indices(passed, opponent, player)
    searcher = solver.midgame
    depth = (
        (empties - solver.tune[17]) * 4 // solver.tune[18] + 1 if empties >= solver.tune[17] else 0
    )
    for index in range(count):
        square, mover, waiter, replies = child_at(children, index)
        flipped = opponent ^ mover
        value = -evaluate_child(searcher.weights, passed, mover, waiter, replies, square, flipped)
        if depth and value > (cut - solver.tune[19]) * DISC:
            low, high = (cut - solver.tune[20]) * DISC, (cut + solver.tune[21]) * DISC
            value = -search(searcher, mover, waiter, depth, -high, -low)
        else:
            solver.nodes += 1
        rank_child(children, index, square, _priority(solver, value - cut * DISC, replies, empties))
