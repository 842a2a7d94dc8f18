"""Ways to feed a dataset, and to look at a stored one, from a test."""

import errno
import itertools
import json
import random
import time
from unittest import mock

import pyarrow.parquet as pq

from othello_env import Game, Position

SPLITS = ("train", "validation", "test")


def rows_in(folder):
    """Every row as a dict with its split, read by pyarrow alone, in the order of the games."""
    rows = [
        {**row, "split": split}
        for split in SPLITS
        for row in pq.read_table(folder / split).to_pylist()
    ]
    return sorted(rows, key=lambda row: row["game"])


def position_of(row, size=8):
    return Position(row["player"], row["opponent"], row["black_to_move"], size)


def random_game(seed, size=8):
    rng, position, moves = random.Random(seed), Position.initial(size), []
    while not position.is_over:
        moves.append(rng.choice(position.legal_moves()))
        position = position.play(moves[-1])
    return Game.from_moves(moves, size=size)


def games_file(path, games):
    path.write_text("".join(game.transcript + "\n" for game in games))
    return path


def shards_in(folder):
    try:
        return len(json.loads((folder / "manifest.json").read_text())["shards"])
    except FileNotFoundError:
        return 0


def disk_with_room_for(writes):
    """A context in which the disk is full once so many writes have reached it."""
    done = itertools.count()

    def fsync(_):
        if next(done) >= writes:
            raise OSError(errno.ENOSPC, "No space left on device")

    return mock.patch("os.fsync", fsync)


def wait_until(condition, seconds=300):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)
