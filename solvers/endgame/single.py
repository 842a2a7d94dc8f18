"""Solving one position, with its principal variation, on a team of threads."""

import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from othello_env._compile.jit import prepare
from othello_env._runtime.threads import new_stop_flag, supervise
from othello_env.errors import require_choice
from othello_env.game.batch import PositionBatch
from othello_env.game.frame import ACTION_AT, BITS, framed
from othello_env.game.position import Position, as_position
from othello_env.game.squares import ACTIONS, ILLEGAL_SCORE
from solvers.endgame import entry
from solvers.endgame.drivers import ALGORITHMS, AUTO
from solvers.endgame.opening_table import look_up
from solvers.endgame.workspace import Workspace
from solvers.evaluator.weights import Weights, require_weights
from solvers.limits import DEFAULT_MEMORY, require_feasible, require_resources

# Up to here a search takes milliseconds: too little to repay a thread, or to need stopping.
QUICK_EMPTIES = 15
_of_thread = threading.local()


@dataclass(frozen=True)
class Solution:
    """What `solve` proved. Moves are actions: squares, or `size * size` for the pass."""

    score: int | None  # for the side to move; -1, 0 or 1 with `wld`; None if stopped before
    move: int | None  # a best move; if stopped, the best so far, which reaches `lower`
    pv: list[int]  # best play to the end of the game, passes included; cut short if stopped
    nodes: int
    seconds: float
    lower: int  # proved bounds on the score in discs
    upper: int
    stopped: bool  # whether time ran out before all that was asked was done
    moves: dict[int, int] | None = None  # with `all_moves`, the score of each move solved
    # With `mtdf` and `pvs`: the nodes to win, draw or loss, and those from there on.
    stage_nodes: tuple[int, int] | None = None

    @property
    def exact(self) -> bool:
        """Whether the score is known to the disc."""
        return self.lower == self.upper


class SolveInterrupted(KeyboardInterrupt):
    """Ctrl-C during `solve`. `solution` holds what had been proved."""

    def __init__(self, solution: Solution) -> None:
        super().__init__(f"the score lies from {solution.lower:+} to {solution.upper:+}")
        self.solution = solution

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.solution,)


def solve(
    position: Position | str,
    algorithm: str = "auto",
    *,
    wld: bool = False,
    all_moves: bool = False,
    threads: int = 1,
    timeout: float | None = None,
    memory: int = DEFAULT_MEMORY,
    force: bool = False,
    progress: Callable[[int, int, int], None] | None = None,
    cancel: threading.Event | None = None,
    weights: Weights | None = None,
    book: bool = True,
) -> Solution:
    """Find the exact score of a position, or with `wld` only its sign.

    `auto` is the fastest algorithm; `mtdf` and `pvs` are the published drivers. After `timeout`
    seconds the result is `stopped` and holds the bounds proved; past 36 empties a timeout or
    `force` is required. The tables take at most `memory` megabytes. A long search calls
    `progress(nodes, lower, upper)` now and then, and raises `CancelledError` once `cancel` is set.
    `weights` change the order of search, never a score. The first moves of 6x6 are looked up in
    the opening table, unless `book` is false.

    >>> solve(Position.initial(4), all_moves=True).moves
    {1: -10, 4: -10, 11: -10, 14: -10}
    """
    position = as_position(position)
    driver = ALGORITHMS.index(require_choice("algorithm", algorithm, ALGORITHMS))
    threads, memory = require_resources(threads, memory)
    empties = 0 if position.is_over else position.empties
    require_feasible(empties, timeout, force)
    weights = require_weights(weights, position.size)
    if book and driver == AUTO and (known := _from_book(position, bool(wld), bool(all_moves))):
        return known
    prepare(entry.run_member)

    question = position, driver, bool(wld), bool(all_moves)
    is_quick = empties <= QUICK_EMPTIES
    if is_quick and timeout is None:
        search = SolverCall(_quick_workspace(weights), *question)
        search.run(0, afresh=True)
        return search.solution()

    threads = 1 if is_quick else threads
    workspace = Workspace(empties, threads, memory, weights, new_stop_flag())
    search = SolverCall(workspace, *question)
    try:
        supervise(
            [partial(search.run, member, is_quick) for member in range(threads)],
            workspace.stop,
            timeout=timeout,
            cancel=cancel,
            on_poll=None if progress is None else lambda: progress(*search.standing()),
        )
    except KeyboardInterrupt:
        raise SolveInterrupted(search.solution()) from None
    return search.solution()


def _quick_workspace(weights: Weights) -> Workspace:
    """The thread's own, of under a megabyte: making one is most of a small solve's time."""
    workspace: Workspace | None = getattr(_of_thread, "workspace", None)
    if workspace is None or workspace.weights is not weights:
        workspace = Workspace(QUICK_EMPTIES, 1, DEFAULT_MEMORY, weights, new_stop_flag())
        _of_thread.workspace = workspace
    workspace.restart()
    return workspace


def _from_book(position: Position, wld: bool, all_moves: bool) -> Solution | None:
    began = time.perf_counter()
    if (known := look_up(position, all_moves)) is None:
        return None
    stated = (lambda score: int(np.sign(score))) if wld else int
    moves = {move: stated(score) for move, score in known.moves.items()} if all_moves else None
    score, seconds = known.score, time.perf_counter() - began
    return Solution(
        stated(score), known.line[0], known.line, 1, seconds, score, score, False, moves
    )


class SolverCall:
    """The arrays of one call into the kernel, and their meaning."""

    def __init__(
        self, workspace: Workspace, position: Position, driver: int, wld: bool, all_moves: bool
    ) -> None:
        self._workspace, self._driver, self._wld = workspace, driver, wld
        self._board, self._size = framed(PositionBatch([position])), position.size
        self._results = np.full((1, entry.LINE + entry.LONGEST_LINE), -1, np.int64)
        self._results[0, [entry.LOWER, entry.UPPER]] = self._widest = (
            -(position.size**2),
            position.size**2,
        )
        self._move_scores = np.full((int(all_moves), ACTIONS), ILLEGAL_SCORE, np.int8)
        self._began = time.perf_counter()

    def start_from(self, score: float, moves: Mapping[int, float]) -> None:
        """Give a single pass its first guesses."""
        self._results[0, entry.LOWER] = 2 * round(score / 2)
        for action, guess in moves.items():
            self._move_scores[0, BITS[self._size][action]] = 2 * round(guess / 2)

    def run(self, member: int, afresh: bool = False) -> None:
        """Search as one of the team; if `afresh`, from cleared tables."""
        try:
            entry.run_member(
                self._workspace.solvers,
                member,
                self._board,
                self._driver,
                entry.SIGN if self._wld else entry.SCORE,
                afresh,
                self._results,
                self._move_scores,
            )
        finally:
            self._workspace.stop[0] = 1

    def standing(self) -> tuple[int, int, int]:
        """The nodes so far, and the bounds of the position unless its children are being solved."""
        leader = self._workspace.solvers[0]
        bounds = self._widest if len(self._move_scores) else (leader["lower"], leader["upper"])
        return self._workspace.nodes, int(bounds[0]), int(bounds[1])

    def solution(self) -> Solution:
        lower, upper, _, counted, first_stage = self._results[0, : entry.LINE].tolist()
        actions = ACTION_AT[self._size]
        move = int(actions[self._results[0, entry.MOVE]])
        line = actions[self._results[0, entry.LINE :]].tolist()
        least, most = (int(np.sign(bound)) if self._wld else bound for bound in (lower, upper))
        nodes = max(self._workspace.nodes, 1)
        moves = None
        if len(self._move_scores):
            scores = enumerate(self._move_scores[0, BITS[self._size]].tolist())
            moves = {action: score for action, score in scores if score != ILLEGAL_SCORE}
        stopped = counted < 0
        return Solution(
            score=least if least == most else None,
            move=move if move >= 0 else None,
            pv=line[: line.index(-1)],
            nodes=nodes,
            seconds=time.perf_counter() - self._began,
            lower=lower,
            upper=upper,
            stopped=stopped,
            moves=moves,
            stage_nodes=None
            if self._driver == AUTO or stopped
            else (first_stage, nodes - first_stage),
        )
