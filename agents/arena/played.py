"""Games that have been played: as arrays for counting, and one by one for keeping."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from enum import IntEnum
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from agents.arena.openings import NO_MOVE, padded_moves
from othello_env.formats.results import Outcome
from othello_env.game.position import Position
from othello_env.game.record import Game
from othello_env.game.squares import ACTIONS
from othello_env.game.symmetry import ACTION_IMAGES, SYMMETRIES

_F5 = 37


class Ending(IntEnum):
    """How a game ended."""

    FULL = 0  # no square is empty
    BLOCKED = 1  # squares are empty, but neither side can move
    WIPEOUT = 2  # blocked, and one side has no disc
    ADJUDICATED = 3
    FORFEIT = 4


@dataclass(frozen=True)
class PlayedGame:
    """One game. Pairs of values are Black's and then White's."""

    round: int  # from 1
    game: Game
    score: int  # Black's margin; 64 either way for a forfeit
    ending: Ending
    reason: str | None  # why it was forfeited
    seconds: tuple[float, float]
    turns: tuple[int, int]  # the moves that each side chose

    @property
    def result(self) -> str:
        """Black's discs and White's, such as `34-30`, the empty squares going to the winner."""
        return Outcome.by(self.score).tags()["Result"]


@dataclass(frozen=True)
class Played:
    """N games between the same Black and White; each field is a column of `PlayedGame`."""

    rounds: NDArray[np.int64]
    starts: NDArray[np.object_]
    moves: NDArray[np.uint8]
    scores: NDArray[np.int8]
    endings: NDArray[np.uint8]
    reasons: NDArray[np.object_]
    seconds: NDArray[np.float64]
    turns: NDArray[np.int64]

    @classmethod
    def of(cls, outcomes: Sequence[PlayedGame]) -> Self:
        def column(name: str, kind: Any) -> Any:
            return np.array([getattr(outcome, name) for outcome in outcomes], kind)

        games = [outcome.game for outcome in outcomes]
        return cls(
            column("round", np.int64),
            np.array([game.start for game in games], object),
            padded_moves(games),
            column("score", np.int8),
            column("ending", np.uint8),
            column("reason", object),
            column("seconds", np.float64),
            column("turns", np.int64),
        )

    def __len__(self) -> int:
        return len(self.rounds)

    def head(self, count: int) -> Self:
        """The first games."""
        return type(self)(*(getattr(self, field.name)[:count] for field in fields(self)))

    def game(self, row: int) -> Game:
        """The moves of one game, so far."""
        return Game(self.starts[row], tuple(self.moves[row].tobytes().rstrip(bytes([NO_MOVE]))))

    def outcome(self, row: int) -> PlayedGame:
        return PlayedGame(
            int(self.rounds[row]),
            self.game(row),
            int(self.scores[row]),
            Ending(self.endings[row]),
            self.reasons[row],
            tuple(self.seconds[row].tolist()),
            tuple(self.turns[row].tolist()),
        )

    def fingerprints(self) -> NDArray[np.uint64]:
        """A hash of each game. Mirror images of a game from the standard start share theirs."""
        # Rows share few start objects, and hashing each row's would cost more than playing it.
        keys = list(map(id, self.starts))
        hash_of = {
            key: hash(start) for key, start in dict(zip(keys, self.starts, strict=True)).items()
        }
        starts = np.array([hash_of[key] for key in keys], np.int64)
        symmetries = np.where(starts == hash(Position.initial()), _TO_F5[self.moves[:, 0]], 0)
        hashes = starts.view(np.uint64)
        images = _IMAGES.take(symmetries[:, None] * _IMAGES.shape[1] + self.moves)
        for word in images.view(np.uint64).T:
            hashes = (hashes ^ word) * np.uint64(0x9E3779B97F4A7C15)
            hashes ^= hashes >> np.uint64(32)
        return hashes


_IMAGES = np.full((SYMMETRIES, NO_MOVE + 1), NO_MOVE, np.uint8)
_IMAGES[:, :ACTIONS] = ACTION_IMAGES
# For each first move, the symmetry of the standard start that takes it to f5.
_TO_F5 = np.zeros(NO_MOVE + 1, np.intp)
for _symmetry in (0, 3, 4, 7):
    _TO_F5[_IMAGES[_symmetry] == _F5] = _symmetry
