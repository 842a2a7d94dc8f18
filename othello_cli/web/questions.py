"""All that the page may ask. Each question is checked as a struct, and answers itself."""

import functools
import re
import threading
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal, TypeAlias

import msgspec

from othello_cli.reviews import estimate_line, signed_rows
from othello_cli.web.jobs import Send
from othello_cli.web.network import look_inside
from othello_cli.web.review_page import review_page
from othello_cli.web.roster import Roster
from othello_cli.web.uploads import game_key, read_upload
from othello_env._runtime.executors import open_pool
from othello_env._runtime.threads import POLL_SECONDS, cancellation, raise_if_cancelled
from othello_env.errors import InputError
from othello_env.formats.writer import game_text
from othello_env.game.batch import PositionBatch
from othello_env.game.position import Position
from othello_env.game.record import Game
from othello_env.game.squares import require_size
from othello_env.game.streams import game_streams
from othello_env.pages.assembly import timeline
from othello_env.play.players import Turns
from othello_env.play.session import Session
from solvers import estimates
from solvers.limits import Limit
from solvers.reviews import review_game

MAX_SEARCH_SECONDS = 60
MAX_SIMULATIONS = 4096
_DEEP_REVIEW_SECONDS = 1.0  # for each move

_Text: TypeAlias = Annotated[str, msgspec.Meta(max_length=1000)]
_warming = threading.Lock()
_warm_up_once = functools.cache(estimates.warm_up)


@dataclass(frozen=True)
class Means:
    """What the command line gave the server to answer with."""

    roster: Roster
    threads: int = 1
    seed: int | None = None


class Question(msgspec.Struct, forbid_unknown_fields=True):
    def answer(self, means: Means, send: Send) -> object:
        """The last result. Earlier ones go to `send`."""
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
        size = None if self.start else require_size(self.size)
        session = Session(Game.from_moves(re.findall("(?s)..?", self.transcript), start, size=size))
        return _settled(session, self.tags)


class _Show(Question):
    """A game's positions, perhaps after one more move."""

    game: _GameKey
    move: _Text | None = None

    def answer(self, means: Means, send: Send) -> object:
        game = self.game.game()
        return _shown(game) if self.move is None else _shown_after(game, self.move)


class _Reply(Question):
    """The game after an agent's move."""

    game: _GameKey
    agent: _Text

    def answer(self, means: Means, send: Send) -> object:
        game = self.game.game()
        # The stream is the move's own, so that under a seed no other tab's game can change it.
        streams = game_streams(means.seed, [len(game.moves)])
        turns = Turns(PositionBatch([_unfinished(game.final)]), streams, lambda _: game)
        with means.roster.lend(self.agent) as agent:
            return _shown_after(game, int(agent.choose(turns)[0]))


class _Scores(Question):
    """Every move's score, again at each depth."""

    position: _Text
    seconds: Annotated[float, msgspec.Meta(gt=0, le=MAX_SEARCH_SECONDS)]

    def answer(self, means: Means, send: Send) -> object:
        position = Position.parse(self.position)
        warm_up(position.size)
        found = estimates.estimate(
            position,
            seconds=self.seconds,
            all_moves=True,
            threads=means.threads,
            cancel=cancellation(),
            progress=lambda so_far: send(estimate_line(position, so_far)),
        )
        return estimate_line(position, found)


class _Network(Question):
    """What a network makes of a position."""

    position: _Text
    agent: _Text
    simulations: Annotated[int, msgspec.Meta(ge=0, le=MAX_SIMULATIONS)] = 0

    def answer(self, means: Means, send: Send) -> object:
        position = _unfinished(Position.parse(self.position))
        with means.roster.lend(self.agent) as agent:
            return look_inside(agent, position, self.simulations, send)


class _Review(Question):
    """What each move cost, as rows or as a page. The count of moves done is sent ahead."""

    game: _GameKey
    deep: bool = False
    page: bool = False

    def answer(self, means: Means, send: Send) -> object:
        game = self.game.game()
        warm_up(game.size)
        limit = Limit(seconds=_DEEP_REVIEW_SECONDS if self.deep else None)

        def report(done: int) -> None:
            raise_if_cancelled()
            send(done)

        with open_pool(means.threads) as pool:
            reviews = review_game(game, limit, pool, progress=report)
        return review_page([(1, game, reviews)]) if self.page else signed_rows(reviews)


class _Open(Question):
    """The games in a file, or in pasted text."""

    name: _Text
    data: bytes
    size: int | None = None
    beside: dict[Literal["jou", "trn"], bytes] = {}

    def answer(self, means: Means, send: Send) -> object:
        size = None if self.size is None else require_size(self.size)
        return read_upload(self.name, self.data, size, self.beside)


class _Save(Question):
    """A game's text."""

    game: _GameKey
    format: _Text

    def answer(self, means: Means, send: Send) -> object:
        return game_text(self.game.game(), self.format)


QUESTIONS: dict[str, type[Question]] = {
    "show": _Show,
    "reply": _Reply,
    "scores": _Scores,
    "network": _Network,
    "review": _Review,
    "open": _Open,
    "save": _Save,
}


def parse_question(name: str, body: bytes) -> Question:
    """The question in a request's body."""
    try:
        return msgspec.json.decode(body, type=QUESTIONS[name])
    except (msgspec.MsgspecError, UnicodeError, RecursionError) as error:
        raise InputError(f"the request is malformed: {error}") from None


def warm_up(size: int) -> None:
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


def _settled(session: Session, tags: dict[str, str]) -> Game:
    if session.position.must_pass:
        session.play(session.position.pass_action)
    return replace(session.game, tags=tags)


def _shown_after(game: Game, move: int | str) -> dict[str, Any]:
    session = Session(game)
    session.play(move)
    return _shown(_settled(session, dict(game.tags)))


def _shown(game: Game) -> dict[str, Any]:
    return timeline(game) | game_key(game)
