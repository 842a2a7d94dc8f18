"""What each move of a game cost: exactly near the end, and by estimate before."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from othello_env._runtime.executors import Pool, open_pool
from othello_env._runtime.progress import ignore
from othello_env.errors import InputError, excerpt, require_int
from othello_env.game.position import Position
from othello_env.game.record import Game
from othello_env.game.squares import MOVE_TEXTS
from solvers.book.book import Book
from solvers.book.names import name_of
from solvers.deepening import Estimate, corrected
from solvers.estimates import estimate
from solvers.evaluator.weights import Weights, require_weights
from solvers.limits import MAX_THREADS, REVIEW_DEPTH, REVIEW_EXACT, Limit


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
    opening: str | None = None  # the last named opening that the game has reached with this move
    leaves_book: bool = (
        False  # whether it is played in the game's last position of the shipped book
    )

    @property
    def loss(self) -> float:
        """The discs that the move lost."""
        return round(self.best_score - self.score, 1)

    @property
    def thrown(self) -> bool | None:
        """Whether it gave away a win or a draw; an estimate cannot tell."""
        return bool(is_thrown(self.best_score, self.score)) if self.exact else None

    def keys(self) -> list[str]:
        """The keys of `as_dict()`, for which a row can stand."""
        return list(self.as_dict())

    def __iter__(self) -> Iterator[str]:
        return iter(self.keys())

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
            "opening": self.opening,
            "leaves_book": self.leaves_book,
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

    >>> rows = review(Game.from_moves(["f5", "d6", "c3"]))
    >>> rows[0].score == -rows[1].best_score
    True
    """
    if not isinstance(game, Game):
        raise InputError(f"expected a Game, not {excerpt(game)}")
    limit = Limit(depth, seconds, nodes, exact_at)
    with open_pool(require_int("threads", threads, 1, MAX_THREADS)) as pool:
        return review_game(game, limit, pool, weights)


def review_limit(limit: Limit) -> Limit:
    """The caller's limit, with a review's defaults."""
    if limit.depth == 0:
        raise InputError("depth must be at least 1 in a review: depth 0 scores no move")
    return limit.or_depth(REVIEW_DEPTH).solving_at_least(REVIEW_EXACT)


def review_game(
    game: Game,
    limit: Limit,
    pool: Pool,
    weights: Weights | None = None,
    progress: Callable[[int], None] = ignore,
) -> list[Review]:
    """Review from the last move to the first. `progress` is called with the moves done.

    A played move takes its score from the position that it led to, of which more is known. Every
    change of the game's value is thus charged to a move.
    """
    limit = review_limit(limit)
    positions = game.positions()
    searches = pool.map(lambda position: _search(position, limit, weights), positions[::-1])
    reply_score = next(searches).score
    reviews = []
    for ply, found in zip(reversed(range(len(game.moves))), searches, strict=True):
        move = game.moves[ply]
        score = _rounded(found.moves[move] if found.exact and found.moves else -reply_score)
        best, best_score = move, score
        played = positions[ply + 1].canonical()
        for other, other_score in (found.moves or {found.pv[0]: found.score}).items():
            # A mirror image of the move is no better, whatever a shallower search makes of it.
            is_same = positions[ply].play(other).canonical() == played
            if not is_same and _rounded(other_score) > best_score:
                best, best_score = other, _rounded(other_score)
        reviews.append(Review(ply + 1, positions[ply], move, score, best, best_score, found.exact))
        reply_score = best_score
        progress(len(reviews))
    return _with_openings(reviews[::-1], positions)


def _with_openings(reviews: list[Review], positions: list[Position]) -> list[Review]:
    book, named = Book(), []
    in_book = [ply for ply, position in enumerate(positions) if position in book]
    opening = name_of(positions[0])
    for ply, each in enumerate(reviews):
        opening = name_of(positions[ply + 1]) or opening
        named.append(replace(each, opening=opening, leaves_book=in_book[-1:] == [ply]))
    return named


def _search(position: Position, limit: Limit, weights: Weights | None) -> Estimate:
    """Every move's score, or a proof of the best, since the next proof scores the move played."""
    is_solved = not limit.has_budget and position.empties <= limit.solves_from(position.size)
    found = estimate(position, **limit.as_arguments(), all_moves=not is_solved, weights=weights)
    # Without a depth, the search corrects its own scores. At the game's end it has no bias.
    if limit.depth is None or found.exact or found.depth >= position.empties:
        return found
    shallower = estimate(position, found.depth - 1, exact_at=0, weights=weights)
    change = found.score - shallower.score
    return corrected(found, position, change, require_weights(weights, position.size))


def _rounded(score: float) -> float:
    """To a tenth of a disc. Adding zero turns -0.0 into 0.0."""
    return round(score, 1) + 0
