"""The drivers, which choose the windows that narrow a root's bounds until they meet.

`mtdf` and `pvs` follow Bruno Causse's comparison for Cyrano: first win, draw or loss, then the
exact score. Each driver leaves its result in the solver's `lower`, `upper` and `move`.
"""

from numba import boolean, int64, uint64, void

from othello_env.game.intrinsics import popcount
from othello_env.game.jit import Bitboard, Int, kernel
from solvers.endgame.principal import principal
from solvers.endgame.state import ABORTED, EXACT, SOLVER, Solver
from solvers.midgame.search import deepen
from solvers.midgame.state import is_stopped
from solvers.patterns.shapes import DISC

ALGORITHMS = ("auto", "mtdf", "pvs")
AUTO, MTDF, PVS = range(3)


@kernel(int64(SOLVER), inline=True)
def nodes_of(solver: Solver) -> Int:
    """The nodes that one thread has visited, those of its ordering searches included."""
    return solver.nodes + solver.midgame.nodes


@kernel(int64(SOLVER, uint64, uint64, int64, int64), inline=True)
def _narrow(solver: Solver, player: Bitboard, opponent: Bitboard, low: Int, high: Int) -> Int:
    """Search between two odd cuts, and keep what an exact pass proves."""
    score = principal(solver, player, opponent, low, high)
    if abs(score) != ABORTED and solver.level == EXACT:
        if score > low or solver.move < 0:
            solver.move = solver.best_move
        if score > low:
            solver.lower = max(solver.lower, score)
        if score < high:
            solver.upper = min(solver.upper, score)
    return score


@kernel(int64(SOLVER, uint64, uint64, int64, int64, int64))
def _mtdf(
    solver: Solver, player: Bitboard, opponent: Bitboard, guess: Int, lower: Int, upper: Int
) -> Int:
    """Probe beside the last fail-soft value until the bounds meet."""
    while lower < upper:
        cut = guess + 1 if guess <= lower else min(guess, upper) - 1
        guess = _narrow(solver, player, opponent, cut, cut)
        if abs(guess) == ABORTED:
            return 0
        lower, upper = (guess, upper) if guess > cut else (lower, guess)
    return guess


@kernel(int64(SOLVER, uint64, uint64, int64, int64))
def _aspirate(solver: Solver, player: Bitboard, opponent: Bitboard, guess: Int, reach: Int) -> Int:
    """Recentre a window on the last value until the value falls inside it."""
    lower, upper = solver.lower, solver.upper
    while lower < upper:
        low, high = max(guess - reach, lower - 1, -63), min(guess + reach, upper + 1, 63)
        guess = _narrow(solver, player, opponent, low, high)
        if abs(guess) == ABORTED:
            return 0
        lower = max(lower, guess) if guess > low else lower
        upper = min(upper, guess) if guess < high else upper
    return guess


@kernel(void(SOLVER, uint64, uint64, int64, boolean))
def drive(solver: Solver, player: Bitboard, opponent: Bitboard, algorithm: Int, wld: bool) -> None:
    """Solve a board: only as far as the sign of its score if `wld`."""
    solver.lower, solver.upper, solver.move, solver.level = -64, 64, -1, EXACT
    empties = popcount(~(player | opponent))
    solver.tune[39] = -64

    if algorithm == AUTO:
        guess, span = 0, 2 if wld else 64
        if not wld:
            depth = max(0, (empties - solver.tune[29]) * 4 // solver.tune[30])
            guess = (deepen(solver.midgame, player, opponent, depth)[0] + DISC) // (2 * DISC) * 2
        for level in range(EXACT):
            if empties >= solver.tune[31] + level * solver.tune[32] and level < solver.tune[33]:
                solver.level = level
                guess = _mtdf(solver, player, opponent, guess, -span, span)
        solver.level = EXACT
        if not wld and empties <= solver.tune[34]:
            _aspirate(solver, player, opponent, guess, solver.tune[35])
        else:
            _mtdf(solver, player, opponent, guess, -span, span)
        return

    # With even scores, the published windows (-1, 0) and (0, 1) are the cuts -1 and +1, and
    # MTD(f) from a guess of 0 within ±1 asks the same two questions.
    if algorithm == MTDF:
        value = _mtdf(solver, player, opponent, 0, -2, 2)
    else:
        value = _narrow(solver, player, opponent, -1, -1)
        if value == 0:
            value = _narrow(solver, player, opponent, 1, 1)
    solver.first_stage_nodes = nodes_of(solver)
    if wld or is_stopped(solver.midgame):
        return
    if algorithm == MTDF:
        _mtdf(solver, player, opponent, value, solver.lower, solver.upper)
    else:
        _aspirate(solver, player, opponent, value, 1)
