"""The `search` agent: alpha-beta on the learned patterns, and the solver near the end."""

import math

import numpy as np

from othello_env.game.position import Position
from othello_env.play.players import Actions, Player, Turns
from solvers.analysis.values import appraise, move_in_time
from solvers.midgame.estimates import MAX_DEPTH
from solvers.patterns.weights import Weights

DEFAULT_DEPTH = 6


class SearchPlayer(Player):
    """Searches to `depth`, for `seconds` a move, or until the first of both is reached.

    The solver plays from `exact` empties; by default, from where that suits the effort, but from
    no more than `most_exact`. Under a time limit a solve that would overrun is given up.
    """

    _weights: Weights | None = None  # which the first release's pickles lack

    def __init__(
        self,
        depth: int | None,
        seconds: float | None,
        exact: int | None,
        most_exact: int,
        weights: Weights | None = None,
    ) -> None:
        self._seconds, self._weights = seconds, weights
        self._depth = depth or (DEFAULT_DEPTH if seconds is None else MAX_DEPTH)
        self._exact = min(_exact_for(self._depth, seconds), most_exact) if exact is None else exact

    def choose(self, turns: Turns) -> Actions:
        if self._seconds is None:
            return appraise(turns.positions, self._exact, self._depth, weights=self._weights).moves
        return np.array([self._in_time(each, self._seconds) for each in turns.positions], np.int64)

    def _in_time(self, position: Position, seconds: float) -> int:
        legal = position.legal_moves()
        if len(legal) == 1:
            return legal[0]
        return move_in_time(position, self._exact, self._depth, seconds, self._weights)


def _exact_for(depth: int, seconds: float | None) -> int:
    """The empties from which time spent on solving gains more discs than time spent on depth."""
    suited = min(2 * depth + 3, depth + 8)
    return suited if seconds is None else min(suited, int(22 + math.log(seconds, 2.2)))
