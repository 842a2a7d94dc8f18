"""The rungs that an estimate climbs: deeper searches, then surer selective solves, then a proof.

A rung is the jobs of a team's threads. Whoever finishes first stops the others. A rung that is
stopped from outside leaves the result of the one before.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from numpy.typing import NDArray

from othello_env.game.batch import PositionBatch
from othello_env.game.frame import ACTION_AT, BITS, framed
from othello_env.game.position import Position
from othello_env.game.squares import ACTIONS
from solvers.endgame.drivers import ONE_PASS
from solvers.endgame.single import Search, Solution
from solvers.endgame.state import EXACT
from solvers.endgame.workspace import Workspace
from solvers.evaluator.weights import Weights
from solvers.limits import DEFAULT_MEMORY
from solvers.midgame.batch import Team
from solvers.midgame.entry import ONE_STEP, remembered_move, search_boards
from solvers.midgame.state import NO_LIMIT

# In discs. A larger swing between two plies is news.
_MOST_TILT = 3.0
# For each thread. The first touch of a huge page cannot be stopped, and a table of many such
# pages makes a short search late.
_MEGABYTES_A_SECOND, _LEAST_MEGABYTES = 128, 8

Jobs = list[Callable[[], None]]
# A board's score, move, every move's score and nodes, as `search_boards` has them.
_Found = tuple[NDArray[np.float32], NDArray[np.int8], NDArray[np.float32], NDArray[np.int64]]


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


def solved(position: Position, solution: Solution, exact: bool = True) -> Estimate:
    """A finished solve, or with `exact` false a selective one, as an estimate."""
    number: Callable[[int], float] = int if exact else float
    moves = solution.moves
    ranked = None if moves is None else _ranked({a: number(moves[a]) for a in moves}, solution.move)
    depth = 0 if position.is_over else position.empties
    score = number(solution.lower)
    return Estimate(score, solution.move, solution.pv, ranked, depth, exact, solution.nodes)


def memory_for(seconds: float | None, threads: int) -> float:
    """The megabytes for the solving rungs of an estimate with that time limit."""
    if seconds is None:
        return DEFAULT_MEMORY
    return min(DEFAULT_MEMORY, threads * max(_LEAST_MEGABYTES, _MEGABYTES_A_SECOND * seconds))


def _ranked(scores: dict[int, float], best: int | None) -> dict[int, float]:
    return dict(sorted(scores.items(), key=lambda item: (-item[1], item[0] != best)))


class Ladder:
    """The searches of one unfinished position. Each starts from what those before it found."""

    def __init__(
        self,
        position: Position,
        all_moves: bool,
        threads: int,
        table_bits: int,
        weights: Weights,
        memory: float,
    ) -> None:
        self._memory = memory
        self._position, self._all_moves, self._weights = position, all_moves, weights
        self._board = framed(PositionBatch([position]))
        self._team = Team(threads, table_bits, weights)
        self.stop = self._team.stop
        self._found = self._blank(all_moves)
        self._depth, self._tilt = 0, 0.0
        self._has_workspace = False
        self._solved: Estimate | None = None
        self.finished_rungs = 0

    @cached_property
    def _workspace(self) -> Workspace:
        threads, empties = len(self._team.searchers), self._position.empties
        return Workspace(empties, threads, self._memory, self._weights, self.stop)

    @property
    def nodes(self) -> int:
        """Those of all rungs so far."""
        return self._team.nodes + (self._workspace.nodes if self._has_workspace else 0)

    def search_to(self, depth: int, threads: int, nodes: int | None) -> Jobs:
        """The rung that searches to a depth, within so many more nodes."""
        searchers, before = self._team.searchers, self._found
        is_next_ply = 0 < self._depth == depth - 1 < self._position.empties - 1
        searchers["node_limit"] = searchers["nodes"] + (nodes or NO_LIMIT) // threads
        self.stop[0] = 0

        def job(member: int) -> None:
            found = before[0].copy(), before[1].copy(), before[2].copy(), before[3].copy()
            if not search_boards(searchers[member:], self._board, depth, ONE_STEP, *found):
                swing = float(found[0][0] - before[0][0]) if is_next_ply else 0.0
                self._found, self._depth, self._tilt, self.stop[0] = found, depth, swing / 2, 1
                self.finished_rungs += 1

        return [partial(job, member) for member in range(threads)]

    def solve_at(self, level: int, threads: int, nodes: int | None) -> Jobs:
        """The rung that solves with the selectivity of a level, within so many more nodes."""
        solvers, last = self._workspace.solvers, self.best(traced=False)
        searchers = solvers["midgame"]
        searchers["node_limit"] = solvers["nodes"] + searchers["nodes"]
        searchers["node_limit"] += (nodes or NO_LIMIT) // threads
        search = Search(self._workspace, self._position, ONE_PASS + level, False, self._all_moves)
        search.start_from(last.score, last.moves or {})
        self._has_workspace, self.stop[0] = True, 0

        def lead() -> None:
            search.run(0)
            if not (solution := search.solution()).stopped:
                self._solved = solved(self._position, solution, level == EXACT)
                self.finished_rungs += 1

        return [lead, *(partial(search.run, member) for member in range(1, threads))]

    def best(self, traced: bool = True) -> Estimate:
        """The result of the highest finished rung."""
        if self._solved is not None:
            return self._solved
        scores, bits, move_scores, _ = self._found
        size = self._position.size
        move = None if bits[0] < 0 else int(ACTION_AT[size][bits[0]])
        moves = None
        if self._all_moves:
            by_action = move_scores[0, BITS[size]].tolist()
            moves = _ranked(
                {a: self._levelled(by_action[a]) for a in self._position.legal_moves()}, move
            )
        line = self._line(move) if traced and move is not None else []
        return Estimate(self._levelled(float(scores[0])), move, line, moves, self._depth, False, 0)

    def _levelled(self, score: float) -> float:
        """Halfway back to the last ply's score, since a search flatters the side that moves last.

        All moves shift alike, so their order is that of the deeper search. A wipe-out stays one.
        """
        most = self._position.size**2
        if not self._tilt or abs(score) == most:
            return score
        shifted = score - min(max(self._tilt, -_MOST_TILT), _MOST_TILT)
        return min(max(shifted, 1.0 - most), most - 1.0)

    def _line(self, move: int) -> list[int]:
        """The table's moves, and where it has none those of a search of two plies."""
        searchers, actions = self._team.searchers[:1].copy(), ACTION_AT[self._position.size]
        line, position = [move], self._position.play(move)
        horizon = self._position.empties - self._depth
        while position.empties > horizon and (legal := position.legal_moves()):
            board = framed(PositionBatch([position]))
            move = int(actions[remembered_move(searchers, *board[0])])
            if move not in legal:
                found = self._blank(False)
                depth = min(2, position.empties - horizon)
                search_boards(searchers, board, depth, ONE_STEP, *found)
                move = int(actions[found[1][0]])
            line.append(move)
            position = position.play(move)
        return line

    @staticmethod
    def _blank(all_moves: bool) -> _Found:
        move_scores = np.full((int(all_moves), ACTIONS), np.nan, np.float32)
        return np.zeros(1, np.float32), np.full(1, -1, np.int8), move_scores, np.zeros(1, np.int64)
