"""Iterative deepening: deeper searches, then surer selective solves, then a proof.

An iteration has a job for each thread, and the first to finish stops the others. An iteration that
is stopped from outside leaves the result of the one before.
"""

import math
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from othello_env._runtime.threads import supervise
from othello_env.game.batch import PositionBatch
from othello_env.game.frame import ACTION_AT, BITS, framed
from othello_env.game.position import Position
from othello_env.game.squares import ACTIONS
from solvers.endgame.drivers import ONE_PASS
from solvers.endgame.selective import is_worth_a_pass
from solvers.endgame.single import Solution, SolverCall
from solvers.endgame.state import EXACT, TUNING
from solvers.endgame.workspace import Workspace
from solvers.evaluator.network import EMPTIES as NETWORK_EMPTIES
from solvers.evaluator.weights import Weights
from solvers.limits import DEFAULT_MEMORY, MAX_DEPTH, Limit
from solvers.midgame.batch import Team, table_bits_for
from solvers.midgame.entry import ONE_STEP, search_boards, table_move
from solvers.midgame.search import first_depth
from solvers.midgame.state import NO_LIMIT

# In discs. A larger change from one depth to the next is a discovery, and not the odd-even effect.
_MAX_ODD_EVEN_SHIFT = 3.0
# By this share a search on the network understates a small lead. It was fitted to the exact scores
# of generated positions with 20 to 26 empties, whose mean error it cuts by a fifth.
_UNDERSTATED = 0.13
# For each thread. The first touch of a huge page cannot be stopped, and a table of many such
# pages makes a short search late.
_MEGABYTES_PER_SECOND, _MIN_MEGABYTES = 128, 8
# After fewer nodes, the next search is too short to repay a thread or to need stopping.
_QUICK_NODES = 1500
# Once a search ends so few empties from the end, a selective solve is as quick and as sure.
_SOLVER_TAKES_OVER = 10
# Kept back from a time limit for stopping and returning: so many seconds, but at most this share.
_RESERVE_SECONDS, _RESERVE_SHARE = 0.01, 0.25

_Jobs: TypeAlias = list[Callable[[], None]]


@dataclass(frozen=True)
class Estimate:
    """What `estimate` found. Scores are final margins for the mover, and whole if `exact`."""

    score: float
    move: int | None  # the best action found; None in a finished game, and at depth 0
    pv: list[int]  # the expected line, passes included; to the end of the game if `exact`
    moves: dict[int, float] | None  # with `all_moves`, each legal action's score, best first
    depth: int  # in discs placed; the number of empties once the search reaches the end
    exact: bool  # true only for a proof
    nodes: int
    seconds: float = 0.0


def as_estimate(position: Position, solution: Solution, exact: bool = True) -> Estimate:
    """A finished solve, or with `exact` false a selective one, as an estimate."""
    number: Callable[[int], float] = int if exact else float
    moves = None
    if solution.moves is not None:
        moves = _ranked({a: number(score) for a, score in solution.moves.items()}, solution.move)
    depth = 0 if position.is_over else position.empties
    score = number(solution.lower)
    return Estimate(score, solution.move, solution.pv, moves, depth, exact, solution.nodes)


def without_odd_even_effect(score: float, change: float, size: int) -> float:
    """A score, moved back by half of the `change` that the search's last ply made.

    A search flatters the side that moves last in it. A wipe-out stays one, and none is made.
    """
    most = size * size
    if not change or abs(score) == most:
        return score
    shift = min(max(change / 2, -_MAX_ODD_EVEN_SHIFT), _MAX_ODD_EVEN_SHIFT)
    return min(max(score - shift, 1.0 - most), most - 1.0)


def corrected(found: Estimate, position: Position, change: float, weights: Weights) -> Estimate:
    """A search's result without its two known biases. The order of the moves is kept.

    `change` is what the last ply did to the score. The other bias is the network's: it hedges each
    value towards zero, and a search averages out the errors but not that.
    """
    if reduce(Position.play, found.pv, position).is_over:  # then the score is a result
        return found
    is_hedged = weights.network is not None and position.empties - found.depth in NETWORK_EMPTIES

    def correct(score: float) -> float:
        score = without_odd_even_effect(score, change, position.size)
        if not is_hedged:
            return score
        return score * (1 + _UNDERSTATED * (1 - (score / position.size**2) ** 4))

    moves = found.moves and {move: correct(score) for move, score in found.moves.items()}
    return replace(found, score=correct(found.score), moves=moves)


class _Found(NamedTuple):
    """The arrays that `search_boards` fills, for one board."""

    scores: NDArray[np.float32]
    moves: NDArray[np.int8]
    move_scores: NDArray[np.float32]
    nodes: NDArray[np.int64]

    @classmethod
    def blank(cls, all_moves: bool) -> "_Found":
        move_scores = np.full((int(all_moves), ACTIONS), np.nan, np.float32)
        return cls(
            np.zeros(1, np.float32), np.full(1, -1, np.int8), move_scores, np.zeros(1, np.int64)
        )

    def copy(self) -> "_Found":
        return _Found(
            self.scores.copy(), self.moves.copy(), self.move_scores.copy(), self.nodes.copy()
        )


class Deepening:
    """The searches of one unfinished position. Each starts from what those before it found."""

    def __init__(
        self, position: Position, limit: Limit, all_moves: bool, threads: int, weights: Weights
    ) -> None:
        self._position, self._limit, self._all_moves = position, limit, all_moves
        self._threads, self._weights = threads, weights
        self._board = framed(PositionBatch([position]))
        depth = MAX_DEPTH if limit.depth is None else int(limit.depth)
        self._team = Team(threads, table_bits_for(depth, limit.seconds, limit.nodes), weights)
        self._workspace: Workspace | None = None
        self._found = _Found.blank(all_moves)
        self._depth, self._last_change = 0, 0.0
        self._solved: Estimate | None = None  # by the last pass of the solver
        self._trusts_solver = False
        self.finished_iterations = 0

    @property
    def nodes(self) -> int:
        """The nodes of all iterations so far."""
        return self._team.nodes + (self._workspace.nodes if self._workspace else 0)

    def run(self, began: float, cancel: threading.Event | None) -> Iterator[None]:
        """Iterate while the limit lasts, and yield after each iteration. The first always ends."""
        seconds = float(self._limit.seconds or math.inf)
        deadline = began + seconds - min(_RESERVE_SECONDS, _RESERVE_SHARE * seconds)
        for iteration in self._iterations():
            finished, time_left = self.finished_iterations, deadline - time.perf_counter()
            nodes_left = int(self._limit.nodes or NO_LIMIT) - self.nodes
            if not finished:
                iteration(1, NO_LIMIT)[0]()
            elif time_left <= 0 or nodes_left <= 0 or (cancel is not None and cancel.is_set()):
                return
            elif self.nodes < _QUICK_NODES and iteration.func == self._search_jobs:
                iteration(1, nodes_left)[0]()
            else:
                jobs = iteration(self._threads, nodes_left)
                supervise(jobs, self._team.stop, timeout=time_left, cancel=cancel)
            if self.finished_iterations == finished:
                return
            yield

    def best(self, with_line: bool = True) -> Estimate:
        """The surest result of the finished iterations."""
        if self._solved is not None and self._trusts_solver:
            return self._solved
        size, found = self._position.size, self._found
        move = None if found.moves[0] < 0 else int(ACTION_AT[size][found.moves[0]])
        moves = None
        if self._all_moves:
            scores = found.move_scores[0, BITS[size]].tolist()
            moves = _ranked({a: scores[a] for a in self._position.legal_moves()}, move)
        line = self._line(move) if with_line and move is not None else []
        result = Estimate(float(found.scores[0]), move, line, moves, self._depth, False, 0)
        if self._limit.depth is not None:
            return result
        return corrected(result, self._position, self._last_change, self._weights)

    def _iterations(self) -> Iterator["partial[_Jobs]"]:
        """To a given depth two plies at a time, which is quickest; else one, which wastes least."""
        position, empties = self._position, self._position.empties
        solves = empties <= self._limit.solves_from(position.size)
        if self._limit.depth is None:
            depths = range(1, empties + 1)
        else:
            last = min(int(self._limit.depth), empties)
            own_ply = int(self._all_moves and not position.must_pass)
            depths = range(first_depth(last - own_ply) + own_ply, last + 1, 2)
        for depth in depths:
            yield partial(self._search_jobs, depth)
            if solves and empties - depth <= _SOLVER_TAKES_OVER:
                break
        if solves:
            for level in range(EXACT):
                if is_worth_a_pass(level, empties, TUNING[position.size].passes_from):
                    yield partial(self._solve_jobs, level)
            yield partial(self._solve_jobs, EXACT)

    def _search_jobs(self, depth: int, threads: int, nodes: int) -> _Jobs:
        """Search to a depth, within so many more nodes."""
        searchers, stop, before = self._team.searchers, self._team.stop, self._found
        is_next_ply = 0 < self._depth == depth - 1 and depth < self._position.empties
        searchers["node_limit"] = searchers["nodes"] + nodes // threads
        stop[0] = 0

        def job(member: int) -> None:
            found = before.copy()
            was_stopped = search_boards(searchers[member:], self._board, depth, ONE_STEP, *found)
            if not was_stopped:
                change = float(found.scores[0] - before.scores[0]) if is_next_ply else 0.0
                self._found, self._depth, self._last_change, stop[0] = found, depth, change, 1
                self.finished_iterations += 1

        return [partial(job, member) for member in range(threads)]

    def _solve_jobs(self, level: int, threads: int, nodes: int) -> _Jobs:
        """Solve with the selectivity of a level, within so many more nodes."""
        self._workspace = workspace = self._workspace or self._new_workspace()
        solvers, last = workspace.solvers, self._solved or self.best(with_line=False)
        searchers = solvers["midgame"]
        searchers["node_limit"] = solvers["nodes"] + searchers["nodes"] + nodes // threads
        search = SolverCall(workspace, self._position, ONE_PASS + level, False, self._all_moves)
        search.start_from(last.score, last.moves or {})
        self._team.stop[0] = 0

        # The first pass errs a fifth more than a search on the network that ends as late as this.
        is_late = self._position.empties - self._depth <= _SOLVER_TAKES_OVER
        is_search_surer = is_late and self._weights.network is not None

        def lead() -> None:
            search.run(0)
            solution = search.solution()
            if not solution.stopped:
                self._solved = as_estimate(self._position, solution, level == EXACT)
                self._trusts_solver = level > 0 or not is_search_surer
                self.finished_iterations += 1

        return [lead, *(partial(search.run, member) for member in range(1, threads))]

    def _new_workspace(self) -> Workspace:
        memory: float = DEFAULT_MEMORY
        if self._limit.seconds is not None:
            per_thread = max(_MIN_MEGABYTES, _MEGABYTES_PER_SECOND * self._limit.seconds)
            memory = min(memory, self._threads * per_thread)
        empties = self._position.empties
        return Workspace(empties, self._threads, memory, self._weights, self._team.stop)

    def _line(self, move: int) -> list[int]:
        """The table's moves, and where it has none those of a search of two plies."""
        searchers, actions = self._team.searchers[:1].copy(), ACTION_AT[self._position.size]
        line, position = [move], self._position.play(move)
        horizon = self._position.empties - self._depth
        while position.empties > horizon and (legal := position.legal_moves()):
            board = framed(PositionBatch([position]))
            move = int(actions[table_move(searchers, *board[0])])
            if move not in legal:
                found = _Found.blank(False)
                depth = min(2, position.empties - horizon)
                search_boards(searchers, board, depth, ONE_STEP, *found)
                move = int(actions[found.moves[0]])
            line.append(move)
            position = position.play(move)
        return line


def _ranked(scores: dict[int, float], best: int | None) -> dict[int, float]:
    return dict(sorted(scores.items(), key=lambda item: (-item[1], item[0] != best)))
