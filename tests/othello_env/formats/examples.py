"""Games and files that the project makes for itself."""

import random
import struct

from othello_env import PASS, Game, Position
from othello_env.formats.reader import Reader

START = Position.initial()
WIPEOUT = "e6f4e3f6g5d6e7f5c5"
# Black has no move after these eight.
BEFORE_PASS = "f5f6d3g5h5h4f7h6"
WRITTEN = ("transcript", "ggf", "pgn", "sgf", "jsonl")


def game_of(transcript, start=None, **tags):
    moves = [transcript[at : at + 2] for at in range(0, len(transcript), 2)]
    return Game.from_moves(moves, start, tags)


def random_game(seed, start=START, plies=200, **tags):
    rng, position, moves = random.Random(seed), start, []
    while not position.is_over and len(moves) < plies:
        moves.append(rng.choice(position.legal_moves()))
        position = position.play(moves[-1])
    return Game(start, tuple(moves), tags)


def game_with_passes():
    return next(game for game in map(random_game, range(100)) if game.moves.count(PASS) > 1)


def plays(games):
    """Games without their tags."""
    return [(game.start, game.moves) for game in games]


def wthor_bytes(games, *, size=8, kind=0, depth=24, count=None, year=2024):
    count = len(games) if count is None else count
    data = struct.pack("<4BIHH4B", 20, 25, 1, 2, count, 0, year, size, kind, depth, 0)
    for number, game in enumerate(games):
        codes = bytes(10 * (a // 8 + 1) + a % 8 + 1 for a in game.moves if a != PASS)
        data += struct.pack("<3H2B60s", 0, number, number + 1, 40, 35, codes)
    return data


def wthor_names(names, width):
    header = struct.pack("<4BIHH4B", 20, 25, 1, 2, 0, len(names), 0, 0, 0, 0, 0)
    return header + b"".join(name.encode("latin-1").ljust(width, b"\0") for name in names)


def reader_of(folder, content, **options):
    """A reader of a file whose name says nothing of its format."""
    path = folder / "input"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return Reader(path, **options)
