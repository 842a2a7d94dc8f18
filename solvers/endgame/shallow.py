"""The tier between the last squares and the deep nodes: fastest first, with a private cache.

A move's rank is a positive priority times MOST, plus the child's index. Zero is no child.
Gains here were measured on the searches that 40 generated positions with 20 empties make from ten.
"""

import functools
from typing import Any

import numpy as np
from llvmlite import ir
from numba import int64, types, uint16, uint64, void
from numpy.typing import NDArray

from othello_env._compile.intrinsics import (
    I16,
    I64,
    bit,
    lowest_square,
    operation,
    popcount,
    prefetch,
    stack_buffer,
    without_lowest,
    words_at,
)
from othello_env._compile.jit import Bitboard, Int, kernel
from othello_env._compile.lanes import Lanes
from othello_env.game.frame import (
    FRAME_FIELDS,
    empty_squares,
    final_score,
    flips,
    frame_of,
    legal_moves,
)
from othello_env.game.regions import around
from solvers.endgame.last_squares import QUADRANT_OF, last_five
from solvers.endgame.stability import ceiling_for_cut
from solvers.endgame.state import SOLVER, WORST, Solver

MOST = 16
_RANKS, _VECTOR = types.CPointer(uint16), ir.VectorType(I16, MOST)

new_ranks = stack_buffer(uint16, MOST)


@operation(void(_RANKS))
def clear_ranks(builder: Any, ranks: Any) -> None:
    """Begin with no children."""
    builder.store(ir.Constant(_VECTOR, None), builder.bitcast(ranks, _VECTOR.as_pointer()))


@operation(int64(_RANKS))
def top_rank(builder: Any, ranks: Any) -> Any:
    """The highest rank, with no loop whose length could be mispredicted."""
    vector = builder.load(builder.bitcast(ranks, _VECTOR.as_pointer()))
    return builder.zext(Lanes(builder, vector).reduce("umax"), I64)


# The cache saves over a quarter of all nodes. An entry is a whole board and its two bounds.
CACHE_ENTRY_BYTES = 32
_PLAYER, _OPPONENT, _LOWER, _UPPER = range(4)
# A child is its board, its legal squares, and the quadrant of the move.
_CHILD_WORDS = 4
_new_children = stack_buffer(uint64, _CHILD_WORDS * MOST)

# Telling X-squares from the others beside a corner saves 4% of the nodes. The base keeps every
# priority positive.
_BASE, _CORNER, _BESIDE_CORNER, _X_SQUARE = 1024, 18, 6, -6
_ODD_QUADRANT, _FLIPPED_EDGE = 6, 3  # the latter saves 1%
_REPLY, _CORNER_REPLY, _HOLE_REPLY = -32, -24, -16  # the last saves 4%


@functools.cache
def square_priorities(size: int) -> NDArray[np.int64]:
    """The part of a move's priority that its square alone decides, for each bit."""
    frame = np.array(frame_of(size), FRAME_FIELDS)
    squares = np.uint64(1) << np.arange(64, dtype=np.uint64)
    kinds = [squares & frame[name] != 0 for name in ("corners", "x_squares", "beside_corners")]
    return _BASE + np.select(kinds, [_CORNER, _X_SQUARE, _BESIDE_CORNER]).astype(np.int64)


@kernel(int64(SOLVER, uint64, uint64), inline=True)
def _entry_of(solver: Solver, player: Bitboard, opponent: Bitboard) -> Int:
    """An entry's address, by a hash that is cheap enough to work out for every child."""
    mixed = player * np.uint64(0x9E3779B97F4A7C15) + opponent * np.uint64(0xC2B2AE3D27D4EB4F)
    return solver.cache + CACHE_ENTRY_BYTES * np.int64(mixed >> solver.cache_shift)


@kernel(int64(SOLVER, int64, uint64, uint64, uint64, uint64), inline=True)
def _priority(
    solver: Solver,
    square: Int,
    flipped: Bitboard,
    replies: Bitboard,
    holes: Bitboard,
    odd: Bitboard,
) -> Int:
    """Few replies above all, and fewest of those that take a corner or fill a lone hole."""
    return (
        solver.square_priorities[np.uint64(square)]
        + _ODD_QUADRANT * np.int64(odd >> square & np.uint64(1))
        + _FLIPPED_EDGE * popcount(flipped & solver.frame.edges)
        + _REPLY * popcount(replies)
        + _CORNER_REPLY * popcount(replies & solver.frame.corners)
        + _HOLE_REPLY * popcount(replies & holes)
    )


@kernel(int64(SOLVER, uint64, uint64, uint64, int64, int64, uint64))
def shallow(
    solver: Solver,
    player: Bitboard,
    opponent: Bitboard,
    moves: Bitboard,
    cut: Int,
    empties: Int,
    odd: Bitboard,
) -> Int:
    """Search from six to under DEEP empties. `odd` has the quadrants with an odd number."""
    # Step 1: stable discs, passes and the cache.
    solver.nodes += 1
    ceiling = ceiling_for_cut(solver.frame, player, opponent, cut, empties)
    if ceiling < cut:
        return ceiling
    if not moves:
        moves = legal_moves(solver.frame, opponent, player)
        if not moves:
            return final_score(solver.frame, player, opponent)
        return -shallow(solver, opponent, player, moves, -cut, empties, odd)
    entry = words_at(_entry_of(solver, player, opponent))
    lower, upper = np.int64(-64), np.int64(64)
    if entry[_PLAYER] == player and entry[_OPPONENT] == opponent:
        lower, upper = np.int64(entry[_LOWER]), np.int64(entry[_UPPER])
        if lower > cut or upper < cut:
            return lower if lower > cut else upper

    # Step 2: make and rank the children. Prefetching their entries saves 5% of the time.
    children, ranks, count, top = _new_children(), new_ranks(), 0, 0
    clear_ranks(ranks)
    holes = ~around(empty_squares(solver.frame, player, opponent), 8)
    while moves:
        square = lowest_square(moves)
        moves = without_lowest(moves)
        flipped = flips(player, opponent, square)
        next_player, next_opponent = opponent ^ flipped, player | flipped | bit(square)
        replies = legal_moves(solver.frame, next_player, next_opponent)
        prefetch(_entry_of(solver, next_player, next_opponent))
        at = _CHILD_WORDS * count
        children[at], children[at + 1] = next_player, next_opponent
        children[at + 2], children[at + 3] = replies, QUADRANT_OF[np.uint64(square)]
        rank = MOST * _priority(solver, square, flipped, replies, holes, odd) + count
        ranks[count], top, count = rank, max(top, rank), count + 1

    # Step 3: search them, best first.
    best = WORST
    while True:
        index = top & MOST - 1
        at, ranks[index] = _CHILD_WORDS * index, 0
        next_player, next_opponent, replies = children[at], children[at + 1], children[at + 2]
        left = odd ^ children[at + 3]
        if empties > 6:
            score = shallow(solver, next_player, next_opponent, replies, -cut, empties - 1, left)
        else:
            score = last_five(solver, next_player, next_opponent, replies, -cut, left)
        best, count = max(best, -score), count - 1
        if best > cut or not count:
            break
        top = top_rank(ranks)

    entry[_PLAYER], entry[_OPPONENT] = player, opponent
    entry[_LOWER], entry[_UPPER] = (best, upper) if best > cut else (lower, best)
    return best
