"""An agent's moves against perfect play."""

import itertools
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from agents.grading.examinees import Examinee, examine
from agents.grading.judge import Judge
from agents.grading.own_games import own_moves
from agents.grading.questions import Questions, as_records, from_dataset, from_records, from_suite
from agents.grading.scoresheet import Scoresheet
from agents.grading.suites import find_suite
from othello_env._runtime.executors import open_pool
from othello_env._runtime.progress import Note, ignore
from othello_env.errors import InputError, excerpt, require_int
from othello_env.formats.reader import Reader
from othello_env.formats.records import Record
from othello_env.game.position import Position
from othello_env.game.record import Game
from othello_env.game.squares import MAX_SOLVED_EMPTIES, require_same_size, require_size
from othello_env.game.streams import game_streams
from othello_env.play.players import Actions, Player, Turns
from solvers.limits import GRADE_DEPTH, GRADE_EXACT, MAX_DEPTH

Source: TypeAlias = str | os.PathLike[str] | Iterable[Position | Game | Record | str]
Listener: TypeAlias = Callable[[int, int | None], None]

# Games are played in step, in at least so many groups, of at most so many games.
_GROUPS, _GROUP = 32, 64


def grade(
    agent: object,
    on: Source | None = None,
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
) -> dict[str, Any]:
    """Grade any player on given positions, or over `games` whole games of its own.

    Returns `positions`, `optimal_rate`, `mean_disc_loss`, `thrown_rate`, `legal_rate` and `exact`,
    and the same `by_stage` and `by_empties`. `exact` is false where any score is an estimate. Own
    games add `discs_lost_per_game`, and a network's value head `value_error` and `value_sign_rate`.
    A tactics suite has `found_rate` in place of the first three rates. The worst legal move stands
    in for an illegal one.

    Args:
        on: "six" or "eight" for a shipped suite, a dataset's folder, a file, or a list of positions
            or games. What it does not score is solved.
        limit: Only the first so many positions are used.
        worst: How many of the costliest mistakes to list.
        progress: Hears the positions done and `limit`, or the games done and `games`.
        note: Hears of positions that were left out.
        opponent: In own games, who takes the other side. With none, both sides are graded.
        opening_plies: In own games, the random moves that make them differ; `size - 2` by default.
        size: The board of own games and of bare transcripts and arrays; 8 by default.
        depth: Of the search that scores positions with more than `exact_at` empties. If either is
            given, and for own games on 8x8, they default to 10 and 20. Otherwise all is solved.
    """
    size = None if size is None else require_size(size)
    worst, seed = require_int("worst", worst, 0), require_int("seed", seed, 0)
    if (on is None) == (games is None):
        raise InputError("give either on, the positions to grade, or games, a number of own games")
    if games is not None:
        _refuse_any("positions, not to own games", empties=empties, limit=limit)
        size = size or 8
        judge = _judge(depth, exact_at, must_estimate=size == 8)
        return grade_games(
            agent, games, size, judge, opponent, opening_plies, worst, seed, workers, progress
        )
    assert on is not None
    _refuse_any("own games", opponent=opponent, opening_plies=opening_plies)
    limit = None if limit is None else require_int("limit", limit, 1)
    if empties is not None:
        if not (isinstance(empties, tuple | list) and len(empties) == 2):
            raise InputError(f"empties must be a pair such as (10, 14), not {excerpt(empties)}")
        require_int("the range's last empties", empties[1], require_int("empties", empties[0], 1))
    judge = _judge(depth, exact_at)
    name, questions = _questions(on, split, empties, limit, size, note)
    if (first := next(questions, None)) is None:
        where = f" with {empties[0]}-{empties[1]} empties" if empties else ""
        raise InputError(f"{name} has no position{where} to grade")
    require_same_size(name, first.positions.size, "the size asked", size or first.positions.size)
    sheet = Scoresheet(first.positions.size, worst)

    def ask(player: Player, batch: Questions) -> tuple[Questions, Actions]:
        streams = game_streams(seed, batch.first + np.arange(len(batch.positions)))
        return batch, player.choose(Turns(batch.positions, streams, batch.history, lenient=True))

    with ExitStack() as made, open_pool(workers) as pool:
        examinee = Examinee(agent, first.positions.size, made)
        batches: Iterable[Questions] = itertools.chain([first], questions)
        if examinee.wants_history:
            batches = _noting_lack_of_history(batches, note)
        with closing(examine(examinee, ask, batches, judge, pool, examinee.is_threaded)) as results:
            for marked in results:
                sheet.add(*marked)
                progress(sheet.positions, limit)
    return sheet.report()


def grade_games(
    agent: object,
    games: int,
    size: int,
    judge: Judge,
    opponent: object = None,
    opening_plies: int | None = None,
    worst: int = 0,
    seed: int = 0,
    workers: int | None = None,
    progress: Listener = ignore,
) -> dict[str, Any]:
    """The report on an agent's own games. Calls may share a `judge` that has a memory."""
    from solvers.endgame.remembering import RememberingSolver

    games = require_int("games", games, 1, 10**9)
    plies = size - 2 if opening_plies is None else opening_plies
    plies = require_int("opening_plies", plies, 0, size * size - 4)
    judge = replace(judge, memory=RememberingSolver()) if judge.memory is None else judge
    sheet = Scoresheet(size, worst, games)
    with ExitStack() as made, open_pool(workers) as pool:
        sides = [Examinee(agent, size, made)]
        sides += [] if opponent is None else [Examinee(opponent, size, made)]

        def ask(player: Player, numbers: range) -> tuple[Questions, Actions]:
            with nullcontext() if opponent is None else sides[1].borrowed() as other:
                return own_moves(player, other, numbers, size, plies, seed)

        # An engine follows one game at a time.
        step = 1 if any(side.is_engine for side in sides) else min(games // _GROUPS + 1, _GROUP)
        groups = (range(first, min(first + step, games)) for first in range(0, games, step))
        threaded = all(side.is_threaded for side in sides)
        with closing(examine(sides[0], ask, groups, judge, pool, threaded)) as results:
            for done, marked in enumerate(results, 1):
                sheet.add(*marked)
                progress(min(done * step, games), games)
    return sheet.report()


def _questions(
    on: Source,
    split: str,
    empties: tuple[int, int] | None,
    limit: int | None,
    size: int | None,
    note: Note,
) -> tuple[str, Iterator[Questions]]:
    """A source's name, and its positions."""
    if isinstance(on, str | os.PathLike):
        if (suite := find_suite(on)) is not None:
            return f"the suite {on}", from_suite(suite, empties, limit)
        if os.path.isdir(on):  # noqa: PTH112
            return f"{on}'s {split} split", from_dataset(Path(on), split, empties, limit, note)
        on = Reader(on, size=size)
    name = on.name if isinstance(on, Reader) else "the list"
    return name, from_records(as_records(on, size), empties, limit, note)


def _judge(depth: int | None, exact_at: int | None, must_estimate: bool = False) -> Judge:
    if depth is None and exact_at is None and not must_estimate:
        return Judge()
    return Judge(
        require_int("depth", GRADE_DEPTH if depth is None else depth, 1, MAX_DEPTH),
        require_int(
            "exact_at", GRADE_EXACT if exact_at is None else exact_at, 0, MAX_SOLVED_EMPTIES
        ),
    )


def _refuse_any(owner: str, **arguments: object) -> None:
    for name, value in arguments.items():
        if value is not None:
            raise InputError(f"{name} belongs to {owner}")


def _noting_lack_of_history(questions: Iterable[Questions], note: Note) -> Iterator[Questions]:
    noted = False
    for batch in questions:
        if not (noted or batch.histories or any(record.game for record in batch.records)):
            note("These positions come without their moves, so act_games is given empty games.")
            noted = True
        yield batch
