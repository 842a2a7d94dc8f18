"""Move generation and flips as vector code, one lane for each of the four lines through a square.

Bit i of a bitboard is square i:

       a  b  c  d  e  f  g  h
    1  0  1  2  3  4  5  6  7
    2  8  9 10 11 12 13 14 15
    ...
    8 56 57 58 59 60 61 62 63
"""

from typing import Any

from numba import types

from othello_env.game.intrinsics import operation
from othello_env.game.lanes import Lanes

# Along a row, a column and the two diagonals: as (column, row) steps and as bit distances.
DIRECTIONS = ((1, 0), (0, 1), (1, 1), (-1, 1))
STEP = tuple(columns + 8 * rows for columns, rows in DIRECTIONS)
DOUBLE_STEP = tuple(2 * step for step in STEP)
QUADRUPLE_STEP = tuple(4 * step for step in STEP)

# A disc in the a or h column is never flipped sideways; masking it out also stops wrap-round.
_INNER_COLUMNS = 0x7E7E7E7E7E7E7E7E
_FLIPPABLE = tuple(_INNER_COLUMNS if columns else -1 for columns, _ in DIRECTIONS)


def ray(square: int, columns: int, rows: int) -> int:
    """The squares from `square`, which is left out, to the edge in one direction."""
    row, column = divmod(square, 8)
    steps = ((row + rows * n, column + columns * n) for n in range(1, 8))
    return sum(1 << (8 * r + c) for r, c in steps if 0 <= r < 8 and 0 <= c < 8)


_RAYS_UP = [[ray(square, c, r) for c, r in DIRECTIONS] for square in range(64)]
_RAYS_DOWN = [[ray(square, -c, -r) for c, r in DIRECTIONS] for square in range(64)]


@operation(types.uint64(types.uint64, types.uint64))
def emit_legal_moves(builder: Any, player: Any, opponent: Any) -> Any:
    """The empty squares that end a run of opposing discs begun at one of the player's."""
    own = Lanes.repeat(builder, player)
    other = Lanes.repeat(builder, opponent) & _FLIPPABLE
    up, down = other & (own << STEP), other & (own >> STEP)
    up, down = up | (other & (up << STEP)), down | (other & (down >> STEP))
    pairs_up = other & (other << STEP)
    pairs_down = pairs_up >> STEP
    for _ in range(2):  # runs of two grow to four, then to six
        up |= pairs_up & (up << DOUBLE_STEP)
        down |= pairs_down & (down >> DOUBLE_STEP)
    beyond_runs = ((up << STEP) | (down >> STEP)).reduce("or")
    return builder.and_(beyond_runs, builder.not_(builder.or_(player, opponent)))


@operation(types.uint64(types.uint64, types.uint64, types.int64))
def emit_flips(builder: Any, player: Any, opponent: Any, square: Any) -> Any:
    """The discs that the player would flip from `square`."""
    own, other = Lanes.repeat(builder, player), Lanes.repeat(builder, opponent)

    # Upwards, a borrow runs through the opposing discs to the first square that is not one.
    rays = Lanes.lookup(builder, "othello_rays_up", _RAYS_UP, square)
    stops = rays & ~other
    reached = (stops ^ (stops - 1)) & rays
    up = (reached & other).where(reached & own, "!=", 0)

    # Downwards, the nearest square is the highest bit: an own disc closes the run if it outranks
    # every empty square, and its shadow covers all that lies beyond it.
    rays = Lanes.lookup(builder, "othello_rays_down", _RAYS_DOWN, square)
    anchors = rays & own
    shadow = anchors | (anchors >> STEP)
    shadow |= shadow >> DOUBLE_STEP
    shadow |= shadow >> QUADRUPLE_STEP
    down = (rays & ~shadow).where(anchors, ">", (rays & ~other) ^ anchors)

    return (up | down).reduce("or")
