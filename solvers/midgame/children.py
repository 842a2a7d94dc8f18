"""A node's children on the stack, taken out in order of priority."""

import numpy as np
from numba import int64, types, uint64, void

from othello_env.game.jit import Bitboard, Int, Pointer, kernel
from solvers.patterns.memory import WORDS, stack_buffer

# Four words a child: its rank (priority, then square), its two bitboards and its legal squares.
_WIDTH = 4
_TAKEN = -(1 << 62)
new_children = stack_buffer(uint64, _WIDTH * 64)


@kernel(void(WORDS, int64, uint64, uint64, uint64), inline=True)
def set_child(
    children: Pointer, index: Int, player: Bitboard, opponent: Bitboard, moves: Bitboard
) -> None:
    """Record a child's board and legal squares."""
    children[_WIDTH * index + 1] = player
    children[_WIDTH * index + 2] = opponent
    children[_WIDTH * index + 3] = moves


@kernel(void(WORDS, int64, int64, int64), inline=True)
def rank_child(children: Pointer, index: Int, square: Int, priority: Int) -> None:
    """Record the move that leads to a child, and how early to try it."""
    children[_WIDTH * index] = (priority << 16) + (square << 8) + index


@kernel(types.Tuple((int64, uint64, uint64, uint64))(WORDS, int64), inline=True)
def child_at(children: Pointer, index: Int) -> tuple[Int, Bitboard, Bitboard, Bitboard]:
    """A child's square, mover, waiter and legal squares."""
    at = _WIDTH * index
    return np.int64(children[at] >> 8) & 255, children[at + 1], children[at + 2], children[at + 3]


@kernel(int64(WORDS, int64), inline=True)
def best_index(children: Pointer, count: Int) -> Int:
    """The child of highest priority. Most nodes cut off at once, so a sort would be wasted."""
    top, index = np.int64(children[0]), 1
    while index < count:
        top = max(top, np.int64(children[_WIDTH * index]))
        index += 1
    return top & 255


@kernel(types.Tuple((int64, uint64, uint64, uint64))(WORDS, int64), inline=True)
def take(children: Pointer, index: Int) -> tuple[Int, Bitboard, Bitboard, Bitboard]:
    """`child_at`, after which the child ranks below all others."""
    child = child_at(children, index)
    children[_WIDTH * index] = _TAKEN
    return child
