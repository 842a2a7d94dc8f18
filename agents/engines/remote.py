"""What the players in other processes share: starting, restarting and checking their moves."""

import math
import shlex
import sys
from abc import abstractmethod
from typing import Any

import numpy as np

from agents.engines.process import Deadline, EngineError, IllegalEngineMoveError, LineProcess
from othello_env.errors import IllegalMoveError, InputError, InvalidMoveError, excerpt
from othello_env.formats.replay import action_of
from othello_env.game.position import Position
from othello_env.game.record import Game
from othello_env.game.squares import board_name
from othello_env.play.guard import blame
from othello_env.play.players import NO_ACTION, Actions, Clock, Player, Turns

START_SECONDS = 60.0


class RemotePlayer(Player):
    """Asks a process for one move at a time. After a failure, the next move starts a new one."""

    farewell = "quit"
    _size: int | None = None  # the board that the process is set up for

    def __init__(self, title: str, move_limit: float | None) -> None:
        self._title = title
        self._move_limit = move_limit
        self._process: LineProcess | None = None
        self._running()

    @abstractmethod
    def _launch(self) -> LineProcess:
        """Start the process."""

    @abstractmethod
    def _greet(self, process: LineProcess) -> None:
        """Bring a new process to where it can be asked for moves."""

    def _resize(self, process: LineProcess, size: int) -> None:
        """Set up a board, or raise `EngineError`."""

    @abstractmethod
    def _ask(
        self,
        process: LineProcess,
        position: Position,
        game: Game | None,
        clock: Clock | None,
        deadline: Deadline,
    ) -> int:
        """The move for `position`, which ends `game` if the moves are known."""

    def prepare(self, size: int) -> None:
        self._set_up(size)

    def choose(self, turns: Turns) -> Actions:
        actions = np.empty(len(turns), np.int64)
        for row in range(len(turns)):
            game = None if turns.game is None else turns.game(row)
            process = self._set_up(turns.size)
            try:
                deadline = Deadline(self._seconds_allowed(turns.clock))
                actions[row] = self._ask(process, turns.position(row), game, turns.clock, deadline)
            except BaseException as error:
                # Whatever it says next would be taken for the answer to another question.
                self._process = None
                process.close()
                if not isinstance(error, EngineError):
                    raise
                if not (turns.lenient and isinstance(error, IllegalEngineMoveError)):
                    raise blame(EngineError, self._title, str(error), turns.position(row)) from None
                actions[row] = NO_ACTION
        return actions

    def close(self) -> None:
        process, self._process = self._process, None
        if process is not None:
            process.close(self.farewell)

    def _seconds_allowed(self, clock: Clock | None) -> float | None:
        return self._move_limit if clock is None else min(clock.left, self._move_limit or math.inf)

    def _set_up(self, size: int) -> LineProcess:
        process = self._running()
        if size != self._size:
            try:
                self._resize(process, size)
            except BaseException as error:
                self._process = None
                process.close()
                if isinstance(error, EngineError):
                    boards = board_name(size) + ("" if size == 8 else " in place of 8x8")
                    raise InputError(f"{self._title} cannot play on {boards}: it {error}") from None
                raise
            self._size = size
        return process

    def _running(self) -> LineProcess:
        if self._process is None:
            try:
                process = self._launch()
            except OSError as error:
                raise InputError(
                    f"cannot run {self._title}: {error.filename}: {error.strerror}"
                ) from None
            try:
                self._greet(process)
            except BaseException as error:
                process.close()
                if isinstance(error, EngineError):
                    raise InputError(f"{self._title} did not start: it {error}") from None
                raise
            self._process, self._size = process, None
        return self._process

    def __getstate__(self) -> dict[str, Any]:
        # A copy starts a process of its own.
        return {**self.__dict__, "_process": None}


def launch_engine(command: str, folder: str | None) -> LineProcess:
    """Run a command line, split by the quoting rules of this system, with no shell."""
    try:
        words = command if sys.platform == "win32" else shlex.split(command)
        return LineProcess(words, folder)
    except ValueError as error:
        raise InputError(f"cannot run {excerpt(command)}: {str(error).lower()}") from None


def legal_answer(position: Position, text: str) -> int:
    """The action that an engine's move text stands for, if it is legal."""
    if text.lower() == "resign":
        raise EngineError("resigned")
    try:
        action = action_of(text, position.size)
        position.play(action)
    except InvalidMoveError:
        raise EngineError(f"answered {excerpt(text)}, which is not a move") from None
    except IllegalMoveError as error:
        raise IllegalEngineMoveError(f"made an illegal move: {error}") from None
    return action


def moves_since(known: Game | None, game: Game) -> tuple[int, ...] | None:
    """The moves by which `game` goes on from `known`, or None if it is another game."""
    if known is None or known.start != game.start or game.moves[: len(known.moves)] != known.moves:
        return None
    return game.moves[len(known.moves) :]
