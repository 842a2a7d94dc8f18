"""The drivers, which choose the windows that narrow a root's bounds until they meet.

`mtdf` and `pvs` follow Bruno Causse's comparison for Cyrano: first win, draw or loss, then the
exact score. Each driver leaves its result in the solver's `lower`, `upper` and `move`.
"""

from numba import boolean, int64, uint64, void

from othello_env._compile.jit import Bitboard, Int, kernel
from othello_env.game.frame import (
    count_empties,
)
from solvers.endgame.principal import principal
from solvers.endgame.selective import is_worth_a_pass
from solvers.endgame.state import ABORTED, EXACT, SOLVER, Solver
from solvers.evaluator.value import DISC
from solvers.midgame.search import deepen

ALGORITHMS = ("auto", "mtdf", "pvs")
# ONE_PASS plus a level is MTD(f) at that level alone, from the caller's guess. Below EXACT it
# leaves an estimate in place of both bounds, and so does any level that is stopped.
AUTO, MTDF, PVS, ONE_PASS = range(4)


@kernel(int64(SOLVER), inline=True)
def nodes_of(solver: Solver) -> Int:
    """The nodes that one thread has visited, those of its ordering searches included."""
    return solver.nodes + solver.midgame.nodes


@kernel(int64(SOLVER, uint64, uint64, int64, int64, int64, boolean))
def _converge(
    solver: Solver,
    player: Bitboard,
    opponent: Bitboard,
    guess: Int,
    lower: Int,
    upper: Int,
    aspire: bool,
) -> Int:
    """Search about the last fail-soft value until the bounds meet, keeping what is proved.

    MTD(f) probes the cut beside that value. With `aspire` the window reaches two discs either
    side, which between even scores is the cut on each side of it.
    """
    while lower < upper:
        if aspire:
            low, high = max(guess - 1, -63), min(guess + 1, 63)
        else:
            low = high = lower + 1 if guess <= lower else min(guess, upper) - 1
        guess = principal(solver, player, opponent, low, high)
        if abs(guess) == ABORTED:
            return 0
        lower = guess if guess > low else lower
        upper = guess if guess < high else upper
        if guess > low or solver.move < 0:
            solver.move = solver.best_move
        if solver.level == EXACT:
            if guess > low:
                solver.lower = max(solver.lower, guess)
            if guess < high:
                solver.upper = min(solver.upper, guess)
    return guess


@kernel(void(SOLVER, uint64, uint64, int64, boolean, int64))
def drive(
    solver: Solver, player: Bitboard, opponent: Bitboard, algorithm: Int, wld: bool, guess: Int
) -> None:
    """Solve a board: only as far as the sign of its score if `wld`."""
    most = solver.frame.squares
    solver.lower, solver.upper, solver.move, solver.level = -most, most, -1, EXACT
    if algorithm >= ONE_PASS:
        solver.level = algorithm - ONE_PASS
        solver.lower = solver.upper = _converge(solver, player, opponent, guess, -most, most, False)
        return
    if algorithm == AUTO:
        # MTD(f), from a guess that a search and then ever surer selective passes refine.
        empties = count_empties(solver.frame, player, opponent)
        guess, span = 0, 2 if wld else most
        if not wld:
            estimate = deepen(solver.midgame, player, opponent, max(0, empties // 2 - 3))
            guess = (estimate + DISC) // (2 * DISC) * 2
        for level in range(EXACT + 1):
            if level == EXACT or is_worth_a_pass(level, empties, solver.tuning.passes_from):
                solver.level = level
                guess = _converge(solver, player, opponent, guess, -span, span, False)
        return

    # The published first stages are one and the same: PVS's windows (-1, 0) and (0, 1) are the
    # cuts -1 and +1, and so are MTD(f)'s probes from a guess of 0 within those bounds.
    value = _converge(solver, player, opponent, 0, -2, 2, False)
    solver.first_stage_nodes = nodes_of(solver)
    if not wld:
        _converge(solver, player, opponent, value, solver.lower, solver.upper, algorithm == PVS)
