"""A node's children on the stack, taken out in order of priority."""

import numpy as np
from numba import int64, types, uint64, void

from othello_env._compile.intrinsics import WORDS, stack_buffer
from othello_env._compile.jit import Bitboard, Int, Pointer, kernel

# Four words a child: its rank (priority, then square), its two bitboards and its legal squares.
CHILD_WORDS = 4
LAST = -(1 << 62)
_DEFERRED = 1 << 56
new_children = stack_buffer(uint64, CHILD_WORDS * 64)


@kernel(void(WORDS, int64, uint64, uint64, uint64), inline=True)
def set_child(
    children: Pointer, index: Int, player: Bitboard, opponent: Bitboard, moves: Bitboard
) -> None:
    """Record a child's board and legal squares."""
    children[CHILD_WORDS * index + 1] = player
    children[CHILD_WORDS * index + 2] = opponent
    children[CHILD_WORDS * index + 3] = moves


@kernel(int64(WORDS, int64, int64, int64), inline=True)
def rank_child(children: Pointer, index: Int, square: Int, priority: Int) -> Int:
    """Record the move that leads to a child and how early to try it, and return that rank."""
    children[CHILD_WORDS * index] = rank = (priority << 16) + (square << 8) + index
    return rank


@kernel("int64(int64)", inline=True)
def index_of(rank: Int) -> Int:
    """The child that has a rank."""
    return rank & 255


@kernel(types.Tuple((int64, uint64, uint64, uint64))(WORDS, int64), inline=True)
def child_at(children: Pointer, index: Int) -> tuple[Int, Bitboard, Bitboard, Bitboard]:
    """A child's square, two bitboards and legal squares."""
    at = CHILD_WORDS * index
    return np.int64(children[at] >> 8) & 255, children[at + 1], children[at + 2], children[at + 3]


@kernel(int64(WORDS, int64), inline=True)
def best_index(children: Pointer, count: Int) -> Int:
    """The child of highest priority. Most nodes cut off at once, so a sort would be wasted."""
    top, index = np.int64(children[0]), 1
    while index < count:
        top = max(top, np.int64(children[CHILD_WORDS * index]))
        index += 1
    return index_of(top)


@kernel(types.Tuple((int64, uint64, uint64, uint64))(WORDS, int64), inline=True)
def take(children: Pointer, index: Int) -> tuple[Int, Bitboard, Bitboard, Bitboard]:
    """`child_at`, after which the child ranks below all others."""
    child = child_at(children, index)
    children[CHILD_WORDS * index] = LAST
    return child


@kernel(types.boolean(WORDS, int64), inline=True)
def defer(children: Pointer, index: Int) -> bool:
    """Rank a child below those that were never deferred. False if it was before."""
    rank = np.int64(children[CHILD_WORDS * index])
    if rank < -_DEFERRED // 2:
        return False
    children[CHILD_WORDS * index] = rank - _DEFERRED
    return True
