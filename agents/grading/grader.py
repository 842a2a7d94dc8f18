"""`grade`: agents' moves against perfect play, one agent after another on the same positions."""

import itertools
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from agents.agent import Agent
from agents.grading.folder import AgentStore, GradesFolder, describe_positions, open_grades
from agents.grading.metrics import Comparison
from agents.grading.scoring import GradedMoves, record_moves, score
from agents.grading.sources import GradingBatch, play_own_games, read_source
from agents.pool import AgentPool
from agents.registry import as_spec
from agents.spec import Spec
from othello_env._runtime.executors import Pool, open_pool
from othello_env._runtime.progress import Note, ignore
from othello_env.errors import InputError, excerpt, require_int
from othello_env.formats.records import Record
from othello_env.game.position import Position
from othello_env.game.record import Game
from othello_env.game.squares import MAX_SOLVED_EMPTIES, require_same_size, require_size
from othello_env.game.streams import game_streams
from othello_env.play.players import Actions, Turns
from solvers.limits import GRADE_DEPTH, GRADE_EXACT, MAX_DEPTH, Limit
from solvers.results import ScoredPositions

GradedOn: TypeAlias = (
    str | os.PathLike[str] | ScoredPositions | Iterable[Position | Game | Record | str]
)

# Own games are played in groups, whose games advance in step.
_USUAL_GROUPS, _MAX_GAMES_PER_GROUP = 32, 64


class _Task(NamedTuple):
    """Some positions to answer, or some own games to play, by their numbers."""

    numbers: range
    positions: GradingBatch | None = None  # None for own games


class _Answered(NamedTuple):
    """The agent's moves in a task."""

    numbers: range
    moves: GradedMoves
    to_score: GradingBatch | None  # their positions; None if the moves were stored with scores


def grade(
    agent: object,
    on: GradedOn | None = None,
    *,
    split: str = "test",
    empties: tuple[int, int] | None = None,
    limit: int | None = None,
    worst: int = 0,
    seed: int = 0,
    workers: int | None = None,
    progress: Callable[[int, int | None], None] = ignore,
    note: Note = ignore,
    games: int | None = None,
    opponent: object = None,
    opening_plies: int | None = None,
    size: int | None = None,
    depth: int | None = None,
    exact_at: int | None = None,
    out: str | os.PathLike[str] | None = None,
) -> dict[str, Any]:
    """Grade any player on given positions, or over `games` whole games of its own.

    Returns `positions`, `optimal_rate`, `mean_disc_loss`, `thrown_rate` and `legal_rate` over the
    positions with exact scores, with 95% intervals, and the same `by_stage` and `by_empties`.
    Positions that a search scored stand apart, in `estimated`. For several agents it returns
    `agents`, their reports, and `differences`, each one's paired difference from the first.

    Args:
        agent: A spec, an agent, a table of weights or your own player; or a list of them, or a
            mapping from names to them.
        on: "six" or "eight" for a shipped suite, a dataset's folder, a file, or a list of positions
            or games. What it does not score is solved.
        limit: Only the first so many positions are used.
        worst: How many of the costliest mistakes to list.
        progress: Is called with the positions or games done, and their total if that is known.
        note: Is told of positions that were left out.
        opponent: In own games, who takes the other side. With none, both sides are graded.
        opening_plies: In own games, the random moves that make them differ; `size - 2` by default.
        size: The board of own games and of bare transcripts and arrays; 8 by default.
        depth: Of the search that scores positions with more than `exact_at` empties. If either is
            given, and for own games on 8x8, they default to 10 and 20. Otherwise all is solved.
        out: A folder for positions.csv and a picture. It resumes, and takes further agents.

    >>> round(grade("greedy", "six")["mean_disc_loss"], 1)
    8.2
    >>> (found,) = grade(["greedy", "evaluation1"], "six")["differences"]
    >>> found["low"] < found["mean_disc_loss"] < found["high"] < 0
    True
    """
    specs, is_comparison = _specs_of(agent)
    size = None if size is None else require_size(size)
    worst, seed = require_int("worst", worst, 0), require_int("seed", seed, 0)
    if (on is None) == (games is None):
        raise InputError("give either on, the positions to grade, or games, a number of own games")
    if games is None:
        _refuse_any("own games", opponent=opponent, opening_plies=opening_plies)
        total = None if limit is None else require_int("limit", limit, 1)
        size, tasks = _position_tasks(on, split, empties, total, size, note)
        if is_comparison or out is not None:
            tasks = list(tasks)
            total = tasks[-1].numbers.stop
        job = _Job(size, seed, _search_limit(depth, exact_at, must_estimate=False), tasks)
    else:
        _refuse_any("positions, not to own games", empties=empties, limit=limit)
        size, total = size or 8, require_int("games", games, 1, 10**9)
        plies = size - 2 if opening_plies is None else opening_plies
        plies = require_int("opening_plies", plies, 0, size * size - 4)
        search_limit = _search_limit(depth, exact_at, must_estimate=size == 8)
        job = _Job(size, seed, search_limit, games=total, opening_plies=plies)

    comparison, done = Comparison(job.games, worst), 0

    def advance(count: int) -> None:
        nonlocal done
        done += count
        progress(done, None if total is None else total * len(specs))

    with ExitStack() as stack:
        if opponent is not None:
            job.opponent = stack.enter_context(
                AgentPool([as_spec(opponent, pass_errors=True)], size)
            )
        folder = None if out is None else stack.enter_context(job.open_folder(Path(out), note))
        pool = stack.enter_context(open_pool(workers))
        for spec in specs:
            with AgentPool([spec], size) as agents:
                store = AgentStore() if folder is None else folder.store_for(agents)
                moves = job.grade(agents, store, pool, advance, note)
            comparison.add(spec.label, moves, store.usage())
        if folder is not None:
            folder.write_results()
    return comparison.as_json() if is_comparison else comparison.reports[specs[0].label]


@dataclass
class _Job:
    """What every agent is graded on: the positions of `tasks`, or else `games` of its own."""

    size: int
    seed: int
    search_limit: Limit
    tasks: Iterable[_Task] = ()
    games: int | None = None
    opening_plies: int = 0
    opponent: AgentPool | None = None

    def __post_init__(self) -> None:
        self._memory = None
        if self.games is not None:
            from solvers.endgame.remembering import RememberingSolver

            self._memory = RememberingSolver()

    def open_folder(self, path: Path, note: Note) -> AbstractContextManager[GradesFolder]:
        batches = [batch for _, batch in self.tasks if batch is not None]
        parameters = {
            "size": self.size,
            "seed": self.seed,
            "depth": self.search_limit.depth,
            "exact_at": self.search_limit.exact_at,
            "positions": describe_positions(batches) if batches else None,
            "games": self.games,
            "opening_plies": self.opening_plies,
        }
        return open_grades(path, parameters, self.opponent, note)

    def grade(
        self,
        agents: AgentPool,
        store: AgentStore,
        pool: Pool,
        advance: Callable[[int], None],
        note: Note,
    ) -> GradedMoves:
        """The graded moves of the one agent in `agents`. Only what `store` lacks is asked for."""
        sides = [agents] if self.opponent is None else [agents, self.opponent]
        loaded = [side.load(side.only_spec.label) for side in sides]
        tasks = self.tasks if self.games is None else _game_tasks(self.games, loaded)
        if (finished := store.load_all()) is not None:
            advance(self.games or len(finished.rows))
            return finished
        if loaded[0].wants_history:
            tasks = _noting_lack_of_history(tasks, note)

        def ask(task: _Task) -> _Answered:
            if (saved := store.load_part(task.numbers)) is not None:
                return _Answered(task.numbers, saved, None)
            with ExitStack() as stack:
                players = [stack.enter_context(side.borrow(side.only_spec.label)) for side in sides]
                batch, actions = self._moves_in(task, players, store)
                return _Answered(task.numbers, record_moves(players[0], batch, actions), batch)

        def score_and_save(answered: _Answered) -> tuple[int, GradedMoves]:
            numbers, moves, to_score = answered
            if to_score is not None:
                moves = score(moves, to_score, self.search_limit, self._memory)
                store.save_part(numbers, moves)
            return len(numbers), moves

        # A user's code need not be thread-safe, and only the calling thread gets Ctrl-C.
        if any(each.runs_user_code or each.spec.kind.is_remote for each in loaded):
            results = pool.map(score_and_save, map(ask, tasks))
        else:
            results = pool.map(lambda task: score_and_save(ask(task)), tasks)
        parts = []
        with closing(results):
            for count, moves in results:
                parts.append(moves)
                advance(count)
        whole = parts[0]._replace(rows=np.concatenate([part.rows for part in parts]))
        store.save_all(whole)
        return whole

    def _moves_in(
        self, task: _Task, players: list[Agent], store: AgentStore
    ) -> tuple[GradingBatch, Actions]:
        numbers, batch = task
        if batch is None:
            sides = list(zip(players, store.journals, strict=False))
            return play_own_games(sides, numbers, self.size, self.opening_plies, self.seed)
        positions, streams = batch.scored.positions, game_streams(self.seed, numbers)
        turns = Turns(positions, streams, batch.history, lenient=True, journal=store.journals[0])
        return batch, players[0].choose(turns)


def _specs_of(agent: Any) -> tuple[list[Spec], bool]:
    """The checked specs, and whether they were given as several."""
    if isinstance(agent, Mapping):
        specs = [as_spec(each, str(name), pass_errors=True) for name, each in agent.items()]
    elif isinstance(agent, list | tuple) and not any(map(_is_row_of_weights, agent)):
        specs = [
            as_spec(each, label, pass_errors=True)
            for each, label in zip(agent, _labels_of(agent), strict=True)
        ]
    else:
        return [as_spec(agent, pass_errors=True)], False
    if not specs:
        raise InputError("there is no agent to grade")
    AgentPool(specs)  # which refuses two of one name
    return specs, True


def _labels_of(agents: Sequence[object]) -> Iterator[str | None]:
    """A numbered label for each that has no name of its own, as two from `network_agent` do."""
    names = [each.name for each in agents if isinstance(each, Agent)]
    for number, each in enumerate(agents, 1):
        if isinstance(each, Agent):
            yield f"{each.name} {number}" if names.count(each.name) > 1 else None
        else:
            yield None if isinstance(each, str) else f"agent {number}"


def _is_row_of_weights(item: Any) -> bool:
    is_sequence = isinstance(item, list | tuple) or getattr(item, "ndim", 0) == 1
    return isinstance(item[0] if is_sequence and len(item) else item, int | float | np.number)


def _position_tasks(
    on: Any, split: str, empties: Any, limit: int | None, size: int | None, note: Note
) -> tuple[int, Iterable[_Task]]:
    """The source's board, and its batches with their positions' numbers."""
    if empties is not None:
        if not (isinstance(empties, tuple | list) and len(empties) == 2):
            raise InputError(f"empties must be a pair such as (10, 14), not {excerpt(empties)}")
        require_int("the range's last empties", empties[1], require_int("empties", empties[0], 1))
    name, batches = read_source(on, split, empties, limit, size, note)
    if (first := next(batches, None)) is None:
        where = f" with {empties[0]}-{empties[1]} empties" if empties else ""
        raise InputError(f"{name} has no position{where} to grade")
    found = first.scored.positions.size
    require_same_size(name, found, "the size asked", size or found)

    def numbered() -> Iterator[_Task]:
        count = 0
        for batch in itertools.chain([first], batches):
            yield _Task(range(count, count + len(batch.scored)), batch)
            count += len(batch.scored)

    return found, numbered()


def _game_tasks(games: int, sides: list[Agent]) -> Iterator[_Task]:
    kinds = [side.spec.innermost.kind for side in sides]
    if any(kind.is_engine for kind in kinds):  # it follows one game at a time
        step = 1
    elif any(kind.is_remote for kind in kinds):  # only the games of one group are asked at once
        step = _MAX_GAMES_PER_GROUP
    else:
        step = min(games // _USUAL_GROUPS + 1, _MAX_GAMES_PER_GROUP)
    return (_Task(range(first, min(first + step, games))) for first in range(0, games, step))


def _search_limit(depth: int | None, exact_at: int | None, must_estimate: bool) -> Limit:
    if depth is None and exact_at is None and not must_estimate:
        return Limit(exact_at=MAX_SOLVED_EMPTIES)
    depth = require_int("depth", GRADE_DEPTH if depth is None else depth, 1, MAX_DEPTH)
    return Limit(depth, exact_at=GRADE_EXACT if exact_at is None else exact_at)


def _refuse_any(owner: str, **arguments: object) -> None:
    for name, value in arguments.items():
        if value is not None:
            raise InputError(f"{name} belongs to {owner}")


def _noting_lack_of_history(tasks: Iterable[_Task], note: Note) -> Iterator[_Task]:
    is_noted = False
    for numbers, batch in tasks:
        if batch is not None and batch.history is None and not is_noted:
            note("These positions come without their moves, so act_games is given empty games.")
            is_noted = True
        yield _Task(numbers, batch)
