"""An outside engine that speaks the NBoard protocol."""

import re

from agents.engines.process import Deadline, EngineError, LineProcess
from agents.engines.remote import START_SECONDS, RemotePlayer, legal_answer, moves_since
from agents.engines.timekeeping import GgfClocks
from othello_env.errors import InputError, excerpt
from othello_env.formats.ggf import write_game
from othello_env.game.position import Position
from othello_env.game.record import Game
from othello_env.game.squares import MOVE_TEXTS
from othello_env.play.players import Clock, TimeControl

ERROR_STATUS = "status error: "  # how our own server refuses
_CLOCK_SLACK = 0.1  # the share of its time that an engine may be left unaware of
# NTest follows the move with slashes and Edax with spaces.
_ANSWER = re.compile(r"===\s*([^\s/]*)")


class NboardPlayer(RemotePlayer):
    """Sends the new moves of a game that goes on, and any other game whole."""

    kind = "NBoard engine"
    _known: Game | None = None  # what is on the engine's board
    _clocks: GgfClocks | None = None  # as the engine has been told them

    def __init__(
        self, command: str, move_limit: float | None, depth: int | None, folder: str | None = None
    ) -> None:
        if depth is None:
            raise InputError(
                "an NBoard engine plays at the depth that it is sent, whatever its command says: "
                f"write nboard:depth=N:{command}"
            )
        self._depth = depth
        super().__init__(command, move_limit, folder)

    def require_suits_clock(self, control: TimeControl, size: int) -> None:
        # Edax and NTest search to their depth, whatever time the game says they have left.
        self._require_quick_move(control, size, f"Give it less than depth={self._depth}.")

    def _greet(self, process: LineProcess) -> None:
        process.send("nboard 2", f"set depth {self._depth}")
        _synchronise(process)

    def _resize(self, process: LineProcess, size: int) -> None:
        start = Position.initial(size)
        # No reply to this move is a first move on 8x8.
        trial = Game(start, (start.legal_moves()[0],))
        self._known = None
        if size == 8:
            # An engine may load its data, or another board's, when it is sent a game.
            process.send(f"set game {write_game(trial)}")
            _synchronise(process)
        else:
            # The protocol has no refusal, so only a move shows that the board was understood.
            brief = Clock(TimeControl(1), 1, 1)
            self._ask(process, trial, brief, Deadline(START_SECONDS))
            self._known = None

    def _ask(self, process: LineProcess, game: Game, clock: Clock | None, due: Deadline) -> int:
        position = game.final
        fresh = moves_since(self._known, game)
        if fresh is not None and self._clocks_follow(position, clock):
            moves = self._written(position, fresh, clock)
            process.send(*(f"move {move}" for _, move in moves), "go")
        else:
            self._clocks = clock and GgfClocks.above(clock)
            tags = {} if self._clocks is None else {"TimeControl": self._clocks.text}
            head = write_game(Game(game.start, (), tags)).removesuffix(";)")
            moves = self._written(position, game.moves, clock)
            process.send(f"set game {head}{''.join(f'{by}[{move}]' for by, move in moves)};)", "go")
        # The engine does not play its own move; it is sent back with the next question.
        self._known = game
        while not (answer := _ANSWER.match(line := process.receive(due))):
            if line.startswith(ERROR_STATUS):
                raise EngineError(f"reported {excerpt(line.removeprefix(ERROR_STATUS), 200)}")
        return legal_answer(position, answer[1])

    def _clocks_follow(self, position: Position, clock: Clock | None) -> bool:
        """Whether move times can keep the engine's clock true: they cannot add a fraction to it."""
        if clock is None or self._clocks is None:
            return clock is None and self._clocks is None
        told = self._clocks.clock(position.black_to_move)
        return clock.left <= told.left + told.control.increment + _CLOCK_SLACK * clock.left

    def _written(
        self, position: Position, moves: tuple[int, ...], clock: Clock | None
    ) -> list[tuple[str, str]]:
        """The colour and text of the moves that led to `position`, with times that give `clock`."""
        written = []
        for ply, action in enumerate(moves):
            is_movers = (len(moves) - ply) % 2 == 0
            black, text = position.black_to_move == is_movers, nboard_move(action, position.size)
            if clock is not None and self._clocks is not None:
                left = clock.left if is_movers else clock.other_left
                text += f"//{self._clocks.charge_down_to(black, left):.3f}"
            written.append(("B" if black else "W", text))
        return written


def _synchronise(process: LineProcess) -> None:
    """Wait for the engine to catch up. After `go`, a ping would cut the search short."""
    process.send("ping 1")
    deadline = Deadline(START_SECONDS)
    while process.receive(deadline).split() != ["pong", "1"]:
        pass


def nboard_move(action: int, size: int) -> str:
    """An action as the protocol writes it."""
    return "PA" if action == size * size else MOVE_TEXTS[size][action].upper()
