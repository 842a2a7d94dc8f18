"""Principal variation search: the first move with an open window, the others with null windows.

Each null-window search is a job, which the leader announces and its helpers search too.
"""

import numpy as np
from numba import int64, uint64, void

from othello_env._compile.intrinsics import (
    advanced,
    atomic_load,
    atomic_store,
    bit,
    fence,
    popcount,
)
from othello_env._compile.jit import Bitboard, Int, kernel
from othello_env.game.frame import (
    count_empties,
    empty_squares,
    final_score,
    legal_moves,
    play,
)
from othello_env.game.squares import PASS
from othello_env.game.symmetry import SYMMETRIES, transform
from solvers.endgame import team
from solvers.endgame.deep import deep
from solvers.endgame.last_squares import last_five, last_four, odd_quadrants
from solvers.endgame.ordering import list_children, order_children
from solvers.endgame.shallow import shallow
from solvers.endgame.state import ABORTED, DEEP, EXACT, SOLVER, WORST, Solver
from solvers.endgame.table import bucket_of, read_record, recorded_move, write_record
from solvers.midgame.children import best_index, new_children, take
from solvers.midgame.state import is_stopped

# Words of the job's desk. The serial number is odd while a job is open.
_SERIAL, _PLAYER, _OPPONENT, _CUT, _LEVEL = range(5)
_ALL_THE_WAY = 65


@kernel(int64(SOLVER, uint64, uint64, int64))
def null_window_search(solver: Solver, player: Bitboard, opponent: Bitboard, cut: Int) -> Int:
    """A fail-soft search of four or more empties about any odd cut. ±ABORTED once stopped."""
    if abs(cut) > 64:
        return 64 if cut > 0 else -64
    empty = empty_squares(solver.frame, player, opponent)
    empties, moves = popcount(empty), legal_moves(solver.frame, player, opponent)
    if empties < DEEP:
        odd = odd_quadrants(empty)
        if empties == 4:
            return last_four(solver, player, opponent, cut, odd)
        if empties == 5:
            return last_five(solver, player, opponent, moves, cut, odd)
        return shallow(solver, player, opponent, moves, cut, empties, odd)

    job = team.desk(solver, -1)
    announced = solver.team_size > 1 and solver.member == 0 and empties > team.SHARED
    if announced:
        job[_PLAYER], job[_OPPONENT], job[_CUT], job[_LEVEL] = player, opponent, cut, solver.level
        atomic_store(job, job[_SERIAL] + np.uint64(1))
    score = ABORTED
    while abs(score) == ABORTED and not is_stopped(solver.midgame):
        team.recall(solver, solver.member, 0)
        score = deep(solver, player, opponent, moves, cut)
    if announced:
        atomic_store(job, job[_SERIAL] + np.uint64(1))
        fence()
        for helper in range(1, solver.team_size):
            team.recall(solver, helper, _ALL_THE_WAY)
    return score


@kernel(void(SOLVER), pasted=True)
def assist(solver: Solver) -> None:
    """Search each job that the leader opens, for the table's sake, until the search stops."""
    job = team.desk(solver, -1)
    finished = np.uint64(0)
    while not is_stopped(solver.midgame):
        team.recall(solver, solver.member, 0)
        serial = atomic_load(advanced(job, _SERIAL))
        if serial == finished or not serial & np.uint64(1):
            continue
        player, opponent = job[_PLAYER], job[_OPPONENT]
        cut, solver.level = np.int64(job[_CUT]), job[_LEVEL]
        fence()
        if atomic_load(advanced(job, _SERIAL)) == serial:
            score = deep(solver, player, opponent, legal_moves(solver.frame, player, opponent), cut)
            if abs(score) != ABORTED:
                finished = serial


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
            next_player, next_opponent = play(player, opponent, square)
        else:
            if not count:
                count = list_children(solver, children, player, opponent, moves ^ hinted, empties)
                if empties >= _ORDERED_FROM:
                    order_children(solver, children, count, player, opponent, cut)
            square, next_player, next_opponent, _ = take(children, best_index(children, count))
        if empties <= 4 or (not tried and low < high):
            score = -principal(solver, next_player, next_opponent, -high, -cut)
        else:
            score = -null_window_search(solver, next_player, next_opponent, -cut)
            if cut < score < high:
                score = -principal(solver, next_player, next_opponent, -high, 1 - score)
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
