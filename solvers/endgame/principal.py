"""Principal variation search: the first move with an open window, the others with probes."""

import numpy as np
from numba import int64, uint64

from othello_env._compile.intrinsics import bit, popcount
from othello_env._compile.jit import Bitboard, Int, kernel
from othello_env.game.frame import (
    count_empties,
    final_score,
    legal_moves,
    play,
)
from othello_env.game.squares import PASS
from othello_env.game.symmetry import SYMMETRIES, transform
from solvers.endgame.jobs import probe
from solvers.endgame.ordering import list_children, order_children
from solvers.endgame.state import ABORTED, EXACT, SOLVER, WORST, Solver
from solvers.endgame.table import bucket_of, read_record, recorded_move, write_record
from solvers.midgame.children import best_index, new_children, take

_ORDERED_FROM = 6
# Later boards are hardly ever symmetric. At the start, this saves three of the four moves.
_MIRRORED_FROM = 26


@kernel("uint64(uint64, uint64, uint64)")
def _distinct_moves(player: Bitboard, opponent: Bitboard, moves: Bitboard) -> Bitboard:
    """Without the moves that a symmetry of the board turns into a lower one."""
    for symmetry in range(1, SYMMETRIES):
        if (transform(player, symmetry, 8), transform(opponent, symmetry, 8)) == (player, opponent):
            for square in range(64):
                if transform(bit(square), symmetry, 8) < bit(square):
                    moves &= ~bit(square)
    return moves


@kernel(int64(SOLVER, uint64, uint64, int64, int64))
def principal(solver: Solver, player: Bitboard, opponent: Bitboard, low: Int, high: Int) -> Int:
    """The score if it lies between two odd cuts, which may be one, else a bound beyond them.

    Returns ±ABORTED once stopped. Unless the score is below `low`, `solver.best_move` reaches it.
    """
    solver.nodes += 1
    moves = legal_moves(solver.frame, player, opponent)
    if not moves:
        if not legal_moves(solver.frame, opponent, player):
            return final_score(solver.frame, player, opponent)
        score = -principal(solver, opponent, player, -high, -low)
        solver.best_move = PASS
        return score

    empties = count_empties(solver.frame, player, opponent)
    bucket = bucket_of(solver, player, opponent)
    square = recorded_move(read_record(bucket, player, opponent))
    if empties >= _MIRRORED_FROM:
        moves = _distinct_moves(player, opponent, moves)
    hinted = moves & bit(square) if square != PASS else np.uint64(0)
    children, count = new_children(), 0
    best, best_move, guesses = WORST, square, solver.guesses
    for tried in range(popcount(moves)):
        cut = max(low, best + 1)
        if hinted and not tried:
            mover, waiter = play(player, opponent, square)
        else:
            if not count:
                count = list_children(solver, children, player, opponent, moves ^ hinted, empties)
                if empties >= _ORDERED_FROM:
                    order_children(solver, children, count, player, opponent, cut)
            square, mover, waiter, _ = take(children, best_index(children, count))
        if empties <= 4 or (not tried and low < high):
            score = -principal(solver, mover, waiter, -high, -cut)
        else:
            score = -probe(solver, mover, waiter, -cut)
            if cut < score < high:
                score = -principal(solver, mover, waiter, -high, 1 - score)
        if abs(score) == ABORTED:
            return ABORTED
        if score > best:
            best = score
            if score > low or not tried:
                best_move = square
            if score > high or score == solver.frame.squares:
                break

    level = EXACT if solver.guesses == guesses else solver.level
    if best > low:
        write_record(bucket, player, opponent, best, best - 1, level, best_move)
    if best < high:
        write_record(bucket, player, opponent, best, best + 1, level, PASS)
    solver.best_move = best_move
    return best
