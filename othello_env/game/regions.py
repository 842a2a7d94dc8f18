"""Parts of the board that players and searches single out. Each array is indexed by its size."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from othello_env._compile.jit import Bitboard, Int, kernel


def _by_size(holds: Callable[[int, int], bool]) -> NDArray[np.uint64]:
    """The squares for which a test of their distances from the nearest side and end holds."""

    def squares(size: int) -> int:
        depths = [min(line, size - 1 - line) for line in range(size)]
        return sum(
            1 << at for at in range(size * size) if holds(depths[at % size], depths[at // size])
        )

    return np.array([squares(size) for size in range(9)], np.uint64)


AREA = _by_size(lambda side, end: True)
CORNERS = _by_size(lambda side, end: side == end == 0)
END_ROWS = _by_size(lambda side, end: end == 0)
END_COLUMNS = _by_size(lambda side, end: side == 0)
EDGES = END_ROWS | END_COLUMNS
X_SQUARES = _by_size(lambda side, end: side == end == 1)
BESIDE_CORNERS = _by_size(lambda side, end: max(side, end) == 1)
_FIRST_COLUMN = np.array([sum(1 << size * row for row in range(size)) for size in range(9)], "u8")


@kernel("uint64(uint64, int64)", inline=True)
def around(squares: Bitboard, size: Int) -> Bitboard:
    """The squares that touch any of these. One of them is included only if it touches another."""
    sideways = (squares << 1 & ~_FIRST_COLUMN[size]) | (squares & ~_FIRST_COLUMN[size]) >> 1
    wide = (sideways | squares) & AREA[size]
    return (sideways | wide << size | wide >> size) & AREA[size]


@kernel("uint64(uint64, uint64, int64)", inline=True)
def joined(seed: Bitboard, squares: Bitboard, size: Int) -> Bitboard:
    """Those of `squares` that a chain of neighbours joins to `seed`."""
    grown = (seed | around(seed, size)) & squares
    while grown != seed:
        seed, grown = grown, (grown | around(grown, size)) & squares
    return grown
