"""Solving many boards, on threads that each take their own."""

import queue
import threading
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from othello_env.errors import require_choice
from othello_env.game.boards import BoardsLike, as_boards, empties_of, finished
from othello_env.game.jit import prepare
from othello_env.game.squares import ACTIONS, ILLEGAL_SCORE
from othello_env.work.stopping import new_stop_flag, supervise
from solvers.endgame.drivers import ALGORITHMS
from solvers.endgame.entry import LINE, LOWER, MOVE, NODES, run_member
from solvers.endgame.limits import DEFAULT_MEMORY, require_feasible, require_resources
from solvers.endgame.workspace import Workspace
from solvers.patterns.weights import Weights

# The tree grows by about this much with each empty square; 2.2 ** 12 is under a millisecond.
_GROWTH = 2.2
_CHUNK_WORK = _GROWTH**16


@dataclass(frozen=True)
class BatchSolution:
    """The exact results for N boards. With `wld`, scores are -1, 0 or 1."""

    scores: NDArray[np.int8]  # (N,), for the mover
    moves: NDArray[np.int8]  # (N,), a best action, or -1 where the game is over
    move_scores: NDArray[np.int8] | None  # (N, 65), -128 where illegal; with `all_moves`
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
) -> BatchSolution:
    """Solve a uint64 array of shape (N, 2), the mover's discs first, or a list of positions.

    A board's result does not depend on the others. Every result is exact, so when `timeout`
    seconds run out this raises `TimeoutError`, and once `cancel` is set `CancelledError`.
    The threads share `memory` megabytes. Past 36 empties it needs a `timeout` or `force`.
    """
    boards = as_boards(boards)
    driver = ALGORITHMS.index(require_choice("algorithm", algorithm, ALGORITHMS))
    threads, memory = require_resources(threads, memory)
    empties = np.where(finished(boards, 8), 0, empties_of(boards, 8))
    most_empties = int(empties.max(initial=0))
    require_feasible(most_empties, timeout, force)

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
            run_member(
                workspace.solvers,
                0,
                boards[rows],
                driver,
                bool(wld),
                True,
                results[rows],
                move_scores[rows],
            )

    prepare(run_member)
    if not work.any() and timeout is None:
        solve_chunks()
    else:
        supervise([solve_chunks] * threads, stop, timeout=timeout, cancel=cancel)
    if unsolved := np.count_nonzero(results[:, NODES] < 0):
        raise TimeoutError(f"{unsolved} of {len(boards)} boards were unsolved after {timeout} s")
    scores = np.sign(results[:, LOWER]) if wld else results[:, LOWER]
    return BatchSolution(
        scores.astype(np.int8),
        results[:, MOVE].astype(np.int8),
        move_scores if all_moves else None,
        results[:, NODES].copy(),
    )
