"""An outside engine that speaks the NBoard protocol."""

import re

from agents.protocols.process import Deadline, LineProcess
from agents.protocols.remote import (
    START_SECONDS,
    RemotePlayer,
    launch_engine,
    legal_answer,
    moves_since,
)
from othello_env.errors import excerpt
from othello_env.formats.ggf import write_game
from othello_env.game.position import Position
from othello_env.game.record import Game
from othello_env.game.squares import MOVE_TEXTS, PASS

DEFAULT_DEPTH = 8
# NTest follows the move with slashes and Edax with spaces.
_ANSWER = re.compile(r"===\s*([^\s/]*)")


class NboardPlayer(RemotePlayer):
    """Sends the new moves of a game that goes on, and any other game whole."""

    def __init__(
        self, command: str, move_limit: float | None, depth: int, folder: str | None = None
    ) -> None:
        self._command = command
        self._folder = folder
        self._depth = depth
        self._known: Game | None = None
        super().__init__(f"the NBoard engine {excerpt(command)}", move_limit)

    def _launch(self) -> LineProcess:
        return launch_engine(self._command, self._folder)

    def _greet(self, process: LineProcess) -> None:
        self._known = None
        # The only ping: one sent after `go` would cut the search short.
        process.send("nboard 2", f"set depth {self._depth}", "ping 1")
        deadline = Deadline(START_SECONDS)
        while process.receive(deadline).split() != ["pong", "1"]:
            pass

    def _ask(
        self, process: LineProcess, position: Position, game: Game | None, deadline: Deadline
    ) -> int:
        game = Game(position, ()) if game is None else Game(game.start, game.moves)
        fresh = moves_since(self._known, game)
        if fresh is None:
            process.send(f"set game {write_game(game)}", "go")
        else:
            process.send(*(f"move {nboard_move(action)}" for action in fresh), "go")
        # The engine does not play its own move; it is sent back with the next question.
        self._known = game
        while not (answer := _ANSWER.match(process.receive(deadline))):
            pass
        return legal_answer(position, answer[1])


def nboard_move(action: int) -> str:
    """An action as the protocol writes it."""
    return "PA" if action == PASS else MOVE_TEXTS[8][action].upper()
