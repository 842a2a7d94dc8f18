"""The last two plies of a search, where a table or a sort would not repay its cost."""

import numpy as np
from numba import int64, uint64

from othello_env._compile.intrinsics import bit, lowest_square
from othello_env._compile.jit import Bitboard, Int, kernel
from othello_env.game.frame import (
    count_empties,
    final_score,
    flips,
    legal_moves,
    play,
)
from othello_env.game.squares import PASS
from solvers.evaluator.value import DISC, evaluate_child, new_family, set_parent
from solvers.midgame.state import SEARCHER, Searcher

INFINITE = 65 * DISC


@kernel(int64(SEARCHER, uint64, int64), inline=True)
def _likeliest(searcher: Searcher, moves: Bitboard, empties: Int) -> Int:
    """The killer, else a corner, else a square that gives no corner away, else any."""
    frame = searcher.frame
    for preferred in (~frame.beside_corners, frame.corners, bit(searcher.killers[empties])):
        moves = moves & preferred if moves & preferred else moves
    return lowest_square(moves)


@kernel(int64(SEARCHER, uint64, uint64, int64))
def one_ply(searcher: Searcher, player: Bitboard, opponent: Bitboard, beta: Int) -> Int:
    """The best evaluation after one move, or the first that reaches `beta`."""
    searcher.nodes += 1
    moves = legal_moves(searcher.frame, player, opponent)
    if not moves:
        if not legal_moves(searcher.frame, opponent, player):
            return DISC * final_score(searcher.frame, player, opponent)
        return -one_ply(searcher, opponent, player, np.int64(INFINITE))
    empties = count_empties(searcher.frame, player, opponent)
    family = new_family()
    set_parent(searcher.evaluator, family, player, opponent)
    best, best_move = -INFINITE, PASS
    while moves and best < beta:
        square = _likeliest(searcher, moves, empties)
        moves ^= bit(square)
        flipped = flips(player, opponent, square)
        mover, waiter = opponent ^ flipped, player | flipped | bit(square)
        replies = legal_moves(searcher.frame, mover, waiter)
        searcher.nodes += 1
        value = -evaluate_child(searcher.evaluator, family, mover, waiter, replies, square, flipped)
        if value > best:
            best, best_move = value, square
    searcher.killers[empties] = searcher.best_move = best_move
    return best


@kernel(int64(SEARCHER, uint64, uint64, uint64, int64, int64))
def two_plies(
    searcher: Searcher, player: Bitboard, opponent: Bitboard, moves: Bitboard, alpha: Int, beta: Int
) -> Int:
    """Alpha-beta to depth two, for a side that has `moves`."""
    empties = count_empties(searcher.frame, player, opponent)
    best, best_move = -INFINITE, PASS
    while moves and best < beta:
        square = _likeliest(searcher, moves, empties)
        moves ^= bit(square)
        mover, waiter = play(player, opponent, square)
        value = -one_ply(searcher, mover, waiter, -max(alpha, best))
        if value > best:
            best, best_move = value, square
    searcher.killers[empties] = searcher.best_move = best_move
    return best
