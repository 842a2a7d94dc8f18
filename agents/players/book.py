"""`search:book=FILE`: a book's moves while it has them, and then the search's."""

import numpy as np

from agents.players.search import SearchPlayer
from othello_env.game.batch import PositionBatch
from othello_env.game.position import Position
from othello_env.game.record import Game
from othello_env.game.squares import require_same_size
from othello_env.game.streams import random_below
from othello_env.play.players import NO_ACTION, Actions, Turns, choose_for, practice_turn
from solvers.book.book import SHIPPED, Book, BookMove
from solvers.evaluator.weights import Weights
from solvers.limits import Limit

DEFAULT_MARGIN = 1.0  # discs


class BookPlayer(SearchPlayer):
    """Draws evenly among the book's moves within `margin` discs of the best."""

    def __init__(
        self, path: str, margin: float | None, limit: Limit, threads: int, weights: Weights | None
    ) -> None:
        super().__init__(limit, threads, weights)
        self._path, self._book = path, Book(path)
        self._margin = DEFAULT_MARGIN if margin is None else margin
        self._searcher = SearchPlayer(limit, threads, weights)
        if weights is not None:
            require_same_size("the book", self._book.size, "the weights", weights.size)
        self.sizes = (self._book.size,)

    @property
    def can_learn(self) -> bool:
        """Whether the book is the user's own."""
        return self._path != SHIPPED

    def learn(self, game: Game) -> None:
        """Add a game to the book's file."""
        self._book = Book.build(self._path, [game], workers=self._threads)

    def book_moves(self, position: Position) -> list[BookMove]:
        """The book's moves, best first; none where the search would prove what the book guesses."""
        moves = self._book.moves(position)
        is_solved = position.empties <= self._fixed.solves_from(position.size)
        return [] if is_solved and not all(move.exact for move in moves) else moves

    def choose(self, turns: Turns) -> Actions:
        actions = np.full(len(turns), NO_ACTION)
        for row, position in enumerate(turns.positions):
            if moves := self.book_moves(position):
                margin = 0 if moves[0].exact else self._margin  # a proved result is not gambled
                good = [each for each in moves if each.score >= moves[0].score - margin]
                chosen = good[random_below(turns.streams, row, len(good))]
                actions[row] = chosen.move
                if turns.on_score is not None:
                    turns.on_score(chosen.score)
        if len(rows := np.flatnonzero(actions == NO_ACTION)):
            actions[rows] = choose_for(self._searcher, turns, rows)
        return actions

    def prepare(self, size: int) -> None:
        super().prepare(size)
        self.choose(Turns(PositionBatch.initial(1, size), practice_turn(size).streams))
