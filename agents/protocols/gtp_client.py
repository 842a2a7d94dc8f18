"""An outside engine that speaks the Go Text Protocol.

The dialect suits GRhino, Edax and Egaroucid alike: lower case, no ids, and no passes, which GRhino
refuses and all three infer. An engine that insists on a pass is sent one.
"""

import contextlib

from agents.protocols.process import Deadline, EngineError, LineProcess
from agents.protocols.remote import (
    START_SECONDS,
    RemotePlayer,
    launch_engine,
    legal_answer,
    moves_since,
)
from othello_env.errors import InputError, excerpt
from othello_env.game.position import Position
from othello_env.game.record import Game
from othello_env.game.squares import MOVE_TEXTS, PASS

# How far from a known game a bare position is looked for; the work grows as the factorial.
_MAX_INFERRED_MOVES = 10
_NEEDS_MOVES = (
    "a GTP engine cannot be given a position, only the moves from the standard start; "
    "give it whole games, or use the engine's NBoard mode"
)


class _RefusedError(EngineError):
    """The engine answered with `?`."""


class GtpPlayer(RemotePlayer):
    """Keeps the engine's board in step with the game, replaying it when another one comes."""

    def __init__(self, command: str, move_limit: float | None, folder: str | None = None) -> None:
        self._command = command
        self._folder = folder
        self._known: Game | None = None
        super().__init__(f"the GTP engine {excerpt(command)}", move_limit)

    def _launch(self) -> LineProcess:
        return launch_engine(self._command, self._folder)

    def _greet(self, process: LineProcess) -> None:
        self._known = None
        deadline = Deadline(START_SECONDS)
        with contextlib.suppress(_RefusedError):
            _request(process, "set_game Othello", deadline)
        _request(process, "boardsize 8", deadline)

    def _ask(
        self, process: LineProcess, position: Position, game: Game | None, deadline: Deadline
    ) -> int:
        if game is None or game.start != Position.initial():
            game = self._infer(position)
        fresh = moves_since(self._known, game)
        if fresh is None:
            _request(process, "clear_board", deadline)
            fresh = game.moves
        for ply in range(len(game.moves) - len(fresh), len(game.moves)):
            if game.moves[ply] != PASS:
                _request_at(process, "play", game, ply, deadline)
        answer = _request_at(process, "genmove", game, len(game.moves), deadline)
        action = legal_answer(position, answer)
        self._known = Game(game.start, (*game.moves, action))
        return action

    def _infer(self, position: Position) -> Game:
        """A game that reaches a bare position, from the last one asked about or from the start."""
        for known in filter(None, (self._known, Game(Position.initial(), ()))):
            if (path := _path(known.final, position)) is not None:
                return Game(known.start, known.moves + path)
        raise InputError(_NEEDS_MOVES)


def _path(origin: Position, goal: Position) -> tuple[int, ...] | None:
    if origin == goal:
        return ()
    missing = (goal.player | goal.opponent) & ~(origin.player | origin.opponent)
    if not missing.bit_count() == origin.empties - goal.empties <= _MAX_INFERRED_MOVES:
        return None
    for action in origin.legal_moves():
        useful = action == PASS or missing >> action & 1
        if useful and (rest := _path(origin.play(action), goal)) is not None:
            return (action, *rest)
    return None


def _request_at(process: LineProcess, verb: str, game: Game, ply: int, deadline: Deadline) -> str:
    """Play or ask for one ply of a game that began at the standard start."""
    mover, waiter = ("white", "black") if ply % 2 else ("black", "white")
    command = " ".join([verb, mover, *(MOVE_TEXTS[8][move] for move in game.moves[ply : ply + 1])])
    try:
        return _request(process, command, deadline)
    except _RefusedError:
        if game.moves[ply - 1 : ply] != (PASS,):
            raise
    _request(process, f"play {waiter} pass", deadline)
    return _request(process, command, deadline)


def _request(process: LineProcess, command: str, deadline: Deadline) -> str:
    """Send a command and give the first line of its answer. Banners and blank lines are skipped."""
    process.send(command)
    while True:
        line = process.receive(deadline)
        text = line[1:].strip()
        if line.startswith("?"):
            raise _RefusedError(f"refused {command!r} with {excerpt(text)}")
        if line.startswith("=") and not line.startswith("=="):
            return text
