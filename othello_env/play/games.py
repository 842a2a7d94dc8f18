"""Many games as arrays, and the one loop that plays them in step."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from othello_env._compile.intrinsics import popcount
from othello_env._compile.jit import Int, kernel
from othello_env._runtime.threads import raise_if_cancelled
from othello_env.errors import IllegalMoveError
from othello_env.game import rules
from othello_env.game.batch import PositionBatch, adopt, arrays_of
from othello_env.game.boards import Boards
from othello_env.game.record import Game
from othello_env.game.streams import Streams
from othello_env.play.players import NO_ACTION, Actions, Rows, Turns

# No game is longer: 64 moves, each after a pass.
MAX_PLIES = 128
NO_MOVE = 255

Moves: TypeAlias = NDArray[np.uint8]
# Given some turns and their games' rows, it answers each with an action, or ends it with NO_ACTION.
Side: TypeAlias = Callable[[Turns, Rows], Actions]


class Visits(NamedTuple):
    """M positions that some games pass through, in the order of play."""

    rows: NDArray[np.int64]  # (M,), the game's
    positions: PositionBatch
    actions: NDArray[np.uint8]  # (M,), what was played there; NO_MOVE in a game's last position


@dataclass(frozen=True)
class Games:
    """N legal games, finished or not."""

    starts: PositionBatch
    moves: Moves  # (N, MAX_PLIES): the actions with every pass, then NO_MOVE
    ends: PositionBatch  # after those moves

    @classmethod
    def at(cls, starts: PositionBatch) -> Self:
        """Games with no moves yet."""
        return cls(starts, np.full((len(starts), MAX_PLIES), NO_MOVE, np.uint8), starts)

    @classmethod
    def of(cls, games: Sequence[Game], size: int | None = None) -> Self:
        moves = np.full((len(games), MAX_PLIES), NO_MOVE, np.uint8)
        for row, game in zip(moves, games, strict=True):
            row[: len(game.moves)] = game.moves
        return cls.from_moves(PositionBatch([game.start for game in games], size=size), moves)

    @classmethod
    def from_moves(cls, starts: PositionBatch, moves: Moves) -> Self:
        """Games from their actions, (N, MAX_PLIES). The first illegal one is refused."""
        boards, black_to_move = starts.boards.copy(), starts.black_to_move.copy()
        bad_row = _play_through(moves, boards, black_to_move, starts.size)
        if bad_row >= 0:
            raise IllegalMoveError(f"game {bad_row + 1} has an illegal move")
        return cls(starts, moves, adopt(boards, black_to_move, starts.size))

    def __len__(self) -> int:
        return len(self.moves)

    def __getitem__(self, rows: Any) -> Self:
        return type(self)(self.starts[rows], self.moves[rows], self.ends[rows])

    @property
    def size(self) -> int:
        return self.starts.size

    @property
    def is_standard(self) -> NDArray[np.bool_]:
        """Whether each game began at the standard start."""
        same = self.starts.boards == PositionBatch.initial(1, self.size).boards
        standard: NDArray[np.bool_] = same[:, 0] & same[:, 1] & self.starts.black_to_move
        return standard

    def game(self, row: int) -> Game:
        return _game(self.starts, self.moves, row)

    def positions(self, low: int = 0, high: int = 64) -> Visits:
        """Every position with `low` to `high` empties, with forced passes and last positions."""
        size = self.size
        room = len(self) * 2 * (min(high, size * size) - low + 1)
        rows, actions = np.empty(room, np.int64), np.empty(room, np.uint8)
        boards, colours = np.empty((room, 2), np.uint64), np.empty(room, np.bool_)
        starts = arrays_of(self.starts)
        count = _replay(*starts, self.moves, size, low, high, rows, boards, colours, actions)
        return Visits(rows[:count], adopt(boards[:count], colours[:count], size), actions[:count])


def _game(starts: PositionBatch, moves: Moves, row: int) -> Game:
    return Game(starts[row], tuple(moves[row].tobytes().rstrip(bytes([NO_MOVE]))))


def play_in_step(
    games: Games, black: Side, white: Side, streams: Streams, one_at_a_time: bool = False
) -> Games:
    """Play the games on until each is over or a side ends it. A side is asked for passes too."""
    boards, colours = games.ends.boards.copy(), games.ends.black_to_move.copy()
    moves, going = games.moves.copy(), ~games.ends.is_over
    plies, size = np.count_nonzero(moves != NO_MOVE, axis=1), games.size

    def ask(side: Side, rows: Rows) -> None:
        raise_if_cancelled()
        positions, drawn = adopt(boards.take(rows, axis=0), colours[rows], size), streams[rows]
        turns = Turns(positions, drawn, lambda row: _game(games.starts, moves, int(rows[row])))
        actions = side(turns, rows)
        streams[rows] = drawn
        _advance(rows, actions, boards, colours, moves, plies, going, size)

    everyone = np.arange(len(games))
    for rows in everyone.reshape(-1, 1) if one_at_a_time else [everyone]:
        while len(rows := rows[going[rows]]):
            is_black = colours[rows]
            blacks = np.count_nonzero(is_black)
            if blacks in (0, len(rows)):  # as it is while all games began with one colour
                ask(black if blacks else white, rows)
            else:
                ask(black, rows[is_black])
                ask(white, rows[~is_black])
    return Games(games.starts, moves, adopt(boards, colours, size))


@kernel(
    "void(int64[::1], int64[::1], uint64[:, ::1], boolean[::1], uint8[:, ::1], int64[::1],"
    " boolean[::1], int64)"
)
def _advance(
    rows: Rows,
    actions: Actions,
    boards: Boards,
    colours: Any,
    moves: Moves,
    plies: Any,
    going: Any,
    size: Int,
) -> None:
    for i in range(len(rows)):
        row, action = rows[i], actions[i]
        if action == NO_ACTION:
            going[row] = False
            continue
        own, other = rules.play(boards[row, 0], boards[row, 1], action, size)
        boards[row, 0], boards[row, 1], colours[row] = own, other, not colours[row]
        moves[row, plies[row]] = action
        plies[row] += 1
        going[row] = not rules.is_over(own, other, size)


@kernel("int64(uint8[:, ::1], uint64[:, ::1], boolean[::1], int64)")
def _play_through(moves: Moves, boards: Boards, colours: Any, size: Int) -> Int:
    """Play in place. Returns the first row that has an illegal action, or -1."""
    for row in range(len(moves)):
        for ply in range(MAX_PLIES):
            own, other, action = boards[row, 0], boards[row, 1], moves[row, ply]
            if action == NO_MOVE:
                break
            if not rules.is_legal(own, other, action, size):
                return row
            boards[row, 0], boards[row, 1] = rules.play(own, other, action, size)
            colours[row] = not colours[row]
    return -1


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
