"""`Book`: an opening book as its users see it."""

import functools
import math
from collections.abc import Iterable
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from othello_env._runtime.executors import open_pool
from othello_env._runtime.progress import Note, Progress, ignore
from othello_env._runtime.runs import exclusive_file
from othello_env.errors import InputError, excerpt, require_int
from othello_env.game.boards import as_boards, canonical_boards
from othello_env.game.position import Position, as_position
from othello_env.game.record import Game
from othello_env.game.squares import MOVE_TEXTS, require_same_size, require_size
from solvers.book.files import load_book
from solvers.book.growth import Growth
from solvers.book.names import name_of, opening_of
from solvers.book.played import GameIndex, MoveResults
from solvers.book.scores import ABSENT, BookScores
from solvers.evaluator.shapes import DISC
from solvers.limits import BOOK_DEPTH, BOOK_EXACT, MAX_DEPTH, Limit, suited_empties

SHIPPED, SHIPPED_FILE = "shipped", Path(__file__).with_name("book-8x8.safetensors")
DEFAULT_MINUTES, MAX_POSITIONS = 10, 2_000_000
_MANY_POSITIONS = 1000  # minutes of searching


@dataclass(frozen=True)
class BookMove:
    """A legal move of a position in a book. Its score is the final margin for the mover."""

    move: int
    score: float  # whole if `exact`
    depth: int  # of the search that the score was backed up from; the empties for a solve
    exact: bool  # true only for a proof


class Book:
    """An opening book: a file from `Book.build`, or by default the one shipped for 8x8.

    `len(book)` counts its positions, and `position in book` finds one in any symmetry.

    >>> line = Game.from_moves(["f5"])
    >>> [move.move for move in Book().moves(line.final)]  # d6, f6, f4
    [43, 45, 29]
    >>> Book().explore(line)["moves"][0]["name"]
    'Perpendicular'
    """

    def __init__(self, path: str | PathLike[str] = SHIPPED) -> None:
        self._scores = _shipped() if path == SHIPPED else load_book(Path(path))[0]

    @property
    def size(self) -> int:
        """The squares along a side of its board."""
        return self._scores.size

    def __len__(self) -> int:
        return len(self._scores)

    def __contains__(self, position: Position | str) -> bool:
        return self._row_of(as_position(position)) != ABSENT

    def moves(self, position: Position | str) -> list[BookMove]:
        """Every legal move, best first. The list is empty if the book lacks the position."""
        position, book = as_position(position), self._scores
        if (row := self._row_of(position)) == ABSENT:
            return []
        # The stored position is an image of this one, so moves are matched by where they lead.
        stored = book.links_of(book.boards[row : row + 1])
        scores = book.move_scores[book.first_moves[row] : book.first_moves[row + 1]]
        links = book.links_of(as_boards([position], self.size))
        moves = []
        for action, board, child, is_over in zip(
            links.actions, links.boards, links.rows, links.is_over, strict=True
        ):
            score = int(scores[(stored.boards == board).all(axis=1)].max())
            is_linked = child != ABSENT and not book.exact[row]
            depth = book.line_depths[child] if is_linked else book.depths[row]
            exact = bool(book.exact[row] or is_over or (is_linked and book.exact[child]))
            if exact:
                moves.append(BookMove(int(action), score // DISC, position.empties, True))
            else:
                moves.append(BookMove(int(action), score / DISC, int(depth), False))
        return sorted(moves, key=lambda each: -each.score)

    def explore(self, line: Game | Position | str, games: Iterable[Game] = ()) -> dict[str, Any]:
        """What `othello book show --json` prints, for the end of a game or for a position.

        Each move has the book's score, its name, and the results of the `games` that played it.
        """
        line = line if isinstance(line, Game) else Game(as_position(line), ())
        return explore(line, self, GameIndex(games, line.size))

    @classmethod
    def build(
        cls,
        path: str | PathLike[str],
        games: Iterable[Game] | None = None,
        *,
        minutes: float | None = None,
        positions: int | None = None,
        depth: int | None = None,
        size: int | None = None,
        init: str | PathLike[str] | None = None,
        workers: int | None = None,
        cluster: str | None = None,
        progress: Progress = ignore,
        note: Note = ignore,
    ) -> "Book":
        """Build a book, or extend the one at `path`. It is saved as it grows.

        The positions of the games come first, the most played before the others. Then the lines
        that lose least are grown, if there are no games or if a limit is given.

        Args:
            path: The book's file.
            games: Games whose positions to add, each as far as the first that is solved.
            minutes: Work this long at most. With no games and no `positions`, it is 10.
            positions: Stop once the book has so many. The result is then repeatable.
            depth: Of the search in each new position: by default the book's, or 16 in a new one.
            size: The board of a new book; 8 by default.
            init: A book that a new one starts as a copy of: a file, or "shipped".
            progress: Is called with the share done and a few words.
            note: Is called with what a user should know, such as that games were left out.
        """
        path = Path(path)
        if minutes is not None and not (isinstance(minutes, int | float) and minutes > 0):
            raise InputError(f"minutes must be a positive number, not {excerpt(minutes)}")
        if positions is not None:
            require_int("positions", positions, 1, MAX_POSITIONS)
        elif games is None and minutes is None:
            minutes = DEFAULT_MINUTES
        if depth is not None:
            require_int("depth", depth, 1, MAX_DEPTH)
        start = BookScores.empty(8 if size is None else require_size(size))
        if init is not None:
            start = cls(init)._scores

        with exclusive_file(path), open_pool(workers, cluster) as pool:
            book, queue = load_book(path) if path.exists() else (start, start.boards[:0])
            require_same_size(f"the book {path}", book.size, "the size asked", size or book.size)
            if len(start) and (start.size != book.size or ABSENT in book.rows_of(start.boards)):
                raise InputError(f"{path} exists and did not begin as {init}; name a new file")
            growth = Growth(path, book, queue, _limit(book, depth))
            played = growth.missing(GameIndex(games or (), book.size).games)
            if len(played) > _MANY_POSITIONS:
                note(f"The games have {len(played):,} new positions to search.")
            if positions is None:
                wanted = MAX_POSITIONS if minutes else len(book) + len(played)
                positions = min(wanted, MAX_POSITIONS)
            growth.run(pool, played, positions, 60 * (minutes or math.inf), progress)
        if left := np.count_nonzero(growth.book.rows_of(played) == ABSENT):
            note(f"The limit was reached with {left:,} of the games' positions still to add.")
        return cls(path)

    def _row_of(self, position: Position) -> int:
        if position.size != self.size:
            return ABSENT
        image = canonical_boards(as_boards([position], self.size), self.size)
        return int(self._scores.rows_of(image)[0])

    def __repr__(self) -> str:
        return f"<Book of {len(self):,} positions>"


def explore(line: Game, book: Book, games: GameIndex | None) -> dict[str, Any]:
    """`Book.explore`, with games that have been read already."""
    position = line.final
    scored = {each.move: each for each in book.moves(position)}
    results = games.results(position) if games and games.games.size == line.size else {}
    actions = list(scored) or position.legal_moves()
    if not scored:
        actions.sort(key=lambda action: -results.get(action, MoveResults()).games)
    moves = []
    for action in actions:
        known = scored.get(action)
        moves.append(
            {
                "move": MOVE_TEXTS[line.size][action],
                "name": name_of(position.play(action)),
                "score": known.score if known else None,
                "depth": known.depth if known else None,
                "exact": known.exact if known else False,
                **results.get(action, MoveResults())._asdict(),
            }
        )
    return {"position": str(position), "name": opening_of(line.positions()), "moves": moves}


@functools.cache
def _shipped() -> BookScores:
    return load_book(SHIPPED_FILE)[0]


def _limit(book: BookScores, depth: int | None) -> Limit:
    if depth is None:
        searched = book.depths[~book.exact]
        depth = int(np.bincount(searched).argmax()) if len(searched) else BOOK_DEPTH
    return Limit(depth, exact_at=min(suited_empties(depth), BOOK_EXACT) if book.size > 4 else None)
