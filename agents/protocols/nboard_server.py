"""Any agent as an NBoard engine. It finishes each command before it reads the next."""

import itertools
import time
from collections.abc import Callable, Iterator

import numpy as np

from agents.players.agent import Agent
from agents.protocols.nboard_client import nboard_move
from othello_env.errors import InputError, RunError, excerpt
from othello_env.formats.ggf import parse_game
from othello_env.formats.replay import ACTION_OF
from othello_env.game.batch import PositionBatch
from othello_env.play.session import Session
from solvers.analysis.values import appraise, ranked_moves

# Hints come from the search and the solver, since most agents put no value on a move.
_EXACT_HINTS, _HINT_DEPTH, _DEEPEST_HINTS = 16, 6, 10


class NboardServer:
    """Turns each command line into the lines that answer it.

    `agent_at(depth)` gives the agent for a `set depth`.
    """

    def __init__(self, agent: Agent, agent_at: Callable[[int], Agent]) -> None:
        self.finished = False
        self._agent = agent
        self._agent_at = agent_at
        self._hint_depth = _HINT_DEPTH
        # None after a refused game or move: no answer is better than one for the wrong board.
        self._session: Session | None = Session()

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
                move = nboard_move(self._agent.act(self._current().game))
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
            self._session = None
            self._session = Session(parse_game(value))
        elif name == "depth":
            depth = _whole_number(value)
            self._agent = self._agent_at(depth)
            self._hint_depth = min(depth, _DEEPEST_HINTS)
            yield f"set myname {self._agent.name}"

    def _current(self) -> Session:
        if self._session is None:
            raise InputError("the last game or move was refused; send `set game`")
        return self._session

    def _move(self, text: str) -> None:
        session, self._session = self._current(), None
        session.play(ACTION_OF.get(text, text))
        self._session = session

    def _hints(self, count: int) -> Iterator[str]:
        values, exact = ranked_moves(self._current().position, _EXACT_HINTS, self._hint_depth)
        depth = "100%" if exact else self._hint_depth
        for action, value in itertools.islice(values.items(), count):
            yield f"search {nboard_move(action)} {value:.2f} 0 {depth}"
        yield "status"

    def _analysis(self) -> Iterator[str]:
        """Unlike a hint, each value is Black's."""
        positions = PositionBatch(self._current().game.positions())
        scores = appraise(positions, _EXACT_HINTS, self._hint_depth).scores
        for ply, value in enumerate(np.where(positions.black_to_move, scores, -scores).tolist()):
            yield f"analysis {ply} {value + 0.0:.2f}"


def _first_word(text: str) -> tuple[str, str]:
    word, rest, *_ = [*text.split(maxsplit=1), "", ""]
    return word.lower(), rest.strip()


def _whole_number(text: str) -> int:
    if not (text.isascii() and text.isdigit() and len(text) < 10 and int(text) > 0):
        raise InputError(f"expected a whole number from 1, not {excerpt(text)}")
    return int(text)
