"""Playing rounds between two agents: timing, forfeits and adjudication."""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from agents.agent import Agent
from agents.arena.tally import OUT_OF_TIME, Ending, PlayedGames, RoundBatch
from agents.pool import AgentPool
from othello_env._compile.jit import kernel
from othello_env._runtime.progress import Note
from othello_env._runtime.threads import no_full_collections
from othello_env.errors import InputError, PlayerError, RunError
from othello_env.game.streams import Streams, game_streams
from othello_env.play.games import Games, play_games
from othello_env.play.guard import user_code
from othello_env.play.players import NO_ACTION, Actions, Clock, Rows, TimeControl, Turns, choose_for

STALL_SECONDS = 60.0

# For each thread that waits on an outside agent: the agent's name, and since when.
Waits: TypeAlias = dict[int, tuple[str, float]]


class MatchRules(NamedTuple):
    """What every game of a tournament is played under."""

    size: int
    seed: int = 0
    adjudicate: int = 0  # the empties at which a game ends with its exact score
    move_limit: float | None = None
    control: TimeControl | None = None

    @property
    def is_timed(self) -> bool:
        return self.move_limit is not None or self.control is not None


class RoundTask(NamedTuple):
    """Consecutive rounds for one pair of agents, by their numbers, with an opening for each."""

    pair: tuple[int, int]
    rounds: range
    openings: Games


class TimedMoves(NamedTuple):
    """What an agent did in some games."""

    actions: Actions  # NO_ACTION where it failed
    seconds: float
    reasons: dict[int, str]  # for each failure, by its row in `Turns`


class TimedAgent:
    """Times an agent, and turns its own faults into forfeits. Any other error ends the run."""

    def __init__(self, agent: Agent, rules: MatchRules, waits: Waits) -> None:
        self.agent, self._rules, self._waits = agent, rules, waits

    def ask(self, turns: Turns) -> TimedMoves:
        """The agent's moves. A failure forfeits only the game that caused it."""
        rows = np.arange(len(turns))
        if len(rows) == 1:
            return self._attempt(turns, rows)
        if not self.agent.takes_batches:
            return self._ask_each(turns, rows)
        turns.lenient = True
        together = self._attempt(turns, rows)
        turns.lenient = False
        if together.reasons:
            alone = self._ask_each(turns, rows)
            if not alone.reasons:  # no one position brings the failure back, but it must be seen
                alone.actions[0] = NO_ACTION
                alone.reasons.update(together.reasons)
            return alone
        for row in np.flatnonzero(together.actions == NO_ACTION).tolist():
            together.reasons[row] = "made an illegal move"
            if self.agent.runs_user_code:  # asked alone, it shows its author which move that was
                together.reasons.update(self._attempt(turns, np.array([row])).reasons)
        return together

    def _ask_each(self, turns: Turns, rows: Rows) -> TimedMoves:
        answers = [self._attempt(turns, row) for row in rows.reshape(-1, 1)]
        return TimedMoves(
            np.concatenate([answer.actions for answer in answers]),
            sum(answer.seconds for answer in answers),
            {row: reason for answer in answers for row, reason in answer.reasons.items()},
        )

    def _attempt(self, turns: Turns, rows: Rows) -> TimedMoves:
        agent, reason = self.agent, None
        delays: list[float] = []  # A server's outage is not the agent's time.
        turns.on_delay = delays.append if len(rows) == 1 else None
        # The lock is taken first, so that waiting for another thread is not charged to the agent.
        with (
            user_code() if agent.runs_user_code else nullcontext(),
            no_full_collections if self._rules.is_timed else nullcontext(),
        ):
            began = time.perf_counter()
            if agent.runs_user_code or agent.has_process:
                self._waits[threading.get_ident()] = agent.name, began
            try:
                actions = choose_for(agent, turns, rows)
            except PlayerError as error:
                reason = error.reason or str(error)
            finally:
                self._waits.pop(threading.get_ident(), None)
            seconds = time.perf_counter() - began - sum(delays)
        if reason is not None:
            # Now, so that an agent that is gone for good ends the run before a forfeit is kept.
            agent.restart()
            agent.prepare(turns.size)
        move_limit = self._rules.move_limit or math.inf
        left = math.inf if turns.clock is None else turns.clock.left
        if seconds > left and left <= move_limit:
            reason = OUT_OF_TIME
        elif seconds > move_limit and reason is None:
            reason = f"took {seconds:.3g} s, over the limit of {move_limit:g} s"
        if reason is None:
            return TimedMoves(actions, seconds, {})
        return TimedMoves(np.full(len(rows), NO_ACTION), seconds, {int(rows[0]): reason})


def play_rounds(agents: AgentPool, rules: MatchRules, waits: Waits, task: RoundTask) -> RoundBatch:
    """Play each opening of a task with both colours."""
    first, second = task.pair
    labels = list(agents.specs)
    try:
        with agents.borrow(labels[first]) as one, agents.borrow(labels[second]) as other:
            sides = TimedAgent(one, rules, waits), TimedAgent(other, rules, waits)
            streams = partial(game_streams, rules.seed, task.rounds)
            as_black = _play(sides[0], sides[1], rules, task, streams(first, second))
            as_white = _play(sides[1], sides[0], rules, task, streams(second, first))
    except InputError as error:  # every agent started once, so the input was sound
        raise RunError(f"the tournament cannot go on: {error}") from None
    return RoundBatch(task.pair, as_black, as_white)


def _play(
    black: TimedAgent, white: TimedAgent, rules: MatchRules, task: RoundTask, streams: Streams
) -> PlayedGames:
    """Play one game from each opening. Forced passes are made without asking, and gain no time."""
    count, control = len(task.rounds), rules.control
    reasons, forfeited = np.full(count, None), np.zeros(count, np.bool_)
    seconds, moves_made = np.zeros((2, count)), np.zeros((2, count), np.int64)

    def ask(agent: TimedAgent, side: int, turns: Turns, rows: Rows) -> Actions:
        if control:
            (game,) = rows
            left = control.seconds + control.increment * moves_made[:, game] - seconds[:, game]
            turns.clock = Clock(control, float(left[side]), float(left[1 - side]))
        actions, spent, failures = agent.ask(turns)
        _count_move(rows, spent / len(rows), seconds[side], moves_made[side])
        for row, reason in failures.items():
            reasons[rows[row]], forfeited[rows[row]] = reason, True
        return actions

    games = play_games(
        task.openings,
        partial(ask, black, 0),
        partial(ask, white, 1),
        streams=streams,
        stop_at=rules.adjudicate,
        ask_passes=False,
        # An engine follows one game, and a limit applies to each move by itself.
        one_at_a_time=rules.is_timed or black.agent.has_process or white.agent.has_process,
    )
    ends = games.ends
    scores = np.where(forfeited, -(rules.size**2), ends.final_scores)
    adjudicated = ~ends.is_over & ~forfeited
    if adjudicated.any():
        from solvers.endgame.batch import solve_batch

        scores[adjudicated] = solve_batch(ends[adjudicated]).scores
    endings = np.select(
        [forfeited, adjudicated, ends.empties == 0, ends.boards.all(axis=1)],
        [Ending.FORFEIT, Ending.ADJUDICATED, Ending.FULL, Ending.BLOCKED],
        Ending.WIPEOUT,
    ).astype(np.uint8)
    black_scores = np.where(ends.black_to_move, scores, -scores)
    numbers = np.arange(task.rounds.start, task.rounds.stop) + 1
    return PlayedGames(numbers, games, black_scores, endings, reasons, seconds.T, moves_made.T)


@kernel("void(int64[::1], float64, float64[::1], int64[::1])")
def _count_move(rows: Rows, seconds_each: float, seconds: Any, moves_made: Any) -> None:
    for i in range(len(rows)):
        seconds[rows[i]] += seconds_each
        moves_made[rows[i]] += 1


@contextmanager
def naming_stalls(waits: Waits, note: Note) -> Iterator[None]:
    """Name, once each, the outside agents that keep the tournament waiting.

    None is stopped unasked: a long think cannot be told from a hang.
    """
    over, named = threading.Event(), set()

    def watch() -> None:
        while not over.wait(STALL_SECONDS / 10):
            for name, since in waits.copy().values():
                if time.perf_counter() - since > STALL_SECONDS and name not in named:
                    named.add(name)
                    note(
                        f"{name} has not moved for {STALL_SECONDS:g} s. Still waiting; "
                        "with a move limit, it would forfeit the game."
                    )

    threading.Thread(target=watch, name="othello-watch", daemon=True).start()
    try:
        yield
    finally:
        over.set()
