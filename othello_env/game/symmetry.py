"""The eight symmetries of the board.

Symmetry k mirrors the columns if `k & 1`, then the rows if `k & 2`, then transposes if `k & 4`.
"""

import numpy as np
from numpy.typing import NDArray

from othello_env._compile.intrinsics import swap_bytes
from othello_env._compile.jit import Bitboard, Int, kernel
from othello_env.game.squares import SIZES

SYMMETRIES = 8
INVERSE = (0, 1, 2, 3, 4, 6, 5, 7)


def _image(action: int, symmetry: int, size: int) -> int:
    if action == size * size:
        return action
    row, column = divmod(action, size)
    column = size - 1 - column if symmetry & 1 else column
    row = size - 1 - row if symmetry & 2 else row
    return size * column + row if symmetry & 4 else size * row + column


# ACTION_IMAGES[size][k, a] is what symmetry k makes of action a.
ACTION_IMAGES: dict[int, NDArray[np.int64]] = {
    size: np.array(
        [[_image(a, k, size) for a in range(size * size + 1)] for k in range(SYMMETRIES)]
    )
    for size in SIZES
}


@kernel("uint64(uint64, int64)", inline=True)
def centred(bits: Bitboard, size: Int) -> Bitboard:
    """A board's bits in the middle of an 8x8 one, whose symmetries are then its own."""
    if size == 8:
        return bits
    placed, row_bits = np.uint64(0), np.uint64((1 << size) - 1)
    for row in range(size):
        placed |= (bits >> size * row & row_bits) << 8 * row
    return placed << 9 * (4 - size // 2)


@kernel("uint64(uint64, int64)", inline=True)
def packed(bits: Bitboard, size: Int) -> Bitboard:
    """The inverse of `centred`."""
    if size == 8:
        return bits
    placed, row_bits = np.uint64(0), np.uint64((1 << size) - 1)
    for row in range(size):
        placed |= (bits >> 8 * row + 9 * (4 - size // 2) & row_bits) << size * row
    return placed


@kernel("uint64(uint64, uint64, int64)", inline=True)
def _exchange(bits: Bitboard, mask: Bitboard, distance: Int) -> Bitboard:
    """Exchange the bits under `mask` with those `distance` above them."""
    differing = (bits ^ (bits >> distance)) & mask
    return bits ^ differing ^ (differing << distance)


@kernel("uint64(uint64, int64, int64)", inline=True)
def transform(bits: Bitboard, symmetry: Int, size: Int) -> Bitboard:
    """The image of a bitboard."""
    bits = centred(bits, size)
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
    return packed(bits, size)


@kernel("UniTuple(uint64, 2)(uint64, uint64, int64)")
def canonical(player: Bitboard, opponent: Bitboard, size: Int) -> tuple[Bitboard, Bitboard]:
    """The least of a board's eight images, comparing the mover's discs first."""
    least_own, least_other = player, opponent
    for symmetry in range(1, SYMMETRIES):
        own, other = transform(player, symmetry, size), transform(opponent, symmetry, size)
        if own < least_own or (own == least_own and other < least_other):
            least_own, least_other = own, other
    return least_own, least_other
