"""Pattern weights of version 1 that follow from a formula, for tests that must not change."""

import functools

import numpy as np

from solvers import Weights

PHASES, PHASE_ENTRIES = 14, 226_745
MOBILITY_ENTRIES = 256


@functools.cache
def made_weights():
    """Noise on the patterns, and a disc for each move that a side has."""
    phases, entries = np.ogrid[:PHASES, :PHASE_ENTRIES]
    tables = (entries * 37 + phases * 11) % 61 - 30
    moves = np.arange(MOBILITY_ENTRIES) // 4
    tables[:, -2 * MOBILITY_ENTRIES :] = 128 * np.concatenate([moves, -moves])
    return Weights(tables.astype(np.int16))
