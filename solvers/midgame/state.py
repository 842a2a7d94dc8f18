"""What one thread's depth-limited search keeps, and the table that threads share (ABDADA).

An entry's key is stored under its data (Hyatt's lockless hashing), so a torn entry matches nothing.
A thread claims each large child that it enters, and the others leave that child till last.
Addresses point into live arrays.
"""

from typing import Any, TypeAlias

import numba
import numpy as np
from numba import boolean, int64, types, uint64, void
from numpy.typing import NDArray

from othello_env._compile.intrinsics import WORDS, atomic_load, atomic_store, clear_bytes, words_at
from othello_env._compile.jit import Bitboard, Int, Pointer, kernel
from othello_env.game.frame import FRAME_FIELDS
from othello_env.game.squares import PASS
from solvers.evaluator.value import DISC, EVALUATOR_FIELDS, point_at
from solvers.evaluator.weights import Weights

Searcher: TypeAlias = Any
SEARCHER_FIELDS = np.dtype(
    [
        ("nodes", np.int64),
        ("node_limit", np.int64),  # past it, the thread raises the stop flag
        ("frame", FRAME_FIELDS),
        ("evaluator", EVALUATOR_FIELDS),
        ("stop", np.int64),
        ("table", np.int64),
        ("table_capacity", np.int64),  # in entries, a power of two
        ("table_mask", np.int64),
        ("claims", np.int64),  # of the threads that share the table, or 0 for a lone one
        ("confidence", np.int64),  # ProbCut's margin in hundredths of a deviation; 0 is off
        ("best_move", np.int64),  # of the search that returned last
        ("killers", np.int8, (72,)),  # by empties: the last move that cut off
        ("padding", np.int8, (64,)),  # keeps two threads' records off one cache line
    ],
    align=True,
)
SEARCHER = numba.from_dtype(SEARCHER_FIELDS)
ENTRY_BYTES = 16
NO_LIMIT = 2**62
INFINITE = 65 * DISC


def init_searcher(
    searcher: Searcher,
    weights: Weights,
    stop: NDArray[np.uint64],
    table: NDArray[np.uint8],
    cheap: bool = False,
) -> None:
    """Point a searcher at its arrays, which the caller keeps alive.

    The exact solver takes the `cheap` evaluator: the other saves it 11% of its nodes at 20
    empties, but costs 17% more time.
    """
    point_at(searcher["evaluator"], weights, cheap)
    searcher["frame"] = searcher["evaluator"]["frame"]
    searcher["node_limit"] = NO_LIMIT
    searcher["stop"] = stop.ctypes.data
    searcher["table"] = table.ctypes.data
    searcher["table_capacity"] = len(table) // ENTRY_BYTES


@kernel(numba.void(SEARCHER, numba.int64))
def clear_table(searcher: Searcher, table_bits: Int) -> None:
    """Forget earlier searches, clearing only as much table as the next one will use."""
    entries = min(1 << max(table_bits, 0), searcher.table_capacity)
    searcher.table_mask = entries - 1
    clear_bytes(searcher.table, ENTRY_BYTES * entries)
    for empties in range(len(searcher.killers)):
        searcher.killers[empties] = 0


@kernel(numba.boolean(SEARCHER), inline=True)
def is_stopped(searcher: Searcher) -> bool:
    """Whether another thread has asked every search to end."""
    return bool(atomic_load(words_at(searcher.stop)))


@kernel(numba.boolean(SEARCHER, numba.int64), inline=True)
def must_stop(searcher: Searcher, nodes: Int) -> bool:
    """`is_stopped`, after stopping every thread if this one's `nodes` are past its limit."""
    if nodes > searcher.node_limit:
        atomic_store(words_at(searcher.stop), np.uint64(1))
    return is_stopped(searcher)


@kernel("uint64(uint64, uint64)", inline=True)
def board_hash(player: Bitboard, opponent: Bitboard) -> Bitboard:
    """64 bits, of which the upper 32 choose a table's slot."""
    mixed = (player ^ (player >> 29)) * np.uint64(0x9E3779B97F4A7C15)
    return mixed + (opponent ^ (opponent >> 31)) * np.uint64(0xC2B2AE3D27D4EB4F)


_CLAIM_BITS = 10
CLAIMS_BYTES = 8 << _CLAIM_BITS


@kernel(WORDS(SEARCHER, uint64), inline=True)
def _entry(searcher: Searcher, key: Bitboard) -> Pointer:
    return words_at(searcher.table + ENTRY_BYTES * (np.int64(key >> 32) & searcher.table_mask))


@kernel(types.UniTuple(int64, 3)(SEARCHER, uint64, int64), inline=True)
def probe(searcher: Searcher, key: Bitboard, depth: Int) -> tuple[Int, Int, Int]:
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
def store(searcher: Searcher, key: Bitboard, depth: Int, lower: Int, upper: Int, move: Int) -> None:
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
