"""Move generation and flips as vector code, one lane for each of the four lines through a square.

Bit i of a bitboard is square i. On 8x8:

       a  b  c  d  e  f  g  h
    1  0  1  2  3  4  5  6  7
    2  8  9 10 11 12 13 14 15
    ...
    8 56 57 58 59 60 61 62 63
"""

from typing import Any

from numba import types

from othello_env._compile.intrinsics import I64, operation
from othello_env._compile.lanes import Lanes
from othello_env.game.regions import END_COLUMNS
from othello_env.game.squares import SIZES

# Along a row, a column and the two diagonals: as (column, row) steps and as bit distances.
DIRECTIONS = ((1, 0), (0, 1), (1, 1), (-1, 1))


def steps(size: int) -> list[int]:
    """The bit distance between neighbours on each line."""
    return [columns + size * rows for columns, rows in DIRECTIONS]


def ray(square: int, columns: int, rows: int, size: int) -> int:
    """The squares from `square`, which is left out, to the edge in one direction."""
    row, column = divmod(square, size)
    beyond = ((row + rows * n, column + columns * n) for n in range(1, size))
    return sum(1 << (size * r + c) for r, c in beyond if 0 <= r < size and 0 <= c < size)


_STEPS = [steps(size) for size in SIZES]
# A disc in an end column is never flipped sideways; masking it out also stops wrap-round.
_FLIPPABLE = [[int(~END_COLUMNS[size]) if c else -1 for c, _ in DIRECTIONS] for size in SIZES]
_RAYS_UP, _RAYS_DOWN = (
    [
        [ray(square, sign * c, sign * r, size) for c, r in DIRECTIONS]
        for size in SIZES
        for square in range(64)
    ]
    for sign in (1, -1)
)


def _place_of(builder: Any, size: Any) -> Any:
    """A size's index in SIZES."""
    return builder.sub(builder.lshr(size, I64(1)), I64(SIZES[0] // 2))


@operation(types.uint64(types.uint64, types.uint64, types.int64))
def emit_legal_moves(builder: Any, player: Any, opponent: Any, size: Any) -> Any:
    """The bits, empty or not, that end a run of opposing discs begun at one of the player's."""
    place = _place_of(builder, size)
    step = Lanes.lookup(builder, "othello_steps", _STEPS, place)
    own = Lanes.repeat(builder, player)
    flippable = Lanes.lookup(builder, "othello_flippable", _FLIPPABLE, place)
    other = Lanes.repeat(builder, opponent) & flippable
    up, down = other & (own << step), other & (own >> step)
    up, down = up | (other & (up << step)), down | (other & (down >> step))
    pairs_up = other & (other << step)
    pairs_down = pairs_up >> step
    for _ in range(2):  # runs of two grow to four, then to six
        up |= pairs_up & (up << (step << 1))
        down |= pairs_down & (down >> (step << 1))
    return ((up << step) | (down >> step)).reduce("or")


@operation(types.uint64(types.uint64, types.uint64, types.int64, types.int64))
def emit_flips(builder: Any, player: Any, opponent: Any, square: Any, size: Any) -> Any:
    """The discs that the player would flip from `square`."""
    place = _place_of(builder, size)
    step = Lanes.lookup(builder, "othello_steps", _STEPS, place)
    origin = builder.add(builder.mul(place, I64(64)), square)
    own, other = Lanes.repeat(builder, player), Lanes.repeat(builder, opponent)

    # Upwards, a borrow runs through the opposing discs to the first square that is not one.
    rays = Lanes.lookup(builder, "othello_rays_up", _RAYS_UP, origin)
    stops = rays & ~other
    reached = (stops ^ (stops - 1)) & rays
    up = (reached & other).where(reached & own, "!=", 0)

    # Downwards, the nearest square is the highest bit: an own disc closes the run if it outranks
    # every empty square, and its shadow covers all that lies beyond it.
    rays = Lanes.lookup(builder, "othello_rays_down", _RAYS_DOWN, origin)
    anchors = rays & own
    shadow = anchors | (anchors >> step)
    shadow |= shadow >> (step << 1)
    shadow |= shadow >> (step << 2)
    down = (rays & ~shadow).where(anchors, ">", (rays & ~other) ^ anchors)

    return (up | down).reduce("or")
