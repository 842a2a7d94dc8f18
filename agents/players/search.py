"""The `search` agent, alpha-beta on the learned patterns, and the `perfect` agent."""

import math
import threading
from collections.abc import Callable
from concurrent import futures
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from othello_env._runtime.executors import open_pool
from othello_env._runtime.threads import no_full_collections
from othello_env.game.batch import PositionBatch
from othello_env.game.position import Position
from othello_env.game.streams import random_below
from othello_env.play.players import Actions, Clock, Player, Turns, practice_turn
from solvers.deepening import Estimate
from solvers.endgame.opening_table import look_up
from solvers.endgame.remembering import RememberingSolver
from solvers.estimates import estimate, estimate_batch, warm_up
from solvers.evaluator.weights import Weights
from solvers.limits import MAX_DEPTH, PLAY_DEPTH, Limit

QUICK_EMPTIES = 16  # solved in milliseconds
# Kept back from a limit for what follows the search, and for a core that is busy elsewhere.
_MARGIN_SHARE, _LEAST_MARGIN, _MOST_MARGIN = 0.1, 0.025, 0.1
_CLOCK_RESERVE = 0.05
# With less time than it takes to start and stop a search, it makes one that is over at once.
_SHORTEST_SEARCH, _HURRIED_DEPTH, _HURRIED_EMPTIES = 0.002, 3, 7
_POLL_SECONDS = 0.01
_NO_LIMIT = Limit()


class SearchPlayer(Player):
    """Searches until the first of its limits and its share of a clock.

    With none of them, it searches to the default depth.
    """

    def __init__(
        self, limit: Limit = _NO_LIMIT, threads: int = 1, weights: Weights | None = None
    ) -> None:
        self._limit, self._threads, self._weights = limit, threads, weights
        self._fixed = Limit(limit.depth or PLAY_DEPTH, exact_at=limit.exact_at)  # with no budget
        if weights is not None:
            self.sizes = (weights.size,)

    def at_depth(self, depth: int, exact: int | None = None) -> "SearchPlayer":
        """The same weights and threads, with no limit but a depth."""
        limit = Limit(min(depth, MAX_DEPTH), exact_at=exact)
        return SearchPlayer(limit, self._threads, self._weights)

    def choose(self, turns: Turns) -> Actions:
        is_watched = turns.clock or turns.stop or turns.on_score
        if not (is_watched or self._limit.has_budget or self._threads > 1):
            # The same moves, without the cost of a call for each.
            return self._moves(turns.positions, self._fixed)
        with no_full_collections:
            return np.array([self._move(each, turns) for each in turns.positions], np.int64)

    def prepare(self, size: int) -> None:
        warm_up(size)
        positions = practice_turn(size).positions
        self._moves(positions, Limit(2, exact_at=0))
        self._moves(positions, Limit(2, exact_at=QUICK_EMPTIES))

    def estimate(
        self,
        position: Position,
        seconds: float | None = None,
        stop: threading.Event | None = None,
        all_moves: bool = False,
        progress: Callable[[Estimate], None] | None = None,
    ) -> Estimate:
        """Search within its depth and nodes, and these `seconds`. A quick search is not stopped."""
        limit = replace(self._limit, seconds=seconds).or_depth(PLAY_DEPTH)
        return estimate(
            position,
            **limit.as_arguments(),
            all_moves=all_moves,
            threads=self._threads,
            weights=self._weights,
            cancel=None if not limit.has_budget and self.is_quick(position) else stop,
            progress=progress,
        )

    def is_quick(self, position: Position) -> bool:
        """Whether a search to its depth is over sooner than anyone could want it stopped."""
        if position.empties <= self._fixed.solves_from(position.size):
            return position.empties <= QUICK_EMPTIES
        return (self._limit.depth or PLAY_DEPTH) <= PLAY_DEPTH

    def _moves(self, positions: PositionBatch, limit: Limit) -> Actions:
        found = estimate_batch(positions, **limit.as_arguments(), weights=self._weights)
        return found.moves.astype(np.int64)

    def _move(self, position: Position, turns: Turns) -> int:
        legal, seconds = position.legal_moves(), self._seconds_for(position, turns.clock)
        if len(legal) == 1 and (seconds is not None or turns.on_score is None):
            return legal[0]
        if seconds is not None and seconds < _SHORTEST_SEARCH:
            depth = min(self._limit.depth or _HURRIED_DEPTH, _HURRIED_DEPTH)
            exact_at = min(self._fixed.solves_from(position.size), _HURRIED_EMPTIES)
            return int(self._moves(PositionBatch([position]), Limit(depth, exact_at=exact_at))[0])
        found = self.estimate(position, seconds, turns.stop)
        if turns.on_score is not None:
            turns.on_score(found.score)
        assert found.move is not None
        return found.move

    def _seconds_for(self, position: Position, clock: Clock | None) -> float | None:
        limits = [] if clock is None else [share_of(clock, position.empties)]
        if (most := self._limit.seconds) is not None:
            margin = min(max(_MARGIN_SHARE * most, _LEAST_MARGIN), _MOST_MARGIN, most / 2)
            limits.append(most - margin)
        return min(limits, default=None)


def share_of(clock: Clock, empties: int) -> float:
    """The seconds for a move: an even share until the solver takes over, which gets four."""
    usable = clock.left - min(_CLOCK_RESERVE, clock.left / 2)
    if usable <= 0:
        return 0.0
    solvable = 22 + math.log(usable / 10, 2.2)
    shares = max(empties - solvable, 0) / 2 + 4
    return min(usable / shares + clock.control.increment, 0.8 * usable)


class PerfectPlayer(Player):
    """Draws evenly among the moves that keep the exact score, and remembers what it has solved."""

    def __init__(self) -> None:
        self._solver = RememberingSolver()

    def choose(self, turns: Turns) -> Actions:
        if (ties := self._best_moves(turns.positions, turns.stop)) is None:
            return SearchPlayer().choose(turns)  # whoever stopped the solve still awaits a move
        best = map(np.flatnonzero, ties)
        drawn = [each[random_below(turns.streams, row, len(each))] for row, each in enumerate(best)]
        if turns.on_score is not None:
            turns.on_score(int(self._solver.scores(turns.positions)[0]))
        return np.array(drawn, np.int64)

    def prepare(self, size: int) -> None:
        SearchPlayer().prepare(size)
        self.choose(practice_turn(size))

    def _best_moves(
        self, positions: PositionBatch, stop: threading.Event | None
    ) -> NDArray[np.bool_] | None:
        """None if it was stopped. A quick solve never is."""
        if stop is None or all(
            each.empties <= QUICK_EMPTIES or look_up(each, all_moves=True) for each in positions
        ):
            return self._solver.best_moves(positions)
        with open_pool(1) as pool:  # leaving it ends the solve
            solving = pool.executor.submit(self._solver.best_moves, positions)
            while not stop.is_set():
                if futures.wait([solving], _POLL_SECONDS).done:
                    return solving.result()
        return None
