"""Any agent as an NBoard engine. It finishes each command before it reads the next."""

import itertools
import time
from collections.abc import Callable, Iterator

from agents.players.agent import Agent
from agents.protocols.nboard_client import nboard_move
from othello_env.errors import InputError, RunError, excerpt
from othello_env.formats.ggf import parse_game
from othello_env.formats.replay import ACTION_OF
from othello_env.game.position import Position
from othello_env.game.record import Game

# Hints come from the search and the solver, since most agents put no value on a move.
_EXACT_HINTS, _HINT_DEPTH, _DEEPEST_HINTS = 16, 6, 10


class NboardServer:
    """Turns each command line into the lines that answer it.

    `agent_at(depth)` gives the agent for a `set depth`, and `score_moves(position, exact, depth)`
    each legal action's value, best first.
    """

    def __init__(
        self,
        agent: Agent,
        agent_at: Callable[[int], Agent],
        score_moves: Callable[[Position, int, int], dict[int, float]],
    ) -> None:
        self.finished = False
        self._agent = agent
        self._agent_at = agent_at
        self._score_moves = score_moves
        self._hint_depth = _HINT_DEPTH
        # None after a refused game or move: no answer is better than one for the wrong board.
        self._game: Game | None = Game(Position.initial(), ())

    def reply(self, line: str) -> str:
        """The text to send. The protocol has no errors, so one is shown as the engine's status."""
        try:
            lines = list(self._obey(*_first_word(line)))
        except (InputError, RunError) as error:
            lines = [f"status error: {' '.join(str(error).split())}"]
        return "".join(f"{each}\n" for each in lines)

    def _obey(self, command: str, rest: str) -> Iterator[str]:
        match command:
            case "nboard":
                yield f"set myname {self._agent.name}"
            case "set":
                yield from self._set(*_first_word(rest))
            case "move":
                self._move(_first_word(rest.partition("/")[0])[0])
            case "go":
                began = time.perf_counter()
                move = nboard_move(self._agent.act(self._current()))
                yield f"=== {move}//{time.perf_counter() - began:.3f}"
            case "hint":
                yield from self._hints(_whole_number(rest or "1"))
            case "analyze":
                yield from self._analysis()
            case "ping":
                yield f"pong {rest}".strip()
            case "learn":
                yield "learned"
            case "quit":
                self.finished = True

    def _set(self, name: str, value: str) -> Iterator[str]:
        if name == "game":
            self._game = None
            self._game = parse_game(value)
        elif name == "depth":
            depth = _whole_number(value)
            self._agent = self._agent_at(depth)
            self._hint_depth = min(depth, _DEEPEST_HINTS)
            yield f"set myname {self._agent.name}"

    def _current(self) -> Game:
        if self._game is None:
            raise InputError("the last game or move was refused; send `set game`")
        return self._game

    def _move(self, text: str) -> None:
        game, self._game = self._current(), None
        self._game = Game.from_moves([*game.moves, ACTION_OF.get(text, text)], game.start)

    def _values(self, position: Position) -> dict[int, float]:
        return self._score_moves(position, _EXACT_HINTS, self._hint_depth)

    def _hints(self, count: int) -> Iterator[str]:
        position = self._current().final
        depth = "100%" if position.empties <= _EXACT_HINTS else self._hint_depth
        values = {} if position.is_over else self._values(position)
        for action, value in itertools.islice(values.items(), count):
            yield f"search {nboard_move(action)} {value:.2f} 0 {depth}"
        yield "status"

    def _analysis(self) -> Iterator[str]:
        for ply, position in enumerate(self._current().positions()):
            value = position.score if position.is_over else max(self._values(position).values())
            yield f"analysis {ply} {value:.2f}"


def _first_word(text: str) -> tuple[str, str]:
    word, rest, *_ = [*text.split(maxsplit=1), "", ""]
    return word.lower(), rest.strip()


def _whole_number(text: str) -> int:
    if not (text.isascii() and text.isdigit() and len(text) < 10 and int(text) > 0):
        raise InputError(f"expected a whole number from 1, not {excerpt(text)}")
    return int(text)
