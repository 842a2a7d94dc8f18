"""A game between a person at the terminal and an agent."""

import contextlib
import datetime
import os.path
import re
import sys
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

from rich.text import Text

from agents.agent import Agent
from othello_cli.output import console
from othello_env._runtime.executors import available_cores
from othello_env.errors import InputError, PlayerError, excerpt
from othello_env.formats.writer import game_text, write_games
from othello_env.game.drawing import board_text, caption
from othello_env.game.position import Position
from othello_env.game.record import Game
from othello_env.game.squares import MOVE_TEXTS
from othello_env.play.session import Session
from solvers.deepening import Estimate
from solvers.endgame.opening_table import look_up
from solvers.estimates import EstimateInterrupted, estimate
from solvers.limits import HINT_DEPTH, HINT_EXACT, MAX_DEPTH, suited_empties
from solvers.reviews import review

_HELP = f"""\
  {{square}}           play on that square
  hint [N]     show each move's score: exact from {HINT_EXACT} empties, else ~estimated at depth N
  undo         take back your last move
  review       show what each move so far has cost
  save [FILE]  save as .pgn, .ggf, .sgf, .txt or .jsonl
  board        show the board and the moves so far
  new          start again
  quit
A command's first letter is enough; ? shows this again."""
# A side that changes hands is named as in the browser: `Ann; greedy from move 31`.
_TAKEOVER = re.compile(r" from move ([0-9]{1,2})$")


class TerminalGame:
    """Reads the person's commands until they quit, and has the agent reply."""

    def __init__(self, agent: Agent, game: Game, black: bool, autosave: Path | None) -> None:
        self._agent, self._black, self._autosave = agent, black, autosave
        self._source, self._session = game, Session(game)
        self._texts = MOVE_TEXTS[game.size]
        self._example = self._texts[Position.initial(game.size).legal_moves()[2]]
        self._console = console()
        # Only a file that this game made may be written over.
        self._own_files: list[Path] = []
        self._commands: dict[str, Callable[[], None]] = {
            "undo": self._undo,
            "review": self._review,
            "board": self._show_record,
            "new": self._restart,
            "help": lambda: print(_HELP.format(square=self._example)),
        }

    @property
    def game(self) -> Game:
        """The game so far, with those tags of the game it began from that still hold."""
        source, game = self._source, self._session.game
        black, white = ("You", self._agent.name) if self._black else (self._agent.name, "You")
        tags = dict(source.tags)
        if game.transcript != source.transcript:
            tags.pop("Result", None)
            tags.pop("Termination", None)
        tags["Black"] = _name_of_side("Black", black, source, game)
        tags["White"] = _name_of_side("White", white, source, game)
        tags.setdefault("Date", f"{datetime.date.today():%Y.%m.%d}")
        return replace(game, tags=tags)

    def run(self) -> None:
        """Play. However it ends, the moves are printed, so that the game can be taken up again."""
        if self._autosave:
            self._save(self._autosave)
        if sys.stdin.isatty():
            with contextlib.suppress(ImportError):
                import readline  # noqa: F401  (gives input() editing and history)
        side = "Black" if self._black else "White"
        advice = f"Type a square such as {self._example}, or help."
        print(f"You are {side} against {self._agent.name}. {advice}")
        try:
            self._advance()
            while self._run_command(input("> ")):
                pass
        except EOFError:
            pass
        finally:
            print()
            self._print_moves()

    def _run_command(self, line: str) -> bool:
        """Carry out a line that the person typed. Returns whether the game goes on."""
        word, _, rest = line.strip().partition(" ")
        word = "help" if word == "?" else word.lower()
        known = ["hint", *self._commands, "save", "quit", "exit"]
        # A lone e is more likely half a square than a wish to stop.
        command = next((n for n in known if word and n.startswith(word) and word != "e"), None)
        if command in ("quit", "exit"):
            return False
        try:
            if command == "save":
                self._save_as(rest.strip().strip("\"'"))
            elif command == "hint":
                self._hint(rest.strip())
            elif command is not None:
                self._commands[command]()
            elif word:
                self._move(line)
        except PlayerError:
            raise
        except InputError as error:
            print(error)
        except OSError as error:
            if isinstance(error, BrokenPipeError):
                raise
            print(f"Not saved: {error.strerror or error}")
        return True

    def _move(self, line: str) -> None:
        move = "".join(line.split()).lower()
        if move not in MOVE_TEXTS[8]:
            raise InputError(
                f"{excerpt(line.strip())} is neither a square nor a command; try help."
            )
        self._session.position.play(move)  # which refuses a pass once the game is over
        self._session.play(move)
        self._advance()

    def _advance(self) -> None:
        """Make the agent's moves and all forced passes, up to the person's next choice."""
        messages = []
        while not (position := self._session.position).is_over:
            yours = position.black_to_move == self._black
            if position.must_pass:
                self._session.play(position.pass_action)
                messages.append("You must pass." if yours else f"{self._agent.name} must pass.")
            elif yours:
                break
            else:
                with self._thinking():
                    action = self._agent.act(self.game)
                self._session.play(action)
                messages.append(f"{self._agent.name} plays {self._texts[action]}.")
        self._show(messages)

    def _thinking(self) -> contextlib.AbstractContextManager[object]:
        if sys.stdout.isatty():
            return self._console.status("", spinner="line")
        return contextlib.nullcontext()

    def _show(self, messages: list[str], marks: Mapping[int, str] | None = None) -> None:
        position, last = self._session.position, self._session.last_square
        print()
        screen = self._console
        if screen.color_system and not screen.no_color and screen.encoding.startswith("utf"):
            screen.print(_painted(position, last, marks or {}))
        else:
            print(board_text(position, last, marks))
        for line in messages:
            print(line)
        if position.is_over:
            margin = position.score if position.black_to_move == self._black else -position.score
            verdict = f"You {'win' if margin > 0 else 'lose'} by {abs(margin)}."
            print(f"{verdict if margin else 'A draw.'} Now: review, undo, save, new or quit.")
        if self._autosave:
            self._save(self._autosave)

    def _hint(self, asked: str) -> None:
        from othello_cli.reviews import score_text

        position = self._session.position
        if position.is_over:
            raise InputError("The game is over.")
        if asked and asked not in map(str, range(1, MAX_DEPTH + 1)):
            raise InputError(f"hint takes a depth from 1 to {MAX_DEPTH}, not {excerpt(asked)}.")
        with self._thinking():
            found = _move_values(position, int(asked or HINT_DEPTH))
        scores, exact = found.moves or {}, found.exact
        ranking = ", ".join(f"{self._texts[m]} {score_text(s, exact)}" for m, s in scores.items())
        kind = "Exact scores" if exact else f"Estimates at depth {found.depth}"
        marks = {move: f"{'' if exact else '~'}{round(s):+}" for move, s in scores.items()}
        self._show([f"{kind}: {ranking}"], marks)

    def _undo(self) -> None:
        taken_back = self._session.take_back(self._black)
        if taken_back is None:
            raise InputError("You have made no move to take back.")
        self._show([f"Took back {self._texts[taken_back]}."])

    def _review(self) -> None:
        from othello_cli.reviews import print_reviews

        with self._thinking():
            rows = review(self.game, HINT_DEPTH, exact_at=HINT_EXACT, threads=available_cores())
        print_reviews(self.game, rows, HINT_DEPTH)

    def _show_record(self) -> None:
        self._show([f"Moves: {self._transcript()}"] if self._session.plies else [])

    def _restart(self) -> None:
        if self._session.plies:
            print(f"That game was {self._transcript()}")
        if self._autosave:
            print(f"It stays in {self._autosave}; save the new one under another name.")
        self._session.rewind(0)
        self._source = self._session.game  # which has no tags
        self._own_files, self._autosave = [], None
        self._advance()

    def _save_as(self, name: str) -> None:
        if "\0" in name:
            raise InputError(f"{excerpt(name)} cannot be a file's name.")
        if name:
            path = Path(os.path.expanduser(name))  # noqa: PTH111 (Path's raises for ~nobody)
        elif self._own_files:
            path = self._own_files[-1]
        else:
            path = Path(f"othello-{datetime.datetime.now():%Y%m%d-%H%M%S}.pgn")
        self._save(path if path.suffix else Path(f"{path}.pgn"))

    def _save(self, path: Path) -> None:
        ours = path in self._own_files
        if not ours and path.is_file():
            raise InputError(f"{path} exists; choose another name.")
        write_games([self.game], path, overwrite=ours)
        if not ours or path != self._autosave:
            print(f"Saved to {path}.")
        self._own_files = [*(own for own in self._own_files if own != path), path]

    def _transcript(self) -> str:
        return game_text(self.game, "transcript").strip()

    def _print_moves(self) -> None:
        if self._session.plies and self._session.position.is_over:
            print(f"Moves: {self._transcript()}")
        elif self._session.plies:
            side = "black" if self._black else "white"
            # Double quotes are the only ones that sh, cmd and PowerShell all take.
            start = moves if (moves := self._transcript()).isalnum() else f'"{moves}"'
            size = self._session.position.size
            board = "" if size == 8 else f" --size {size}"
            print(f"To go on, repeat with: --color {side}{board} --from={start}")


def _name_of_side(side: str, player: str, source: Game, game: Game) -> str:
    """Who made a side's moves in `game`, where `player` took over from whoever `source` names."""
    if side not in source.tags:
        return player
    has_moved = False
    for ply, (before, move) in enumerate(zip(game.positions(), game.moves, strict=False)):
        if before.black_to_move != (side == "Black") or move == before.pass_action:
            continue
        if game.moves[: ply + 1] != source.moves[: ply + 1]:
            number = game.size**2 - 3 - before.empties
            return _taken_over(source.tags[side], player, number) if has_moved else player
        has_moved = True
    return source.tags[side] if has_moved else player


def _taken_over(name: str, player: str, number: int) -> str:
    """A side's name once `player` has it from move `number`. Later takeovers were undone."""
    parts = []
    for part in name.split("; "):
        takeover = _TAKEOVER.search(part)
        if takeover is None or int(takeover[1]) < number:
            parts.append(part)
    if not parts or _TAKEOVER.sub("", parts[-1]) != player:
        parts.append(f"{player} from move {number}")
    return "; ".join(parts)


def _move_values(position: Position, depth: int) -> Estimate:
    """Ctrl-C ends a long search with its last finished depth, and the game goes on."""
    is_listed = look_up(position, all_moves=True) is not None
    exact_at = position.empties if is_listed else max(HINT_EXACT, suited_empties(depth))
    try:
        # Given `progress`, it searches before it solves, and so always has an answer.
        return estimate(position, depth, all_moves=True, exact_at=exact_at, progress=lambda _: None)
    except EstimateInterrupted as interrupt:
        return interrupt.estimate


def _painted(position: Position, last: int | None, marks: Mapping[int, str]) -> Text:
    """The board in colour. Fixed colours keep Black black on a light or a dark terminal."""
    legal, size = position.legal_moves(), position.size
    picture = Text("    " + "   ".join("abcdefgh"[:size]) + "\n")
    for square, disc in enumerate(str(position)[: size * size]):
        row, column = divmod(square, size)
        background = "color(136)" if square == last else f"color({(28, 34)[(row + column) % 2]})"
        if disc == "-":
            sign, ink = marks.get(square, "\u00b7" if square in legal else ""), "bold color(226)"
        else:
            sign, ink = "\u25cf", "color(16)" if disc == "X" else "color(231)"
        picture.append(f" {row + 1} " if column == 0 else "")
        picture.append(f"{sign:^3}".ljust(4), f"{ink} on {background}")
        picture.append("\n" if column == size - 1 else "")
    return picture.append(caption(position))
