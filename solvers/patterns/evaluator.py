"""The static evaluation: an estimate of the score, in `DISC`ths of a disc.

This is all that the searches know of the evaluator. They call `evaluate` for a lone board. For
the children of one board they call `new_family` and `set_parent` once, then `evaluate_child`.
"""

from numba import int64, uint64, void

from othello_env.game.intrinsics import lowest_square, popcount, without_lowest
from othello_env.game.jit import Bitboard, Int, Pointer, kernel
from othello_env.game.memory import shorts_at
from othello_env.game.rules import final_score, legal_moves
from solvers.patterns.features import (
    INDICES,
    copy_with_new_disc,
    flip_disc,
    new_indices,
    set_indices,
    weight_sum,
)
from solvers.patterns.shapes import (
    DISC,
    MOVER_MOBILITY,
    PHASE_ENTRIES,
    PHASES,
    PLIES_PER_PHASE,
    WAITER_MOBILITY,
)

__all__ = ["DISC", "evaluate", "evaluate_child", "new_family", "set_parent"]

# Room on the caller's stack for what siblings share.
new_family = new_indices

# An estimate never claims a wipe-out, so a real one always outranks it.
_LIMIT = 63 * DISC


@kernel("UniTuple(int64, 3)(uint64, uint64, uint64)", inline=True)
def phase_and_mobility(
    player: Bitboard, opponent: Bitboard, moves: Bitboard
) -> tuple[Int, Int, Int]:
    """The board's phase, and the entries of the mover's and the waiter's mobility in it."""
    empties = popcount(~(player | opponent))
    ply = empties % PLIES_PER_PHASE
    return (
        min(empties // PLIES_PER_PHASE, PHASES - 1),
        MOVER_MOBILITY + PLIES_PER_PHASE * popcount(moves) + ply,
        WAITER_MOBILITY + PLIES_PER_PHASE * popcount(legal_moves(opponent, player)) + ply,
    )


@kernel(int64(int64, INDICES, uint64, uint64, uint64), inline=True)
def _value(
    weights: Int, indices: Pointer, player: Bitboard, opponent: Bitboard, moves: Bitboard
) -> Int:
    if not moves and not legal_moves(opponent, player):
        return DISC * final_score(player, opponent)
    phase, mover, waiter = phase_and_mobility(player, opponent, moves)
    table = shorts_at(weights + 2 * PHASE_ENTRIES * phase)
    return max(-_LIMIT, min(weight_sum(table, indices) + table[mover] + table[waiter], _LIMIT))


@kernel("int64(int64, uint64, uint64)")
def evaluate(weights: Int, player: Bitboard, opponent: Bitboard) -> Int:
    """The value for the mover, given the address of the weights. Exact if the game is over."""
    indices = new_indices()
    set_indices(indices, player, opponent)
    return _value(weights, indices, player, opponent, legal_moves(player, opponent))


@kernel(void(INDICES, uint64, uint64), inline=True)
def set_parent(family: Pointer, player: Bitboard, opponent: Bitboard) -> None:
    """Get ready to evaluate a board's children, in which its sides are exchanged."""
    set_indices(family, opponent, player)


@kernel(int64(int64, INDICES, uint64, uint64, uint64, int64, uint64), inline=True)
def evaluate_child(
    weights: Int,
    family: Pointer,
    player: Bitboard,
    opponent: Bitboard,
    moves: Bitboard,
    square: Int,
    flipped: Bitboard,
) -> Int:
    """`evaluate` for the board that a move on `square` made, whose legal squares are `moves`."""
    indices = new_indices()
    copy_with_new_disc(indices, family, square)
    while flipped:
        flip_disc(indices, lowest_square(flipped))
        flipped = without_lowest(flipped)
    return _value(weights, indices, player, opponent, moves)
