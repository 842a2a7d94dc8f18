"""The exact scores behind `solve_at` and `regret_at`."""

import importlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from othello_env.game.batch import PositionBatch


class Referee:
    """Scores positions exactly. The solver is built on this package, so it is imported on use.

    On a small board, where games keep meeting the same positions, it keeps what it has solved. A
    deep copy shares that memory, and a pickle leaves it out.
    """

    def __init__(self, threads: int) -> None:
        self._threads = threads
        self._memory: Any = None

    def scores(self, positions: PositionBatch) -> NDArray[np.int8]:
        """Each position's score for its mover, (N,)."""
        scores: NDArray[np.int8] = (
            self._solve(positions, all_moves=False).scores
            if positions.size == 8
            else self._remembering().scores(positions)
        )
        return scores

    def move_scores(self, positions: PositionBatch) -> NDArray[np.int8]:
        """Each action's score, (N, actions), with -128 where it is illegal."""
        scores: NDArray[np.int8] = (
            self._solve(positions, all_moves=True).move_scores
            if positions.size == 8
            else self._remembering().move_scores(positions)
        )
        return scores

    def _solve(self, positions: PositionBatch, all_moves: bool) -> Any:
        solver = importlib.import_module("solvers.endgame.batch")
        return solver.solve_batch(positions, all_moves=all_moves, threads=self._threads)

    def _remembering(self) -> Any:
        if self._memory is None:
            solver = importlib.import_module("solvers.endgame.remembering")
            self._memory = solver.RememberingSolver()
        return self._memory

    def __reduce__(self) -> tuple[Any, ...]:
        return Referee, (self._threads,)

    def __deepcopy__(self, memo: dict[int, Any]) -> "Referee":
        return self
