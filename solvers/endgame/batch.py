"""Solving many boards, on threads that each take their own."""

import queue
import threading
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from othello_env._compile.jit import prepare
from othello_env._runtime.threads import new_stop_flag, supervise
from othello_env.errors import require_choice
from othello_env.game.batch import PositionBatch, as_batch
from othello_env.game.boards import BoardsLike
from othello_env.game.frame import ACTION_AT, BITS, framed
from othello_env.game.squares import ACTIONS, ILLEGAL_SCORE
from solvers.endgame.drivers import ALGORITHMS, AUTO
from solvers.endgame.entry import LINE, LOWER, MOVE, NODES, SCORE, SIGN, TIES, run_member
from solvers.endgame.opening_table import look_up_rows
from solvers.endgame.workspace import Workspace
from solvers.evaluator.weights import Weights, default_weights, require_weights
from solvers.limits import DEFAULT_MEMORY, require_feasible, require_resources

# The tree grows by about this much with each empty square; 2.2 ** 12 is under a millisecond.
_GROWTH = 2.2
_CHUNK_WORK = _GROWTH**16


@dataclass(frozen=True)
class BatchSolution:
    """The exact results for N boards. With `wld`, scores are -1, 0 or 1."""

    scores: NDArray[np.int8]  # (N,), for the mover
    moves: NDArray[np.int8]  # (N,), a best action, or -1 where the game is over
    move_scores: NDArray[np.int8] | None  # (N, actions), -128 where illegal; with `all_moves`
    nodes: NDArray[np.int64]  # (N,)


def solve_batch(
    boards: BoardsLike,
    all_moves: bool = False,
    *,
    algorithm: str = "auto",
    wld: bool = False,
    threads: int = 1,
    memory: int = DEFAULT_MEMORY,
    timeout: float | None = None,
    force: bool = False,
    cancel: threading.Event | None = None,
    weights: Weights | None = None,
    size: int | None = None,
    book: bool = True,
) -> BatchSolution:
    """Solve a uint64 array of shape (N, 2), the mover's discs first, or a list of positions.

    A board's result does not depend on the others. Every result is exact, so when `timeout`
    seconds run out this raises `TimeoutError`, and once `cancel` is set `CancelledError`.
    The threads share `memory` megabytes. Past 36 empties it needs a `timeout` or `force`.
    An array is of 8x8 boards unless `size` is given. `book` is as in `solve`.

    >>> solve_batch(PositionBatch.initial(2, size=4)).scores.tolist()
    [-10, -10]
    """
    batch = as_batch(boards, size)
    driver = ALGORITHMS.index(require_choice("algorithm", algorithm, ALGORITHMS))
    threads, memory = require_resources(threads, memory)
    weights = require_weights(weights, batch.size)
    question = _Question(driver, SIGN if wld else SCORE, bool(all_moves), book and driver == AUTO)
    return _answer(batch, question, weights, threads, memory, timeout, force, cancel)


def solve_ties(batch: PositionBatch) -> BatchSolution:
    """As with `all_moves`, but any move short of the best may be left at -128, which is quicker."""
    return _answer(batch, _Question(AUTO, TIES, True, True), default_weights(batch.size))


class _Question(NamedTuple):
    driver: int
    goal: int
    all_moves: bool
    book: bool


def _answer(
    batch: PositionBatch,
    question: _Question,
    weights: Weights,
    threads: int = 1,
    memory: int = DEFAULT_MEMORY,
    timeout: float | None = None,
    force: bool = True,
    cancel: threading.Event | None = None,
) -> BatchSolution:
    driver, goal, all_moves, book = question
    boards, bits = framed(batch), BITS[batch.size]
    empties = np.where(batch.is_over, 0, batch.empties)
    require_feasible(int(empties.max(initial=0)), timeout, force)
    listed = look_up_rows(batch, all_moves) if book else {}
    if listed:
        # An empty board is a finished game, which the kernel passes over at once.
        boards[list(listed)] = empties[list(listed)] = 0
    most_empties = int(empties.max(initial=0))

    results = np.full((len(boards), LINE), -1, np.int64)
    move_scores = np.full((len(boards) if all_moves else 0, ACTIONS), ILLEGAL_SCORE, np.int8)
    work = np.cumsum(_GROWTH**empties + 50) // _CHUNK_WORK
    cuts = [0, *(np.flatnonzero(np.diff(work)) + 1).tolist(), len(boards)]
    chunks: queue.SimpleQueue[slice | None] = queue.SimpleQueue()
    threads = min(threads, len(cuts) - 1)
    for chunk in (*map(slice, cuts, cuts[1:]), *[None] * threads):
        chunks.put(chunk)

    stop = new_stop_flag()

    def solve_chunks() -> None:
        workspace = Workspace(most_empties, 1, memory / threads, weights, stop)
        while (rows := chunks.get()) is not None and not stop[0]:
            found = results[rows], move_scores[rows]
            run_member(workspace.solvers, 0, boards[rows], driver, goal, True, *found)

    prepare(run_member)
    if not work.any() and timeout is None:
        solve_chunks()
    else:
        supervise([solve_chunks] * threads, stop, timeout=timeout, cancel=cancel)
    if unsolved := np.count_nonzero(results[:, NODES] < 0):
        raise TimeoutError(f"{unsolved} of {len(boards)} boards were unsolved after {timeout} s")
    for row, known in listed.items():
        results[row, LOWER], results[row, MOVE] = known.score, bits[known.line[0]]
        for move, score in known.moves.items():
            move_scores[row, bits[move]] = np.sign(score) if goal == SIGN else score
    scores = np.sign(results[:, LOWER]) if goal == SIGN else results[:, LOWER]
    return BatchSolution(
        scores.astype(np.int8),
        ACTION_AT[batch.size][results[:, MOVE]].astype(np.int8),
        move_scores.take(bits, axis=1) if all_moves else None,
        results[:, NODES].copy(),
    )
