"""What the players in other processes share: starting, restarting and checking their moves."""

import shlex
import sys
from abc import abstractmethod
from typing import Any

import numpy as np

from agents.protocols.process import Deadline, EngineError, IllegalEngineMoveError, LineProcess
from othello_env.errors import IllegalMoveError, InputError, InvalidMoveError, excerpt
from othello_env.formats.replay import ACTION_OF
from othello_env.game.position import Position
from othello_env.game.record import Game
from othello_env.game.squares import parse_move
from othello_env.play.players import NO_ACTION, Actions, Player, Turns
from othello_env.play.user_code import blame

START_SECONDS = 60.0


class RemotePlayer(Player):
    """Asks a process for one move at a time. After a failure, the next move starts a new one."""

    farewell = "quit"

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

    @abstractmethod
    def _ask(
        self, process: LineProcess, position: Position, game: Game | None, deadline: Deadline
    ) -> int:
        """The move for `position`, which ends `game` if the moves are known."""

    def choose(self, turns: Turns) -> Actions:
        actions = np.empty(len(turns), np.int64)
        for row in range(len(turns)):
            game = None if turns.game is None else turns.game(row)
            process = self._running()
            try:
                deadline = Deadline(self._move_limit)
                actions[row] = self._ask(process, turns.position(row), game, deadline)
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
            self._process = process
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
        action = parse_move(ACTION_OF.get(text.lower(), text))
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
