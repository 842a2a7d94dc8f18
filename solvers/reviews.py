"""What each move of a game cost: exactly near the end, and by estimate before."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from othello_env._runtime.executors import Pool, open_pool
from othello_env.errors import InputError, excerpt, require_int
from othello_env.game.position import Position
from othello_env.game.record import Game
from othello_env.game.squares import MOVE_TEXTS
from solvers.deepening import Estimate
from solvers.estimates import estimate
from solvers.evaluator.weights import Weights
from solvers.limits import MAX_THREADS, require_limits
from solvers.midgame.batch import MAX_DEPTH

DEFAULT_DEPTH, DEFAULT_EXACT = 8, 20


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

    def keys(self) -> Iterable[str]:
        """With `row[key]`, these let it stand for `as_dict()`."""
        return self.as_dict().keys()

    def __getitem__(self, key: str) -> Any:
        return self.as_dict()[key]

    def as_dict(self) -> dict[str, Any]:
        """The move as `othello analyze --json` gives it."""
        texts = MOVE_TEXTS[self.position.size]
        return {
            "ply": self.ply,
            "color": "black" if self.position.black_to_move else "white",
            "position": str(self.position),
            "empties": self.position.empties,
            "move": texts[self.move],
            "score": self.score,
            "best": texts[self.best],
            "best_score": self.best_score,
            "loss": self.loss,
            "exact": self.exact,
            "thrown": self.thrown,
        }


def review(
    game: Game,
    depth: int | None = None,
    *,
    seconds: float | None = None,
    nodes: int | None = None,
    exact_at: int | None = None,
    threads: int = 1,
    weights: Weights | None = None,
) -> list[Review]:
    """A row for each move of a game. The limits are for each position.

    With none, it searches to depth 8 and solves from 20 empties, as `othello analyze` does.
    """
    if not isinstance(game, Game):
        raise InputError(f"expected a Game, not {excerpt(game)}")
    if depth is None and seconds is None and nodes is None:
        depth, exact_at = DEFAULT_DEPTH, DEFAULT_EXACT if exact_at is None else exact_at
    with open_pool(require_int("threads", threads, 1, MAX_THREADS)) as pool:
        return list(review_game(game, pool, exact_at, depth, seconds, nodes, weights))


def review_game(
    game: Game,
    pool: Pool,
    exact: int | None,
    depth: int | None,
    seconds: float | None = None,
    nodes: int | None = None,
    weights: Weights | None = None,
) -> Iterator[Review]:
    """Each move's review as it is ready, solving from `exact` empties."""
    if depth is not None:  # depth 0 scores no move
        require_int("depth", depth, 1, MAX_DEPTH)
    limits = require_limits(depth, seconds, nodes, exact, True, game.start.size)

    def appraised(position: Position) -> Estimate:
        # A proof needs no other move's score, since the next position gives that of the one played.
        will_be_proved = limits.is_depth_alone and position.empties <= limits.exact_at
        return estimate(
            position,
            depth,
            seconds=seconds,
            nodes=nodes,
            all_moves=not will_be_proved,
            weights=weights,
            exact_at=exact,
        )

    positions = game.positions()
    for ply, (before, after) in enumerate(itertools.pairwise(pool.map(appraised, positions))):
        move = game.moves[ply]
        # An estimate is compared with its siblings: the next position's looks one ply further.
        score = _rounded(-after.score if before.moves is None else before.moves[move])
        best_score = _rounded(before.score)
        best = move if score == best_score or before.move is None else before.move
        yield Review(ply + 1, positions[ply], move, score, best, best_score, before.exact)


def _rounded(score: float) -> float:
    """To a tenth of a disc. Adding zero turns -0.0 into 0.0."""
    return round(score, 1) + 0
