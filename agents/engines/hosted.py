"""A user's Python player in a child process, where it can be stopped when it hangs.

The parent sends a game a line: its start, a bar, and its actions. The child, which is this module,
answers each with `move TEXT` or `error TEXT`.
"""

import json
import os
import sys
from collections.abc import Mapping
from typing import Any, TextIO

from agents.engines.process import Deadline, EngineError, LineProcess
from agents.engines.remote import RemotePlayer, legal_answer
from agents.players.user import load_user_player
from othello_env.errors import InputError, PlayerError
from othello_env.game.position import Position
from othello_env.game.record import Game
from othello_env.game.squares import MOVE_TEXTS, SIZES
from othello_env.play.players import Clock, turn_in

# A first start compiles the rules, and the player may import torch.
_START_SECONDS = 600.0
_BOOT = (
    "import sys; sys.path[:] = sys.argv[3:]; "
    "from agents.engines.hosted import host; host(*sys.argv[1:3])"
)


class HostedPlayer(RemotePlayer):
    """The parent's side."""

    kind = "Python player"

    def __init__(self, target: str, keywords: Mapping[str, Any], move_limit: float | None) -> None:
        self._keywords = json.dumps(keywords)
        super().__init__(target, move_limit)

    def _launch(self) -> LineProcess:
        command = [sys.executable, "-c", _BOOT, self._command, self._keywords, *map(str, sys.path)]
        return LineProcess(command, shares_stderr=True)

    def _greet(self, process: LineProcess) -> None:
        word, _, text = process.receive(Deadline(_START_SECONDS)).partition(" ")
        if word != "ready":
            raise InputError(text)

    def _ask(self, process: LineProcess, game: Game, clock: Clock | None, due: Deadline) -> int:
        process.send(f"{game.start}|{' '.join(map(str, game.moves))}")
        word, _, text = process.receive(due).partition(" ")
        if word != "move":
            raise EngineError(text)
        return legal_answer(game.final, text)


def host(target: str, keywords: str) -> None:
    """The child's side."""
    questions, answers = _private_streams()

    def answer(word: str, text: str = "") -> None:
        answers.write(f"{word} {' '.join(text.split())[:1000]}\n")
        answers.flush()

    try:
        player = load_user_player(target, json.loads(keywords), target)
    except InputError as error:
        return answer("error", str(error))
    for size in SIZES:
        player.prepare(size)
    answer("ready")
    for line in questions:
        if line.strip() == "quit":
            break
        start, _, moves = line.partition("|")
        game = Game(Position.parse(start), tuple(map(int, moves.split())))
        try:
            answer("move", MOVE_TEXTS[game.size][player.choose(turn_in(game))[0]])
        except PlayerError as error:
            answer("error", error.reason)
    return None


def _private_streams() -> tuple[TextIO, TextIO]:
    """Take the pipes for the protocol, so that the player's prints go to the error stream."""
    questions = os.fdopen(os.dup(0), encoding="utf-8")
    answers = os.fdopen(os.dup(1), "w", encoding="utf-8", errors="backslashreplace")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    return questions, answers
