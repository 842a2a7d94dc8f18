"""An outside engine that speaks the Go Text Protocol.

The dialect suits GRhino, Edax and Egaroucid alike: lower case, no ids, and no passes, which GRhino
refuses and all three infer. An engine that insists on a pass is sent one.
"""

import math
import re

from agents.engines.process import Deadline, EngineError, LineProcess
from agents.engines.remote import START_SECONDS, RemotePlayer, legal_answer, moves_since
from othello_env.errors import InputError, excerpt
from othello_env.game.position import Position
from othello_env.game.record import Game
from othello_env.game.squares import MOVE_TEXTS
from othello_env.play.players import Clock, TimeControl

# How far from a known game a bare position is looked for; the work grows as the factorial.
_MAX_INFERRED_MOVES = 10
# Edax switches to its highest level when it is told the time left.
_EDAX_CLOCK_LEVEL = 60
_EDAX_LEVEL = re.compile(r"\s--?(?:l|level)\s+([0-9]{1,9})")
_NEEDS_MOVES = (
    "a GTP engine cannot be given a position, only the moves from the standard start; "
    "give it whole games, or use the engine's NBoard mode"
)


class _RefusedError(EngineError):
    """The engine answered with `?`."""


class GtpPlayer(RemotePlayer):
    """Keeps the engine's board in step with the game, replaying it when another one comes."""

    kind = "GTP engine"
    _known: Game | None = None  # what is on the engine's board
    _name: str | None = None  # as the engine gives it
    _takes_fractions = False

    def require_suits_clock(self, control: TimeControl, size: int) -> None:
        if not self._may_be_told_time(self._ready_for(size)):
            remedy = f"Lower its level, or give -l {_EDAX_CLOCK_LEVEL} to let it play by the clock."
            self._require_quick_move(control, size, remedy)

    def _greet(self, process: LineProcess) -> None:
        _offer(process, "set_game Othello", Deadline(START_SECONDS))

    def _resize(self, process: LineProcess, size: int) -> None:
        self._known, deadline = None, Deadline(START_SECONDS)
        _request(process, f"boardsize {size}", deadline)
        if size != 8:
            # Some accept any size and stay on 8x8, where this move is illegal.
            opening = MOVE_TEXTS[size][Position.initial(size).legal_moves()[0]]
            _request(process, "clear_board", deadline)
            _request(process, f"play black {opening}", deadline)

    def _ask(self, process: LineProcess, game: Game, clock: Clock | None, due: Deadline) -> int:
        position = game.final
        if game.start != Position.initial(game.size):
            game = self._infer(position)
        if clock is not None and not self._may_be_told_time(process):
            clock = None
        fresh = moves_since(self._known, game)
        if fresh is None:
            _request(process, "clear_board", due)
            fresh = game.moves
            if clock is not None:
                self._set_clocks(process, clock.control, due)
        for ply in range(len(game.moves) - len(fresh), len(game.moves)):
            if game.moves[ply] != position.pass_action:
                _request_at(process, "play", game, ply, due)
        if clock is not None:
            left = f"{clock.left:.3f}" if self._takes_fractions else math.floor(clock.left)
            colour = "black" if position.black_to_move else "white"
            _offer(process, f"time_left {colour} {left} 0", due)
        answer = _request_at(process, "genmove", game, len(game.moves), due)
        action = legal_answer(position, answer)
        self._known = Game(game.start, (*game.moves, action))
        return action

    def _may_be_told_time(self, process: LineProcess) -> bool:
        """Whether the engine keeps the strength that its command gives, once told the time."""
        if self._name is None:
            self._name = _offer(process, "name", Deadline(START_SECONDS)) or ""
        if not self._name.lower().startswith("edax"):
            return True
        if not (levels := _EDAX_LEVEL.findall(self._command)):
            raise InputError(
                f"{self._title} is Edax, which a clock switches to level {_EDAX_CLOCK_LEVEL}. Add "
                f"-l {_EDAX_CLOCK_LEVEL} to its command to allow that, or -l N to keep level N"
            )
        return int(levels[-1]) >= _EDAX_CLOCK_LEVEL

    def _set_clocks(self, process: LineProcess, control: TimeControl, deadline: Deadline) -> None:
        """GTP itself has neither increments nor fractions of a second; this extension has both."""
        fischer = f"kgs-time_settings fischer {control.seconds:f} {control.increment:f}"
        self._takes_fractions = _offer(process, fischer, deadline) is not None
        if not self._takes_fractions:
            _offer(process, f"time_settings {math.ceil(control.seconds)} 0 0", deadline)

    def _infer(self, position: Position) -> Game:
        """A game that reaches a bare position, from the last one asked about or from the start."""
        for known in filter(None, (self._known, Game(Position.initial(position.size), ()))):
            if (path := _path(known.final, position)) is not None:
                return Game(known.start, known.moves + path)
        raise InputError(_NEEDS_MOVES)


def _path(origin: Position, goal: Position) -> tuple[int, ...] | None:
    """Actions that lead from one position to another, if a few do."""
    if origin == goal:
        return ()
    missing = (goal.player | goal.opponent) & ~(origin.player | origin.opponent)
    placements = origin.empties - goal.empties
    if missing.bit_count() != placements or placements > _MAX_INFERRED_MOVES:
        return None
    for action in origin.legal_moves():
        useful = action == origin.pass_action or missing >> action & 1
        if useful and (rest := _path(origin.play(action), goal)) is not None:
            return (action, *rest)
    return None


def _request_at(process: LineProcess, verb: str, game: Game, ply: int, deadline: Deadline) -> str:
    """Play or ask for one ply of a game that began at the standard start."""
    player, opponent = ("white", "black") if ply % 2 else ("black", "white")
    command = f"{verb} {player}"
    if ply < len(game.moves):
        command += f" {MOVE_TEXTS[game.size][game.moves[ply]]}"
    try:
        return _request(process, command, deadline)
    except _RefusedError:
        if ply == 0 or game.moves[ply - 1] != game.start.pass_action:
            raise
    _request(process, f"play {opponent} pass", deadline)
    return _request(process, command, deadline)


def _offer(process: LineProcess, command: str, deadline: Deadline) -> str | None:
    """Send a command that an engine need not know. Gives its answer, or None if it refuses."""
    try:
        return _request(process, command, deadline)
    except _RefusedError:
        return None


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
