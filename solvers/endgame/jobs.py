"""Null-window searches as jobs: the leader announces each, and its helpers search it too."""

import numpy as np
from numba import int64, uint64, void

from othello_env._compile.intrinsics import advanced, atomic_load, popcount
from othello_env._compile.jit import Bitboard, Int, kernel
from othello_env._compile.memory import atomic_store, fence
from othello_env.game.frame import (
    empty_squares,
    legal_moves,
)
from solvers.endgame import team
from solvers.endgame.deep import deep
from solvers.endgame.last_squares import last_five, last_four, odd_quadrants
from solvers.endgame.shallow import shallow
from solvers.endgame.state import ABORTED, DEEP, SOLVER, Solver
from solvers.midgame.state import is_stopped

# Words of the job's desk. The serial number is odd while a job is open.
_SERIAL, _PLAYER, _OPPONENT, _CUT, _LEVEL = range(5)
_ALL_THE_WAY = 65


@kernel(int64(SOLVER, uint64, uint64, int64))
def probe(solver: Solver, player: Bitboard, opponent: Bitboard, cut: Int) -> Int:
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
