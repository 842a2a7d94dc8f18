"""The eight symmetries of the board.

Symmetry k mirrors the columns if `k & 1`, then the rows if `k & 2`, then transposes if `k & 4`.
"""

import numpy as np
from numpy.typing import NDArray

from othello_env.game.intrinsics import swap_bytes
from othello_env.game.jit import Bitboard, Int, kernel
from othello_env.game.squares import PASS

SYMMETRIES = 8
INVERSE = (0, 1, 2, 3, 4, 6, 5, 7)


def _image(action: int, symmetry: int) -> int:
    if action == PASS:
        return PASS
    row, column = divmod(action, 8)
    column = 7 - column if symmetry & 1 else column
    row = 7 - row if symmetry & 2 else row
    return 8 * column + row if symmetry & 4 else 8 * row + column


# ACTION_IMAGES[k, a] is what symmetry k makes of action a.
ACTION_IMAGES: NDArray[np.int64] = np.array(
    [[_image(action, symmetry) for action in range(PASS + 1)] for symmetry in range(SYMMETRIES)]
)


@kernel("uint64(uint64, uint64, int64)", inline=True)
def _exchange(bits: Bitboard, mask: Bitboard, distance: Int) -> Bitboard:
    """Exchange the bits under `mask` with those `distance` above them."""
    differing = (bits ^ (bits >> distance)) & mask
    return bits ^ differing ^ (differing << distance)


@kernel("uint64(uint64, int64)", inline=True)
def transform(bits: Bitboard, symmetry: Int) -> Bitboard:
    """The image of a bitboard."""
    if symmetry & 1:
        bits = _exchange(bits, np.uint64(0x5555555555555555), 1)
        bits = _exchange(bits, np.uint64(0x3333333333333333), 2)
        bits = _exchange(bits, np.uint64(0x0F0F0F0F0F0F0F0F), 4)
    if symmetry & 2:
        bits = swap_bytes(bits)
    if symmetry & 4:
        bits = _exchange(bits, np.uint64(0x00AA00AA00AA00AA), 7)
        bits = _exchange(bits, np.uint64(0x0000CCCC0000CCCC), 14)
        bits = _exchange(bits, np.uint64(0x00000000F0F0F0F0), 28)
    return bits


@kernel("UniTuple(uint64, 2)(uint64, uint64)")
def canonical(player: Bitboard, opponent: Bitboard) -> tuple[Bitboard, Bitboard]:
    """The least of a board's eight images, comparing the mover's discs first."""
    least_own, least_other = player, opponent
    for symmetry in range(1, SYMMETRIES):
        own, other = transform(player, symmetry), transform(opponent, symmetry)
        if own < least_own or (own == least_own and other < least_other):
            least_own, least_other = own, other
    return least_own, least_other
