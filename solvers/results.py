"""What is known or estimated of many positions. Scores are final margins for the side to move."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from othello_env.game.batch import PositionBatch, joined
from othello_env.game.squares import ILLEGAL_SCORE


@dataclass(frozen=True)
class ScoredPositions:
    """N positions with their scores, and a score for each move. A score that is not known is NaN.

    A slice, a list of rows or a mask gives those positions with their scores.
    """

    positions: PositionBatch
    scores: NDArray[np.float32]  # (N,)
    move_scores: NDArray[np.float32]  # (N, actions); NaN where illegal
    exact: NDArray[np.bool_]  # (N,), false where the scores are a search's estimates

    @staticmethod
    def from_move_scores(
        positions: PositionBatch, move_scores: NDArray[Any], exact: NDArray[np.bool_]
    ) -> "ScoredPositions":
        """Positions whose every legal move is scored, so that each has its best move's score."""
        move_scores = move_scores.astype(np.float32, copy=False)
        return ScoredPositions(positions, np.fmax.reduce(move_scores, axis=1), move_scores, exact)

    @staticmethod
    def joined(parts: Iterable["ScoredPositions"]) -> "ScoredPositions":
        """One or more sets, end to end."""
        parts = list(parts)
        return ScoredPositions(
            joined(part.positions for part in parts),
            np.concatenate([part.scores for part in parts]),
            np.concatenate([part.move_scores for part in parts]),
            np.concatenate([part.exact for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.positions)

    def __getitem__(self, rows: slice | list[int] | NDArray[Any]) -> "ScoredPositions":
        return ScoredPositions(
            self.positions[rows], self.scores[rows], self.move_scores[rows], self.exact[rows]
        )


@dataclass(frozen=True)
class BatchEstimate:
    """What `estimate_batch` found for N positions, in discs for the side to move."""

    scores: NDArray[np.float32]  # (N,)
    moves: NDArray[np.int8]  # (N,), the best action found; -1 in a finished game, and at depth 0
    move_scores: NDArray[np.float32] | None  # (N, actions), NaN where illegal; with `all_moves`
    depths: NDArray[np.int8]  # (N,), as `Estimate.depth`
    exact: NDArray[np.bool_]  # (N,), true only for a proof
    nodes: NDArray[np.int64]  # (N,)


def as_floats(move_scores: NDArray[np.int8]) -> NDArray[np.float32]:
    """The solver's move scores, with NaN in place of -128 where a move is illegal."""
    return np.where(move_scores == ILLEGAL_SCORE, np.float32(np.nan), move_scores)
