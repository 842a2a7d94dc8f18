"""The positions from which a tournament's games begin."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from othello_env.errors import InputError, require_choice
from othello_env.game.boards import Boards, as_boards
from othello_env.game.position import Position
from othello_env.game.record import Game

BALANCED_FILE = Path(__file__).with_name("balanced-openings.txt")
MAX_OPENINGS = 100_000
# No game is longer: 64 moves, each after a pass.
MAX_PLIES = 128
NO_MOVE = 255


@dataclass(frozen=True)
class Openings:
    """N unfinished games, as arrays."""

    starts: NDArray[np.object_]  # (N,) the Position before the first move
    moves: NDArray[np.uint8]  # (N, MAX_PLIES) actions with passes, then NO_MOVE
    boards: Boards  # (N, 2) after those moves
    black_to_move: NDArray[np.bool_]  # (N,)

    @classmethod
    def of(cls, games: Sequence[Game]) -> Self:
        finals = [game.final for game in games]
        return cls(
            np.array([game.start for game in games], object),
            padded_moves(games),
            as_boards(finals),
            np.array([position.black_to_move for position in finals], np.bool_),
        )

    def __len__(self) -> int:
        return len(self.starts)

    def of_rounds(self, rounds: range) -> Self:
        """Each round's opening. The list begins again when it runs out."""
        rows = np.arange(rounds.start, rounds.stop) % len(self)
        return type(self)(
            self.starts[rows], self.moves[rows], self.boards[rows], self.black_to_move[rows]
        )

    def digest(self) -> str:
        """A name for the content, by which a resumed tournament knows its openings again."""
        starts = "".join(map(str, self.starts)).encode()
        return hashlib.sha256(starts + self.moves.tobytes()).hexdigest()[:16]


def padded_moves(games: Sequence[Game]) -> NDArray[np.uint8]:
    """The games' actions, (N, MAX_PLIES), each row filled up with NO_MOVE."""
    moves = np.full((len(games), MAX_PLIES), NO_MOVE, np.uint8)
    for row, game in zip(moves, games, strict=True):
        row[: len(game.moves)] = game.moves
    return moves


def load_openings(source: str | Path, seed: int, wanted: int) -> Openings:
    """At most `wanted` openings from `none`, `balanced` or a file, shuffled by `seed`."""
    if source == "none":
        return Openings.of([Game(Position.initial(), ())])
    shuffled = np.random.default_rng(seed).permutation
    if source == "balanced":
        # The shipped list is known to be sound, so only the lines in use are replayed.
        lines = BALANCED_FILE.read_text(encoding="ascii").split()
        chosen = [lines[row] for row in shuffled(len(lines))[:wanted]]
        pairs = ([line[i : i + 2] for i in range(0, len(line), 2)] for line in chosen)
        return Openings.of([Game.from_moves(moves) for moves in pairs])
    games = _read(source)
    return Openings.of([games[row] for row in shuffled(len(games))[:wanted]])


def _read(source: str | Path) -> list[Game]:
    """A file's games or positions, less those that repeat another under a symmetry."""
    from othello_env.formats.reader import Reader

    text = str(source)
    if text.isalpha() and not Path(source).exists():
        require_choice("openings", text, ["none", "balanced", "a file's name"])
    games: dict[Position, Game] = {}
    for count, record in enumerate(Reader(source)):
        if count == MAX_OPENINGS:
            raise InputError(f"{source} holds more than {MAX_OPENINGS:,} openings")
        if record.position.is_over:
            raise InputError(f"{record.place}: the game is over, so it cannot be an opening")
        games.setdefault(record.position.canonical(), record.game or Game(record.position, ()))
    return list(games.values())
