"""The value of any position, within a depth, a time or a number of nodes."""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from dataclasses import dataclass, fields, replace
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from othello_env._runtime.executors import open_pool
from othello_env._runtime.threads import supervise
from othello_env.errors import require_int
from othello_env.game.batch import PositionBatch, as_batch
from othello_env.game.boards import BoardsLike
from othello_env.game.position import Position, as_position
from solvers.deepening import Estimate, Jobs, Ladder, memory_for, solved
from solvers.endgame.opening_table import look_up
from solvers.endgame.selective import is_worth_a_pass
from solvers.endgame.single import QUICK_EMPTIES, solve
from solvers.endgame.state import EXACT, TUNING
from solvers.evaluator.weights import Weights, require_weights
from solvers.limits import MAX_THREADS, Limits, require_limits
from solvers.midgame.batch import MAX_DEPTH, table_bits_for
from solvers.midgame.search import first_depth
from solvers.results import appraise

# A solve of so many empties takes less time than any search could save.
_AT_ONCE_EMPTIES = 10
# After fewer nodes, the next rung is too short to repay a thread or to need stopping.
_QUICK_NODES = 1500
# Once a search ends so few empties from the end, a selective solve is as quick and as sure.
_HANDED_OVER_AT = 10
# Kept back from a time limit for stopping and returning: so many seconds, but at most this share.
_RESERVE_SECONDS, _RESERVE_SHARE = 0.01, 0.25

_Rung: TypeAlias = "partial[Jobs]"  # given the threads, and the nodes that are left
_warm: set[int] = set()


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
    """
    position = as_position(position)
    limits = require_limits(depth, seconds, nodes, exact_at, all_moves, position.size)
    threads = require_int("threads", threads, 1, MAX_THREADS)
    weights = require_weights(weights, position.size)
    if seconds is not None:
        warm_up(position.size)
    began = time.perf_counter()

    is_watched = cancel is not None or progress is not None
    if _goes_straight_to_the_solver(position, limits, bool(all_moves), is_watched):
        solution = solve(position, all_moves=all_moves, threads=threads, weights=weights)
        result = replace(solved(position, solution), seconds=time.perf_counter() - began)
        if progress is not None:
            progress(result)
        return result

    depth = MAX_DEPTH if limits.depth is None else limits.depth
    table_bits = table_bits_for(depth, limits.seconds, limits.nodes)
    memory = memory_for(limits.seconds, threads)
    ladder = Ladder(position, bool(all_moves), threads, table_bits, weights, memory)

    def standing() -> Estimate:
        return replace(ladder.best(), nodes=ladder.nodes, seconds=time.perf_counter() - began)

    try:
        rungs = _rungs(ladder, position, limits, bool(all_moves))
        for _ in _climb(ladder, rungs, limits, threads, began, cancel):
            if progress is not None:
                progress(standing())
    except CancelledError:
        if cancel is None or not cancel.is_set():
            raise
    except KeyboardInterrupt:
        if ladder.finished_rungs:
            raise EstimateInterrupted(standing()) from None
        raise
    return standing()


def warm_up(size: int = 8) -> None:
    """Load or compile all that `estimate` runs on a board, so that no clock pays for it."""
    if size not in _warm:
        position = Position.initial(size)
        estimate(position, 4, exact_at=0, all_moves=True)
        look_up(position)
        while position.empties > _AT_ONCE_EMPTIES + 1 and not position.is_over:
            position = position.play(position.legal_moves()[-1])
        estimate(position, nodes=10**6)
        solve(position)
        _warm.add(size)


def _goes_straight_to_the_solver(
    position: Position, limits: Limits, all_moves: bool, is_watched: bool
) -> bool:
    if position.is_over:
        return True
    if position.empties > limits.exact_at:
        return False
    # A longer solve may be interrupted, and must then have a finished depth behind it.
    if limits.is_depth_alone and not is_watched and position.empties <= QUICK_EMPTIES:
        return True
    quick = position.empties <= _AT_ONCE_EMPTIES and limits.nodes is None
    return quick or look_up(position, all_moves) is not None


def _rungs(ladder: Ladder, position: Position, limits: Limits, all_moves: bool) -> Iterator[_Rung]:
    """To a given depth two plies at a time, which is quickest; else one, which wastes least."""
    empties = position.empties
    solves = empties <= limits.exact_at
    if limits.depth is None:
        depths = range(1, empties + 1)
    else:
        last, own_ply = min(limits.depth, empties), all_moves and not position.must_pass
        depths = range(first_depth(last - own_ply) + own_ply, last + 1, 2)
    for depth in depths:
        yield partial(ladder.search_to, depth)
        if solves and empties - depth <= _HANDED_OVER_AT:
            break
    if solves:
        for level in range(EXACT + 1):
            if level == EXACT or is_worth_a_pass(level, empties, TUNING[position.size].passes_from):
                yield partial(ladder.solve_at, level)


def _climb(
    ladder: Ladder,
    rungs: Iterator[_Rung],
    limits: Limits,
    threads: int,
    began: float,
    cancel: threading.Event | None,
) -> Iterator[None]:
    """Run the rungs while the limits last, and yield after each. The first always finishes."""
    seconds = limits.seconds or float("inf")
    deadline = began + seconds - min(_RESERVE_SECONDS, _RESERVE_SHARE * seconds)
    for rung in rungs:
        before, left = ladder.finished_rungs, deadline - time.perf_counter()
        nodes = None if limits.nodes is None else limits.nodes - ladder.nodes
        spent = left <= 0 or (nodes is not None and nodes <= 0) or (cancel and cancel.is_set())
        if before and spent:
            return
        if not before:
            rung(1, None)[0]()
        elif ladder.nodes < _QUICK_NODES and rung.func == ladder.search_to:
            rung(1, nodes)[0]()
        else:
            supervise(rung(threads, nodes), ladder.stop, timeout=left, cancel=cancel)
        if ladder.finished_rungs == before:
            return
        yield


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
