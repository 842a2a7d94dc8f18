"""A language model as a player, behind an OpenAI-compatible chat server."""

import threading
from concurrent import futures
from dataclasses import astuple, dataclass
from typing import Any
from urllib.parse import urlsplit

import numpy as np

from agents.players.chat import Address, ChatServer
from othello_env._runtime.threads import (
    POLL_SECONDS,
    Threads,
    Worker,
    cancellation,
    raise_if_cancelled,
)
from othello_env.errors import IllegalAnswerError, IllegalMoveError
from othello_env.game.position import Position
from othello_env.game.squares import move_text, parse_move
from othello_env.game.streams import game_streams
from othello_env.game.text import HOW_TO_ANSWER, move_prompt, read_move
from othello_env.play.guard import blame
from othello_env.play.players import NO_ACTION, Actions, Player, Turns

# So much of a failed reply's end is sent back with the objection, so that the context stays short.
_QUOTED_CHARACTERS = 1000


@dataclass(eq=False)
class LlmPlayer(Player):
    """Asks a model for each move, and again up to `retries` times, saying what was wrong."""

    name: str
    argument: str  # MODEL[@URL]
    key_env: str | None = None
    concurrency: int = 8
    retries: int = 2
    temperature: float | None = None  # None leaves it to the server, as with `max_tokens`
    max_tokens: int | None = None
    legal_moves: bool = True
    timeout: float = 600.0
    patience: float = 300.0

    def __post_init__(self) -> None:
        address = Address.parse(self.argument, self.key_env)
        self._server = ChatServer(address, self.concurrency, self.timeout, self.patience)
        # OpenAI's reasoning models refuse the old name, and many other servers know no other.
        host = urlsplit(self._server.url).hostname or ""
        is_openai = host.endswith((".openai.com", ".openai.azure.com"))
        length = "max_completion_tokens" if is_openai else "max_tokens"
        sampling = {"temperature": self.temperature, length: self.max_tokens}
        self._sampling = {name: value for name, value in sampling.items() if value is not None}

    def choose(self, turns: Turns) -> Actions:
        threads = Threads(self.concurrency, "othello-llm")
        try:
            jobs = [threads.submit(self._job, turns, row) for row in range(len(turns))]
            # After a failure this still waits for the requests in flight, which are paid for.
            while futures.wait(jobs, POLL_SECONDS).not_done:
                raise_if_cancelled()
        finally:
            threads.cancel.set()
            threads.shutdown(wait=False)
        for job in jobs:
            error = None if job.cancelled() else job.exception()
            if error is not None and not isinstance(error, futures.CancelledError):
                raise error
        if self.temperature != 0:  # a stream that has moved on shows that the moves are drawn
            turns.streams[:] = game_streams(0, turns.streams)
        return np.array([job.result() for job in jobs], np.int64)

    def _job(self, turns: Turns, row: int) -> int:
        worker = threading.current_thread()
        assert isinstance(worker, Worker)
        worker.abandon = lambda: None  # Ctrl-C does not wait for a reply
        try:
            return self._move(turns, row)
        except BaseException:
            cancellation().set()  # no more requests are sent
            raise

    def _move(self, turns: Turns, row: int) -> int:
        position = turns.position(row)
        journal = {} if turns.journal is None else turns.journal
        messages = [{"role": "user", "content": move_prompt(position, self.legal_moves)}]
        for attempt in range(self.retries + 1):
            key = f"{position} {turns.streams[row]:x} {attempt}"
            if key not in journal:
                request = {"messages": messages, **self._sampling}
                record = self._server.ask(request, turns.on_delay or (lambda _: None))
                is_cut_off = record["finish_reason"] == "length"
                action = read_move(record["reply"], position.size, cut_off=is_cut_off)
                move = None if action is None else move_text(action, position.size)
                journal[key] = {
                    "position": str(position),
                    "attempt": attempt,
                    "move": move,
                } | record
            record = journal[key]
            objection = self._objection(position, record)
            if objection is None:
                return parse_move(record["move"], position.size)
            quoted = record["reply"][-_QUOTED_CHARACTERS:].strip() or "(no reply)"
            messages += [
                {"role": "assistant", "content": quoted},
                {"role": "user", "content": f"Try again, since {objection}. {HOW_TO_ANSWER}"},
            ]
        if turns.lenient:
            return NO_ACTION
        raise blame(IllegalAnswerError, self.name, f"gave no legal move: {objection}", position)

    def _objection(self, position: Position, record: dict[str, Any]) -> str | None:
        """Why a reply will not do, or None if it gives a legal move."""
        if record["move"] is None and record["finish_reason"] == "length":
            return "the reply was too long, and was cut off before its move"
        if record["move"] is None:
            return "the reply named no single square of this board"
        try:
            position.play(record["move"])
        except IllegalMoveError as error:
            # After its cause, the message lists the legal moves.
            return str(error) if self.legal_moves else str(error).partition(";")[0]
        return None

    def __reduce__(self) -> tuple[Any, ...]:
        return LlmPlayer, astuple(self)  # the key stays in the environment
