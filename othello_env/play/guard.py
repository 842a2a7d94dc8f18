"""The one place in which a user's player is called, and its answers are checked.

A user's code need not be thread-safe, may never return, and may raise anything.
"""

import inspect
import os
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from othello_env._compile.jit import Int, kernel
from othello_env._runtime.threads import POLL_SECONDS, Worker, raise_if_cancelled
from othello_env.errors import (
    IllegalAnswerError,
    IllegalMoveError,
    InputError,
    InvalidAnswerError,
    InvalidMoveError,
    PlayerError,
    excerpt,
)
from othello_env.game import rules
from othello_env.game.batch import PositionBatch
from othello_env.game.boards import Boards, as_boards, legal_squares
from othello_env.game.position import Position
from othello_env.game.record import Game
from othello_env.game.squares import SIZES, parse_move
from othello_env.play.players import (
    NO_ACTION,
    Actions,
    Player,
    Turns,
    choose_for,
    practice_turn,
    turn_in,
)

_Error = TypeVar("_Error", bound=PlayerError)
_OURS = tuple(str(Path(__file__).parents[2] / name) + os.sep for name in ("agents", "othello_env"))
# One for all players, since every worker sees the same modules.
_lock = threading.RLock()


def _renew_lock() -> None:
    global _lock
    _lock = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew_lock)


@contextmanager
def user_code() -> Iterator[None]:
    """Be the only thread in a user's code. After Ctrl-C, a pool does not wait for this block."""
    while not (lock := _lock).acquire(timeout=POLL_SECONDS):
        raise_if_cancelled()
    thread = threading.current_thread()
    outermost = thread if isinstance(thread, Worker) and not thread.abandon else None
    try:
        if outermost:
            raise_if_cancelled()
            outermost.abandon = _renew_lock
        yield
    finally:
        if outermost:
            outermost.abandon = None
        lock.release()


def describe(error: BaseException) -> str:
    """What the user's code raised, and where, in one line. It survives a failing `__str__`."""
    account = traceback.TracebackException.from_exception(error, lookup_lines=False)
    theirs = [frame for frame in account.stack if not frame.filename.startswith(_OURS)]
    place = f" at {Path(theirs[-1].filename).name}:{theirs[-1].lineno}" if theirs else ""
    text = " ".join(str(account).split())[:300]
    return f"raised {type(error).__name__}{place}: {text}".removesuffix(": ")


def blame(kind: type[_Error], player: str, reason: str, where: object) -> _Error:
    """An error that names a player, what it did, and the position."""
    error = kind(f"{player} {reason}, in {where}")
    error.reason = reason
    return error


# What a player may offer, the preferred first, and the arguments that each is given.
_METHODS = {
    "act_games": ("games",),
    "act_batch": ("observations", "masks"),
    "act": ("position",),
    "__call__": ("position",),
    "choose": ("turns",),
}
_EXPECTED = (
    "expected an agent, a function from a Position to a move, or an object with act(position), "
    "act_batch(observations, masks) or act_games(games). "
    "A network goes through network_agent, or the spec network:MODULE:NAME"
)


def as_player(candidate: object, name: str | None = None) -> Player:
    """One of our players as it is, or a user's function or object behind the guard."""
    return candidate if isinstance(candidate, Player) else UserPlayer(candidate, name)


class UserPlayer(Player):
    """A user's function or object. What cannot play at all is refused as this is made.

    One with a `name` was entered into a run, and whatever it raises becomes a `PlayerError`. One
    without is the caller's own, who gets its ordinary exceptions as they are. `make_again` gives
    a new instance of the user's class.
    """

    def __init__(
        self, candidate: Any, name: str | None = None, make_again: Callable[[], Any] | None = None
    ) -> None:
        self._candidate, self._name, self._make_again = candidate, name, make_again
        self._method = _method_of(candidate)
        self._function = getattr(candidate, self._method)
        self.takes_batches = _METHODS[self._method] != ("position",)
        self.wants_history = self._method == "act_games"

    def choose(self, turns: Turns) -> Actions:
        if self.wants_history and not (squares := legal_squares(turns.boards, turns.size)).all():
            # A sequence model has no token for the pass.
            actions, rows = np.full(len(turns), turns.size**2), np.flatnonzero(squares)
            if len(rows):
                actions[rows] = choose_for(self, turns, rows)
            return actions
        with nullcontext() if self._name is None else user_code():
            if self.takes_batches:
                answer = self._ask_all(turns)
            else:
                answer = [self._guarded(self._function, each, each) for each in turns.positions]
        return self._legal(turns, answer)

    def prepare(self, size: int) -> None:
        """Load the kernels that a player is likely to use, without calling it."""
        turn = practice_turn(size)
        position, move = turn.position(0), turn.position(0).legal_moves()[0]
        self._legal(turn, [move])
        batch = PositionBatch([position.play(move).canonical().transform(0)])
        _ = batch.observations, batch.masks, Position(1, 0).score
        legal_squares(as_boards(batch, size), size)

    def restart(self) -> None:
        if self._make_again is not None:
            with user_code():
                self._candidate = self._make_again()
                self._function = getattr(self._candidate, self._method)

    def _ask_all(self, turns: Turns) -> Any:
        where: object = turns.position(0)
        if len(turns) > 1:
            where = f"a batch of {len(turns)} positions, of which the first is {where}"
        try:
            return self._guarded(self._call_with_batch, turns, where)
        except PlayerError:
            # One at a time, the position at fault may show itself.
            for row in np.arange(len(turns)).reshape(-1, 1) if len(turns) > 1 else ():
                choose_for(self, turns, row)
            raise

    def _call_with_batch(self, turns: Turns) -> Any:
        if self._method == "act_games":
            known = turns.game or (lambda row: Game(turns.position(row), ()))
            answer = self._function([known(row) for row in range(len(turns))])
        elif self._method == "act_batch":
            answer = self._function(turns.positions.observations, turns.positions.masks)
        else:  # it may write on what it is given, and is judged on the original
            answer = self._function(replace(turns, positions=PositionBatch(turns.positions)))
        return answer if isinstance(answer, list) else np.asarray(answer)

    def _guarded(self, function: Callable[[Any], Any], argument: object, where: object) -> Any:
        try:
            return function(argument)
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            raise_if_cancelled()
            if self._name is None and isinstance(error, Exception):
                raise
            raise blame(PlayerError, self._title, describe(error), where) from error

    @property
    def _title(self) -> str:
        return self._name or "the player"

    def _legal(self, turns: Turns, answer: Any) -> Actions:
        has_one_each = getattr(answer, "shape", None) == (len(turns),)
        if isinstance(answer, list) and len(answer) == len(turns):
            actions = np.array([self._action(turns, *each) for each in enumerate(answer)], np.int64)
        elif has_one_each and answer.dtype.kind in "iu":
            actions = answer.astype(np.int64)
        elif has_one_each and (answer.dtype.kind in "UO" or turns.lenient):
            return self._legal(turns, answer.tolist())
        elif turns.lenient and not isinstance(answer, list) and answer.shape == ():
            return self._legal(turns, [answer.item() if len(turns) == 1 else None] * len(turns))
        else:
            found = f"a list of {len(answer)}" if isinstance(answer, list) else _form(answer)
            reason = f"must return {len(turns)} integer actions, not {found}"
            raise blame(InvalidAnswerError, self._title, reason, turns.position(0))
        row = _strike_illegal(turns.boards, actions, turns.size)
        if row >= 0 and not turns.lenient:
            try:
                turns.position(row).play(answer[row])
            except (IllegalMoveError, InvalidMoveError) as error:
                raise self._refusal(error, turns.position(row)) from None
        return actions

    def _action(self, turns: Turns, row: int, move: Any) -> int:
        try:
            return parse_move(move, turns.size)
        except InvalidMoveError as error:
            if turns.lenient:
                return NO_ACTION
            raise self._refusal(error, turns.position(row)) from None
        except Exception as error:  # the answer's own `__index__`
            raise blame(PlayerError, self._title, describe(error), turns.position(row)) from error

    def _refusal(self, error: InputError, position: Position) -> PlayerError:
        kind = IllegalAnswerError if isinstance(error, IllegalMoveError) else InvalidAnswerError
        return blame(kind, self._title, f"made an illegal move: {error}", position)

    def __reduce__(self) -> tuple[Any, ...]:
        return UserPlayer, (self._candidate, self._name)


def _form(array: Any) -> str:
    return f"{array.dtype} of shape {array.shape}"


def _method_of(candidate: Any) -> str:
    if isinstance(candidate, type):
        raise InputError(f"{candidate.__name__} is a class; a player must be an instance of it")
    method = next((name for name in _METHODS if callable(getattr(candidate, name, None))), None)
    if method is None or all(_fails_a_trial(candidate, method, size) for size in SIZES[::-1]):
        raise InputError(f"{excerpt(candidate)} is not a player: {_EXPECTED}")
    function = candidate if method == "__call__" else getattr(candidate, method)
    if inspect.iscoroutinefunction(function) or not accepts(function, *_METHODS[method]):
        name = "player" if method == "__call__" else method
        call = f"{name}({', '.join(_METHODS[method])})"
        raise InputError(f"{excerpt(candidate)} cannot be called as {call}: {_EXPECTED}")
    return method


def accepts(function: Callable[..., Any], *args: object, **kwargs: object) -> bool:
    """Whether a function's signature, if it shows one, allows such a call."""
    try:
        inspect.signature(function, follow_wrapped=False).bind(*args, **kwargs)
    except TypeError:
        return False
    except ValueError:
        pass
    return True


def _fails_a_trial(candidate: Any, method: str, size: int) -> bool:
    """Only a call shows whether a network takes a position, or a lone `choose` our own type."""
    try:
        if method == "choose":
            candidate.choose(turn_in(Game(Position.initial(size), ())))
        elif method == "__call__" and hasattr(candidate, "forward"):
            parse_move(candidate(Position.initial(size)), size)
    except Exception:
        return True
    return False


@kernel("int64(uint64[:, ::1], int64[::1], int64)")
def _strike_illegal(boards: Boards, actions: Actions, size: Int) -> Int:
    """Make each illegal action NO_ACTION. Returns the first such row, or -1."""
    first = -1
    for i in range(len(boards) - 1, -1, -1):
        if not rules.is_legal(boards[i, 0], boards[i, 1], actions[i], size):
            actions[i], first = NO_ACTION, i
    return first
