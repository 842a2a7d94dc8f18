"""The exact scores behind `solve_at` and `regret_at`."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from othello_env.game.batch import PositionBatch
from othello_env.game.boards import board_keys

if TYPE_CHECKING:
    from solvers.endgame.remembering import RememberingSolver

Scores: TypeAlias = NDArray[np.int8]
# Solves differ much in length, so a thread that ends early must find more to do.
_SHARES_PER_THREAD = 4


class Referee:
    """Scores positions exactly. The solver is built on this package, so it is imported on use.

    On a small board, where games keep meeting the same positions, it keeps what it has solved. A
    deep copy shares that memory, and a pickle leaves it out.
    """

    def __init__(self, threads: int) -> None:
        self._threads = threads
        self._memory: RememberingSolver | None = None

    def scores(self, positions: PositionBatch) -> Scores:
        """Each position's score for its mover, (N,)."""
        from solvers.endgame.batch import solve_batch

        if positions.size == 8:
            return solve_batch(positions, threads=self._threads).scores
        return self._ask_once_each(self._remembering().scores, positions)

    def move_scores(self, positions: PositionBatch) -> Scores:
        """Each action's score, (N, actions), with -128 where it is illegal."""
        from solvers.endgame.batch import solve_batch

        if positions.size == 8:
            scores = solve_batch(positions, all_moves=True, threads=self._threads).move_scores
            assert scores is not None
            return scores
        return self._ask_once_each(self._remembering().move_scores, positions)

    def _remembering(self) -> "RememberingSolver":
        from solvers.endgame.remembering import RememberingSolver

        if self._memory is None:
            self._memory = RememberingSolver()
        return self._memory

    def _ask_once_each(
        self, ask: Callable[[PositionBatch], Scores], positions: PositionBatch
    ) -> Scores:
        from othello_env._runtime.executors import open_pool

        if len(positions) == 1:
            return ask(positions)
        keys = board_keys(positions.boards)
        _, firsts, copies = np.unique(keys, return_index=True, return_inverse=True)
        if self._threads == 1:
            return ask(positions[firsts])[copies]
        shares = np.array_split(firsts, min(len(firsts), _SHARES_PER_THREAD * self._threads))
        with open_pool(self._threads) as pool:
            return np.concatenate([*pool.map(ask, (positions[rows] for rows in shares))])[copies]

    def __reduce__(self) -> tuple[Any, ...]:
        return Referee, (self._threads,)

    def __deepcopy__(self, memo: dict[int, Any]) -> "Referee":
        return self
