"""The batch-first player protocol that the envs, the arena and the dataset sampler share."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from othello_env.errors import IllegalMoveError, InputError, InvalidMoveError, excerpt
from othello_env.game import rules
from othello_env.game.boards import Boards, masks_of, observations_of
from othello_env.game.jit import Int, kernel
from othello_env.game.position import Position
from othello_env.game.record import Game
from othello_env.game.squares import parse_move
from othello_env.game.streams import Streams, random_square

Actions: TypeAlias = NDArray[np.int64]


@dataclass(slots=True)
class Turns:
    """N unfinished games that wait for one player's move. All arrays are contiguous."""

    boards: Boards  # (N, 2), the mover's discs first
    black_to_move: NDArray[np.bool_]  # (N,)
    streams: Streams  # (N,); a player draws on these alone, advancing them in place
    game: Callable[[int], Game] | None = None  # row -> the moves so far, where they are known

    def __len__(self) -> int:
        return len(self.boards)

    def position(self, row: int) -> Position:
        """The position of one game."""
        own, other = self.boards[row].tolist()
        return Position(own, other, bool(self.black_to_move[row]))


@runtime_checkable
class Player(Protocol):
    """Chooses moves in many games at once."""

    def choose(self, turns: Turns) -> Actions:
        """A legal action for each game, (N,); the pass where it is forced."""
        ...


class RandomPlayer:
    """Plays uniformly among the legal moves."""

    def choose(self, turns: Turns) -> Actions:
        actions = np.empty(len(turns), np.int64)
        _choose_at_random(turns.boards, turns.streams, actions)
        return actions


@dataclass(frozen=True)
class FunctionPlayer:
    """A user's function from a `Position` to an action or move text."""

    function: Callable[[Position], Any]

    def choose(self, turns: Turns) -> Actions:
        moves = [parse_move(self.function(turns.position(row))) for row in range(len(turns))]
        return require_legal(turns, np.array(moves, np.int64))


@dataclass(frozen=True)
class BatchPlayer:
    """A user's object with `act_batch(observations, masks) -> actions`."""

    policy: Any

    def choose(self, turns: Turns) -> Actions:
        actions = self.policy.act_batch(observations_of(turns.boards), masks_of(turns.boards))
        return require_legal(turns, actions)


def as_player(candidate: object) -> Player:
    """A player from a player, an object with `act_batch` or `act`, or a function."""
    if isinstance(candidate, type):
        raise InputError(f"{candidate.__name__} is a class; a player must be an instance of it")
    if isinstance(candidate, Player):
        return candidate
    if hasattr(candidate, "act_batch"):
        return BatchPlayer(candidate)
    function = getattr(candidate, "act", candidate)
    if callable(function):
        return FunctionPlayer(function)
    raise InputError(
        f"{excerpt(candidate)} is not a player: expected an agent, a function from a Position "
        "to a move, or an object with act_batch(observations, masks)"
    )


def choose_for(player: Player, turns: Turns, rows: NDArray[np.intp]) -> Actions:
    """Have `player` move in the given rows alone, keeping their streams up to date."""
    game = turns.game
    chosen = Turns(
        turns.boards.take(rows, axis=0),  # several times faster than indexing
        turns.black_to_move[rows],
        turns.streams[rows],
        None if game is None else lambda row: game(int(rows[row])),
    )
    actions = player.choose(chosen)
    turns.streams[rows] = chosen.streams
    return actions


def require_legal(turns: Turns, answer: Any) -> Actions:
    """A player's answer as actions, or an error that names the first bad one."""
    actions = np.asarray(answer)
    if actions.shape != (len(turns),) or actions.dtype.kind not in "iu":
        raise InvalidMoveError(
            f"a player must return {len(turns)} integer actions, "
            f"not {actions.dtype} of shape {actions.shape}"
        )
    checked = np.array(actions, np.int64)
    row = _first_illegal(turns.boards, checked)
    if row >= 0:
        position = turns.position(row)
        try:
            position.play(actions[row])
        except IllegalMoveError as error:
            raise IllegalMoveError(f"the player's move {error}, in {position}") from None
    return checked


@kernel("void(uint64[:, ::1], uint64[::1], int64[::1])")
def _choose_at_random(boards: Boards, streams: Streams, actions: Actions) -> None:
    for i in range(len(boards)):
        actions[i] = random_square(streams, i, rules.legal_moves(boards[i, 0], boards[i, 1]))


@kernel("int64(uint64[:, ::1], int64[::1])")
def _first_illegal(boards: Boards, actions: Actions) -> Int:
    for i in range(len(boards)):
        if not rules.is_legal(boards[i, 0], boards[i, 1], actions[i]):
            return i
    return -1
