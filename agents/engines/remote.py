"""What the players in other processes share: starting, restarting and checking their moves."""

import math
import shlex
import sys
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from agents.engines.process import (
    Deadline,
    EngineError,
    EngineTimeoutError,
    IllegalEngineMoveError,
    LineProcess,
)
from othello_env.errors import IllegalMoveError, InputError, InvalidMoveError, excerpt
from othello_env.formats.replay import action_of
from othello_env.game.position import Position
from othello_env.game.record import Game
from othello_env.game.squares import board_name
from othello_env.play.guard import blame
from othello_env.play.players import NO_ACTION, Actions, Clock, Player, TimeControl, Turns
from othello_env.play.session import Session

START_SECONDS = 60.0


class RemotePlayer(Player):
    """Asks a process for one move at a time. After a failure, the next move starts a new one."""

    has_process = True
    kind: str  # what messages call it
    _size: int | None = None  # the board that the process is set up for

    def __init__(self, command: str, move_limit: float | None, folder: str | None = None) -> None:
        self._command, self._move_limit, self._folder = command, move_limit, folder
        self._title = f"the {self.kind} {excerpt(command)}"
        self._process: LineProcess | None = None
        self._running()

    def _launch(self) -> LineProcess:
        """Run the command, split by the quoting rules of this system, with no shell."""
        try:
            words = self._command if sys.platform == "win32" else shlex.split(self._command)
            return LineProcess(words, self._folder)
        except ValueError as error:
            raise InputError(f"cannot run {self._title}: {str(error).lower()}") from None

    @abstractmethod
    def _greet(self, process: LineProcess) -> None:
        """Bring a new process to where it can be asked for moves."""

    def _resize(self, process: LineProcess, size: int) -> None:
        """Set up a board, or raise `EngineError`."""

    @abstractmethod
    def _ask(self, process: LineProcess, game: Game, clock: Clock | None, due: Deadline) -> int:
        """The move that follows a game. A bare position comes as a game with no moves."""

    def require_suits_clock(self, control: TimeControl, size: int) -> None:
        """Refuse an engine that would not play as it was asked to under this clock."""

    def prepare(self, size: int) -> None:
        self._ready_for(size)

    def choose(self, turns: Turns) -> Actions:
        actions = np.full(len(turns), NO_ACTION)
        seconds = self._move_limit
        if turns.clock is not None:
            seconds = min(turns.clock.left, seconds or math.inf)
        for row, position in enumerate(turns.positions):
            game = Game(position, ()) if turns.game is None else turns.game(row)
            process = self._ready_for(turns.size)
            try:
                with self._ended_on_failure(process):
                    actions[row] = self._ask(process, game, turns.clock, Deadline(seconds))
            except EngineError as error:
                if not (turns.lenient and isinstance(error, IllegalEngineMoveError)):
                    raise blame(EngineError, self._title, str(error), position) from None
        return actions

    def close(self) -> None:
        process, self._process = self._process, None
        if process is not None:
            process.close("quit")

    def _require_quick_move(self, control: TimeControl, size: int, remedy: str) -> None:
        """Try one midgame move, with a tenth of a game's time left on the engine's clock."""
        seconds = max(control.seconds / 10 + control.increment, min(control.seconds, 1))
        session = Session(size=size)
        while session.position.empties > size * size * 5 // 8:
            moves = session.position.legal_moves()
            session.play(moves[session.plies % len(moves)])
        process, clock = self._ready_for(size), Clock(TimeControl(seconds), seconds, seconds)
        try:
            with self._ended_on_failure(process):
                self._ask(process, session.game, clock, Deadline(seconds))
        except EngineTimeoutError:
            raise InputError(
                f"{self._title} does not keep to a clock, and would lose its games on time: it "
                f"took over {seconds:g} s for one move, with {control} for a whole game. {remedy}"
            ) from None
        except EngineError:
            self._ready_for(size)  # the games will show such a failure, as forfeits

    def _ready_for(self, size: int) -> LineProcess:
        process = self._running()
        if size != self._size:
            try:
                with self._ended_on_failure(process):
                    self._resize(process, size)
            except EngineError as error:
                boards = board_name(size) + ("" if size == 8 else " in place of 8x8")
                raise InputError(f"{self._title} cannot play on {boards}: it {error}") from None
            self._size = size
        return process

    def _running(self) -> LineProcess:
        if self._process is None:
            if self.check_files is not None:
                self.check_files()
            try:
                self._process, self._size = self._launch(), None
                with self._ended_on_failure(self._process):
                    self._greet(self._process)
            except OSError as error:
                cause = f"{error.filename}: {error.strerror}"
                raise InputError(f"cannot run {self._title}: {cause}") from None
            except EngineError as error:
                raise InputError(f"{self._title} did not start: it {error}") from None
        return self._process

    @contextmanager
    def _ended_on_failure(self, process: LineProcess) -> Iterator[None]:
        """After a failure, what the process says next would be taken for another answer."""
        try:
            yield
        except BaseException:
            self._process = None
            process.close()
            raise

    def __getstate__(self) -> dict[str, Any]:
        # A copy starts a process of its own.
        return {**self.__dict__, "_process": None}


def legal_answer(position: Position, text: str) -> int:
    """The action that an engine's move text stands for, if it is legal."""
    if text.lower() == "resign":
        raise IllegalEngineMoveError("resigned")
    try:
        action = action_of(text, position.size)
        position.play(action)
    except InvalidMoveError:
        raise IllegalEngineMoveError(f"answered {excerpt(text)}, which is not a move") from None
    except IllegalMoveError as error:
        raise IllegalEngineMoveError(f"made an illegal move: {error}") from None
    return action


def moves_since(known: Game | None, game: Game) -> tuple[int, ...] | None:
    """The moves by which `game` goes on from `known`, or None if it is another game."""
    if known is None or known.start != game.start or game.moves[: len(known.moves)] != known.moves:
        return None
    return game.moves[len(known.moves) :]
