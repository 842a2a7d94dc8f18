"""Parts of the board that players and searches single out."""

import numpy as np

from othello_env.game.jit import Bitboard, kernel

END_ROWS, END_COLUMNS = np.uint64(0xFF000000000000FF), np.uint64(0x8181818181818181)
EDGES = END_ROWS | END_COLUMNS
X_SQUARES = np.uint64(0x0042000000004200)
BESIDE_CORNERS = np.uint64(0x42C300000000C342)
_NOT_COLUMN_A, _NOT_COLUMN_H = np.uint64(0xFEFEFEFEFEFEFEFE), np.uint64(0x7F7F7F7F7F7F7F7F)


@kernel("uint64(uint64)", inline=True)
def around(squares: Bitboard) -> Bitboard:
    """The squares that touch any of these. One of them is included only if it touches another."""
    sideways = (squares << 1 & _NOT_COLUMN_A) | (squares >> 1 & _NOT_COLUMN_H)
    wide = sideways | squares
    return sideways | wide << 8 | wide >> 8


@kernel("uint64(uint64, uint64)", inline=True)
def joined(seed: Bitboard, squares: Bitboard) -> Bitboard:
    """Those of `squares` that a chain of neighbours joins to `seed`."""
    grown = (seed | around(seed)) & squares
    while grown != seed:
        seed, grown = grown, (grown | around(grown)) & squares
    return grown
