"""The transposition table of the deep nodes, which a team of threads shares.

A bucket is one cache line: three whole boards, their three records, and a version. A writer
makes the version odd while it works, and a reader discards what it read unless the version was
even and unchanged, so no entry is ever seen torn.

A record holds a lower bound, an upper bound and a move. Each bound carries the level of the pass
that found it, and only level EXACT is a proof. A record of zero knows nothing.
"""

from typing import Any

import numpy as np
from numba import int64, types, uint64, void

from othello_env._compile.intrinsics import (
    I32,
    advanced,
    atomic_load,
    atomic_store,
    compare_and_swap,
    fence,
    operation,
    popcount,
    words_at,
)
from othello_env._compile.jit import Bitboard, Int, kernel
from othello_env.game.squares import PASS
from solvers.endgame.state import SOLVER, Solver
from solvers.midgame.state import board_hash

BUCKET_BYTES = 64
_SLOTS = 3
_VERSION = 3
_BOUND_BITS, _BOUND_MASK = 10, 0x3FF


@operation(types.CPointer(types.uint32)(int64))
def _records_of(builder: Any, bucket: Any) -> Any:
    return builder.gep(builder.inttoptr(bucket, I32.as_pointer()), [I32(4 * _SLOTS)])


@kernel(int64(SOLVER, uint64, uint64), inline=True)
def bucket_of(solver: Solver, player: Bitboard, opponent: Bitboard) -> Int:
    """The address of a board's bucket."""
    index = (board_hash(player, opponent) >> 32) * np.uint64(solver.table_buckets) >> 32
    return solver.table + BUCKET_BYTES * np.int64(index)


@kernel("int64(int64, uint64, uint64)", inline=True)
def read_record(bucket: Int, player: Bitboard, opponent: Bitboard) -> Int:
    """What is known of a board."""
    boards, records = words_at(bucket), _records_of(bucket)
    version = atomic_load(advanced(records, _VERSION))
    record = 0
    for slot in range(_SLOTS):
        matches = (boards[2 * slot] == player) & (boards[2 * slot + 1] == opponent)
        record |= np.int64(records[slot]) * matches
    fence()
    return 0 if version & 1 or atomic_load(advanced(records, _VERSION)) != version else record


@kernel("UniTuple(int64, 2)(int64)", inline=True)
def lower_bound(record: Int) -> tuple[Int, Int]:
    """A record's lower bound and its level."""
    return 2 * (record & 127) - 64, record >> 7 & 7


@kernel("UniTuple(int64, 2)(int64)", inline=True)
def upper_bound(record: Int) -> tuple[Int, Int]:
    """A record's upper bound and its level."""
    negated, level = lower_bound(record >> _BOUND_BITS)
    return -negated, level


@kernel("int64(int64)", inline=True)
def recorded_move(record: Int) -> Int:
    """The last move that cut off, or the pass if none did."""
    return (record >> 2 * _BOUND_BITS) ^ PASS


@kernel(void(int64, uint64, uint64, int64, int64, int64, int64))
def write_record(
    bucket: Int, player: Bitboard, opponent: Bitboard, score: Int, cut: Int, level: Int, move: Int
) -> None:
    """Keep the bound that a search about `cut` found, and its move unless that is the pass."""
    boards, records = words_at(bucket), _records_of(bucket)
    lock = advanced(records, _VERSION)
    version = atomic_load(lock)
    if version & 1 or not compare_and_swap(lock, version, np.uint32(version + 1)):
        return
    fence()

    # The board's own slot, else a vacant one, else the one with the fewest empties to search.
    chosen, record, most_discs = 0, np.int64(0), -1
    for slot in range(_SLOTS):
        if boards[2 * slot] == player and boards[2 * slot + 1] == opponent:
            chosen, record = slot, np.int64(records[slot])
            break
        discs = (popcount(boards[2 * slot] | boards[2 * slot + 1]) - 1) & 63
        if discs > most_discs:
            chosen, most_discs = slot, discs

    shift, margin = (0, score) if score > cut else (_BOUND_BITS, -score)
    record = record & ~(_BOUND_MASK << shift) | (level << 7 | (margin + 64) >> 1) << shift
    if move != PASS:
        record = record & ~(-1 << 2 * _BOUND_BITS) | (move ^ PASS) << 2 * _BOUND_BITS
    boards[2 * chosen], boards[2 * chosen + 1], records[chosen] = player, opponent, record
    atomic_store(lock, np.uint32(version + 2))
