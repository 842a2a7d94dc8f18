"""Any agent as an NBoard engine. A `ping` or `quit` cuts short the searches ahead of it."""

import queue
import re
import threading
import time
from collections.abc import Callable, Iterable, Iterator

from agents.agent import Agent, ask
from agents.engines.nboard_client import ERROR_STATUS, nboard_move
from agents.engines.timekeeping import GgfClocks, move_seconds
from agents.players.book import BookPlayer
from agents.players.search import QUICK_EMPTIES, SearchPlayer
from othello_env._runtime.progress import ignore
from othello_env.errors import InputError, RunError, excerpt
from othello_env.formats.ggf import parse_game
from othello_env.formats.replay import action_of
from othello_env.game.position import Position
from othello_env.game.squares import require_size
from othello_env.play.players import require_plays_on
from othello_env.play.session import Session
from solvers.deepening import Estimate
from solvers.limits import PLAY_DEPTH

_STATED_SIZE = re.compile(r"\b(?:TY\[[a-z]*|BO\[\s*)([0-9]{1,3})", re.IGNORECASE)
_SCORING_DEPTH = 3  # scores the move of an agent that gives no score
_SHOW_AFTER_SECONDS = 0.5  # a longer hint shows each depth as it is finished
_QUEUED_LINES = 4096


class NboardServer:
    """Turns each command line into the lines that answer it.

    `agent_at(depth)` gives the agent for a `set depth`, and `load(size)` readies it for a board.
    """

    def __init__(
        self,
        agent: Agent,
        agent_at: Callable[[int], Agent],
        size: int = 8,
        load: Callable[[int], None] = ignore,
    ) -> None:
        self.finished = False
        self._agent, self._agent_at, self._load = agent, agent_at, load
        # Hints come from a search, since most agents put no value on a move.
        self._searcher = agent.player if isinstance(agent.player, SearchPlayer) else SearchPlayer()
        self._depth = PLAY_DEPTH
        # None after a refused game or move: no answer is better than one for the wrong board.
        self._session: Session | None = Session(size=size)
        self._clocks: GgfClocks | None = None
        self._seconds = 0.0  # spent on this position
        self._write: Callable[[str], None] = ignore
        self._stop = threading.Event()

    def serve(self, lines: Iterable[str], write: Callable[[str], None]) -> None:
        """Answer until `quit` or the end of `lines`, which another thread reads ahead."""
        waiting: queue.Queue[str | None] = queue.Queue(_QUEUED_LINES)
        lock, interruptions = threading.Lock(), 0

        def count(line: str, change: int) -> None:
            """Searches stop for as long as a `ping` or `quit` waits for its turn."""
            nonlocal interruptions
            if _first_word(line)[0] in ("ping", "quit"):
                with lock:
                    interruptions += change
                    if interruptions:
                        self._stop.set()
                    else:
                        self._stop.clear()

        def read_ahead() -> None:
            try:
                for line in lines:
                    count(line, 1)
                    waiting.put(line)
            finally:
                waiting.put(None)

        self._write = write
        threading.Thread(target=read_ahead, name="othello-listen", daemon=True).start()
        while not self.finished:
            try:  # On Windows, Ctrl-C does not interrupt a wait that has no timeout.
                line = waiting.get(timeout=0.25)
            except queue.Empty:
                continue
            if line is None:
                break
            count(line, -1)
            for answer in self._answers(line):
                write(answer)

    def reply(self, line: str) -> str:
        """The whole answer to one line."""
        return "".join(self._answers(line))

    def _answers(self, line: str) -> Iterator[str]:
        """The protocol has no errors, so one is shown as the engine's status."""
        try:
            yield from (f"{each}\n" for each in self._obey(*_first_word(line)))
        except (InputError, RunError, OSError) as error:
            yield f"{ERROR_STATUS}{' '.join(str(error).split())}\n"

    def _obey(self, command: str, rest: str) -> Iterator[str]:
        match command:
            case "nboard":
                yield f"set myname {self._agent.name}"
            case "set":
                yield from self._set(*_first_word(rest))
            case "move":
                self._move(rest)
            case "go":
                yield self._go()
            case "hint":
                yield from self._hints(_whole_number(rest or "1"))
            case "analyze":
                yield from self._analysis()
            case "ping":
                yield f"pong {rest}".strip()
            case "learn":
                yield self._learn()
            case "quit":
                self.finished = True

    def _set(self, name: str, value: str) -> Iterator[str]:
        if name == "game":
            self._session = None
            stated = _STATED_SIZE.search(value)
            size = require_size(int(stated[1])) if stated else 8
            require_plays_on(self._agent.name, self._agent.sizes, size)
            game = parse_game(value, size)
            self._load(size)
            self._session, self._clocks, self._seconds = Session(game), GgfClocks.read(value), 0.0
        elif name == "depth":
            self._depth = _whole_number(value)
            self._agent = self._agent_at(self._depth)
            yield f"set myname {self._agent.name}"

    def _current(self) -> Session:
        if self._session is None:
            raise InputError("the last game or move was refused; send `set game`")
        return self._session

    def _move(self, text: str) -> None:
        session, self._session = self._current(), None
        plies = session.plies
        session.play(action_of(_first_word(text.partition("/")[0])[0], session.position.size))
        if self._clocks is not None and session.plies > plies:
            seconds = move_seconds(text) if text.count("/") > 1 else self._seconds
            self._clocks.charge(not session.position.black_to_move, seconds)
        self._session, self._seconds = session, 0.0

    def _go(self) -> str:
        began, session = time.perf_counter(), self._current()
        scores: list[float] = []
        position = session.position
        clock = self._clocks and self._clocks.clock(position.black_to_move)
        move = ask(self._agent, session.game, clock=clock, stop=self._stop, on_score=scores.append)
        if not scores:
            searcher = self._searcher.at_depth(_SCORING_DEPTH, 0)
            scores.append(-searcher.estimate(position.play(move)).score)
        self._seconds = time.perf_counter() - began
        return f"=== {nboard_move(move, position.size)}/{_discs(scores[0])}/{self._seconds:.3f}"

    def _learn(self) -> str:
        player = self._agent.player
        if not isinstance(player, BookPlayer) or not player.can_learn:
            return "status This engine keeps no book of yours, so the game was not stored"
        game = self._current().game
        self._write("status Adding the game to the book\n")  # which no `ping` cuts short
        player.learn(game)
        self._write("status\n")
        return "learned"

    def _analyst(self, position: Position) -> SearchPlayer:
        is_late = position.empties <= QUICK_EMPTIES
        return self._searcher.at_depth(self._depth, QUICK_EMPTIES if is_late else None)

    def _hints(self, count: int) -> Iterator[str]:
        position, player = self._current().position, self._agent.player
        if isinstance(player, BookPlayer) and (known := player.book_moves(position)):
            for each in known[:count]:
                move, depth = nboard_move(each.move, position.size), each.depth
                yield f"book {move} {_discs(each.score)} 0 {'100%' if each.exact else depth}"
            yield "status"
            return

        shown: list[str] = []

        def show(found: Estimate) -> None:
            if found.seconds > _SHOW_AFTER_SECONDS:
                shown[:] = _hint_lines(found, count, position.size)
                self._write("".join(f"{line}\n" for line in shown))

        found = self._analyst(position).estimate(position, None, self._stop, count > 1, show)
        if (lines := _hint_lines(found, count, position.size)) != shown:
            yield from lines
        yield "status"

    def _analysis(self) -> Iterator[str]:
        """Unlike a hint, each value is Black's. A `ping` or `quit` ends a long analysis."""
        for ply, position in enumerate(self._current().game.positions()):
            analyst = self._analyst(position)
            score = analyst.estimate(position, None, self._stop).score
            if self._stop.is_set() and not analyst.is_quick(position):
                return
            yield f"analysis {ply} {_discs(score if position.black_to_move else -score)}"


def _hint_lines(found: Estimate, count: int, size: int) -> list[str]:
    """Only a proof has the depth `100%`."""
    if found.move is None:
        return []
    depth = "100%" if found.exact else found.depth
    scores, lines = found.moves or {found.move: found.score}, []
    for move, score in list(scores.items())[:count]:
        line = found.pv if move == found.move else [move]
        written = "".join(nboard_move(action, size) for action in line)
        lines.append(f"search {written} {_discs(score)} 0 {depth}")
    return lines


def _discs(score: float) -> str:
    return f"{round(score, 2) + 0.0:.2f}"  # adding zero turns -0.0 into 0.0


def _first_word(text: str) -> tuple[str, str]:
    word, rest, *_ = [*text.split(maxsplit=1), "", ""]
    return word.lower(), rest.strip()


def _whole_number(text: str) -> int:
    if not (text.isascii() and text.isdigit() and len(text) < 10 and int(text) > 0):
        raise InputError(f"expected a whole number from 1, not {excerpt(text)}")
    return int(text)
