"""Selective passes: quick, fallible solves that fill the table with good moves before the proof.

Each level believes a shallow search only at a wider margin than the last. Whatever rests on such
a belief is counted in `solver.guesses` and stored with its level, so no later pass trusts it.
"""

from numba import boolean, int64, uint64

from othello_env._compile.intrinsics import shorts_at
from othello_env._compile.jit import Bitboard, Int, kernel
from solvers.endgame.state import EXACT, SOLVER, Solver
from solvers.endgame.table import lower_bound, upper_bound
from solvers.evaluator.value import DISC, evaluate
from solvers.midgame.search import search

UNDECIDED = 99
# In hundredths of a standard deviation. With no pass there are 23% more nodes at 20 empties.
_FIRST_MARGIN, _MARGIN_STEP = 70, 45
_EMPTIES_A_LEVEL = 3


@kernel(boolean(int64, int64, int64), inline=True)
def is_worth_a_pass(level: Int, empties: Int, passes_from: Int) -> bool:
    """Whether a root is large enough for a pass at a level to save more than it costs."""
    return bool(empties >= passes_from + _EMPTIES_A_LEVEL * level)


@kernel(int64(SOLVER, int64, int64), inline=True)
def known_bound(solver: Solver, record: Int, cut: Int) -> Int:
    """A recorded bound that settles the cut and is sure enough for this pass, or UNDECIDED."""
    bound, level = lower_bound(record)
    if bound < cut or level < solver.level:
        bound, level = upper_bound(record)
        if bound > cut or level < solver.level:
            return UNDECIDED
    solver.guesses += level != EXACT
    return bound


@kernel(int64(SOLVER, uint64, uint64, int64, int64), pasted=True)
def likely_bound(
    solver: Solver, player: Bitboard, opponent: Bitboard, cut: Int, empties: Int
) -> Int:
    """ProbCut: the bound that a shallow search suggests if it is far from the cut, or UNDECIDED."""
    searcher = solver.midgame
    depth = max(0, (empties - 12) * 4 // 9)
    spread = shorts_at(solver.spreads)[65 * empties + depth]
    margin = spread * (_FIRST_MARGIN + _MARGIN_STEP * solver.level) // 100
    searcher.nodes += 1
    value = evaluate(searcher.evaluator, player, opponent)
    side = 1 if value > cut * DISC else -1
    bound = cut * DISC + side * margin
    if depth and abs(bound) < 64 * DISC and abs(value - cut * DISC) > margin // 4:
        value = search(searcher, player, opponent, value, depth, bound - 1, bound)
    if (value >= bound) != (side > 0):
        return UNDECIDED
    solver.guesses += 1
    return cut + side
