"""Numbered games packed into arrays, and their replay."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from othello_env.game import rules
from othello_env.game.boards import Boards, as_boards
from othello_env.game.intrinsics import popcount
from othello_env.game.jit import Int, kernel
from othello_env.game.position import Position
from othello_env.game.record import Game
from othello_env.game.squares import PASS

NO_MOVE = -1
# Room for any game and a closing NO_MOVE.
WIDTH = 65


class Block(NamedTuple):
    """N legal games."""

    numbers: NDArray[np.int64]  # (N,), rising
    starts: Boards  # (N, 2)
    black_starts: NDArray[np.bool_]  # (N,)
    squares: NDArray[np.int8]  # (N, WIDTH): the moves without passes, then NO_MOVE


class Visits(NamedTuple):
    """M positions that the games of a block pass through, in the order of play."""

    rows: NDArray[np.int64]  # (M,), the game's row in its block
    boards: Boards  # (M, 2)
    black_to_move: NDArray[np.bool_]  # (M,)
    actions: NDArray[np.int8]  # (M,), what was played there; NO_MOVE in a game's last position


def fresh_block(numbers: NDArray[np.int64]) -> Block:
    """Games at the standard start, with no moves yet."""
    starts = np.repeat(as_boards([Position.initial()]), len(numbers), axis=0)
    squares = np.full((len(numbers), WIDTH), NO_MOVE, np.int8)
    return Block(numbers, starts, np.ones(len(numbers), np.bool_), squares)


def pack_games(games: Sequence[Game], first: int) -> Block:
    """A block of checked games, numbered from `first`."""
    squares = np.full((len(games), WIDTH), NO_MOVE, np.int8)
    for row, game in enumerate(games):
        placed = [action for action in game.moves if action != PASS]
        squares[row, : len(placed)] = placed
    starts = [game.start for game in games]
    return Block(
        np.arange(first, first + len(games), dtype=np.int64),
        as_boards(starts),
        np.array([start.black_to_move for start in starts], np.bool_),
        squares,
    )


def replay(block: Block, low: int = 0, high: int = 64) -> Visits:
    """Every position with `low` to `high` empties, forced passes and final positions included."""
    room = len(block.numbers) * 2 * (high - low + 1)
    visits = Visits(
        np.empty(room, np.int64),
        np.empty((room, 2), np.uint64),
        np.empty(room, np.bool_),
        np.empty(room, np.int8),
    )
    count = _replay(block.starts, block.black_starts, block.squares, low, high, *visits)
    rows, boards, black_to_move, actions = visits
    return Visits(rows[:count], boards[:count], black_to_move[:count], actions[:count])


@kernel(
    "int64(uint64[:, ::1], boolean[::1], int8[:, ::1], int64, int64,"
    " int64[::1], uint64[:, ::1], boolean[::1], int8[::1])"
)
def _replay(
    starts: Boards,
    black_starts: NDArray[np.bool_],
    squares: NDArray[np.int8],
    low: Int,
    high: Int,
    rows: NDArray[np.int64],
    boards: Boards,
    black_to_move: NDArray[np.bool_],
    actions: NDArray[np.int8],
) -> Int:
    count = 0
    for row in range(len(starts)):
        own, other, black, ply = starts[row, 0], starts[row, 1], black_starts[row], 0
        while popcount(~(own | other)) >= low:
            action = np.int64(squares[row, ply])
            if not rules.legal_moves(own, other) and action != NO_MOVE:
                action = np.int64(PASS if rules.legal_moves(other, own) else NO_MOVE)
            elif not rules.is_legal(own, other, action):
                action = np.int64(NO_MOVE)  # tokens read back from a file may be anything
            if popcount(~(own | other)) <= high:
                rows[count], black_to_move[count], actions[count] = row, black, action
                boards[count, 0], boards[count, 1] = own, other
                count += 1
            if action == NO_MOVE:
                break
            own, other = rules.play(own, other, action)
            black, ply = not black, ply + (action != PASS)
    return count
