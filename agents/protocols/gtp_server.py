"""Any agent as a GTP engine. A forced pass may be sent or left out."""

import re
from collections.abc import Callable

from agents.players.agent import Agent
from othello_env.errors import InputError, RunError
from othello_env.game.drawing import board_text
from othello_env.game.squares import MOVE_TEXTS, PASS
from othello_env.play.session import Session

_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")
_IS_BLACK = {"b": True, "black": True, "w": False, "white": False}


class GtpServer:
    """Turns each request line into its reply."""

    def __init__(self, agent: Agent, version: str) -> None:
        self.finished = False
        self._agent = agent
        self._session = Session()
        self._marks: list[int] = []  # the plies before each request that moved
        # Each command's number of arguments, and what it does with them.
        self._commands: dict[str, tuple[int, Callable[..., str | None]]] = {
            "boardsize": (1, self._boardsize),
            "clear_board": (0, self._clear_board),
            "final_score": (0, self._final_score),
            "genmove": (1, self._genmove),
            "known_command": (1, lambda name: str(name in self._commands).lower()),
            "komi": (1, lambda _: None),
            "list_commands": (0, lambda: "\n".join(self._commands)),
            "list_games": (0, lambda: "Othello"),
            "name": (0, lambda: f"othello-env {agent.name}"),
            "play": (2, self._play),
            "protocol_version": (0, lambda: "2"),
            "quit": (0, self._quit),
            "reg_genmove": (1, lambda colour: MOVE_TEXTS[8][self._choose(colour)]),
            "set_game": (1, self._set_game),
            "showboard": (0, lambda: "\n" + board_text(self._session.position)),
            "time_left": (3, lambda *_: None),
            "time_settings": (3, lambda *_: None),
            "undo": (0, self._undo),
            "version": (0, lambda: version),
        }

    def reply(self, line: str) -> str:
        """The text to send, with its closing blank line; nothing for a blank line or a comment."""
        words = _CONTROL.sub("", line).partition("#")[0].split()
        if not words:
            return ""
        number = words.pop(0) if words[0].isascii() and words[0].isdigit() else ""
        if not words or words[0].lower() not in self._commands:
            return f"?{number} unknown command\n\n"
        count, command = self._commands[words[0].lower()]
        if len(words) - 1 != count:
            return f"?{number} syntax error\n\n"
        try:
            return f"={number} {command(*words[1:]) or ''}\n\n"
        except (InputError, RunError) as error:
            return f"?{number} {' '.join(str(error).split())}\n\n"

    def _quit(self) -> None:
        self.finished = True

    def _set_game(self, name: str) -> None:
        if name.lower() not in ("othello", "reversi"):
            raise InputError("unsupported game")

    def _boardsize(self, size: str) -> None:
        if size != "8":
            raise InputError("unacceptable size")
        self._clear_board()

    def _clear_board(self) -> None:
        self._session, self._marks = Session(), []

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
        if colour.lower() not in _IS_BLACK:
            raise InputError("syntax error")
        session, position = Session(self._session.game), self._session.position
        if position.black_to_move != _IS_BLACK[colour.lower()] and not position.is_over:
            _make(session, PASS)
        return session

    def _play(self, colour: str, move: str) -> None:
        session = self._turn_of(colour)
        if session.position.must_pass and move.lower() != "pass":
            raise InputError("illegal move")
        _make(session, move)
        if session.plies > self._session.plies:
            self._marks.append(self._session.plies)
            self._session = session

    def _choose(self, colour: str) -> int:
        session = self._turn_of(colour)
        return PASS if session.position.is_over else self._agent.act(session.game)

    def _genmove(self, colour: str) -> str:
        move = MOVE_TEXTS[8][self._choose(colour)]
        self._play(colour, move)
        return move


def _make(session: Session, move: int | str) -> None:
    try:
        session.play(move)
    except InputError:
        raise InputError("illegal move") from None  # controllers compare the very text
