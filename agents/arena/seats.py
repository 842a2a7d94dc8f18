"""Agents at the board: timed, held to the rules, and restarted when they fail."""

import contextlib
import dataclasses
import math
import threading
import time
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from agents.agent import Agent
from agents.arena.played import OUT_OF_TIME
from agents.registry import build_agent
from agents.spec import Spec
from othello_env._runtime.process_settings import no_full_collections
from othello_env._runtime.progress import Note
from othello_env.errors import InputError, PlayerError, RunError
from othello_env.play.guard import user_code
from othello_env.play.players import NO_ACTION, Actions, Rows, TimeControl, Turns, choose_for

STALL_SECONDS = 60.0


class Answer(NamedTuple):
    """What an agent did in some games."""

    actions: Actions  # NO_ACTION where it failed
    seconds: float
    reasons: dict[int, str]  # by the row in `Turns`


class Terms(NamedTuple):
    """What every agent of a tournament plays under."""

    size: int
    move_limit: float | None = None
    control: TimeControl | None = None

    @property
    def is_timed(self) -> bool:
        return self.move_limit is not None or self.control is not None


class Seat:
    """One running copy of an agent, with its compiled code loaded."""

    def __init__(self, spec: Spec, terms: Terms) -> None:
        self._spec, self.terms = spec, terms
        self._move_limit = terms.move_limit or math.inf
        self.runs_user_code = spec.kind.is_user_code and (
            not terms.is_timed or spec.player is not None
        )
        agent = self._built()
        self._agent: Agent | None = agent
        agent.prepare(terms.size)
        self.asked_at: float | None = None  # while it thinks, by `time.perf_counter`
        self._takes_batches = agent.player.takes_batches
        # An engine follows one game, and a limit applies to each move by itself.
        self.one_game_at_a_time = terms.is_timed or spec.kind.is_engine

    @property
    def batch_size(self) -> int:
        """How many games to play in step."""
        usual = self._spec.batch_size
        return min(usual, 4) if self.one_game_at_a_time or not self._takes_batches else usual

    def ask(self, turns: Turns, rows: Rows) -> Answer:
        """The agent's moves in the given games. A failure forfeits the game that caused it."""
        if len(rows) > 1 and not self._takes_batches:
            return self._ask_each(turns, rows)
        answer = self._attempt(turns, rows)
        if len(rows) == 1 or not answer.reasons:
            return answer
        again = self._ask_each(turns, rows)
        if not again.reasons:
            # No one position brings the failure back, but it must not go unseen.
            again.actions[0] = NO_ACTION
            again.reasons.update(answer.reasons)
        return again

    def close(self) -> None:
        agent, self._agent = self._agent, None
        # The caller's own object is the caller's to close.
        if agent is not None and self._spec.player is None:
            agent.close()

    def _ask_each(self, turns: Turns, rows: Rows) -> Answer:
        answers = [self._attempt(turns, row) for row in rows.reshape(-1, 1)]
        return Answer(
            np.concatenate([answer.actions for answer in answers]),
            sum(answer.seconds for answer in answers),
            {row: reason for answer in answers for row, reason in answer.reasons.items()},
        )

    def _attempt(self, turns: Turns, rows: Rows) -> Answer:
        left = math.inf if turns.clock is None else turns.clock.left
        # Taken here, so that waiting for another thread is not charged to the agent.
        with user_code() if self.runs_user_code else contextlib.nullcontext():
            try:
                if self._agent is None:
                    self._agent = self._restarted()
                with no_full_collections if self.terms.is_timed else contextlib.nullcontext():
                    self.asked_at = began = time.perf_counter()
                    actions = choose_for(self._agent, turns, rows)
                    seconds = time.perf_counter() - began
                if seconds <= min(self._move_limit, left):
                    return Answer(actions, seconds, {})
                reason = f"took {seconds:.3g} s, over the limit of {self._move_limit:g} s"
            except (RunError, InputError) as error:
                seconds = time.perf_counter() - began if self.asked_at else 0.0
                reason = error.reason if isinstance(error, PlayerError) else str(error)
                with contextlib.suppress(Exception):
                    self.close()
            finally:
                self.asked_at = None
        if seconds > left and left <= self._move_limit:
            reason = OUT_OF_TIME
        return Answer(np.full(len(rows), NO_ACTION), seconds, {int(rows[0]): reason})

    def _built(self) -> Agent:
        limit = self._move_limit if self.terms.is_timed else None
        return build_agent(self._spec, move_limit=limit, size=self.terms.size)

    def _restarted(self) -> Agent:
        try:
            return self._built()
        except InputError as error:
            raise RunError(f"could not be restarted: {error}") from None


@dataclasses.dataclass
class Roster:
    """Lends out seats, and keeps them between shards so that an engine starts once a worker.

    A copy on another machine keeps none, since nothing there would close them.
    """

    specs: Sequence[Spec]
    terms: Terms
    _idle: dict[int, list[Seat]] | None = dataclasses.field(default_factory=dict)
    _lent: dict[Seat, Spec] = dataclasses.field(default_factory=dict)

    @contextlib.contextmanager
    def seat(self, agent: int) -> Iterator[Seat]:
        idle = [] if self._idle is None else self._idle.setdefault(agent, [])
        try:
            seat = idle.pop()
        except IndexError:
            seat = Seat(self.specs[agent], self.terms)
        self._lent[seat] = self.specs[agent]
        try:
            yield seat
        finally:
            del self._lent[seat]
            if self._idle is None:
                seat.close()
            else:
                idle.append(seat)

    @contextlib.contextmanager
    def watched(self, note: Note) -> Iterator[None]:
        """Name, once each, the outside agents that keep the tournament waiting.

        None is stopped unasked: a long think cannot be told from a hang.
        """
        over, named = threading.Event(), set()

        def watch() -> None:
            while not self.terms.is_timed and not over.wait(STALL_SECONDS / 10):
                for seat, spec in self._lent.copy().items():
                    waited = time.perf_counter() - (seat.asked_at or math.inf)
                    if spec.kind.is_outside and waited > STALL_SECONDS and spec.label not in named:
                        named.add(spec.label)
                        note(
                            f"{spec.label} has not moved for {STALL_SECONDS:g} s. Still waiting; "
                            "with a move limit, it would forfeit the game."
                        )

        watcher = threading.Thread(target=watch, name="othello-watch", daemon=True)
        watcher.start()
        try:
            yield
        finally:
            over.set()
            watcher.join()

    def close(self) -> None:
        """End every agent. Call it once no seat is out."""
        with contextlib.ExitStack() as closing:
            for seats in (self._idle or {}).values():
                while seats:
                    closing.callback(seats.pop().close)

    def __reduce__(self) -> tuple[Any, ...]:
        return Roster, (self.specs, self.terms, None)
