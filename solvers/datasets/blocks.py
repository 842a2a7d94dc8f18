"""Numbered games."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from othello_env.game.record import Game
from othello_env.play.games import Games


class Block(NamedTuple):
    """N legal games."""

    numbers: NDArray[np.int64]  # (N,), rising
    games: Games


def pack_games(games: Sequence[Game], first: int, size: int) -> Block:
    """A block of checked games, numbered from `first`. Not every format records a last pass."""
    games = [Game(g.start, g.moves[:-1]) if g.moves[-1:] == (size * size,) else g for g in games]
    return Block(np.arange(first, first + len(games), dtype=np.int64), Games.of(games, size))
