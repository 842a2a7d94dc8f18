"""The value of any position, within a depth, a time or a number of nodes."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import CancelledError
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from othello_env._runtime.executors import open_pool
from othello_env.errors import InputError, require_int
from othello_env.game.batch import PositionBatch, as_batch
from othello_env.game.boards import BoardsLike
from othello_env.game.position import Position, as_position
from solvers.deepening import Deepening, Estimate, as_estimate
from solvers.endgame.batch import solve_batch
from solvers.endgame.opening_table import look_up
from solvers.endgame.single import QUICK_EMPTIES, solve
from solvers.evaluator.weights import Weights, require_weights
from solvers.limits import ESTIMATE_DEPTH, MAX_THREADS, Limit
from solvers.midgame.batch import search_to_depth
from solvers.results import BatchEstimate, ScoredPositions, as_floats

# A solve of so many empties takes less time than any search could save.
_AT_ONCE_EMPTIES = 10
_PARTS_PER_THREAD = 8

_warm_sizes: set[int] = set()


class EstimateInterrupted(KeyboardInterrupt):
    """Ctrl-C during `estimate`. `estimate` holds the last finished depth."""

    def __init__(self, estimate: Estimate) -> None:
        super().__init__(f"depth {estimate.depth} gave {estimate.score:+.1f}")
        self.estimate = estimate

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.estimate,)


def estimate(
    position: Position | str,
    depth: int | None = None,
    *,
    seconds: float | None = None,
    nodes: int | None = None,
    all_moves: bool = False,
    threads: int = 1,
    weights: Weights | None = None,
    exact_at: int | None = None,
    cancel: threading.Event | None = None,
    progress: Callable[[Estimate], None] | None = None,
) -> Estimate:
    """Search ever deeper until the first limit, or with none to depth 12. Depth 0 is static.

    As the limits allow, the search turns to selective and then to exact solving. With a depth,
    that is from `exact_at` empties: by default about eight more than the depth, and with 0 never.
    A limit by depth or nodes repeats exactly on one thread. `progress` is given each finished
    depth. Once `cancel` is set the last of them is returned, and Ctrl-C raises it as
    `EstimateInterrupted`. The first call in a process loads the kernels before its clock starts.

    >>> found = estimate(Position.initial().play("f5"), depth=6, all_moves=True)
    >>> found.depth, found.exact, len(found.moves)
    (6, False, 3)
    """
    position, all_moves = as_position(position), bool(all_moves)
    limit = _require_limit(Limit(depth, seconds, nodes, exact_at), all_moves)
    threads = require_int("threads", threads, 1, MAX_THREADS)
    weights = require_weights(weights, position.size)
    if seconds is not None:
        warm_up(position.size)
        if weights.network is not None:
            _ = weights.network.memory  # which is laid out on first use
    began = time.perf_counter()

    is_watched = cancel is not None or progress is not None
    if _goes_straight_to_the_solver(position, limit, all_moves, is_watched):
        solution = solve(position, all_moves=all_moves, threads=threads, weights=weights)
        result = replace(as_estimate(position, solution), seconds=time.perf_counter() - began)
        if progress is not None:
            progress(result)
        return result

    search = Deepening(position, limit, all_moves, threads, weights)

    def result_so_far() -> Estimate:
        return replace(search.best(), nodes=search.nodes, seconds=time.perf_counter() - began)

    try:
        for _ in search.run(began, cancel):
            if progress is not None:
                progress(result_so_far())
    except CancelledError:
        if cancel is None or not cancel.is_set():
            raise
    except KeyboardInterrupt:
        if search.finished_iterations:
            raise EstimateInterrupted(result_so_far()) from None
        raise
    return result_so_far()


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

    >>> estimate_batch(PositionBatch.initial(100), depth=2).scores.shape
    (100,)
    """
    batch, all_moves = as_batch(positions, size), bool(all_moves)
    limit = _require_limit(Limit(depth, seconds, nodes, exact_at), all_moves)
    threads = require_int("threads", threads, 1, MAX_THREADS)
    checked_weights = require_weights(weights, batch.size)
    actions = batch.size**2 + 1
    found = BatchEstimate(
        scores=np.empty(len(batch), np.float32),
        moves=np.empty(len(batch), np.int8),
        move_scores=np.full((len(batch), actions), np.nan, np.float32) if all_moves else None,
        depths=np.empty(len(batch), np.int8),
        exact=np.empty(len(batch), np.bool_),
        nodes=np.empty(len(batch), np.int64),
    )

    def fill(rows: NDArray[np.intp]) -> None:
        if limit.has_budget:
            _fill_one_by_one(found, batch, rows, limit, checked_weights)
        else:
            _fill_together(found, batch, rows, limit, checked_weights)

    every_row = np.arange(len(batch))
    if threads == 1 or len(batch) < 2:
        fill(every_row)
    else:
        parts = np.array_split(every_row, min(len(batch), _PARTS_PER_THREAD * threads))
        with open_pool(threads) as pool:
            list(pool.map(fill, parts))
    return found


def score_moves(
    positions: PositionBatch, limit: Limit, weights: Weights | None = None
) -> ScoredPositions:
    """Every move's score: solved where the limit allows, and estimated elsewhere."""
    found = estimate_batch(positions, **limit.as_arguments(), all_moves=True, weights=weights)
    assert found.move_scores is not None
    return ScoredPositions(positions, found.scores, found.move_scores, found.exact)


def warm_up(size: int = 8) -> None:
    """Load or compile all that `estimate` runs on a board, so that no clock pays for it."""
    if size not in _warm_sizes:
        position = Position.initial(size)
        estimate(position, 4, exact_at=0, all_moves=True)
        look_up(position)
        while position.empties > _AT_ONCE_EMPTIES + 1 and not position.is_over:
            position = position.play(position.legal_moves()[-1])
        estimate(position, nodes=10**6)
        solve(position)
        _warm_sizes.add(size)


def _require_limit(limit: Limit, all_moves: bool) -> Limit:
    if all_moves and limit.depth == 0:
        raise InputError("depth 0 is the static value, which scores no move; all_moves needs 1")
    return limit.or_depth(ESTIMATE_DEPTH)


def _goes_straight_to_the_solver(
    position: Position, limit: Limit, all_moves: bool, is_watched: bool
) -> bool:
    if position.is_over:
        return True
    if position.empties > limit.solves_from(position.size):
        return False
    # A longer solve may be interrupted, and must then have a finished depth behind it.
    if not limit.has_budget and not is_watched and position.empties <= QUICK_EMPTIES:
        return True
    if position.empties <= _AT_ONCE_EMPTIES and limit.nodes is None:
        return True
    return look_up(position, all_moves) is not None


def _fill_together(
    found: BatchEstimate,
    batch: PositionBatch,
    rows: NDArray[np.intp],
    limit: Limit,
    weights: Weights,
) -> None:
    """Solve the late rows in one call, and search the others to the depth in another."""
    assert limit.depth is not None
    part, all_moves = batch[rows], found.move_scores is not None
    empties = np.where(part.is_over, 0, part.empties)
    found.exact[rows] = is_late = empties <= limit.solves_from(batch.size)
    late, early = rows[is_late], rows[~is_late]
    if len(late):
        solved = solve_batch(batch[late], all_moves, weights=weights)
        found.scores[late], found.moves[late] = solved.scores, solved.moves
        found.depths[late], found.nodes[late] = empties[is_late], solved.nodes
        if found.move_scores is not None and solved.move_scores is not None:
            found.move_scores[late] = as_floats(solved.move_scores)
    if len(early):
        searched = search_to_depth(batch[early], int(limit.depth), weights, all_moves)
        found.scores[early], found.moves[early] = searched.scores, searched.moves
        found.depths[early], found.nodes[early] = searched.depths, searched.nodes
        if found.move_scores is not None:
            found.move_scores[early] = searched.move_scores


def _fill_one_by_one(
    found: BatchEstimate,
    batch: PositionBatch,
    rows: NDArray[np.intp],
    limit: Limit,
    weights: Weights,
) -> None:
    all_moves = found.move_scores is not None
    for row in rows.tolist():
        one = estimate(batch[row], **limit.as_arguments(), all_moves=all_moves, weights=weights)
        found.scores[row], found.moves[row] = one.score, -1 if one.move is None else one.move
        found.depths[row], found.exact[row], found.nodes[row] = one.depth, one.exact, one.nodes
        if found.move_scores is not None and one.moves:
            found.move_scores[row, list(one.moves)] = list(one.moves.values())
