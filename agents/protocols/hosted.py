"""A user's Python player in a child process, where it can be stopped when it hangs.

The parent sends a position a line. The child, which is this module, answers each with `move TEXT`
or `error TEXT`.
"""

import os
import sys
from typing import TextIO

from agents.players.agent import Agent
from agents.players.user import describe_failure, load_user_player
from agents.protocols.process import Deadline, EngineError, LineProcess
from agents.protocols.remote import RemotePlayer, legal_answer
from othello_env.errors import InputError
from othello_env.game.boards import as_boards, masks_of, observations_of
from othello_env.game.position import Position
from othello_env.game.record import Game
from othello_env.game.squares import MOVE_TEXTS
from othello_env.play.players import FunctionPlayer

# A first start compiles the rules, and the player may import torch.
_START_SECONDS = 600.0
_BOOT = (
    "import sys; sys.path[:] = sys.argv[2:]; "
    "from agents.protocols.hosted import host; host(sys.argv[1])"
)


class HostedPlayer(RemotePlayer):
    """The parent's side."""

    def __init__(self, target: str, move_limit: float | None) -> None:
        self._target = target
        super().__init__(f"python:{target}", move_limit)

    def _launch(self) -> LineProcess:
        command = [sys.executable, "-c", _BOOT, self._target, *map(str, sys.path)]
        return LineProcess(command, shares_stderr=True)

    def _greet(self, process: LineProcess) -> None:
        word, _, text = process.receive(Deadline(_START_SECONDS)).partition(" ")
        if word != "ready":
            raise InputError(text)

    def _ask(
        self, process: LineProcess, position: Position, game: Game | None, deadline: Deadline
    ) -> int:
        process.send(str(position))
        word, _, text = process.receive(deadline).partition(" ")
        if word != "move":
            raise EngineError(text)
        return legal_answer(position, text)


def host(target: str) -> None:
    """The child's side."""
    questions, answers = _private_streams()

    def answer(word: str, text: str = "") -> None:
        answers.write(f"{word} {' '.join(text.split())[:1000]}\n")
        answers.flush()

    try:
        agent = Agent(load_user_player(target), target, seed=None)
    except InputError as error:
        return answer("error", str(error))
    _load_the_rules()
    answer("ready")
    for line in questions:
        if line.strip() == HostedPlayer.farewell:
            break
        try:
            answer("move", MOVE_TEXTS[agent.act(line)])
        except Exception as error:
            answer("error", describe_failure(error))
    return None


def _private_streams() -> tuple[TextIO, TextIO]:
    """Take the pipes for the protocol, so that the player's prints go to the error stream."""
    questions = os.fdopen(os.dup(0), encoding="utf-8")
    answers = os.fdopen(os.dup(1), "w", encoding="utf-8", errors="backslashreplace")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    return questions, answers


def _load_the_rules() -> None:
    """Use the kernels that a player is likely to, so that loading them costs it no time."""
    start = Position.initial()
    boards = as_boards([start.canonical().transform(0)])
    observations_of(boards), masks_of(boards), Position(1, 0).score
    Agent(FunctionPlayer(lambda _: start.legal_moves()[0]), "", 0).act(start)
    start.play("f5")
