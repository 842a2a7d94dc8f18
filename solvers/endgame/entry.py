"""The one kernel through which Python enters the exact search.

Each entry from Python carries its own copy of the whole search, so a second one would add its
compile time and its load time.
"""

import numpy as np
from numba import boolean, int8, int64, uint64, void
from numpy.typing import NDArray

from othello_env._compile.jit import Bitboard, Int, kernel
from othello_env.game.boards import Boards
from othello_env.game.frame import (
    count_empties,
    final_score,
    is_among,
    is_over,
    legal_moves,
    play,
)
from othello_env.game.squares import ACTIONS
from solvers.endgame.drivers import drive, nodes_of
from solvers.endgame.principal import assist, principal
from solvers.endgame.state import ABORTED, SOLVER, Solver
from solvers.endgame.workspace import clear_tables
from solvers.midgame.state import is_stopped

# The columns of a result. A line of play follows them, ended by -1, where the array has room.
# NODES is written last, and only if the search was not stopped.
LOWER, UPPER, MOVE, NODES, FIRST_STAGE_NODES, LINE = range(6)
LONGEST_LINE = 130
# What is asked: the score, its sign, or the score and in `move_scores` only the best moves.
SCORE, SIGN, TIES = range(3)


@kernel(void(SOLVER, uint64, uint64, int64, boolean, int64[::1], int8[::1]), pasted=True)
def _score_moves(
    solver: Solver,
    player: Bitboard,
    opponent: Bitboard,
    algorithm: Int,
    wld: bool,
    result: NDArray[np.int64],
    move_scores: NDArray[np.int8],
) -> None:
    """Solve every child in one table, so that siblings share their transpositions."""
    lower, upper, first_stage = -66, -64, 0
    legal = legal_moves(solver.frame, player, opponent)
    for action in range(ACTIONS):
        if is_among(legal, action):
            next_player, next_opponent = play(player, opponent, action)
            solver.first_stage_nodes = before = nodes_of(solver)
            drive(
                solver, next_player, next_opponent, algorithm, wld, -np.int64(move_scores[action])
            )
            first_stage += solver.first_stage_nodes - before
            least, most = -solver.upper, -solver.lower
            if least == most or (wld and np.sign(least) == np.sign(most)):
                move_scores[action] = np.sign(least) if wld else least
            if least > lower:
                lower, result[MOVE] = least, action
            upper = max(upper, most)
    result[LOWER], result[UPPER], result[FIRST_STAGE_NODES] = lower, upper, first_stage


@kernel(void(SOLVER, uint64, uint64, int64[::1], int8[::1]), pasted=True)
def _mark_ties(
    solver: Solver,
    player: Bitboard,
    opponent: Bitboard,
    result: NDArray[np.int64],
    move_scores: NDArray[np.int8],
) -> None:
    """Give the proved score to every move that reaches it, at the cost of one probe each."""
    legal, cut = legal_moves(solver.frame, player, opponent), 1 - result[LOWER]
    for action in range(ACTIONS):
        if is_among(legal, action):
            next_player, next_opponent = play(player, opponent, action)
            if (
                action == result[MOVE]
                or principal(solver, next_player, next_opponent, cut, cut) < cut
            ):
                move_scores[action] = result[LOWER]


@kernel(void(SOLVER, uint64, uint64, int64[::1]), pasted=True)
def _trace_line(
    solver: Solver, player: Bitboard, opponent: Bitboard, result: NDArray[np.int64]
) -> None:
    """Follow moves that hold each side to its proved bound. The table has most of the proofs."""
    action, own_bound, other_bound = result[MOVE], result[LOWER], -result[UPPER]
    for ply in range(LINE, len(result)):
        result[ply] = action
        player, opponent = play(player, opponent, action)
        own_bound, other_bound = other_bound, own_bound
        if is_over(solver.frame, player, opponent):
            return
        if abs(principal(solver, player, opponent, own_bound - 1, own_bound - 1)) == ABORTED:
            return
        action = solver.best_move


@kernel(
    void(SOLVER[::1], int64, uint64[:, ::1], int64, int64, boolean, int64[:, ::1], int8[:, ::1])
)
def run_member(
    solvers: Solver,
    member: Int,
    boards: Boards,
    algorithm: Int,
    goal: Int,
    afresh: bool,
    results: NDArray[np.int64],
    move_scores: NDArray[np.int8],
) -> None:
    """Member 0 solves the boards, and every move if `move_scores` has rows; the others assist.

    Boards and moves are in the frame. ONE_PASS finds its guesses where it leaves the scores.
    """
    solver, wld = solvers[member], goal == SIGN
    if member:
        assist(solver)
        return
    for row in range(len(boards)):
        player, opponent, result = boards[row, 0], boards[row, 1], results[row]
        solver.first_stage_nodes = before = nodes_of(solver)
        if is_over(solver.frame, player, opponent):
            result[LOWER] = result[UPPER] = final_score(solver.frame, player, opponent)
            result[MOVE], result[NODES], result[FIRST_STAGE_NODES] = -1, 1, 0
            continue
        if afresh:
            clear_tables(solver, count_empties(solver.frame, player, opponent))
        if len(move_scores) and goal != TIES:
            _score_moves(solver, player, opponent, algorithm, wld, result, move_scores[row])
        else:
            drive(solver, player, opponent, algorithm, wld, result[LOWER])
            result[LOWER], result[UPPER], result[MOVE] = solver.lower, solver.upper, solver.move
            result[FIRST_STAGE_NODES] = solver.first_stage_nodes - before
        if goal == TIES and not is_stopped(solver.midgame):
            _mark_ties(solver, player, opponent, result, move_scores[row])
        if len(result) > LINE and not is_stopped(solver.midgame):
            _trace_line(solver, player, opponent, result)
        if is_stopped(solver.midgame):
            return
        result[NODES] = nodes_of(solver) - before
