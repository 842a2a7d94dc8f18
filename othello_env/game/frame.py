"""The rules as the searches use them: every board lies in the middle of an 8x8 frame.

Lines, quadrants and symmetries are then the same on all boards, and the pass is always bit 64.
What differs is data, in a `Frame` record, so one compiled search serves every size.
"""

import functools
from typing import Any, TypeAlias

import numba
import numpy as np
from numba import boolean, int64, uint64
from numpy.typing import NDArray

from othello_env._compile.intrinsics import popcount
from othello_env._compile.jit import Bitboard, Int, kernel
from othello_env.game import regions, rules
from othello_env.game.batch import PositionBatch, arrays_of
from othello_env.game.boards import Boards
from othello_env.game.squares import PASS, SIZES
from othello_env.game.symmetry import centred
from othello_env.game.vector_rules import emit_flips, emit_legal_moves

Frame: TypeAlias = Any
_REGIONS = {
    "area": regions.AREA,
    "corners": regions.CORNERS,
    "edges": regions.EDGES,
    "x_squares": regions.X_SQUARES,
    "beside_corners": regions.BESIDE_CORNERS,
}
FRAME_WORDS = ("side", "squares", *_REGIONS)
FRAME_FIELDS = np.dtype([(name, "u8" if name in _REGIONS else "i8") for name in FRAME_WORDS])
FRAME = numba.from_dtype(FRAME_FIELDS)

# For each size, the bit of each action.
BITS = {
    size: np.append(np.arange(64).reshape(8, 8)[gap : 8 - gap, gap : 8 - gap], PASS)
    for size in SIZES
    for gap in [4 - size // 2]
}
# And the action of each bit. The last entry keeps -1, which is no move, as it is.
ACTION_AT = {size: np.append(np.searchsorted(BITS[size], np.arange(65)), -1) for size in SIZES}


@functools.cache
def frame_of(size: int) -> tuple[int, ...]:
    """The fields of a board's `Frame`."""
    bits = list(enumerate(BITS[size][:-1].tolist()))
    parts = (int(region[size]) for region in _REGIONS.values())
    return (
        size,
        size * size,
        *(sum(1 << at for square, at in bits if p >> square & 1) for p in parts),
    )


def framed(batch: PositionBatch) -> Boards:
    """A batch's boards in the frame, for a kernel that only reads them."""
    boards, size = arrays_of(batch)[0], batch.size
    if size < 8:
        boards = boards.copy()
        _centre(boards.reshape(-1), size)
    return boards


@kernel("void(uint64[::1], int64)")
def _centre(bitboards: NDArray[np.uint64], size: Int) -> None:
    for at in range(len(bitboards)):
        bitboards[at] = centred(bitboards[at], size)


@kernel(uint64(FRAME, uint64, uint64), inline=True)
def empty_squares(frame: Frame, player: Bitboard, opponent: Bitboard) -> Bitboard:
    """The board's squares with no disc."""
    return frame.area & ~(player | opponent)


@kernel(int64(FRAME, uint64, uint64), inline=True)
def count_empties(frame: Frame, player: Bitboard, opponent: Bitboard) -> Int:
    """How many those are."""
    return frame.squares - popcount(player | opponent)


@kernel(uint64(FRAME, uint64, uint64), inline=True)
def legal_moves(frame: Frame, player: Bitboard, opponent: Bitboard) -> Bitboard:
    """The squares on which the player may place a disc."""
    return emit_legal_moves(player, opponent, 8) & empty_squares(frame, player, opponent)


@kernel("uint64(uint64, uint64, int64)", inline=True)
def flips(player: Bitboard, opponent: Bitboard, square: Int) -> Bitboard:
    """The discs flipped from an empty `square`; none if the move is illegal."""
    return emit_flips(player, opponent, square, 8)


@kernel("UniTuple(uint64, 2)(uint64, uint64, int64)", inline=True)
def play(player: Bitboard, opponent: Bitboard, move: Int) -> tuple[Bitboard, Bitboard]:
    """The board after a legal move, the pass included, as the next mover sees it."""
    return rules.play(player, opponent, move, 8)


@kernel(boolean(FRAME, uint64, uint64), inline=True)
def is_over(frame: Frame, player: Bitboard, opponent: Bitboard) -> bool:
    """Whether neither side can move."""
    return not legal_moves(frame, player, opponent) and not legal_moves(frame, opponent, player)


@kernel("boolean(uint64, int64)", inline=True)
def is_among(moves: Bitboard, move: Int) -> bool:
    """Whether a move is legal in an unfinished game, given the legal squares."""
    return not moves if move == PASS else bool(moves >> move & np.uint64(1))


@kernel(int64(FRAME, uint64, uint64), inline=True)
def final_score(frame: Frame, player: Bitboard, opponent: Bitboard) -> Int:
    """The player's margin in a finished game, with the empty squares going to the winner."""
    return rules.final_score(player, opponent, frame.side)
