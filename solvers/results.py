"""Solve if late, else estimate."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from othello_env.game.batch import as_batch
from othello_env.game.boards import BoardsLike
from othello_env.game.squares import ILLEGAL_SCORE
from solvers.endgame.batch import solve_batch
from solvers.evaluator.weights import Weights
from solvers.midgame.batch import estimate_batch


class Values(NamedTuple):
    """What is known or thought of N boards, in discs for the mover."""

    scores: NDArray[np.float32]  # (N,)
    moves: NDArray[np.int64]  # (N,), a best action; -1 where the game is over
    move_scores: NDArray[
        np.float32
    ]  # (N, actions) with `all_moves`, NaN where illegal; else (N, 0)
    exact: NDArray[np.bool_]  # (N,), true only for a proof
    nodes: NDArray[np.int64]  # (N,)


def appraise(
    boards: BoardsLike,
    exact_at: int,
    depth: int,
    all_moves: bool = False,
    weights: Weights | None = None,
    size: int | None = None,
) -> Values:
    """Solve the boards with at most `exact_at` empties, and search the others to `depth`."""
    batch = as_batch(boards, size)
    exact = (batch.empties <= exact_at) | batch.is_over
    scores, moves = np.empty(len(batch), np.float32), np.empty(len(batch), np.int64)
    move_scores = np.empty((len(batch), batch.size**2 + 1 if all_moves else 0), np.float32)
    nodes = np.empty(len(batch), np.int64)
    if exact.any():
        solved = solve_batch(batch[exact], all_moves, weights=weights)
        scores[exact], moves[exact], nodes[exact] = solved.scores, solved.moves, solved.nodes
        if (proved := solved.move_scores) is not None:
            move_scores[exact] = np.where(proved == ILLEGAL_SCORE, np.nan, proved)
    if not exact.all():
        guessed = estimate_batch(batch[~exact], depth, all_moves, weights=weights)
        scores[~exact], moves[~exact] = guessed.scores, guessed.moves
        nodes[~exact] = guessed.nodes_each
        if all_moves:
            move_scores[~exact] = guessed.move_scores
    return Values(scores, moves, move_scores, exact, nodes)
