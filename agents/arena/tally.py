"""What is remembered of a tournament's games: ten bytes each, and a few whole."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from agents.arena.played import OUT_OF_TIME, Ending, Played, PlayedGame
from agents.arena.ratings import Floats
from agents.arena.schedule import Schedule
from agents.arena.sprt import SprtState

MAX_LISTED_FORFEITS = 100  # for each ordered pair; every one is counted


class Leg(NamedTuple):
    """Consecutive rounds of one pair: with its first agent as Black, and then as White."""

    pair: tuple[int, int]
    as_black: Played
    as_white: Played


@dataclass
class PairingTally:
    """The games of one Black against one White, in the order of the rounds."""

    games: int = 0
    time_losses: NDArray[np.int64] = field(default_factory=lambda: np.zeros(2, np.int64))
    seconds: Floats = field(default_factory=lambda: np.zeros(2))
    turns: NDArray[np.int64] = field(default_factory=lambda: np.zeros(2, np.int64))
    forfeits: list[PlayedGame] = field(default_factory=list)
    notable: dict[str, PlayedGame] = field(default_factory=dict)
    _scores: bytearray = field(default_factory=bytearray)
    _endings: bytearray = field(default_factory=bytearray)
    _fingerprints: bytearray = field(default_factory=bytearray)

    @property
    def scores(self) -> NDArray[np.int8]:
        return np.frombuffer(bytes(self._scores), np.int8)

    @property
    def endings(self) -> NDArray[np.uint8]:
        return np.frombuffer(bytes(self._endings), np.uint8)

    @property
    def distinct_games(self) -> int:
        return len(np.unique(np.frombuffer(self._fingerprints, np.uint64)))

    def add(self, played: Played) -> None:
        self.games += len(played)
        self.seconds += played.seconds.sum(axis=0)
        self.turns += played.turns.sum(axis=0)
        self._scores += played.scores.tobytes()
        self._endings += played.endings.tobytes()
        self._fingerprints += played.fingerprints().tobytes()
        forfeited = played.endings == Ending.FORFEIT
        flagged = played.scores[forfeited][played.reasons[forfeited] == OUT_OF_TIME]
        self.time_losses += np.bincount(flagged > 0, minlength=2)
        room = MAX_LISTED_FORFEITS - len(self.forfeits)
        self.forfeits += map(played.outcome, np.flatnonzero(forfeited)[:room])
        self._note(played, np.flatnonzero(~forfeited))

    def _note(self, played: Played, rows: NDArray[np.intp]) -> None:
        """Keep the first game that holds each record."""
        merits: dict[str, Callable[[Any], Any]] = {
            "closest game": lambda score: 65 - abs(score),
            "Black's biggest win": lambda score: score,
            "White's biggest win": lambda score: -score,
        }
        for title, merit in merits.items() if len(rows) else ():
            row = rows[np.argmax(merit(played.scores[rows]))]
            record = merit(self.notable[title].score) if title in self.notable else 0
            if merit(int(played.scores[row])) > record:
                self.notable[title] = played.outcome(row)


class Tally:
    """A whole tournament's games so far."""

    def __init__(self, schedule: Schedule) -> None:
        self.pairings: dict[tuple[int, int], PairingTally] = defaultdict(PairingTally)
        test = schedule.settings.sprt
        self.sprt = None if test is None else SprtState(test)
        self.games = 0

    @property
    def decided(self) -> bool:
        """Whether a sequential test has ended."""
        return bool(self.sprt and self.sprt.accepted)

    def add(self, leg: Leg) -> Leg:
        """Count a leg, up to the round that ends a sequential test. Returns what was counted."""
        pair, as_black, as_white = leg
        if self.sprt:
            taken = self.sprt.absorb(round_points(as_black.scores, as_white.scores))
            leg = Leg(pair, as_black.head(taken), as_white.head(taken))
        self.pairings[pair].add(leg.as_black)
        self.pairings[pair[1], pair[0]].add(leg.as_white)
        self.games += 2 * len(leg.as_black)
        return leg


def round_points(as_black: NDArray[np.int8], as_white: NDArray[np.int8]) -> Floats:
    """An agent's points in each round, 0 to 2, from Black's margins in its two games."""
    points: Floats = 1 + (np.sign(as_black) - np.sign(as_white)) / 2
    return points
