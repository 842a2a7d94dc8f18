"""All that the page may ask. Each question is checked as a struct, and answers itself."""

import functools
import re
import secrets
import threading
from collections import deque
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, Literal, TypeAlias

import msgspec

from othello_cli.reviews import estimate_line, signed_rows
from othello_cli.web.files import game_key, listed, read_upload, review_page
from othello_cli.web.jobs import Job
from othello_cli.web.offered import OfferedAgents
from othello_env._runtime.executors import open_pool
from othello_env._runtime.threads import POLL_SECONDS, cancellation, raise_if_cancelled
from othello_env.errors import InputError
from othello_env.formats.writer import game_text
from othello_env.game.batch import PositionBatch
from othello_env.game.position import Position
from othello_env.game.record import Game
from othello_env.game.streams import game_streams
from othello_env.pages import timeline
from othello_env.play.players import Turns
from solvers.book.book import Book, explore
from solvers.book.played import GameIndex
from solvers.estimates import estimate, warm_up
from solvers.limits import Limit
from solvers.reviews import review_game

# The most that index.html offers.
MAX_SEARCH_SECONDS = 60
MAX_SIMULATIONS = 4096
_DEEP_REVIEW_SECONDS = 1.0  # for each move

_Text: TypeAlias = Annotated[str, msgspec.Meta(max_length=1000)]
_warming = threading.Lock()
_warm_up_once = functools.cache(warm_up)


@dataclass(frozen=True)
class Setup:
    """What the command line gave the server. `size` is the board of a new page."""

    agents: OfferedAgents
    token: str
    size: int
    time_limit: float
    threads: int = 1
    seed: int | None = None
    # The files that were opened last, for the explorer. A page sends its own again if need be.
    open_files: deque[tuple[str, GameIndex]] = field(default_factory=lambda: deque(maxlen=8))


class Question(msgspec.Struct, forbid_unknown_fields=True):
    def answer(self, setup: Setup, job: Job) -> object:
        """The last result. Earlier ones go to `job.send`."""
        raise NotImplementedError


class _GameKey(msgspec.Struct, forbid_unknown_fields=True):
    """As `game_key` writes it."""

    size: int = 8
    start: _Text = ""
    transcript: _Text = ""
    tags: dict[str, str] = {}

    def game(self) -> Game:
        """The game, checked, and taken past a forced pass at its end."""
        start = Position.parse(self.start) if self.start else Position.initial(self.size)
        moves = re.findall(r"(?i)pass|[^\s,]{1,2}", self.transcript)
        return _after_forced_pass(Game.from_moves(moves, start, self.tags))


class _Connect(Question):
    """What the server offers, and the lasting token for the one that the page came with."""

    reload: bool = False  # whether to load the named agents' files again first

    def answer(self, setup: Setup, job: Job) -> object:
        if self.reload:
            setup.agents.reload()
        agents, opponent = setup.agents.listing(), setup.agents.opponent
        return {"agents": agents, "opponent": opponent, "size": setup.size, "token": setup.token}


class _Show(Question):
    """A game's positions."""

    game: _GameKey

    def answer(self, setup: Setup, job: Job) -> object:
        return _shown(self.game.game())


class _Reply(Question):
    """The game after an agent's move."""

    game: _GameKey
    agent: _Text

    def answer(self, setup: Setup, job: Job) -> object:
        game = self.game.game()
        # The stream is the move's own, so that under a seed no other tab's game can change it.
        streams = game_streams(setup.seed, [len(game.moves)])
        turns = Turns(PositionBatch([_unfinished(game.final)]), streams, lambda _: game)
        move = setup.agents.choose(self.agent, turns, job)
        return _shown(_after_forced_pass(replace(game, moves=(*game.moves, move))))


class _Scores(Question):
    """Every move's score, again at each depth."""

    position: _Text
    seconds: Annotated[float, msgspec.Meta(gt=0, le=MAX_SEARCH_SECONDS)]

    def answer(self, setup: Setup, job: Job) -> object:
        position = Position.parse(self.position)
        _warm_up_search(position.size)
        found = estimate(
            position,
            seconds=min(self.seconds, setup.time_limit),
            all_moves=True,
            threads=setup.threads,
            cancel=cancellation(),
            progress=lambda so_far: job.send(estimate_line(position, so_far)),
        )
        return estimate_line(position, found)


class _Network(Question):
    """What a network makes of a position."""

    position: _Text
    agent: _Text
    simulations: Annotated[int, msgspec.Meta(ge=0, le=MAX_SIMULATIONS)] = 0

    def answer(self, setup: Setup, job: Job) -> object:
        position = _unfinished(Position.parse(self.position))
        return setup.agents.view_network(self.agent, position, self.simulations, job)


class _Review(Question):
    """What each move cost. The count of moves done, from the last one back, is sent ahead."""

    game: _GameKey
    deep: bool = False

    def answer(self, setup: Setup, job: Job) -> object:
        game = self.game.game()
        _warm_up_search(game.size)
        # A deep review shares out the time limit, so it needs no clock to stop it.
        seconds = min(_DEEP_REVIEW_SECONDS, setup.time_limit / (len(game.moves) + 1))
        limit = Limit(seconds=seconds) if self.deep else Limit()

        def report(done: int) -> None:
            raise_if_cancelled()
            job.send(done)

        with open_pool(setup.threads) as pool, nullcontext() if self.deep else job.timed():
            return signed_rows(review_game(game, limit, pool, progress=report))


class _Open(Question):
    """The games in a file, or in pasted text."""

    name: _Text
    data: bytes
    size: int = 8
    encoding: _Text | None = None
    beside: dict[Literal["jou", "trn"], bytes] = {}

    def answer(self, setup: Setup, job: Job) -> object:
        records, notes = read_upload(self.name, self.data, self.size, self.encoding, self.beside)
        file, games = secrets.token_hex(8), (record.as_game() for record in records)
        setup.open_files.append((file, GameIndex(games, records[0].position.size)))
        return {"games": [listed(record) for record in records], "notes": notes, "file": file}


class _Explore(Question):
    """The book's view of a game after `ply`. It is None if the server no longer has the `file`."""

    game: _GameKey
    ply: Annotated[int, msgspec.Meta(ge=0)]
    file: _Text | None = None  # as `_Open` named it

    def answer(self, setup: Setup, job: Job) -> object:
        games = dict(setup.open_files.copy()).get(self.file or "")
        if self.file and games is None:
            return None
        game = self.game.game()
        line = replace(game, moves=game.moves[: self.ply])
        return explore(line, Book(), games)


class _Save(Question):
    """A game's text. As `html` it is a page of the review whose `rows` the user has seen."""

    game: _GameKey
    format: _Text
    rows: list[dict[str, Any]] = []

    def answer(self, setup: Setup, job: Job) -> object:
        if self.format == "html":
            return review_page([(1, self.game.game(), self.rows)])
        return game_text(self.game.game(), self.format)


QUESTIONS: dict[str, type[Question]] = {
    "connect": _Connect,
    "show": _Show,
    "reply": _Reply,
    "scores": _Scores,
    "network": _Network,
    "review": _Review,
    "open": _Open,
    "explore": _Explore,
    "save": _Save,
}


def parse_question(name: str, body: bytes) -> Question:
    """The question in a request's body."""
    try:
        return msgspec.json.decode(body, type=QUESTIONS[name])
    except (msgspec.MsgspecError, UnicodeError, RecursionError) as error:
        raise InputError(f"the request is malformed: {error}") from None


def load_kernels(setup: Setup) -> None:
    """Compile or load the kernels. numba takes one at a time, so the most urgent come first."""
    start = Position.initial(setup.size)
    game = Game.from_moves(start.legal_moves()[:1], start)
    _shown(game)
    setup.agents.warm_up(setup.size)
    game_text(game, "transcript")
    _warm_up_search(setup.size)


def _warm_up_search(size: int) -> None:
    """Load or compile the search. Unlike numba's own lock, this one can be given up on."""
    while not _warming.acquire(timeout=POLL_SECONDS):
        raise_if_cancelled()
    try:
        _warm_up_once(size)
    finally:
        _warming.release()


def _unfinished(position: Position) -> Position:
    if position.is_over:
        raise InputError("the game is over")
    return position


def _after_forced_pass(game: Game) -> Game:
    final = game.final
    return replace(game, moves=(*game.moves, final.pass_action)) if final.must_pass else game


def _shown(game: Game) -> dict[str, Any]:
    return timeline(game) | game_key(game)
