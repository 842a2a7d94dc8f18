"""The patterns, and the layout of the weights that they index.

A feature is one placement of a shape. Its index reads the squares as base-3 digits, the first
square lowest: 0 empty, 1 the mover's, 2 the other side's. All placements of a shape share a table.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from othello_env.errors import InputError, excerpt
from othello_env.game.frame import BITS
from othello_env.game.squares import parse_move
from othello_env.game.symmetry import ACTION_IMAGES

SHAPES = tuple(
    tuple(map(parse_move, squares.split()))
    for squares in (
        "c2 c1 b1 a1 b2 a2 a3 b3 c3",  # a corner's 3x3 block
        "b2 a1 b1 c1 d1 e1 f1 g1 h1 g2",  # an edge with its two X-squares
        "a1 a2 b1 b2 c1 c2 d1 d2 e1 e2",  # a corner's 2x5 block
        "d1 c1 c2 b1 a1 b2 a2 b3 a3 a4",  # a corner's triangle
        "a2 b2 c2 d2 e2 f2 g2 h2",
        "a3 b3 c3 d3 e3 f3 g3 h3",
        "a4 b4 c4 d4 e4 f4 g4 h4",
        "a1 b2 c3 d4 e5 f6 g7 h8",
        "b1 c2 d3 e4 f5 g6 h7",
        "c1 d2 e3 f4 g5 h6",
        "d1 e2 f3 g4 h5",
    )
)

# Those of 6x6 have the same lengths and numbers of placements, so the same code adds them up.
_SHAPES_OF_SIX = tuple(
    tuple(int(BITS[6][parse_move(square, 6)]) for square in squares.split())
    for squares in (
        "c2 c1 b1 a1 b2 a2 a3 b3 c3",  # a quadrant
        "c2 b2 a1 b1 c1 d1 e1 f1 e2 d2",  # an edge with the four squares inside it
        "a1 a2 b1 b2 c1 c2 d1 d2 e1 e2",
        "d1 c1 c2 b1 a1 b2 a2 b3 a3 a4",
        "a1 a2 b2 c2 d2 e2 f2 f1",
        "a3 b3 c3 c2 d2 d3 e3 f3",
        "b2 b3 c2 c3 d3 d2 e3 e2",
        "a6 a1 b2 c3 d4 e5 f6 f1",
        "a1 b1 c2 d3 e4 f5 f6",
        "b1 c1 d2 e3 f4 f5",
        "b2 c3 d3 c4 d4",
    )
)
# In the frame's bits. 4x4 is solved in a millisecond, and has no patterns.
SHAPES_OF = {8: SHAPES, 6: _SHAPES_OF_SIX, 4: ()}

# The network also reads who may play on these squares, in base 5: 0 a disc, 1 empty and open to
# neither side, 2 to the mover, 3 to the other side, 4 to both.
ACCESS_STATES = 5
ACCESS_SHAPES = tuple(
    tuple(map(parse_move, squares.split()))
    for squares in ("a1 b1 c1 a2 b2 a3", "b1 c1 d1 e1 f1 g1", "b2 c2 d2 e2 f2 g2")
)


def images_of(shape: tuple[int, ...]) -> list[list[int]]:
    """A shape's squares under each of the eight symmetries."""
    images: list[list[int]] = ACTION_IMAGES[8][:, shape].tolist()
    return images


def placements(
    shapes: Sequence[tuple[int, ...]], starts: Sequence[int]
) -> list[tuple[int, list[int]]]:
    """Each feature as (the start of its table, its squares)."""
    return [
        (start, squares)
        for start, shape in zip(starts, shapes, strict=False)
        for squares in {frozenset(image): image for image in images_of(shape)}.values()
    ]


SHAPE_STARTS = np.cumsum([0] + [3 ** len(shape) for shape in SHAPES]).tolist()
FEATURES = placements(SHAPES, SHAPE_STARTS)

# A phase is four plies. After the shapes' tables come one for each side's number of moves, with
# an entry for each ply of the phase, so that these also learn what having the move is worth.
PLIES_PER_PHASE = 4
PHASES = 14
# For each size, the phase of each number of empties. On 6x6 the first two are one, to save room.
PHASE_AT = {
    size: (np.arange(65) // PLIES_PER_PHASE - merged).clip(0, phases - 1)
    for size, merged, phases in ((8, 0, PHASES), (6, 1, 6), (4, 0, 1))
}
PHASES_OF = {size: int(phases[-1]) + 1 for size, phases in PHASE_AT.items()}
_MOBILITY_ENTRIES = 64 * PLIES_PER_PHASE
MOVER_MOBILITY = SHAPE_STARTS[-1]
WAITER_MOBILITY = MOVER_MOBILITY + _MOBILITY_ENTRIES
PHASE_ENTRIES = WAITER_MOBILITY + _MOBILITY_ENTRIES

# Weights and evaluations are integers, this many to a disc.
DISC = 128

# ProbCut's deviations are indexed by empties and depth.
SPREADS = (65, 65)


def require_array(name: str, array: object, dtype: Any, shape: tuple[int, ...]) -> None:
    """Refuse weights that the kernels would read wrongly, or past their end."""
    if not isinstance(array, np.ndarray):
        raise InputError(f"{name} must be an array, not {excerpt(array)}")
    if array.dtype != dtype or array.shape != shape or not array.flags.c_contiguous:
        raise InputError(
            f"{name} must be contiguous {np.dtype(dtype)} of shape {shape}, "
            f"not {array.dtype} of shape {array.shape}"
        )
