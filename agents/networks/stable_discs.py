"""The stable discs that the graph network sees.

Saved models rely on just which ones these are, so they do not come from the solver, whose count
may change.
"""

import numpy as np

from othello_env.game.jit import Bitboard, kernel
from othello_env.game.regions import EDGES, END_COLUMNS, END_ROWS

# For a row, a column and the two diagonals: the distance between neighbours, and where lines end.
_STEPS = (1, 8, 9, 7)
_ENDS = (END_COLUMNS[8], END_ROWS[8], EDGES[8], EDGES[8])
_NOT_A, _NOT_H = np.uint64(0xFEFEFEFEFEFEFEFE), np.uint64(0x7F7F7F7F7F7F7F7F)
_ALL = _NOT_A | _NOT_H
_UPWARDS, _DOWNWARDS = (_NOT_A, _ALL, _NOT_A, _NOT_H), (_NOT_H, _ALL, _NOT_H, _NOT_A)


@kernel("uint64(uint64, int64)", inline=True)
def _beside(squares: Bitboard, line: int) -> Bitboard:
    return squares << _STEPS[line] & _UPWARDS[line] | squares >> _STEPS[line] & _DOWNWARDS[line]


@kernel("uint64(uint64, int64)", inline=True)
def _safe_along(occupied: Bitboard, line: int) -> Bitboard:
    unfilled = ~occupied
    for _ in range(7):
        unfilled |= _beside(unfilled, line)
    return ~unfilled | _ENDS[line]


@kernel("uint64(uint64, uint64)")
def stable_discs(discs: Bitboard, occupied: Bitboard) -> Bitboard:
    """The discs whose four lines are each full, end there, or hold a stable neighbour."""
    safe = (
        _safe_along(occupied, 0),
        _safe_along(occupied, 1),
        _safe_along(occupied, 2),
        _safe_along(occupied, 3),
    )
    stable = np.uint64(0)
    while True:
        grown = discs
        for line in range(4):
            grown &= safe[line] | _beside(stable, line)
        if grown == stable:
            return stable
        stable = grown
