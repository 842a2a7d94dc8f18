"""The positions from which a tournament's games begin."""

import hashlib
from pathlib import Path

import numpy as np

from othello_env.errors import InputError, require_choice
from othello_env.game.position import Position
from othello_env.game.record import Game
from othello_env.game.squares import require_same_size
from othello_env.play.games import Games

BALANCED_FILE = Path(__file__).with_name("balanced-openings.txt")
BALANCED_FILES = {
    8: BALANCED_FILE,
    6: BALANCED_FILE.with_name("balanced-openings-6x6.txt"),
    4: BALANCED_FILE.with_name("balanced-openings-4x4.txt"),
}
MAX_OPENINGS = 100_000


def of_rounds(openings: Games, rounds: range) -> Games:
    """Each round's opening. The list begins again when it runs out."""
    return openings[np.arange(rounds.start, rounds.stop) % len(openings)]


def digest_of(openings: Games) -> str:
    """A name for the content, by which a resumed tournament knows its openings again."""
    starts = "".join(map(str, openings.starts)).encode()
    return hashlib.sha256(starts + openings.moves.tobytes()).hexdigest()[:16]


def load_openings(source: str | Path, seed: int, wanted: int, size: int = 8) -> Games:
    """At most `wanted` openings from `none`, `balanced` or a file, shuffled by `seed`."""
    if source == "none":
        return Games.of([Game(Position.initial(size), ())])
    shuffled = np.random.default_rng(seed).permutation
    if source == "balanced":
        # The shipped list is known to be sound, so only the lines in use are replayed.
        lines = BALANCED_FILES[size].read_text(encoding="ascii").split()
        chosen = [lines[row] for row in shuffled(len(lines))[:wanted]]
        pairs = ([line[i : i + 2] for i in range(0, len(line), 2)] for line in chosen)
        return Games.of([Game.from_moves(moves, size=size) for moves in pairs])
    games = _read(source, size)
    return Games.of([games[row] for row in shuffled(len(games))[:wanted]])


def _read(source: str | Path, size: int) -> list[Game]:
    """A file's games or positions, less those that repeat another under a symmetry."""
    from othello_env.formats.reader import Reader

    text = str(source)
    if text.isalpha() and not Path(source).exists():
        require_choice("openings", text, ["none", "balanced", "a file's name"])
    games: dict[Position, Game] = {}
    for count, record in enumerate(Reader(source, size=size)):
        if count == MAX_OPENINGS:
            raise InputError(f"{source} holds more than {MAX_OPENINGS:,} openings")
        require_same_size(
            f"{record.place}: the opening", record.position.size, "the tournament", size
        )
        if record.position.is_over:
            raise InputError(f"{record.place}: the game is over, so it cannot be an opening")
        games.setdefault(record.position.canonical(), record.game or Game(record.position, ()))
    return list(games.values())
