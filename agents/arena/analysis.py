"""What each move of a game cost: exactly near the end, and by estimate before."""

import functools
import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from agents.arena.scoresheet import is_thrown
from othello_env.envs.resolve import MAX_SOLVED_EMPTIES
from othello_env.errors import require_int
from othello_env.game.position import Position
from othello_env.game.record import Game
from solvers.datasets.executors import Pool
from solvers.endgame.batch import solve_batch
from solvers.midgame.estimates import estimate_batch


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


def score_moves(position: Position, exact: int, depth: int) -> dict[int, float]:
    """Each legal action's score, best first: solved from `exact` empties, and else estimated."""
    if position.empties <= exact:
        row = solve_batch([position], all_moves=True).move_scores
        assert row is not None
        scores: dict[int, float] = {move: int(row[0, move]) for move in position.legal_moves()}
    else:
        guess = estimate_batch([position], depth, all_moves=True).move_scores
        assert guess is not None
        # Adding zero turns -0.0 into 0.0.
        scores = {move: round(float(guess[0, move]), 1) + 0.0 for move in position.legal_moves()}
    return dict(sorted(scores.items(), key=lambda item: -item[1]))


def _appraise(position: Position, exact: int, depth: int) -> _Appraisal:
    if position.is_over or position.empties <= exact:
        solution = solve_batch([position])
        return _Appraisal(int(solution.scores[0]), int(solution.moves[0]), None)
    estimates = score_moves(position, exact, depth)
    best = next(iter(estimates))
    return _Appraisal(estimates[best], best, estimates)
