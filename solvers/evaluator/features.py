"""All of a board's feature indices as one vector. These run only inside kernels.

An index is a sum over discs, so a board's vector is a sum of table rows, and a move changes it by
one row for each disc that it touches.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numpy.typing import NDArray

from othello_env._compile.intrinsics import (
    I16,
    I32,
    I64,
    aligned_zeros,
    operation,
    popcount,
    stack_buffer,
)
from othello_env._compile.jit import Bitboard, Int, kernel
from othello_env._compile.lanes import Lanes
from solvers.evaluator.shapes import (
    FEATURES,
    MOVER_MOBILITY,
    PLIES_PER_PHASE,
    SHAPE_STARTS,
    SHAPES_OF,
    WAITER_MOBILITY,
    placements,
)

LANES = 48
INDICES = types.CPointer(types.uint16)
# LLVM takes a vector of 48 apart lane by lane, so the indices are three vectors of 16.
_PARTS = range(3)
_PART = ir.VectorType(I16, 16)

new_indices = stack_buffer(types.uint16, LANES)


# A board's rows are those of each square, then those of each set of discs on four squares.
_GROUP_ROWS = 64


def _feature_rows(size: int) -> NDArray[np.uint16]:
    place_values = np.zeros((64, LANES), np.int64)
    for lane, (_, feature) in enumerate(placements(SHAPES_OF[size], SHAPE_STARTS)):
        place_values[feature, lane] = 3 ** np.arange(len(feature))
    sums = (np.arange(16)[:, None] >> np.arange(4) & 1) @ place_values.reshape(-1, 4, LANES)
    rows = aligned_zeros(2 * (place_values.size + sums.size)).view(np.uint16)
    rows[:] = np.append(place_values, sums)
    return rows


# What discs add to the indices. Kernels keep only an address, as `rows`, so these are made at once:
# a cache filled by two threads together would free one thread's copy.
FEATURE_ROWS = {size: _feature_rows(size) for size in SHAPES_OF}


def _row(builder: Any, rows: Any, row: Any, part: int) -> Lanes:
    index = builder.add(builder.mul(row, I64(len(_PARTS))), I64(part))
    address = builder.gep(builder.inttoptr(rows, _PART.as_pointer()), [index])
    return Lanes(builder, builder.load(address))


def _disc_sum(builder: Any, rows: Any, discs: Any, part: int) -> Lanes:
    """Four squares to a look-up: no branch, and a table that fits the first-level cache."""
    terms = []
    for group in range(16):
        nibble = builder.and_(builder.lshr(discs, I64(4 * group)), I64(15))
        terms.append(_row(builder, rows, builder.add(nibble, I64(_GROUP_ROWS + 16 * group)), part))
    return sum(terms[1:], terms[0])


def _address(builder: Any, indices: Any, part: int) -> Any:
    return builder.bitcast(builder.gep(indices, [I64(part * _PART.count)]), _PART.as_pointer())


def _load(builder: Any, indices: Any, part: int) -> Lanes:
    return Lanes(builder, builder.load(_address(builder, indices, part)))


@operation(types.void(types.int64, INDICES, types.uint64, types.uint64))
def set_indices(builder: Any, rows: Any, indices: Any, player: Any, opponent: Any) -> None:
    """Compute a board's indices from nothing."""
    for part in _PARTS:
        total = _disc_sum(builder, rows, player, part)
        total += _disc_sum(builder, rows, opponent, part) << 1
        builder.store(total.value, _address(builder, indices, part))


@operation(types.void(types.int64, INDICES, INDICES, types.int64))
def copy_with_new_disc(builder: Any, rows: Any, indices: Any, source: Any, square: Any) -> None:
    """Copy `source`, with a disc of the waiting side on an empty square."""
    for part in _PARTS:
        total = _load(builder, source, part) + (_row(builder, rows, square, part) << 1)
        builder.store(total.value, _address(builder, indices, part))


@operation(types.void(types.int64, INDICES, types.int64))
def flip_disc(builder: Any, rows: Any, indices: Any, square: Any) -> None:
    """Turn one of the mover's discs over to the waiting side."""
    for part in _PARTS:
        total = _load(builder, indices, part) + _row(builder, rows, square, part)
        builder.store(total.value, _address(builder, indices, part))


def keep_in_memory(builder: Any, pointer: Any) -> None:
    """An empty statement after which lanes are loaded, which beats extracting them."""
    builder.asm(ir.FunctionType(ir.VoidType(), [pointer.type]), "", "r,~{memory}", [pointer], True)


@operation(types.int64(types.CPointer(types.int16), INDICES))
def weight_sum(builder: Any, weights: Any, indices: Any) -> Any:
    """The sum of one phase's weights at the indices."""
    keep_in_memory(builder, indices)
    total = I32(0)
    for lane, (start, _) in enumerate(FEATURES):
        index = builder.load(builder.gep(indices, [I64(lane)]))
        table = builder.gep(weights, [I64(start)])
        weight = builder.load(builder.gep(table, [builder.zext(index, I64)]))
        total = builder.add(total, builder.sext(weight, I32))
    return builder.sext(total, I64)


@kernel("UniTuple(int64, 2)(int64, uint64, uint64)", inline=True)
def mobility_entries(empties: Int, moves: Bitboard, waiting: Bitboard) -> tuple[Int, Int]:
    """The entries of a phase's table for the player's and the opponent's legal squares."""
    ply = empties % PLIES_PER_PHASE
    return (
        MOVER_MOBILITY + PLIES_PER_PHASE * popcount(moves) + ply,
        WAITER_MOBILITY + PLIES_PER_PHASE * popcount(waiting) + ply,
    )
