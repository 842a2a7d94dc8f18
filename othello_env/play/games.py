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
from othello_env.game.batch import PositionBatch, arrays_of, unchecked_batch
from othello_env.game.boards import Boards, legal_squares
from othello_env.game.record import Game
from othello_env.game.streams import Streams, game_streams, random_fraction, random_square
from othello_env.play.players import NO_ACTION, Actions, Player, Rows, Turns

# No game is longer: 64 moves, each after a pass.
MAX_PLIES = 128
NO_MOVE = 255
_NO_COIN = -1.0  # in place of a chance to explore: nothing is drawn to decide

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
    def initial(cls, count: int, size: int = 8) -> Self:
        """`count` games at the standard start."""
        return cls.at(PositionBatch.initial(count, size))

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
        return cls(starts, moves, unchecked_batch(boards, black_to_move, starts.size))

    @classmethod
    def from_squares(cls, squares: NDArray[np.integer[Any]], size: int) -> Self:
        """Games from the standard start, given rows of their squares without the passes.

        A game ends before its first square that is no legal move, such as padding.
        """
        games = cls.initial(len(squares), size)
        boards, black_to_move = games.starts.boards.copy(), games.starts.black_to_move.copy()
        _place(squares.astype(np.int64, order="C"), games.moves, boards, black_to_move, size)
        return cls(games.starts, games.moves, unchecked_batch(boards, black_to_move, size))

    def __len__(self) -> int:
        return len(self.moves)

    def __getitem__(self, rows: Any) -> Self:
        return type(self)(self.starts[rows], self.moves[rows], self.ends[rows])

    @property
    def size(self) -> int:
        return self.starts.size

    @property
    def lengths(self) -> NDArray[np.int64]:
        """Each game's plies, passes included."""
        lengths: NDArray[np.int64] = np.count_nonzero(self.moves != NO_MOVE, axis=1)
        return lengths

    @property
    def discs_placed(self) -> NDArray[np.int64]:
        """Each game's moves other than passes."""
        return self.starts.empties - self.ends.empties

    @property
    def black_scores(self) -> NDArray[np.int8]:
        """Black's final margin in each game, and 0 where it is not over."""
        scores = self.ends.final_scores
        return np.where(self.ends.black_to_move, scores, -scores)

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
        return Visits(
            rows[:count], unchecked_batch(boards[:count], colours[:count], size), actions[:count]
        )


def _game(starts: PositionBatch, moves: Moves, row: int) -> Game:
    return Game(starts[row], tuple(moves[row].tobytes().rstrip(bytes([NO_MOVE]))))


def play_games(
    games: Games,
    black: Player | Side,
    white: Player | Side | None = None,
    *,
    streams: Streams | None = None,
    opening_plies: int = 0,
    explore: float | None = None,
    stop_at: int = 0,
    ask_passes: bool = True,
    one_at_a_time: bool = False,
) -> Games:
    """Play the games on, all in step, until each is over or a side ends it.

    Without `white`, `black` takes both sides. `streams` has a random stream for each game, and
    advances in place. A game's first `opening_plies` plies are random, and each later one with
    the chance `explore`; no side is asked for those. A game is left unfinished once it has
    `stop_at` empties or fewer. Without `ask_passes`, a forced pass follows its move at once.

    >>> from othello_env.play.players import RandomPlayer
    >>> games = play_games(Games.initial(3, size=6), RandomPlayer(), stop_at=20)
    >>> games.ends.empties.tolist()
    [20, 20, 20]
    """
    boards, colours = games.ends.boards.copy(), games.ends.black_to_move.copy()
    moves, plies, size = games.moves.copy(), games.lengths, games.size
    going, everyone = ~games.ends.is_over, np.arange(len(games))
    if streams is None:
        streams = game_streams(0, everyone)

    def advance(rows: Rows, actions: Actions) -> None:
        _advance(rows, actions, boards, colours, moves, plies, going, stop_at, ask_passes, size)

    def ask(side: Player | Side, rows: Rows) -> None:
        if not len(rows):
            return
        positions = unchecked_batch(boards.take(rows, axis=0), colours[rows], size)
        drawn = streams[rows]
        turns = Turns(positions, drawn, lambda row: _game(games.starts, moves, int(rows[row])))
        actions = side.choose(turns) if isinstance(side, Player) else side(turns, rows)
        streams[rows] = drawn
        advance(rows, actions)

    def play_random_moves(rows: Rows) -> Rows:
        """Returns the rows whose move is still to be chosen."""
        actions = np.full(len(rows), NO_ACTION)
        chance = _NO_COIN if explore is None else float(explore)
        _draw_moves(rows, actions, boards, streams, plies, opening_plies, chance, size)
        is_drawn = actions != NO_ACTION
        advance(rows[is_drawn], actions[is_drawn])
        return rows.compress(~is_drawn)

    if not ask_passes:
        must_pass = np.flatnonzero(going & (legal_squares(boards, size) == 0))
        advance(must_pass, np.full(len(must_pass), size * size))
    going &= games.ends.empties > stop_at

    for rows in everyone.reshape(-1, 1) if one_at_a_time else [everyone]:
        while len(rows := rows[going[rows]]):
            raise_if_cancelled()
            asked = play_random_moves(rows) if opening_plies or explore is not None else rows
            if white is None:
                ask(black, asked)
            else:
                is_black = colours[asked]
                ask(black, asked[is_black])
                ask(white, asked[~is_black])
    return Games(games.starts, moves, unchecked_batch(boards, colours, size))


@kernel(
    "void(int64[::1], int64[::1], uint64[:, ::1], uint64[::1], int64[::1], int64, float64, int64)"
)
def _draw_moves(
    rows: Rows,
    actions: Actions,
    boards: Boards,
    streams: Streams,
    plies: Any,
    opening_plies: Int,
    chance: float,
    size: Int,
) -> None:
    """Fill in the actions that are random. Stored runs resume on exactly these draws."""
    for i in range(len(rows)):
        row = rows[i]
        legal = rules.legal_moves(boards[row, 0], boards[row, 1], size)
        is_random = plies[row] < opening_plies
        if chance != _NO_COIN:
            is_random = not legal or random_fraction(streams, row) < chance or is_random
        if is_random:
            actions[i] = random_square(streams, row, legal, size)


@kernel(
    "void(int64[::1], int64[::1], uint64[:, ::1], boolean[::1], uint8[:, ::1], int64[::1],"
    " boolean[::1], int64, boolean, int64)"
)
def _advance(
    rows: Rows,
    actions: Actions,
    boards: Boards,
    colours: Any,
    moves: Moves,
    plies: Any,
    going: Any,
    stop_at: Int,
    ask_passes: bool,
    size: Int,
) -> None:
    for i in range(len(rows)):
        row, action = rows[i], actions[i]
        if action == NO_ACTION:
            going[row] = False
            continue
        player, opponent = rules.play(boards[row, 0], boards[row, 1], action, size)
        moves[row, plies[row]] = action
        plies[row] += 1
        colours[row] = not colours[row]
        is_over = rules.is_over(player, opponent, size)
        if not ask_passes and not is_over and not rules.legal_moves(player, opponent, size):
            player, opponent = opponent, player
            moves[row, plies[row]] = size * size
            plies[row] += 1
            colours[row] = not colours[row]
        boards[row, 0], boards[row, 1] = player, opponent
        going[row] = not is_over and size * size - popcount(player | opponent) > stop_at


@kernel("int64(uint8[:, ::1], uint64[:, ::1], boolean[::1], int64)")
def _play_through(moves: Moves, boards: Boards, colours: Any, size: Int) -> Int:
    """Play in place. Returns the first row that has an illegal action, or -1."""
    for row in range(len(moves)):
        for ply in range(MAX_PLIES):
            player, opponent, action = boards[row, 0], boards[row, 1], moves[row, ply]
            if action == NO_MOVE:
                break
            if not rules.is_legal(player, opponent, action, size):
                return row
            boards[row, 0], boards[row, 1] = rules.play(player, opponent, action, size)
            colours[row] = not colours[row]
    return -1


@kernel("void(int64[:, ::1], uint8[:, ::1], uint64[:, ::1], boolean[::1], int64)")
def _place(squares: Any, moves: Moves, boards: Boards, colours: Any, size: Int) -> None:
    """Play in place, and write down the actions with the passes that the squares imply."""
    for row in range(len(squares)):
        ply = 0
        for column in range(squares.shape[1]):
            player, opponent, square = boards[row, 0], boards[row, 1], squares[row, column]
            passes = not rules.legal_moves(player, opponent, size)
            if passes:
                player, opponent = opponent, player
            if square == size * size or not rules.is_legal(player, opponent, square, size):
                break
            if passes:
                moves[row, ply] = size * size
                ply += 1
            else:
                colours[row] = not colours[row]
            moves[row, ply] = square
            ply += 1
            boards[row, 0], boards[row, 1] = rules.play(player, opponent, square, size)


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
        player, opponent, black = starts[row, 0], starts[row, 1], black_starts[row]
        for ply in range(MAX_PLIES):
            action = moves[row, ply]
            if low <= size * size - popcount(player | opponent) <= high:
                rows[count], colours[count], actions[count] = row, black, action
                boards[count, 0], boards[count, 1] = player, opponent
                count += 1
            if action == NO_MOVE:
                break
            player, opponent = rules.play(player, opponent, action, size)
            black = not black
    return count
