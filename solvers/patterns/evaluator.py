"""The static evaluation: an estimate of the score, in `DISC`ths of a disc.

This is all that the searches know of the evaluator. They call `evaluate` for a lone board. For
the children of one board they call `new_family` and `set_parent` once, then `evaluate_child`.
"""

from typing import Any, TypeAlias

import numba
import numpy as np
from numba import int64, uint64, void

from othello_env.game.intrinsics import lowest_square, popcount, without_lowest
from othello_env.game.jit import Bitboard, Int, Pointer, kernel
from othello_env.game.memory import shorts_at
from othello_env.game.rules import final_score, legal_moves
from solvers.patterns.access import new_access, set_access
from solvers.patterns.features import (
    INDICES,
    copy_with_new_disc,
    flip_disc,
    new_indices,
    phase_and_mobility,
    set_indices,
    weight_sum,
)
from solvers.patterns.layers import network_value
from solvers.patterns.network import EMPTIES
from solvers.patterns.shapes import DISC, PHASE_ENTRIES, SPREADS
from solvers.patterns.weights import Weights

__all__ = [
    "DISC",
    "EVALUATOR_FIELDS",
    "evaluate",
    "evaluate_child",
    "is_sharp",
    "new_family",
    "point_at",
    "set_parent",
    "spread",
]

Evaluator: TypeAlias = Any
# Addresses. That of the network is 0 where the tables serve alone.
EVALUATOR_FIELDS = np.dtype([(name, np.int64) for name in ("tables", "network", "spreads")])
_EVALUATOR = numba.from_dtype(EVALUATOR_FIELDS)

# Room on the caller's stack for what siblings share.
new_family = new_indices

# An estimate never claims a wipe-out, so a real one always outranks it.
_LIMIT = 63 * DISC
_NETWORK_FROM, _NETWORK_UNTIL = EMPTIES.start, EMPTIES.stop


def point_at(evaluator: Evaluator, weights: Weights, cheap: bool) -> None:
    """Use weights that the caller keeps alive: if `cheap`, only their tables."""
    network = None if cheap else weights.network
    evaluator["tables"] = weights.tables.ctypes.data
    evaluator["network"] = network.memory.ctypes.data if network else 0
    evaluator["spreads"] = (network.spreads if network else weights.midgame_spreads).ctypes.data


@kernel(numba.boolean(_EVALUATOR), inline=True)
def is_sharp(evaluator: Evaluator) -> bool:
    """Whether the static value is good enough, and costly enough, to stand in for more searches."""
    return bool(evaluator.network)


@kernel(int64(_EVALUATOR, int64, int64), inline=True)
def spread(evaluator: Evaluator, empties: Int, depth: Int) -> Int:
    """The standard deviation of a search to `depth` about its shallow predictor."""
    return shorts_at(evaluator.spreads)[SPREADS[1] * empties + depth]


@kernel(int64(_EVALUATOR, INDICES, uint64, uint64, uint64))
def _value(
    evaluator: Evaluator, indices: Pointer, player: Bitboard, opponent: Bitboard, moves: Bitboard
) -> Int:
    waiting, empty = legal_moves(opponent, player, 8), ~(player | opponent)
    if not moves | waiting:
        return DISC * final_score(player, opponent, 8)
    empties = popcount(empty)
    if evaluator.network and _NETWORK_FROM <= empties < _NETWORK_UNTIL:
        access = new_access()
        set_access(access, empty, moves, waiting)
        value = network_value(evaluator.network, empties, indices, access)
    else:
        phase, mover, waiter = phase_and_mobility(empties, moves, waiting)
        table = shorts_at(evaluator.tables + 2 * PHASE_ENTRIES * phase)
        value = weight_sum(table, indices) + table[mover] + table[waiter]
    return max(-_LIMIT, min(value, _LIMIT))


@kernel(int64(_EVALUATOR, uint64, uint64))
def evaluate(evaluator: Evaluator, player: Bitboard, opponent: Bitboard) -> Int:
    """The value for the mover. Exact if the game is over."""
    indices = new_indices()
    set_indices(indices, player, opponent)
    return _value(evaluator, indices, player, opponent, legal_moves(player, opponent, 8))


@kernel(void(INDICES, uint64, uint64), inline=True)
def set_parent(family: Pointer, player: Bitboard, opponent: Bitboard) -> None:
    """Get ready to evaluate a board's children, in which its sides are exchanged."""
    set_indices(family, opponent, player)


@kernel(int64(_EVALUATOR, INDICES, uint64, uint64, uint64, int64, uint64), inline=True)
def evaluate_child(
    evaluator: Evaluator,
    family: Pointer,
    player: Bitboard,
    opponent: Bitboard,
    moves: Bitboard,
    square: Int,
    flipped: Bitboard,
) -> Int:
    """`evaluate` for the board that a move on `square` made, whose legal squares are `moves`."""
    indices = new_indices()
    copy_with_new_disc(indices, family, square)
    while flipped:
        flip_disc(indices, lowest_square(flipped))
        flipped = without_lowest(flipped)
    return _value(evaluator, indices, player, opponent, moves)
