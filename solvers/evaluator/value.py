"""The static evaluation: an estimate of the score, in `DISC`ths of a disc.

This is all that the searches know of the evaluator. They call `evaluate` for a lone board. For
the children of one board they call `new_parent` and `set_parent` once, then `evaluate_child`.
"""

from typing import Any, TypeAlias

import numba
import numpy as np
from numba import int64, uint64, void

from othello_env._compile.intrinsics import lowest_square, popcount, shorts_at, without_lowest
from othello_env._compile.jit import Bitboard, Int, Pointer, kernel
from othello_env.game.frame import (
    FRAME_FIELDS,
    empty_squares,
    final_score,
    frame_of,
    legal_moves,
)
from solvers.evaluator.access import new_access, set_access
from solvers.evaluator.features import (
    FEATURE_ROWS,
    INDICES,
    copy_with_new_disc,
    flip_disc,
    mobility_entries,
    new_indices,
    set_indices,
    weight_sum,
)
from solvers.evaluator.layers import network_value
from solvers.evaluator.network import EMPTIES
from solvers.evaluator.shapes import DISC, PHASE_AT, PHASE_ENTRIES, SPREADS
from solvers.evaluator.weights import Weights

__all__ = [
    "DISC",
    "EVALUATOR_FIELDS",
    "evaluate",
    "evaluate_child",
    "new_parent",
    "point_at",
    "set_parent",
    "spread",
    "uses_network",
]

Evaluator: TypeAlias = Any
EVALUATOR_FIELDS = np.dtype(
    [
        ("frame", FRAME_FIELDS),
        # Addresses. That of the network is 0 where the tables serve alone.
        ("rows", np.int64),
        ("network", np.int64),
        ("spreads", np.int64),
        ("tables", np.int64, (65,)),  # by empties
    ]
)
_EVALUATOR = numba.from_dtype(EVALUATOR_FIELDS)

# Room on the caller's stack for what siblings share.
new_parent = new_indices

_NETWORK_FROM, _NETWORK_UNTIL = EMPTIES.start, EMPTIES.stop


def point_at(evaluator: Evaluator, weights: Weights, cheap: bool) -> None:
    """Use weights that the caller keeps alive: if `cheap`, only their tables."""
    network = None if cheap else weights.network
    evaluator["frame"] = frame_of(weights.size)
    evaluator["rows"] = FEATURE_ROWS[weights.size].ctypes.data
    evaluator["tables"] = weights.tables.ctypes.data + 2 * PHASE_ENTRIES * PHASE_AT[weights.size]
    evaluator["network"] = network.memory.ctypes.data if network else 0
    evaluator["spreads"] = (network.spreads if network else weights.midgame_spreads).ctypes.data


@kernel(numba.boolean(_EVALUATOR), inline=True)
def uses_network(evaluator: Evaluator) -> bool:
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
    waiting, empty = (
        legal_moves(evaluator.frame, opponent, player),
        empty_squares(evaluator.frame, player, opponent),
    )
    if not moves | waiting:
        return DISC * final_score(evaluator.frame, player, opponent)
    empties, sign = popcount(empty), 1
    if not moves:  # the weights know only boards with a move, so the pass is played first
        set_indices(evaluator.rows, indices, opponent, player)
        moves, waiting, sign = waiting, moves, -1
    if evaluator.network and _NETWORK_FROM <= empties < _NETWORK_UNTIL:
        access = new_access()
        set_access(access, empty, moves, waiting)
        value = network_value(evaluator.network, empties, indices, access)
    else:
        next_player, next_opponent = mobility_entries(empties, moves, waiting)
        table = shorts_at(evaluator.tables[np.uint64(empties)])
        value = weight_sum(table, indices) + table[next_player] + table[next_opponent]
    # An estimate never claims a wipe-out, so a real one always outranks it.
    limit = DISC * (evaluator.frame.squares - 1)
    return sign * max(-limit, min(value, limit))


@kernel(int64(_EVALUATOR, uint64, uint64))
def evaluate(evaluator: Evaluator, player: Bitboard, opponent: Bitboard) -> Int:
    """The value for the mover. Exact if the game is over."""
    indices = new_indices()
    set_indices(evaluator.rows, indices, player, opponent)
    return _value(
        evaluator, indices, player, opponent, legal_moves(evaluator.frame, player, opponent)
    )


@kernel(void(_EVALUATOR, INDICES, uint64, uint64), inline=True)
def set_parent(evaluator: Evaluator, parent: Pointer, player: Bitboard, opponent: Bitboard) -> None:
    """Get ready to evaluate a board's children, in which its sides are exchanged."""
    set_indices(evaluator.rows, parent, opponent, player)


@kernel(int64(_EVALUATOR, INDICES, uint64, uint64, uint64, int64, uint64), inline=True)
def evaluate_child(
    evaluator: Evaluator,
    parent: Pointer,
    player: Bitboard,
    opponent: Bitboard,
    moves: Bitboard,
    square: Int,
    flipped: Bitboard,
) -> Int:
    """`evaluate` for the board that a move on `square` made, whose legal squares are `moves`."""
    indices = new_indices()
    copy_with_new_disc(evaluator.rows, indices, parent, square)
    while flipped:
        flip_disc(evaluator.rows, indices, lowest_square(flipped))
        flipped = without_lowest(flipped)
    return _value(evaluator, indices, player, opponent, moves)
