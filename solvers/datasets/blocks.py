"""Numbered games, and the positions that they pass through."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from othello_env._compile.intrinsics import popcount
from othello_env._compile.jit import Int, kernel
from othello_env.game import rules
from othello_env.game.batch import PositionBatch, adopt, arrays_of
from othello_env.game.boards import Boards
from othello_env.game.record import Game
from othello_env.play.games import MAX_PLIES, NO_MOVE, Games, Moves


class Block(NamedTuple):
    """N legal games."""

    numbers: NDArray[np.int64]  # (N,), rising
    games: Games


class Visits(NamedTuple):
    """M positions that some games pass through, in the order of play."""

    rows: NDArray[np.int64]  # (M,), the game's
    positions: PositionBatch
    actions: NDArray[np.uint8]  # (M,), what was played there; NO_MOVE in a game's last position


def pack_games(games: Sequence[Game], first: int, size: int) -> Block:
    """A block of checked games, numbered from `first`. Not every format records a last pass."""
    games = [Game(g.start, g.moves[:-1]) if g.moves[-1:] == (size * size,) else g for g in games]
    return Block(np.arange(first, first + len(games), dtype=np.int64), Games.of(games, size))


def replay(games: Games, low: int = 0, high: int = 64) -> Visits:
    """Every position with `low` to `high` empties, forced passes and final positions included."""
    size = games.size
    room = len(games) * 2 * (min(high, size * size) - low + 1)
    rows, actions = np.empty(room, np.int64), np.empty(room, np.uint8)
    boards, colours = np.empty((room, 2), np.uint64), np.empty(room, np.bool_)
    starts = arrays_of(games.starts)
    count = _replay(*starts, games.moves, size, low, high, rows, boards, colours, actions)
    return Visits(rows[:count], adopt(boards[:count], colours[:count], size), actions[:count])


@kernel(
    "int64(uint64[:, ::1], boolean[::1], uint8[:, ::1], int64, int64, int64,"
    " int64[::1], uint64[:, ::1], boolean[::1], uint8[::1])"
)
def _replay(
    starts: Boards,
    black_starts: Any,
    moves: Moves,
    size: Int,
    low: Int,
    high: Int,
    rows: Any,
    boards: Boards,
    colours: Any,
    actions: Any,
) -> Int:
    count = 0
    for row in range(len(starts)):
        own, other, black = starts[row, 0], starts[row, 1], black_starts[row]
        for ply in range(MAX_PLIES):
            action = moves[row, ply]
            if low <= size * size - popcount(own | other) <= high:
                rows[count], colours[count], actions[count] = row, black, action
                boards[count, 0], boards[count, 1] = own, other
                count += 1
            if action == NO_MOVE:
                break
            own, other = rules.play(own, other, action, size)
            black = not black
    return count
