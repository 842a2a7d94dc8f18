"""What a file holds, and how a format hands it to the reader."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TypeAlias

from othello_env.errors import IllegalMoveError, InputError
from othello_env.game.position import Position
from othello_env.game.record import Game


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
    file and the line or game, for messages.
    """

    position: Position
    game: Game | None = None
    score: int | None = None
    move_scores: Mapping[int, int] = field(default_factory=dict, hash=False)
    tactic: Tactic | None = None
    place: str = field(default="", compare=False)

    def as_game(self) -> Game:
        """The game, or a game of no moves from a bare position."""
        return self.game or Game(self.position, ())


class NoGamesError(InputError):
    """A file that is of no format of games, such as a picture."""


class OtherVariantError(InputError):
    """A sound record of another game or board size. The message is its kind, to count it by."""


class OtherSizeError(OtherVariantError):
    """A record on another board than the one being read."""

    def __init__(self, size: int) -> None:
        super().__init__(f"board size {size}")
        self.size = size


class SmallBoardError(IllegalMoveError):
    """Moves that are no game on the board being read, but are one on that of `size`."""

    size = 0


def require_board(stated: int, wanted: int) -> None:
    """Pass over a game that states another size, however the rest of it is written."""
    if stated != wanted:
        raise OtherSizeError(stated)


# A format only cuts its stream into entries: where each is, and how to parse it. The reader does
# the parsing, so one bad record never ends the stream.
Entry: TypeAlias = tuple[str, Callable[[], Record]]


def bad_entry(place: str, cause: str) -> Entry:
    """An entry for damage that was found while cutting the stream."""

    def refuse() -> Record:
        raise InputError(cause)

    return place, refuse
