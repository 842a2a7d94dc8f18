"""The exact scores behind `solve_at` and `regret_at`."""

import importlib
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from othello_env.game.batch import PositionBatch

Scores: TypeAlias = NDArray[np.int8]
# Solves differ much in length, so a thread that ends early must find more to do.
_SHARES_A_THREAD = 4


class Referee:
    """Scores positions exactly. The solver is built on this package, so it is imported on use.

    On a small board, where games keep meeting the same positions, it keeps what it has solved. A
    deep copy shares that memory, and a pickle leaves it out.
    """

    def __init__(self, threads: int) -> None:
        self._threads = threads
        self._memory: Any = None

    def scores(self, positions: PositionBatch) -> Scores:
        """Each position's score for its mover, (N,)."""
        return self._answer("scores", positions)

    def move_scores(self, positions: PositionBatch) -> Scores:
        """Each action's score, (N, actions), with -128 where it is illegal."""
        return self._answer("move_scores", positions)

    def _answer(self, question: str, positions: PositionBatch) -> Scores:
        if positions.size == 8:
            solve_batch = importlib.import_module("solvers.endgame.batch").solve_batch
            found = solve_batch(positions, question == "move_scores", threads=self._threads)
            scores: Scores = getattr(found, question)
            return scores
        if self._memory is None:
            solver = importlib.import_module("solvers.endgame.remembering")
            self._memory = solver.RememberingSolver()
        ask: Callable[[PositionBatch], Scores] = getattr(self._memory, question)
        if len(positions) == 1:
            return ask(positions)
        boards = positions.boards.view("V16").ravel()
        _, firsts, copies = np.unique(boards, return_index=True, return_inverse=True)
        if self._threads == 1:
            return ask(positions[firsts])[copies]
        from othello_env._runtime.executors import open_pool

        shares = np.array_split(firsts, min(len(firsts), _SHARES_A_THREAD * self._threads))
        with open_pool(self._threads) as pool:
            return np.concatenate([*pool.map(ask, (positions[rows] for rows in shares))])[copies]

    def __reduce__(self) -> tuple[Any, ...]:
        return Referee, (self._threads,)

    def __deepcopy__(self, memo: dict[int, Any]) -> "Referee":
        return self
