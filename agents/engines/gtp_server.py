"""Any agent as a GTP engine. A forced pass may be sent or left out."""

import re
import time
from collections.abc import Callable, Iterable

from agents.agent import Agent, ask
from agents.engines.timekeeping import GtpClocks
from othello_env._runtime.progress import ignore
from othello_env.errors import InputError, RunError
from othello_env.game.drawing import board_text
from othello_env.game.squares import MOVE_TEXTS
from othello_env.play.session import Session

_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")
_IS_BLACK = {"b": True, "black": True, "w": False, "white": False}


class GtpServer:
    """Turns each request line into its reply. `load(size)` readies the agent for a board."""

    def __init__(
        self, agent: Agent, version: str, size: int = 8, load: Callable[[int], None] = ignore
    ) -> None:
        self.finished = False
        self._agent, self._size, self._load = agent, size, load
        self._clocks = GtpClocks()
        self._clear_board()
        # Each command's number of arguments (None: one or more), and what it does with them.
        self._commands: dict[str, tuple[int | None, Callable[..., str | None]]] = {
            "boardsize": (1, self._boardsize),
            "clear_board": (0, self._clear_board),
            "final_score": (0, self._final_score),
            "genmove": (1, self._genmove),
            "kgs-time_settings": (None, self._clocks.set_by_system),
            "known_command": (1, lambda name: str(name in self._commands).lower()),
            "komi": (1, lambda _: None),
            "list_commands": (0, lambda: "\n".join(self._commands)),
            "list_games": (0, lambda: "Othello"),
            "name": (0, lambda: f"othello-env {agent.name}"),
            "play": (2, self._play),
            "protocol_version": (0, lambda: "2"),
            "quit": (0, self._quit),
            "reg_genmove": (1, self._choose),
            "set_game": (1, self._set_game),
            "showboard": (0, lambda: "\n" + board_text(self._session.position)),
            "time_left": (3, lambda colour, *left: self._clocks.tell(_is_black(colour), *left)),
            "time_settings": (3, self._clocks.set_canadian),
            "undo": (0, self._undo),
            "version": (0, lambda: version),
        }

    def serve(self, lines: Iterable[str], write: Callable[[str], None]) -> None:
        """Answer until `quit`."""
        for line in lines:
            write(self.reply(line))
            if self.finished:
                break

    def reply(self, line: str) -> str:
        """The text to send, with its closing blank line; nothing for a blank line or a comment."""
        words = _CONTROL.sub("", line).partition("#")[0].split()
        if not words:
            return ""
        number = words.pop(0) if words[0].isascii() and words[0].isdigit() else ""
        if not words or words[0].lower() not in self._commands:
            return f"?{number} unknown command\n\n"
        count, command = self._commands[words[0].lower()]
        arguments = words[1:]
        has_right_count = len(arguments) >= 1 if count is None else len(arguments) == count
        if not has_right_count:
            return f"?{number} syntax error\n\n"
        try:
            return f"={number} {command(*arguments) or ''}\n\n"
        except (InputError, RunError) as error:
            return f"?{number} {' '.join(str(error).split())}\n\n"

    def _quit(self) -> None:
        self.finished = True

    def _set_game(self, name: str) -> None:
        if name.lower() not in ("othello", "reversi"):
            raise InputError("unsupported game")

    def _boardsize(self, size: str) -> None:
        if size not in map(str, self._agent.sizes):
            raise InputError("unacceptable size")
        try:
            self._load(int(size))
        except InputError:
            raise InputError("unacceptable size") from None
        self._size = int(size)
        self._clear_board()

    def _clear_board(self) -> None:
        self._session = Session(size=self._size)
        self._marks: list[int] = []  # the plies before each request that moved
        self._clocks.restart()

    def _undo(self) -> None:
        if not self._marks:
            raise InputError("cannot undo")
        self._session.rewind(self._marks.pop())

    def _final_score(self) -> str:
        position = self._session.position
        if not position.is_over:
            raise InputError("cannot score")
        margin = position.score if position.black_to_move else -position.score
        return f"{'B' if margin > 0 else 'W'}+{abs(margin)}" if margin else "0"

    def _turn_of(self, colour: str) -> Session:
        """A copy of the game with `colour` to move, after the other side's forced pass."""
        session, position = Session(self._session.game), self._session.position
        if position.black_to_move != _is_black(colour) and not position.is_over:
            _make(session, "pass")
        return session

    def _play(self, colour: str, move: str) -> None:
        session = self._turn_of(colour)
        if session.position.must_pass and move.lower() != "pass":
            raise InputError("illegal move")
        _make(session, move)
        if session.plies > self._session.plies:
            self._marks.append(self._session.plies)
            self._session = session

    def _choose(self, colour: str) -> str:
        session = self._turn_of(colour)
        if session.position.is_over:
            return "pass"
        clock = self._clocks.clock(_is_black(colour))
        return MOVE_TEXTS[self._size][ask(self._agent, session.game, clock=clock)]

    def _genmove(self, colour: str) -> str:
        began = time.perf_counter()
        move = self._choose(colour)
        self._play(colour, move)
        self._clocks.charge(_is_black(colour), time.perf_counter() - began)
        return move


def _is_black(colour: str) -> bool:
    if colour.lower() not in _IS_BLACK:
        raise InputError("syntax error")
    return _IS_BLACK[colour.lower()]


def _make(session: Session, move: int | str) -> None:
    try:
        session.play(move)
    except InputError:
        raise InputError("illegal move") from None  # controllers compare the very text
