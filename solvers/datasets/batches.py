"""What the loaders yield.

Programs unpack these tuples, so one has a further field only where a dataset has estimates.
"""

from collections import namedtuple
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from othello_env.game.batch import PositionBatch
from othello_env.game.boards import Boards
from othello_env.game.squares import ILLEGAL_SCORE


class Batch(NamedTuple):
    """N positions with their labels, all for the side to move. A is `size * size + 1`.

    `scores` and `move_scores` hold proofs alone, and are -128 in a row that is not `exact`.
    `values` and `targets` follow such a row's estimates.
    """

    observations: NDArray[np.int8]  # (N, 3, size, size), as the env gives them
    masks: NDArray[np.int8]  # (N, A), 1 where an action is legal
    values: NDArray[np.float32]  # (N,), the score over the board's squares
    targets: NDArray[np.float32]  # (N, A), uniform over the best actions
    scores: NDArray[np.int8]  # (N,), in discs
    move_scores: NDArray[np.int8]  # (N, A), -128 where illegal
    boards: Boards  # (N, 2), the mover's discs first
    black_to_move: NDArray[np.bool_]  # (N,)
    empties: NDArray[np.int8]  # (N,)

    @property
    def size(self) -> int:
        """The squares along a side of the board."""
        return int(self.observations.shape[-1])

    @property
    def positions(self) -> PositionBatch:
        """The boards and their colours together."""
        return PositionBatch(self.boards, self.black_to_move, self.size)

    @property
    def exact(self) -> NDArray[np.bool_]:
        """Whether each row was solved, (N,)."""
        solved: NDArray[np.bool_] = self.scores != ILLEGAL_SCORE
        return solved

    @property
    def estimates(self) -> NDArray[np.float32]:
        """A search's score in discs, (N,); NaN in an exact row."""
        best: NDArray[np.float32] = np.fmax.reduce(self.move_estimates, axis=1)
        return best

    @property
    def move_estimates(self) -> NDArray[np.float32]:
        """A search's score of each action, (N, A); NaN where illegal, and in an exact row."""
        return np.full(self.masks.shape, np.nan, np.float32)

    @property
    def move_labels(self) -> NDArray[np.float32]:
        """Each action's score in discs, proved or else estimated, (N, A); NaN where illegal."""
        return np.where(self.move_scores == ILLEGAL_SCORE, self.move_estimates, self.move_scores)


class GameBatch(NamedTuple):
    """N whole games. Step t is the position after t tokens; steps beyond a game's end are padding.

    The last four fields are None unless the dataset was made with `plies`, `solve_at` or `depth`.
    The shapes are those of Othello-GPT's tokens.
    """

    tokens: NDArray[np.int8]  # (N, 60): 1-60, then 0
    lengths: NDArray[np.int8]  # (N,)
    scores: NDArray[np.float32]  # (N,), Black's final margin; NaN if unfinished
    observations: NDArray[np.int8] | None = None  # (N, 61, 3, 8, 8), as the env gives them
    black_to_move: NDArray[np.bool_] | None = None  # (N, 61)
    legal_tokens: NDArray[np.int8] | None = None  # (N, 61, 61), 1 where a token may come next
    ply_scores: NDArray[np.float32] | None = None  # (N, 61), exact, for the mover; NaN if unsolved

    @property
    def ply_estimates(self) -> NDArray[np.float32] | None:
        """A search's score of each unsolved step, and NaN at the others; None without `depth`."""
        return None


_BatchFields = namedtuple("_BatchFields", [*Batch._fields, "move_estimates"])  # type: ignore[misc]
_GameFields = namedtuple("_GameFields", [*GameBatch._fields, "ply_estimates"])  # type: ignore[misc]


class EstimatedBatch(_BatchFields, Batch):  # type: ignore[misc]
    """A `Batch` whose last field is `move_estimates`."""

    __slots__ = ()


class EstimatedGameBatch(_GameFields, GameBatch):  # type: ignore[misc]
    """A `GameBatch` whose last field is `ply_estimates`."""

    __slots__ = ()
