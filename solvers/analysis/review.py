"""What each move of a game cost: exactly near the end, and by estimate before."""

import functools
import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from othello_env.envs.resolve import MAX_SOLVED_EMPTIES
from othello_env.errors import require_int
from othello_env.game.position import Position
from othello_env.game.record import Game
from othello_env.work.executors import Pool
from solvers.analysis.values import appraise, ranked_moves


def is_thrown(best: Any, reached: Any) -> Any:
    """Whether a move gave away a win or a draw."""
    return np.sign(reached) < np.sign(best)


@dataclass(frozen=True)
class Review:
    """One move. Scores are final margins for its player, in whole discs if `exact`."""

    ply: int  # from 1, passes counted
    position: Position  # before the move
    move: int
    score: float
    best: int  # the move itself if none is better
    best_score: float
    exact: bool

    @property
    def loss(self) -> float:
        """The discs that the move threw away."""
        return round(self.best_score - self.score, 1)

    @property
    def thrown(self) -> bool | None:
        """Whether it gave away a win or a draw; an estimate cannot tell."""
        return bool(is_thrown(self.best_score, self.score)) if self.exact else None


class _Appraisal(NamedTuple):
    score: float
    best: int
    estimates: dict[int, float] | None  # every move's, where the position was not solved


def review_game(game: Game, pool: Pool, exact: int, depth: int) -> Iterator[Review]:
    """Review each move, solving from `exact` empties and searching to `depth` before that."""
    require_int("exact", exact, 0, MAX_SOLVED_EMPTIES)
    positions = game.positions()
    appraisals = pool.map(functools.partial(_appraise, exact=exact, depth=depth), positions)
    for ply, (before, after) in enumerate(itertools.pairwise(appraisals)):
        move, solved = game.moves[ply], before.estimates is None
        # An estimate is compared with its siblings: the next position's looks one ply further.
        score = -after.score if before.estimates is None else before.estimates[move]
        best = move if score == before.score else before.best
        yield Review(ply + 1, positions[ply], move, score, best, before.score, solved)


def _appraise(position: Position, exact: int, depth: int) -> _Appraisal:
    # A proof needs no other move's score, since the next position gives that of the one played.
    if position.is_over or position.empties <= exact:
        solved = appraise([position], exact, depth)
        return _Appraisal(int(solved.scores[0]), int(solved.moves[0]), None)
    estimates, _ = ranked_moves(position, exact, depth)
    best = next(iter(estimates))
    return _Appraisal(estimates[best], best, estimates)
