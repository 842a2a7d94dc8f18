"""The `perfect` agent, for the boards that can be solved from the first move."""

import threading
from concurrent import futures

import numpy as np
from numpy.typing import NDArray

from agents.players.search import QUICK_EMPTIES, SearchPlayer
from othello_env._runtime.executors import open_pool
from othello_env.game.batch import PositionBatch
from othello_env.game.streams import random_below
from othello_env.play.players import Actions, Player, Turns
from solvers.endgame.opening_table import look_up
from solvers.endgame.remembering import RememberingSolver

_POLL_SECONDS = 0.01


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
