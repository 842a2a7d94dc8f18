"""The `perfect` agent, for the boards that can be solved from the first move."""

import numpy as np

from othello_env.game.streams import random_below
from othello_env.play.players import Actions, Player, Turns
from solvers.endgame.remembering import RememberingSolver


class PerfectPlayer(Player):
    """Draws evenly among the moves that keep the exact score, and remembers what it has solved."""

    def __init__(self) -> None:
        self._solver = RememberingSolver()

    def choose(self, turns: Turns) -> Actions:
        best = map(np.flatnonzero, self._solver.best_moves(turns.positions))
        drawn = [each[random_below(turns.streams, row, len(each))] for row, each in enumerate(best)]
        if turns.on_score is not None:
            turns.on_score(int(self._solver.scores(turns.positions)[0]))
        return np.array(drawn, np.int64)
