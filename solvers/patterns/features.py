"""All of a board's feature indices as one vector. These run only inside kernels.

An index is a sum over discs, so a board's vector is a sum of table rows, and a move changes it by
one row for each disc that it touches.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from othello_env.game.intrinsics import I16, I32, I64, operation
from othello_env.game.lanes import Lanes
from solvers.patterns.memory import stack_buffer
from solvers.patterns.shapes import FEATURES

LANES = 48
INDICES = types.CPointer(types.uint16)
_VECTOR = ir.VectorType(I16, LANES)

new_indices = stack_buffer(types.uint16, LANES)


def _place_values() -> Any:
    """What a digit 1 on each square adds to each feature, (64, LANES)."""
    values = np.zeros((64, LANES), np.int64)
    for lane, (_, squares) in enumerate(FEATURES):
        values[squares, lane] = 3 ** np.arange(len(squares))
    return values


def _square_row(builder: Any, square: Any) -> Lanes:
    return Lanes.lookup(builder, "othello_square_rows", _place_values().tolist(), square, I16)


def _disc_sum(builder: Any, discs: Any) -> Lanes:
    """Four squares to a look-up: no branch, and a table that fits the first-level cache."""
    nibble_bits = np.arange(16)[:, None] >> np.arange(4) & 1
    rows = (nibble_bits @ _place_values().reshape(16, 4, LANES)).reshape(-1, LANES).tolist()
    parts = []
    for group in range(16):
        nibble = builder.and_(builder.lshr(discs, I64(4 * group)), I64(15))
        row = builder.add(nibble, I64(16 * group))
        parts.append(Lanes.lookup(builder, "othello_nibble_rows", rows, row, I16))
    return sum(parts[1:], parts[0])


def _load(builder: Any, indices: Any) -> Lanes:
    return Lanes(builder, builder.load(builder.bitcast(indices, _VECTOR.as_pointer()), align=32))


def _store(builder: Any, indices: Any, vector: Lanes) -> None:
    builder.store(vector.value, builder.bitcast(indices, _VECTOR.as_pointer()), align=32)


@operation(types.void(INDICES, types.uint64, types.uint64))
def set_indices(builder: Any, indices: Any, player: Any, opponent: Any) -> None:
    """Compute a board's indices from nothing."""
    _store(builder, indices, _disc_sum(builder, player) + (_disc_sum(builder, opponent) << 1))


@operation(types.void(INDICES, INDICES, types.int64))
def copy_with_new_disc(builder: Any, indices: Any, source: Any, square: Any) -> None:
    """Copy `source`, with a disc of the waiting side on an empty square."""
    _store(builder, indices, _load(builder, source) + (_square_row(builder, square) << 1))


@operation(types.void(INDICES, types.int64))
def flip_disc(builder: Any, indices: Any, square: Any) -> None:
    """Turn one of the mover's discs over to the waiting side."""
    _store(builder, indices, _load(builder, indices) + _square_row(builder, square))


@operation(types.int64(types.CPointer(types.int16), INDICES))
def weight_sum(builder: Any, weights: Any, indices: Any) -> Any:
    """The sum of one phase's weights at the indices."""
    total = I32(0)
    for lane, (start, _) in enumerate(FEATURES):
        # An atomic load stays a load; otherwise LLVM extracts each lane, which is slower.
        index = builder.load_atomic(builder.gep(indices, [I64(lane)]), "monotonic", 2, typ=I16)
        table = builder.gep(weights, [I64(start)])
        weight = builder.load(builder.gep(table, [builder.zext(index, I64)]))
        total = builder.add(total, builder.sext(weight, I32))
    return builder.sext(total, I64)
