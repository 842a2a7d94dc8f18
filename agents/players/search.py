"""The `search` agent: alpha-beta on the learned patterns, and the solver near the end."""

import copy
import math
import threading
from collections.abc import Callable
from typing import Self

import numpy as np

from othello_env._runtime.process_settings import no_full_collections
from othello_env.game.position import Position
from othello_env.play.players import Actions, Clock, Player, Turns
from solvers.deepening import Estimate
from solvers.estimates import estimate, estimate_batch
from solvers.evaluator.weights import Weights
from solvers.limits import MAX_DEPTH, PLAY_DEPTH, Limit

QUICK_EMPTIES = 16  # solved in milliseconds
# Kept back from a limit for what follows the search, and for a core that is busy elsewhere.
_MARGIN_SHARE, _LEAST_MARGIN, _MOST_MARGIN = 0.1, 0.025, 0.1
_CLOCK_RESERVE = 0.05
# With less time than it takes to start and stop a search, it makes one that is over at once.
_SHORTEST_SEARCH, _HURRIED_DEPTH, _HURRIED_EMPTIES = 0.002, 3, 7


class SearchPlayer(Player):
    """Searches until the first of `depth`, `seconds`, `nodes` and its share of a clock.

    With none of them, it searches to the default depth. The solver plays from `exact` empties; by
    default, from where that suits the effort.
    """

    # The first release's pickles lack these.
    _weights: Weights | None = None
    _nodes: int | None = None
    _threads = 1

    def __init__(
        self,
        depth: int | None = None,
        seconds: float | None = None,
        nodes: int | None = None,
        exact: int | None = None,
        threads: int = 1,
        weights: Weights | None = None,
    ) -> None:
        self._depth, self._seconds, self._nodes, self._exact = depth, seconds, nodes, exact
        self._threads, self._weights = threads, weights
        if weights is not None:
            self.sizes = (weights.size,)

    def at_depth(self, depth: int, exact: int | None = None) -> Self:
        """The same weights and threads, with no limit but a depth."""
        other = copy.copy(self)
        other._depth, other._seconds, other._nodes = min(depth, MAX_DEPTH), None, None
        other._exact = exact
        return other

    def choose(self, turns: Turns) -> Actions:
        is_asked_plainly = not (turns.clock or turns.stop or turns.on_score) and self._threads == 1
        if is_asked_plainly and self._seconds is None and self._nodes is None:
            # The same moves, without the cost of a call for each.
            depth, exact_at = self._depth or PLAY_DEPTH, self._exact_at(turns.size)
            found = estimate_batch(turns.positions, depth, exact_at=exact_at, weights=self._weights)
            return found.moves.astype(np.int64)
        with no_full_collections:
            return np.array([self._move(each, turns) for each in turns.positions], np.int64)

    def estimate(
        self,
        position: Position,
        seconds: float | None = None,
        stop: threading.Event | None = None,
        all_moves: bool = False,
        progress: Callable[[Estimate], None] | None = None,
    ) -> Estimate:
        """Search within its depth and nodes, and these `seconds`. A quick search is not stopped."""
        is_open = seconds is not None or self._nodes is not None
        depth = self._depth or (None if is_open else PLAY_DEPTH)
        return estimate(
            position,
            depth,
            seconds=seconds,
            nodes=self._nodes,
            all_moves=all_moves,
            threads=self._threads,
            weights=self._weights,
            exact_at=self._exact,
            cancel=None if not is_open and self.is_quick(position) else stop,
            progress=progress,
        )

    def is_quick(self, position: Position) -> bool:
        """Whether a search to its depth is over sooner than anyone could want it stopped."""
        if position.empties <= self._exact_at(position.size):
            return position.empties <= QUICK_EMPTIES
        return (self._depth or PLAY_DEPTH) <= PLAY_DEPTH

    def _exact_at(self, size: int) -> int:
        """The empties from which a search to its depth is a solve."""
        depth = self._depth or PLAY_DEPTH
        return Limit(depth, exact_at=self._exact).solves_from(size)

    def _move(self, position: Position, turns: Turns) -> int:
        legal, seconds = position.legal_moves(), self._seconds_for(position, turns.clock)
        if len(legal) == 1 and (seconds is not None or turns.on_score is None):
            return legal[0]
        if seconds is not None and seconds < _SHORTEST_SEARCH:
            depth = min(self._depth or _HURRIED_DEPTH, _HURRIED_DEPTH)
            exact_at = min(self._exact_at(position.size), _HURRIED_EMPTIES)
            hurried = estimate_batch([position], depth, exact_at=exact_at, weights=self._weights)
            return int(hurried.moves[0])
        found = self.estimate(position, seconds, turns.stop)
        if turns.on_score is not None:
            turns.on_score(found.score)
        assert found.move is not None
        return found.move

    def _seconds_for(self, position: Position, clock: Clock | None) -> float | None:
        limits = [] if clock is None else [share_of(clock, position.empties)]
        if (most := self._seconds) is not None:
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
