"""Estimates for many positions, on threads that each take their own."""

from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import NDArray

from othello_env.errors import require_int
from othello_env.game.batch import PositionBatch, as_batch
from othello_env.game.boards import BoardsLike
from othello_env.work.executors import open_pool
from solvers.analysis.estimates import estimate
from solvers.analysis.limits import Limits, require_limits
from solvers.analysis.values import appraise
from solvers.endgame.limits import MAX_THREADS
from solvers.patterns.weights import Weights, require_weights

_PARTS_A_THREAD = 8


@dataclass(frozen=True)
class BatchEstimate:
    """What `estimate_batch` found for N positions, in discs for the mover."""

    scores: NDArray[np.float32]  # (N,)
    moves: NDArray[np.int8]  # (N,), the best action found; -1 in a finished game, and at depth 0
    move_scores: NDArray[np.float32] | None  # (N, actions), NaN where illegal; with `all_moves`
    depths: NDArray[np.int8]  # (N,), as `Estimate.depth`
    exact: NDArray[np.bool_]  # (N,), true only for a proof
    nodes: NDArray[np.int64]  # (N,)


def estimate_batch(
    positions: BoardsLike,
    depth: int | None = None,
    *,
    seconds: float | None = None,
    nodes: int | None = None,
    all_moves: bool = False,
    threads: int = 1,
    weights: Weights | None = None,
    exact_at: int | None = None,
    size: int | None = None,
) -> BatchEstimate:
    """`estimate` for each position, with the limits for each, and without the lines of play.

    No result depends on the other positions, nor under a limit by depth or nodes on `threads`.
    An array is of 8x8 boards unless `size` is given.
    """
    batch = as_batch(positions, size)
    limits = require_limits(depth, seconds, nodes, exact_at, all_moves, batch.size)
    threads = require_int("threads", threads, 1, MAX_THREADS)
    given = require_weights(weights, batch.size)

    def answer(part: PositionBatch) -> BatchEstimate:
        if limits.is_depth_alone:
            return _to_a_depth(part, limits, bool(all_moves), given)
        return _one_by_one(part, limits, bool(all_moves), given, exact_at)

    if threads == 1 or len(batch) < 2:
        return answer(batch)
    rows = np.array_split(np.arange(len(batch)), min(len(batch), _PARTS_A_THREAD * threads))
    with open_pool(threads) as pool:
        parts = list(pool.map(answer, [batch[each] for each in rows]))
    columns = [[getattr(part, field.name) for part in parts] for field in fields(BatchEstimate)]
    return BatchEstimate(*(None if each[0] is None else np.concatenate(each) for each in columns))  # type: ignore[arg-type]


def _to_a_depth(
    batch: PositionBatch, limits: Limits, all_moves: bool, weights: Weights
) -> BatchEstimate:
    assert limits.depth is not None
    values = appraise(batch, limits.exact_at, limits.depth, all_moves, weights)
    reach = np.where(values.exact, batch.empties, batch.empties.clip(max=limits.depth))
    return BatchEstimate(
        values.scores,
        values.moves.astype(np.int8),
        values.move_scores if all_moves else None,
        np.where(batch.is_over, 0, reach).astype(np.int8),
        values.exact,
        values.nodes,
    )


def _one_by_one(
    batch: PositionBatch, limits: Limits, all_moves: bool, weights: Weights, exact_at: int | None
) -> BatchEstimate:
    found = [
        estimate(
            position,
            limits.depth,
            seconds=limits.seconds,
            nodes=limits.nodes,
            all_moves=all_moves,
            weights=weights,
            exact_at=exact_at,
        )
        for position in batch
    ]
    move_scores = np.full((len(batch), batch.size**2 + 1), np.nan, np.float32)
    for row, each in zip(move_scores, found, strict=True):
        for action, score in (each.moves or {}).items():
            row[action] = score
    return BatchEstimate(
        np.array([each.score for each in found], np.float32),
        np.array([-1 if each.move is None else each.move for each in found], np.int8),
        move_scores if all_moves else None,
        np.array([each.depth for each in found], np.int8),
        np.array([each.exact for each in found], np.bool_),
        np.array([each.nodes for each in found], np.int64),
    )
