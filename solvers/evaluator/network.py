"""A small quantised network over the pattern features: its layout and its arrays.

Each feature picks a row of `UNITS` numbers. Their sum goes through a rectifier, `HIDDEN` more
units and a rectifier to the value, and also straight to the value. The rows serve the whole game;
the layers after them, a head, are separate for each number of empties.
"""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from othello_env._compile.intrinsics import aligned_zeros
from solvers.evaluator.shapes import (
    ACCESS_SHAPES,
    ACCESS_STATES,
    SHAPES,
    SPREADS,
    images_of,
    placements,
    require_array,
)

UNITS, HIDDEN = 32, 16
# The tables serve the other boards: a search seldom stops at them, and they would crowd the rows.
EMPTIES = range(8, 56)

# The entries that features pick: of each shape, of each access shape, of each side's mobility.
_KINDS = [(shape, 3) for shape in SHAPES] + [(shape, ACCESS_STATES) for shape in ACCESS_SHAPES]
_STARTS = np.cumsum([0] + [states ** len(shape) for shape, states in _KINDS]).tolist()
_MOBILITY_ENTRIES = 64
ACCESS_FEATURES = placements(ACCESS_SHAPES, _STARTS[len(SHAPES) :])
MOBILITY_STARTS = (_STARTS[-1], _STARTS[-1] + _MOBILITY_ENTRIES)

# Where each part of a head starts. It has biases for the units, their weights in the value, their
# weights in the hidden units, and for those biases and weights in the value; then the value's bias,
# which is padded to a cache line.
BIASES, SKIP, MATRIX, HIDDEN_BIASES, OUTPUT, OFFSET, HEAD_SIZE = np.cumsum(
    [0, UNITS, UNITS, UNITS * HIDDEN, HIDDEN, HIDDEN, UNITS]
).tolist()

# Fixed point: the binary places of a unit and of a weight, and the discs in an output of one.
UNIT_BITS, WEIGHT_BITS, OUTPUT_DISCS = 6, 12, 16


@functools.cache
def row_of_entry() -> NDArray[np.int32]:
    """Each entry's row. Mirror images share one, which makes the network symmetric."""
    least = []
    for (shape, states), start in zip(_KINDS, _STARTS, strict=False):
        entries = np.arange(states ** len(shape)).reshape([states] * len(shape), order="F")
        mirrors = [image for image in images_of(shape) if set(image) == set(shape)]
        images = [entries.transpose([shape.index(each) for each in mirror]) for mirror in mirrors]
        least.append(start + np.min([image.ravel(order="F") for image in images], axis=0))
    twins = np.concatenate([*least, _STARTS[-1] + np.arange(2 * _MOBILITY_ENTRIES)])
    return np.asarray(np.cumsum(twins == np.arange(len(twins)))[twins] - 1, np.int32)


def row_count() -> int:
    """The number of distinct rows."""
    return int(row_of_entry()[-1]) + 1


@dataclass(frozen=True, eq=False)
class PatternNetwork:
    """The arrays as they are stored."""

    rows: NDArray[np.int8]  # (rows, UNITS)
    heads: NDArray[np.int16]  # (EMPTIES, HEAD_SIZE); the matrix is (pair of units, hidden, 2)
    spreads: NDArray[np.int16]  # as `Weights.midgame_spreads`, for searches on this network

    def __post_init__(self) -> None:
        require_array("rows", self.rows, np.int8, (row_count(), UNITS))
        require_array("heads", self.heads, np.int16, (len(EMPTIES), HEAD_SIZE))
        require_array("spreads", self.spreads, np.int16, SPREADS)

    @functools.cached_property
    def memory(self) -> NDArray[np.int16]:
        """What the kernels read: the heads, then for every entry a row that fills a cache line."""
        entries = row_of_entry()
        memory = aligned_zeros(2 * (self.heads.size + UNITS * len(entries))).view(np.int16)
        memory[: self.heads.size] = self.heads.reshape(-1)
        memory[self.heads.size :] = self.rows.take(entries, axis=0).reshape(-1)
        # Kernels keep only the address, so threads that arrive together must share one copy.
        kept: NDArray[np.int16] = vars(self).setdefault("memory", memory)
        return kept

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy of `memory` would be large, and would lose its alignment."""
        return PatternNetwork, (self.rows, self.heads, self.spreads)
