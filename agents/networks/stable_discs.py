"""The stable discs that the graph network sees.

Saved models rely on just which ones these are, so they do not come from the solver, whose count
may change.
"""

import numpy as np

from othello_env._compile.jit import Bitboard, Int, kernel
from othello_env.game.regions import AREA, EDGES, END_COLUMNS, END_ROWS


def _lines(size: int) -> list[list[int]]:
    """For each line: its step, where it ends, and where a step up or down may land."""
    area = int(AREA[size])
    first = sum(1 << size * row for row in range(size))
    not_first, not_last = area ^ first, area ^ first << max(size - 1, 0)
    return [
        [1, int(END_COLUMNS[size]), not_first, not_last],
        [size, int(END_ROWS[size]), area, area],
        [size + 1, int(EDGES[size]), not_first, not_last],
        [max(size - 1, 0), int(EDGES[size]), not_last, not_first],
    ]


_LINES = np.array([_lines(size) for size in range(9)], np.uint64)
_STEP, _ENDS, _UPWARDS, _DOWNWARDS = range(4)


@kernel("uint64(uint64, int64, int64)", inline=True)
def _beside(squares: Bitboard, line: int, size: Int) -> Bitboard:
    facts = _LINES[size, line]
    return squares << facts[_STEP] & facts[_UPWARDS] | squares >> facts[_STEP] & facts[_DOWNWARDS]


@kernel("uint64(uint64, int64, int64)", inline=True)
def _safe_along(occupied: Bitboard, line: int, size: Int) -> Bitboard:
    unfilled = AREA[size] ^ occupied
    for _ in range(7):
        unfilled |= _beside(unfilled, line, size)
    return ~unfilled | _LINES[size, line, _ENDS]


@kernel("uint64(uint64, uint64, int64)")
def stable_discs(discs: Bitboard, occupied: Bitboard, size: Int) -> Bitboard:
    """The discs whose four lines are each full, end there, or hold a stable neighbour."""
    safe = (
        _safe_along(occupied, 0, size),
        _safe_along(occupied, 1, size),
        _safe_along(occupied, 2, size),
        _safe_along(occupied, 3, size),
    )
    stable = np.uint64(0)
    while True:
        grown = discs
        for line in range(4):
            grown &= safe[line] | _beside(stable, line, size)
        if grown == stable:
            return stable
        stable = grown
