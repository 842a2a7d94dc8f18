"""Games that have been played, and what is remembered of them: ten bytes each, and a few whole."""

import functools
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, fields
from enum import IntEnum
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from agents.arena.ratings import Evidence, Floats, Sprt, SprtState, weigh_rounds
from othello_env.game.record import Game
from othello_env.game.symmetry import ACTION_IMAGES, SYMMETRIES
from othello_env.play.games import NO_MOVE, Games

OUT_OF_TIME = "ran out of time"  # the reason of a forfeit on the clock
MAX_LISTED_FORFEITS = 100  # for each ordered pair; every one is counted
# The games that a report shows, each with its measure of Black's margin. Only one above 0 counts.
_RECORDS: dict[str, Any] = {
    "closest game": lambda score: 65 - abs(score),
    "Black's biggest win": lambda score: score,
    "White's biggest win": lambda score: -score,
}


class Ending(IntEnum):
    """How a game ended."""

    FULL = 0  # no square is empty
    BLOCKED = 1  # squares are empty, but neither side can move
    WIPEOUT = 2  # blocked, and one side has no disc
    ADJUDICATED = 3
    FORFEIT = 4


class PlayedGame(NamedTuple):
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
class PlayedGames:
    """N games between the same Black and White; each field is a column of `PlayedGame`."""

    rounds: NDArray[np.int64]
    games: Games
    scores: NDArray[np.int8]
    endings: NDArray[np.uint8]
    reasons: NDArray[np.object_]
    seconds: NDArray[np.float64]
    turns: NDArray[np.int64]

    @classmethod
    def of(cls, played: Sequence[PlayedGame]) -> Self:
        rounds, games, scores, endings, reasons, seconds, turns = zip(*played, strict=True)
        results = np.array(scores, np.int8), np.array(endings, np.uint8), np.array(reasons, object)
        return cls(np.array(rounds), Games.of(games), *results, np.array(seconds), np.array(turns))

    def __len__(self) -> int:
        return len(self.rounds)

    def head(self, count: int) -> Self:
        """The first games."""
        return type(self)(*(getattr(self, field.name)[:count] for field in fields(self)))

    def game(self, row: int) -> PlayedGame:
        return PlayedGame(
            int(self.rounds[row]),
            self.games.game(row),
            int(self.scores[row]),
            Ending(self.endings[row]),
            self.reasons[row],
            tuple(self.seconds[row].tolist()),
            tuple(self.turns[row].tolist()),
        )

    def hashes(self) -> NDArray[np.uint64]:
        """A hash of each game. Mirror images of a game from the standard start share theirs."""
        starts, moves = self.games.starts, self.games.moves
        image_of, symmetry_of = _mirroring(starts.size)
        symmetries = np.where(self.games.is_standard, symmetry_of[moves[:, 0]], 0)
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


class RoundBatch(NamedTuple):
    """Consecutive rounds of one pair: with its first agent as Black, and then as White."""

    pair: tuple[int, int]
    as_black: PlayedGames
    as_white: PlayedGames


class PairingTally:
    """The games of one Black against one White, in the order of the rounds."""

    _ROW = np.dtype([("score", np.int8), ("ending", np.uint8), ("hash", np.uint64)])

    def __init__(self) -> None:
        self.games = 0
        self.seconds = np.zeros(2)  # Black's and White's, as are the next two
        self.turns, self.time_losses = np.zeros(2, np.int64), np.zeros(2, np.int64)
        self.forfeits: list[PlayedGame] = []
        self.records: dict[str, PlayedGame] = {}  # the first game to hold each
        self._rows = bytearray()

    def column(self, name: str) -> NDArray[Any]:
        """Each game's `score`, `ending` or `hash`."""
        return np.frombuffer(self._rows, self._ROW)[name].copy()

    def add(self, played: PlayedGames) -> None:
        self.games += len(played)
        self.seconds += played.seconds.sum(axis=0)
        self.turns += played.turns.sum(axis=0)
        columns = played.scores, played.endings, played.hashes()
        self._rows += np.rec.fromarrays(columns, dtype=self._ROW).tobytes()
        forfeited = played.endings == Ending.FORFEIT
        on_time = played.scores[forfeited][played.reasons[forfeited] == OUT_OF_TIME]
        self.time_losses += np.bincount(on_time > 0, minlength=2)
        room = MAX_LISTED_FORFEITS - len(self.forfeits)
        self.forfeits += map(played.game, np.flatnonzero(forfeited)[:room])
        for title, measure in _RECORDS.items():
            values = np.where(forfeited, 0, measure(played.scores))
            if values.max() > (measure(self.records[title].score) if title in self.records else 0):
                self.records[title] = played.game(int(values.argmax()))


class Tally:
    """A whole tournament's games so far."""

    def __init__(self, test: Sprt | None = None) -> None:
        self.pairings: dict[tuple[int, int], PairingTally] = defaultdict(PairingTally)
        self.games = 0
        self.sprt = None if test is None else SprtState(test)
        self._seen: set[tuple[str, int]] = set()  # by the test: the first agent's colour, a hash

    def add(self, batch: RoundBatch, whole: bool = False) -> RoundBatch:
        """Count a batch, if not `whole` then up to the round that ends a sequential test."""
        (first, second), as_black, as_white = batch
        if self.sprt:
            taken = self._test(self.sprt, as_black, as_white)
            if not whole:
                batch = RoundBatch(batch.pair, as_black.head(taken), as_white.head(taken))
        self.pairings[first, second].add(batch.as_black)
        self.pairings[second, first].add(batch.as_white)
        self.games += 2 * len(batch.as_black)
        return batch

    def evidence(self, pair: tuple[int, int], openings: int) -> Evidence:
        """What a pair's rounds say of its first agent."""
        colours = self.pairings[pair], self.pairings[pair[1], pair[0]]
        points = round_points(*(each.column("score") for each in colours))
        return weigh_rounds(points, [each.column("hash") for each in colours], openings)

    def _test(self, sprt: SprtState, as_black: PlayedGames, as_white: PlayedGames) -> int:
        """Give the test rounds until it is over, and return how many it took."""
        points = round_points(as_black.scores, as_white.scores)
        hashes = zip(as_black.hashes().tolist(), as_white.hashes().tolist(), strict=True)
        for taken, (black_hash, white_hash) in enumerate(hashes):
            if sprt.is_over:
                return taken
            new_games = {("black", black_hash), ("white", white_hash)} - self._seen
            self._seen |= new_games
            sprt.add(points[taken], len(new_games))
        return len(points)


def round_points(as_black: NDArray[np.int8], as_white: NDArray[np.int8]) -> Floats:
    """An agent's points in each round, 0 to 2, from Black's margins in its two games."""
    points: Floats = 1 + (np.sign(as_black) - np.sign(as_white)) / 2
    return points
