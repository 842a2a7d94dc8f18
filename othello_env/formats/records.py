"""What a file holds, how a format hands it to the reader, and the notes on what it does not."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TypeAlias

from othello_env.errors import IllegalMoveError, InputError, excerpt
from othello_env.game.position import Position
from othello_env.game.record import Game

_EXAMPLES = 3


@dataclass(slots=True)
class Node:
    """A move by `B` or `W`, or the start. The first child is the main line."""

    color: str = ""
    move: str = ""
    comment: str = ""
    glyph: str = ""  # such as `?`, `!!` or PGN's `$14`
    children: list["Node"] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Tactic:
    """A goal that the side to move can force in `depth` turns, and each first move that does."""

    goal: str
    depth: int
    moves: tuple[int, ...]


@dataclass(frozen=True, slots=True)
class Record:
    """One game or one position of a file.

    For a game, `position` is its last position; for a bare position, `game` is None. `score` and
    `move_scores` (by action) are what the file claims for the side to move. `place` names the
    file and the line or game, for messages. A game's comments and variations go with its record
    to `write_games`.

    >>> record = Record(Position.initial(), score=0, move_scores={37: 0})
    >>> record.game, record.as_game().moves
    (None, ())
    """

    position: Position
    game: Game | None = None
    score: int | None = None
    move_scores: Mapping[int, int] = field(default_factory=dict, hash=False)
    tactic: Tactic | None = None
    place: str = field(default="", compare=False)
    # Only a writer asks for the tree of comments and variations, so that reading stays fast.
    annotations: Callable[["Notes"], Node] | None = field(default=None, compare=False, repr=False)

    def as_game(self) -> Game:
        """The game, or a game of no moves from a bare position."""
        return self.game or Game(self.position, ())


class NoGamesError(InputError):
    """A file in which no record was found. In a folder it is passed over, unless `shows_games`."""

    def __init__(self, message: str, shows_games: bool = False) -> None:
        super().__init__(message)
        self.shows_games = shows_games


class OtherVariantError(InputError):
    """A sound record of another game, or of a board of another `size`. The message is its kind."""

    def __init__(self, kind: str = "", size: int = 0) -> None:
        super().__init__(kind or f"board size {size}")
        self.size = size


class SmallBoardError(IllegalMoveError):
    """Moves that are no game on the board being read, but are one on that of `size`."""

    def __init__(self, message: str, size: int = 6) -> None:
        super().__init__(message)
        self.size = size


def require_board(stated: int, wanted: int) -> None:
    """Pass over a game that states another size, however the rest of it is written."""
    if stated != wanted:
        raise OtherVariantError(size=stated)


# A format only cuts its stream into entries: where each is, and how to parse it. The reader does
# the parsing, so one bad record never ends the stream.
Entry: TypeAlias = tuple[str, Callable[[], Record]]


def bad_entry(place: str, cause: str) -> Entry:
    """An entry for damage that was found while cutting the stream."""

    def refuse() -> Record:
        raise InputError(cause)

    return place, refuse


class Notes:
    """Counts of the text that no record keeps, and of results that the board contradicts."""

    def __init__(self) -> None:
        self.place = ""  # of the record being parsed
        self.is_windows_1252 = False
        self.wrong_results = 0
        self.counts: Counter[str] = Counter()
        self._examples: dict[str, list[str]] = {}
        self.remarks: set[str] = set()
        self._first_wrong_result = ""

    def pass_over(self, kind: str, *texts: str) -> None:
        """Count pieces of text, such as captions, under a noun for their kind."""
        for text in texts:
            self.counts[kind] += 1
            examples = self._examples.setdefault(kind, [])
            if len(examples) < _EXAMPLES and text not in examples:
                examples.append(text)

    def doubt_result(self, claimed: str, counted: str) -> None:
        """Count a finished game whose stated result is not that of its last board."""
        if not self.wrong_results:
            self._first_wrong_result = f"{self.place}: stated {claimed}, counted {counted}"
        self.wrong_results += 1

    def phrases(self, verb: str = "passed over") -> list[str]:
        """The notes in words."""
        phrases = []
        for kind, count in self.counts.items():
            examples = ", ".join(excerpt(text, 40) for text in self._examples[kind])
            phrases.append(f"{verb} {counted(count, kind)} ({examples})")
        if self.wrong_results:
            games, first = counted(self.wrong_results, "game"), self._first_wrong_result
            phrases.append(f"the last board contradicts the result of {games} ({first})")
        return [*phrases, *sorted(self.remarks)]


# For a caller that parses one record, and has nobody to tell.
IGNORED = Notes()


def counted(count: int, noun: str) -> str:
    """A number and its noun, such as `2 games`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
