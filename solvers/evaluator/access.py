"""The features that only the network has: who may play where. These run only inside kernels.

Whether a square can be played hangs on lines that no one pattern of discs covers. Seeing it lowers
the network's error by 2.5%.
"""

import functools
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from othello_env._compile.intrinsics import I16, I32, I64, operation, stack_buffer
from othello_env._compile.lanes import Lanes
from solvers.evaluator.features import INDICES
from solvers.evaluator.network import ACCESS_FEATURES, MOBILITY_STARTS
from solvers.evaluator.shapes import ACCESS_STATES

_LANES = 16
# The first entry of each lane in use.
ACCESS_STARTS = (*(start for start, _ in ACCESS_FEATURES), *MOBILITY_STARTS)

new_access = stack_buffer(types.uint16, _LANES)


@functools.cache
def _place_sums() -> list[list[int]]:
    """What every set of squares, within each row of the board, adds to the indices."""
    place_values = np.zeros((64, _LANES), np.int64)
    for lane, (_, feature) in enumerate(ACCESS_FEATURES):
        place_values[feature, lane] = ACCESS_STATES ** np.arange(len(feature))
    squares = np.arange(256)[:, None] >> np.arange(8) & 1
    sums: list[list[int]] = (squares @ place_values.reshape(8, 8, -1)).reshape(-1, _LANES).tolist()
    return sums


def _square_sum(builder: Any, squares: Any) -> Lanes:
    terms = []
    for row in range(8):
        index = builder.add(
            builder.and_(builder.lshr(squares, I64(8 * row)), I64(255)), I64(256 * row)
        )
        terms.append(Lanes.lookup(builder, "othello_access_sums", _place_sums(), index, I16))
    return sum(terms[1:], terms[0])


@operation(types.void(INDICES, types.uint64, types.uint64, types.uint64))
def set_access(builder: Any, access: Any, empty: Any, moves: Any, waiting: Any) -> None:
    """Compute the indices from the empty squares, and each side's legal ones."""
    total = _square_sum(builder, empty) + _square_sum(builder, moves)
    indices = (total + (_square_sum(builder, waiting) << 1)).value
    builder.store(indices, builder.bitcast(access, ir.VectorType(I16, _LANES).as_pointer()))
    for lane, squares in enumerate((moves, waiting), len(ACCESS_FEATURES)):
        builder.store(builder.trunc(builder.ctpop(squares), I16), builder.gep(access, [I32(lane)]))
