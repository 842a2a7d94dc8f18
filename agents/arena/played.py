"""Games that have been played: as arrays for counting, and one by one for keeping."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, fields
from enum import IntEnum
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from othello_env.game.record import Game
from othello_env.game.symmetry import ACTION_IMAGES, SYMMETRIES
from othello_env.play.games import NO_MOVE, Games

OUT_OF_TIME = "ran out of time"  # the reason of a forfeit on the clock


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
    score: int  # Black's margin; the whole board either way for a forfeit
    ending: Ending
    reason: str | None  # why it was forfeited
    seconds: tuple[float, float]
    turns: tuple[int, int]  # the moves that each side chose

    @property
    def result(self) -> str:
        """Black's discs and White's, such as `34-30`, the empty squares going to the winner."""
        half = self.game.size**2 // 2
        return f"{half + self.score // 2}-{half - self.score // 2}"


@dataclass(frozen=True)
class Played:
    """N games between the same Black and White; each field is a column of `PlayedGame`."""

    rounds: NDArray[np.int64]
    games: Games
    scores: NDArray[np.int8]
    endings: NDArray[np.uint8]
    reasons: NDArray[np.object_]
    seconds: NDArray[np.float64]
    turns: NDArray[np.int64]

    @classmethod
    def of(cls, outcomes: Sequence[PlayedGame]) -> Self:
        def column(name: str, kind: Any) -> Any:
            return np.array([getattr(outcome, name) for outcome in outcomes], kind)

        return cls(
            column("round", np.int64),
            Games.of([outcome.game for outcome in outcomes]),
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

    def outcome(self, row: int) -> PlayedGame:
        return PlayedGame(
            int(self.rounds[row]),
            self.games.game(row),
            int(self.scores[row]),
            Ending(self.endings[row]),
            self.reasons[row],
            tuple(self.seconds[row].tolist()),
            tuple(self.turns[row].tolist()),
        )

    def fingerprints(self) -> NDArray[np.uint64]:
        """A hash of each game. Mirror images of a game from the standard start share theirs."""
        starts, moves = self.games.starts, self.games.moves
        image_of, turning = _mirroring(starts.size)
        symmetries = np.where(self.games.is_standard, turning[moves[:, 0]], 0)
        images = image_of.take(symmetries[:, None] * image_of.shape[1] + moves)
        hashes = starts.black_to_move.astype(np.uint64)
        for word in (*starts.boards.T, *images.view(np.uint64).T):
            hashes = (hashes ^ word) * np.uint64(0x9E3779B97F4A7C15)
            hashes ^= hashes >> np.uint64(32)
        return hashes


@functools.cache
def _mirroring(size: int) -> tuple[NDArray[np.uint8], NDArray[np.intp]]:
    """Each move's images, and the symmetry of the start that gives all first moves one image."""
    images = np.full((SYMMETRIES, NO_MOVE + 1), NO_MOVE, np.uint8)
    images[:, : size * size + 1] = ACTION_IMAGES[size]
    of_the_start = np.array([0, 3, 4, 7])
    return images, of_the_start[images[of_the_start].argmin(axis=0)]
