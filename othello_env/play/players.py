"""The player protocol: positions in, actions out, for many games at once. Also a game's clock."""

import functools
import numbers
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from othello_env._compile.jit import Int, kernel
from othello_env.errors import InputError, excerpt
from othello_env.game import rules
from othello_env.game.batch import PositionBatch
from othello_env.game.boards import Boards, as_boards
from othello_env.game.position import Position
from othello_env.game.record import Game
from othello_env.game.squares import SIZES, board_name
from othello_env.game.streams import Streams, random_square

MAX_SECONDS = 1_000_000  # engines keep milliseconds in 32 bits


class TimeControl(NamedTuple):
    """What each side starts with, and what it gains with each move."""

    seconds: float
    increment: float = 0.0

    def __str__(self) -> str:
        return f"{self.seconds:g} s" + (f" + {self.increment:g} s" if self.increment else "")


class Clock(NamedTuple):
    """The clock as a player is asked to move. The increment comes after the move."""

    control: TimeControl
    left: float  # the mover's seconds
    other_left: float


def as_time_control(clock: object) -> TimeControl:
    """From `SECONDS[+INCREMENT]`, a number of seconds, or a pair of numbers."""
    parts: list[Any] = list(clock) if isinstance(clock, tuple | list) else [clock]
    try:
        if isinstance(clock, str):
            parts = [float(word) for word in clock.split("+")]
        are_numbers = all(isinstance(each, numbers.Real) for each in parts)
        values = [float(each) for each in parts] if are_numbers and clock is not True else []
    except (ValueError, OverflowError):
        values = []
    if len(values) in (1, 2) and values[0] and all(0 <= each <= MAX_SECONDS for each in values):
        return TimeControl(*values)
    raise InputError(
        "clock must be SECONDS or SECONDS+INCREMENT, such as 60+0.5, with more than 0 seconds "
        f"and at most {MAX_SECONDS:,}, not {excerpt(clock)}"
    )


Actions: TypeAlias = NDArray[np.int64]
Rows: TypeAlias = NDArray[np.intp]
NO_ACTION = -1


@dataclass(slots=True)
class Turns:
    """N unfinished games that wait for one player's move."""

    positions: PositionBatch
    streams: Streams  # (N,); a player draws on these alone, advancing them in place
    game: Callable[[int], Game] | None = None  # row -> the moves so far, where they are known
    lenient: bool = False  # an illegal answer is then NO_ACTION, and no error
    # The rest come with one game at a time, and are for the players that can heed them.
    clock: Clock | None = None
    stop: threading.Event | None = None  # once set, a search answers with what it has
    on_score: Callable[[float], None] | None = None  # is given a search's score of its move
    # For a player whose answers cost money: what it stores here as JSON survives a stopped run.
    journal: dict[str, dict[str, Any]] | None = None
    on_delay: Callable[[float], None] | None = None  # is given seconds lost to a server's outage

    def __len__(self) -> int:
        return len(self.streams)

    @property
    def boards(self) -> Boards:
        """The boards, as kernels take them."""
        return as_boards(self.positions, self.size)

    @property
    def size(self) -> int:
        return self.positions.size

    @property
    def black_to_move(self) -> NDArray[np.bool_]:
        return self.positions.black_to_move

    def position(self, row: int) -> Position:
        return self.positions[row]


class Player(ABC):
    """Chooses moves in many games at once."""

    takes_batches = True  # False if it would answer for one game after another anyway
    wants_history = False
    sizes: tuple[int, ...] = SIZES  # the boards that it plays on
    has_process = False  # then `copy.copy` gives a player that starts a process of its own
    # For a player with a process: called before it starts another, which reads its files again.
    check_files: Callable[[], None] | None = None

    @abstractmethod
    def choose(self, turns: Turns) -> Actions:
        """A legal action for each game, (N,); the pass where it is forced."""

    def prepare(self, size: int) -> None:  # noqa: B027
        """Do now what would delay the first move on a board: load its code, start its process.

        An engine may refuse the size.
        """

    def restart(self) -> None:  # noqa: B027
        """Discard the state that a failure may have spoilt."""

    def close(self) -> None:  # noqa: B027
        """End its process, if it has one."""


class RandomPlayer(Player):
    """Plays uniformly among the legal moves."""

    def choose(self, turns: Turns) -> Actions:
        actions = np.empty(len(turns), np.int64)
        _choose_at_random(turns.boards, turns.streams, actions, turns.size)
        return actions

    def prepare(self, size: int) -> None:
        self.choose(practice_turn(size))


def turn_in(game: Game) -> Turns:
    """The turn at the end of one game, on a fixed random stream."""
    return Turns(PositionBatch([game.final]), np.zeros(1, np.uint64), lambda _: game)


def practice_turn(size: int) -> Turns:
    """A turn on which to warm up. It is so late in a game that any search ends at once."""
    return turn_in(_practice_game(size))


@functools.cache
def _practice_game(size: int) -> Game:
    position, moves = Position.initial(size), []
    while position.empties > 10 or position.must_pass:
        moves.append(position.legal_moves()[0])
        position = position.play(moves[-1])
    return Game(Position.initial(size), tuple(moves))


def require_plays_on(name: str, sizes: tuple[int, ...], size: int) -> None:
    """Refuse a board that is not among a player's `sizes`, naming both."""
    if size not in sizes:
        boards = " and ".join(map(board_name, sizes))
        raise InputError(f"{name} plays on {boards}, but the board is {board_name(size)}")


def choose_for(player: Player, turns: Turns, rows: Rows) -> Actions:
    """Have `player` move in the given rising rows alone, keeping their streams up to date."""
    if len(rows) == len(turns):
        return player.choose(turns)
    game = turns.game
    history = None if game is None else lambda row: game(int(rows[row]))
    positions, streams = turns.positions[rows], turns.streams[rows]
    chosen = replace(turns, positions=positions, streams=streams, game=history)
    actions = player.choose(chosen)
    turns.streams[rows] = chosen.streams
    return actions


@kernel("void(uint64[:, ::1], uint64[::1], int64[::1], int64)")
def _choose_at_random(boards: Boards, streams: Streams, actions: Actions, size: Int) -> None:
    for i in range(len(boards)):
        actions[i] = random_square(
            streams, i, rules.legal_moves(boards[i, 0], boards[i, 1], size), size
        )
