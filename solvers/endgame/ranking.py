"""A shallow node's children, made and ranked at once with one child in each lane.

A move's rank is a positive priority times MOST, plus the child's index. Zero is no child.
Eight lanes save 7% of the solver's time. Four lanes of AVX2 cost 10%, so there the children are
made one at a time. The gains of the priorities are in the nodes of generated positions.
"""

from typing import Any

from llvmlite import ir
from numba import int64, types, uint64, void
from numba.core import cgutils

from othello_env._compile.intrinsics import I1, I8, I16, I64, WORDS, operation, stack_buffer
from othello_env._compile.lanes import Lanes, lane_count
from othello_env.game.frame import FRAME, FRAME_WORDS
from othello_env.game.vector_rules import around_in_lanes, flips_in_lanes, run_ends_in_lanes

MOST = 16
# Children are four columns of MOST words, and then their ranks in 16 bits each.
PLAYERS, OPPONENTS, REPLIES, QUADRANTS, _RANKS = range(0, 5 * MOST, MOST)
new_children = stack_buffer(uint64, _RANKS + MOST // 4)

# Telling X-squares from the others beside a corner saves 4%. The base keeps priorities positive.
_BASE, _CORNER, _BESIDE_CORNER, _X_SQUARE = 1024, 18, 6, -12
_ODD_QUADRANT, _FLIPPED_EDGE = 6, 3  # the latter saves 1%
_REPLY, _CORNER_REPLY, _HOLE_REPLY = -32, -24, -24  # the last saves 5%

_FIRST_QUADRANT, _QUADRANT_BITS = 0x0F0F0F0F, 0b100100


def _ranks_at(builder: Any, children: Any, first: Any) -> Any:
    ranks = builder.bitcast(builder.gep(children, [I64(_RANKS)]), I16.as_pointer())
    return builder.gep(ranks, [first])


@operation(void(WORDS))
def clear_ranks(builder: Any, children: Any) -> None:
    """Begin with no children."""
    Lanes.repeat(builder, I16(0), MOST).store(_ranks_at(builder, children, I64(0)))


@operation(int64(WORDS, int64))
def rank_below(builder: Any, children: Any, rank: Any) -> Any:
    """The highest rank under `rank`, with no loop whose length could be mispredicted."""
    vector = ir.VectorType(I16, MOST).as_pointer()
    address = builder.bitcast(_ranks_at(builder, children, I64(0)), vector)
    ranks = Lanes(builder, builder.load(address, align=2))
    limit = Lanes.repeat(builder, builder.trunc(rank, I16), MOST)
    return builder.zext(ranks.where(ranks, "<", limit).reduce("umax"), I64)


def _lowest_squares(builder: Any, moves: Any, count: int) -> tuple[Lanes, Any]:
    """The lowest squares, with 64 once there are no more, and the moves that are left."""
    packed = ir.IntType(8 * count)
    squares = packed(0)
    for lane in range(count):
        square = builder.zext(builder.trunc(builder.cttz(moves, I1(0)), I8), packed)
        squares = builder.or_(squares, builder.shl(square, packed(8 * lane)))
        moves = builder.and_(moves, builder.sub(moves, I64(1)))
    octets = builder.bitcast(squares, ir.VectorType(I8, count))
    return Lanes(builder, builder.zext(octets, ir.VectorType(I64, count))), moves


@operation(types.Tuple((int64, uint64, int64))(FRAME, WORDS, int64, types.UniTuple(uint64, 4)))
def add_children(builder: Any, frame: Any, children: Any, first: Any, node: Any) -> Any:
    """Make as many children as there are lanes, from index `first` on.

    `node` is the player, the opponent, the moves still to make and the odd quadrants. Returns the
    highest rank, the moves left over and the next index.
    """
    count = lane_count()

    def region(name: str) -> Lanes:
        words = builder.bitcast(frame, I64.as_pointer())
        address = builder.gep(words, [I64(FRAME_WORDS.index(name))])
        return Lanes.repeat(builder, builder.load(address), count)

    # Step 1: the children and their replies.
    own, other, odd = (
        Lanes.repeat(builder, builder.extract_value(node, place), count) for place in (0, 1, 3)
    )
    listed, left_over = _lowest_squares(builder, builder.extract_value(node, 2), count)
    squares = listed & 63
    disc, flipped = squares.constant(1) << squares, flips_in_lanes(own, other, squares)
    players, opponents = other ^ flipped, own | flipped | disc
    empty = region("area") & ~(own | other | disc)
    replies = run_ends_in_lanes(players, opponents) & empty
    quadrants = squares.constant(_FIRST_QUADRANT) << (squares & _QUADRANT_BITS)
    for column, lanes in enumerate((players, opponents, replies, quadrants)):
        lanes.store(builder.gep(children, [builder.add(first, I64(MOST * column))]))

    # Step 2: few replies above all, and fewest of those that take a corner or fill a lone hole.
    priority = squares.constant(_BASE)
    for weight, kind in (
        (_ODD_QUADRANT, odd),
        (_CORNER, region("corners")),
        (_BESIDE_CORNER, region("beside_corners")),
        (_X_SQUARE, region("x_squares")),
    ):
        priority += priority.constant(weight).where(disc & kind, "!=", 0)
    for weight, counted in (
        (_FLIPPED_EDGE, flipped & region("edges")),
        (_REPLY, replies),
        (_CORNER_REPLY, replies & region("corners")),
        (_HOLE_REPLY, replies & ~around_in_lanes(empty)),
    ):
        priority += counted.popcount() * weight
    indices = Lanes.repeat(builder, first, count) + range(count)
    wide = (priority * MOST + indices).where(listed, "<", 64)
    ranks = Lanes(builder, builder.trunc(wide.value, ir.VectorType(I16, count)))
    ranks.store(_ranks_at(builder, children, first))

    results = builder.zext(ranks.reduce("umax"), I64), left_over, builder.add(first, I64(count))
    return cgutils.make_anonymous_struct(builder, results)
