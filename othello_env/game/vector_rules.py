"""Move generation and flips as LLVM code, for one board or for an 8x8 board in each lane.

Bit i of a bitboard is square i. On 8x8:

       a  b  c  d  e  f  g  h
    1  0  1  2  3  4  5  6  7
    2  8  9 10 11 12 13 14 15
    ...
    8 56 57 58 59 60 61 62 63
"""

import functools
from collections.abc import Callable
from typing import Any

from numba import int64, uint64

from othello_env._compile.intrinsics import I1, I64, operation
from othello_env._compile.lanes import Lanes, table_row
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


_COLUMN_A = 0x0101010101010101
_STEPS = [steps(size) for size in SIZES]
# A disc in an end column is never flipped sideways; masking it out also stops wrap-round.
_FLIPPABLE = [[int(~END_COLUMNS[size]) if c else -1 for c, _ in DIRECTIONS] for size in SIZES]


def _place_of(builder: Any, size: Any) -> Any:
    """A size's index in SIZES."""
    return builder.sub(builder.lshr(size, I64(1)), I64(SIZES[0] // 2))


def _run_ends(own: Lanes, other: Lanes, step: Lanes) -> Lanes:
    """The bits that end a run of `other` begun at one of `own`, both ways along a line."""
    up, down = other & (own << step), other & (own >> step)
    up, down = up | (other & (up << step)), down | (other & (down >> step))
    pairs_up = other & (other << step)
    pairs_down = pairs_up >> step
    for _ in range(2):  # runs of two grow to four, then to six
        up |= pairs_up & (up << (step << 1))
        down |= pairs_down & (down >> (step << 1))
    return (up << step) | (down >> step)


def _legal_moves(builder: Any, player: Any, opponent: Any, size: Any) -> Any:
    """The bits, empty or not, that end a run of opposing discs. Each line has a lane."""
    place = _place_of(builder, size)
    step = Lanes.lookup(builder, "othello_steps", _STEPS, place)
    flippable = Lanes.lookup(builder, "othello_flippable", _FLIPPABLE, place)
    own, other = Lanes.repeat(builder, player), Lanes.repeat(builder, opponent)
    return _run_ends(own, other & flippable, step).reduce("or")


@functools.cache
def _rays() -> list[list[int]]:
    """For each size and square, the four rays upwards and then the four downwards."""
    return [
        [ray(square, sign * c, sign * r, size) for sign in (1, -1) for c, r in DIRECTIONS]
        for size in SIZES
        for square in range(64)
    ]


def _flips(builder: Any, player: Any, opponent: Any, square: Any, size: Any) -> Any:
    """The discs that the player would flip from `square`.

    One ray at a time, since a search waits for the result: a lane for each line cost the solver 3%.
    """
    origin = builder.add(builder.mul(_place_of(builder, size), I64(64)), square)
    rays, flipped = table_row(builder, "othello_rays", _rays(), origin), I64(0)
    for direction in range(8):
        squares = builder.load(builder.gep(rays, [I64(direction)]))
        # The run ends at the nearest square with no opposing disc, if the player has that square.
        stops = builder.and_(squares, builder.not_(opponent))
        if direction < 4:
            end = builder.and_(builder.and_(stops, builder.neg(stops)), player)
            nearer = builder.sub(end, builder.zext(builder.icmp_unsigned("!=", end, I64(0)), I64))
        else:
            zeros = builder.and_(builder.ctlz(stops, I1(0)), I64(63))
            end = builder.and_(builder.lshr(I64(1 << 63), zeros), builder.and_(player, squares))
            nearer = builder.shl(builder.neg(end), I64(1))
        flipped = builder.or_(flipped, builder.and_(nearer, squares))
    return flipped


emit_legal_moves = operation(uint64(uint64, uint64, int64))(_legal_moves)
emit_flips = operation(uint64(uint64, uint64, int64, int64))(_flips)


def _in_one_lane(emit: Callable[..., Any], *operands: Lanes) -> Lanes:
    builder = operands[0].builder
    values = (builder.extract_element(each.value, I64(0)) for each in operands)
    return Lanes.repeat(builder, emit(builder, *values, I64(8)), 1)


def run_ends_in_lanes(own: Lanes, other: Lanes) -> Lanes:
    """As `emit_legal_moves`."""
    if own.value.type.count == 1:
        return _in_one_lane(_legal_moves, own, other)
    ends = own.constant(0)
    for step, flippable in zip(_STEPS[-1], _FLIPPABLE[-1], strict=True):
        ends |= _run_ends(own, other & flippable, own.constant(step))
    return ends


def flips_in_lanes(own: Lanes, other: Lanes, squares: Lanes) -> Lanes:
    """As `emit_flips`. What runs downwards runs upwards on the board turned half round."""
    if own.value.type.count == 1:
        return _in_one_lane(_flips, own, other, squares)
    turned = _flips_upwards(own.reversed_bits(), other.reversed_bits(), squares ^ 63)
    return _flips_upwards(own, other, squares) | turned.reversed_bits()


def _flips_upwards(own: Lanes, other: Lanes, squares: Lanes) -> Lanes:
    """The rays of a corner are shifted to each square, and cut where they wrap round."""
    column = squares.constant(_COLUMN_A) << (squares & 7)
    before = column - _COLUMN_A
    sides = {-1: before, 0: column, 1: ~(before | column)}
    flipped = own.constant(0)
    for columns, rows in DIRECTIONS:
        corner = 7 if columns < 0 else 0
        shape = squares.constant(ray(corner, columns, rows, 8) >> corner)
        rays = (shape << squares) & sides[columns]
        # A borrow runs through the opposing discs to the first square that is not one.
        stops = rays & ~other
        reached = (stops ^ (stops - 1)) & rays
        flipped |= reached.where(reached & own, "!=", 0)
    return flipped & other


def around_in_lanes(squares: Lanes) -> Lanes:
    """As `regions.around`."""
    sideways = (squares << 1 & ~_COLUMN_A) | (squares & ~_COLUMN_A) >> 1
    return sideways | (sideways | squares) << 8 | (sideways | squares) >> 8
