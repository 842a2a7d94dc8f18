"""Pattern weights that follow from a formula, for tests that must not change."""

import dataclasses
import functools

import numpy as np

from solvers import Weights
from solvers.evaluator.network import PatternNetwork

PHASES, PHASE_ENTRIES = 14, 226_745
MOBILITY_ENTRIES = 256
NETWORK_ROWS = 167_724


@functools.cache
def made_weights():
    """Version 1: noise on the patterns, and a disc for each move that a side has."""
    phases, entries = np.ogrid[:PHASES, :PHASE_ENTRIES]
    tables = (entries * 37 + phases * 11) % 61 - 30
    moves = np.arange(MOBILITY_ENTRIES) // 4
    tables[:, -2 * MOBILITY_ENTRIES :] = 128 * np.concatenate([moves, -moves])
    return Weights(tables.astype(np.int16))


@functools.cache
def made_network_weights():
    """The same with a network: version 2. Its rows repeat, so that a file of it packs small."""
    rows, units = np.ogrid[:NETWORK_ROWS, :32]
    heads, places = np.ogrid[:48, :640]
    network = PatternNetwork(
        ((rows * 7 + units * 13 + rows % 5 * units) % 41 - 20).astype(np.int8),
        ((heads % 3 * 29 + places * 53) % 801 - 400).astype(np.int16),
        np.full((65, 65), 500, np.int16),
    )
    return dataclasses.replace(made_weights(), network=network)
