"""The `search` agent: alpha-beta on the learned patterns, and the solver near the end."""

import math

import numpy as np

from othello_env.game.boards import empties_of
from othello_env.game.position import Position
from othello_env.play.players import Actions, Turns
from solvers.endgame.batch import solve_batch
from solvers.endgame.single import solve
from solvers.midgame.estimates import MAX_DEPTH, estimate_batch

DEFAULT_DEPTH = 6


class SearchPlayer:
    """Searches to `depth`, for `seconds` a move, or until the first of both is reached.

    The solver plays from `exact` empties; by default, from where that suits the effort, but from
    no more than `most_exact`. Under a time limit a solve that would overrun is given up.
    """

    def __init__(
        self, depth: int | None, seconds: float | None, exact: int | None, most_exact: int
    ) -> None:
        self._seconds = seconds
        self._depth = depth or (DEFAULT_DEPTH if seconds is None else MAX_DEPTH)
        self._exact = min(_exact_for(self._depth, seconds), most_exact) if exact is None else exact

    def choose(self, turns: Turns) -> Actions:
        if self._seconds is not None:
            moves = [self._in_time(turns.position(row), self._seconds) for row in range(len(turns))]
            return np.array(moves, np.int64)
        late = empties_of(turns.boards) <= self._exact
        actions = np.empty(len(turns), np.int64)
        if late.any():
            actions[late] = solve_batch(turns.boards[late]).moves
        if not late.all():
            actions[~late] = estimate_batch(turns.boards[~late], self._depth).moves
        return actions

    def _in_time(self, position: Position, seconds: float) -> int:
        legal = position.legal_moves()
        if len(legal) == 1:
            return legal[0]
        if position.empties <= self._exact:
            solution = solve(position, timeout=0.75 * seconds)
            if solution.move is not None and (solution.exact or solution.lower > 0):
                return solution.move
            seconds *= 0.25
        return int(estimate_batch([position], self._depth, seconds=seconds).moves[0])


def _exact_for(depth: int, seconds: float | None) -> int:
    """The empties from which time spent on solving gains more discs than time spent on depth."""
    suited = min(2 * depth + 3, depth + 8)
    return suited if seconds is None else min(suited, int(22 + math.log(seconds, 2.2)))
