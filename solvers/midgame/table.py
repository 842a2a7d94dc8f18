"""The table of the depth-limited search, and the claims by which threads share it (ABDADA).

An entry's key is stored under its data (Hyatt's lockless hashing), so a torn entry matches nothing.
A thread claims each large child that it enters, and the others leave that child till last.
"""

import numpy as np
from numba import boolean, int64, types, uint64, void

from othello_env._compile.intrinsics import atomic_load
from othello_env._compile.jit import Bitboard, Int, Pointer, kernel
from othello_env._compile.memory import WORDS, atomic_store, words_at
from othello_env.game.squares import PASS
from solvers.midgame.frontier import INFINITE
from solvers.midgame.state import ENTRY_BYTES, SEARCHER, Searcher

_CLAIM_BITS = 10
CLAIMS_BYTES = 8 << _CLAIM_BITS


@kernel(WORDS(SEARCHER, uint64), inline=True)
def _entry(searcher: Searcher, key: Bitboard) -> Pointer:
    return words_at(searcher.table + ENTRY_BYTES * (np.int64(key >> 32) & searcher.table_mask))


@kernel(types.UniTuple(int64, 3)(SEARCHER, uint64, int64), inline=True)
def recall(searcher: Searcher, key: Bitboard, depth: Int) -> tuple[Int, Int, Int]:
    """The bounds known at `depth` or deeper, and the best move known at any depth."""
    entry = _entry(searcher, key)
    seal = atomic_load(entry)
    data = entry[1]
    if seal ^ data != key or not data:
        return -INFINITE, INFINITE, PASS
    known = np.int64(data)
    if known >> 8 & 255 < depth:
        return -INFINITE, INFINITE, known & 255
    return (known >> 16 & 0xFFFF) - INFINITE, (known >> 32) - INFINITE, known & 255


@kernel(void(SEARCHER, uint64, int64, int64, int64, int64), inline=True)
def remember(
    searcher: Searcher, key: Bitboard, depth: Int, lower: Int, upper: Int, move: Int
) -> None:
    """Keep a search's bounds and move, in place of whatever was there."""
    entry = _entry(searcher, key)
    data = np.uint64((upper + INFINITE) << 32 | (lower + INFINITE) << 16 | depth << 8 | move)
    entry[0], entry[1] = key ^ data, data


@kernel(WORDS(SEARCHER, uint64), inline=True)
def _claim_of(searcher: Searcher, key: Bitboard) -> Pointer:
    return words_at(searcher.claims + 8 * np.int64(key >> 64 - _CLAIM_BITS))


@kernel(void(SEARCHER, uint64, boolean), inline=True)
def claim(searcher: Searcher, key: Bitboard, inside: bool) -> None:
    """Show that this thread enters a board, or leaves it."""
    atomic_store(_claim_of(searcher, key), key if inside else np.uint64(0))


@kernel(boolean(SEARCHER, uint64), inline=True)
def is_claimed(searcher: Searcher, key: Bitboard) -> bool:
    """Whether a thread is inside a board."""
    return bool(atomic_load(_claim_of(searcher, key)) == key)
