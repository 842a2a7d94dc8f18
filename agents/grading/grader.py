"""An agent's moves against perfect play."""

import os
import queue
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import numpy as np

from agents.grading.questions import UNKNOWN, Questions, as_records, from_dataset, from_records
from agents.grading.scoresheet import Answers, Scoresheet
from agents.specs import as_spec, build_agent
from othello_env.envs.resolve import is_table
from othello_env.errors import InputError, excerpt, require_int
from othello_env.formats.reader import Reader
from othello_env.formats.records import Record
from othello_env.game.batch import PositionBatch
from othello_env.game.position import Position
from othello_env.game.record import Game
from othello_env.game.squares import MOVE_TEXTS
from othello_env.game.streams import game_streams
from othello_env.play.guard import as_player
from othello_env.play.players import NO_ACTION, Actions, Player, Turns
from othello_env.work.executors import open_pool
from othello_env.work.progress import Note, ignore


def grade(
    agent: object,
    on: str | os.PathLike[str] | Iterable[Position | Game | Record | str],
    *,
    split: str = "test",
    empties: tuple[int, int] | None = None,
    limit: int | None = None,
    worst: int = 0,
    seed: int = 0,
    workers: int | None = None,
    progress: Callable[[int, int | None], None] = ignore,
    note: Note = ignore,
) -> dict[str, Any]:
    """Grade any player on a dataset's split, a file, or a list of positions or games.

    Returns `positions`, `optimal_rate`, `mean_disc_loss`, `thrown_rate`, `legal_rate` and
    `by_empties`, with the `worst` mistakes if asked; for a tactics suite, `found_rate` in place of
    the first three rates. The worst legal move stands in for an illegal one. What the source does
    not score is solved. Only the first `limit` positions are used.
    `progress` hears the positions done and `limit`; `note` hears of any that were left out.
    """
    limit = None if limit is None else require_int("limit", limit, 1)
    if empties is not None:
        if not (isinstance(empties, tuple | list) and len(empties) == 2):
            raise InputError(f"empties must be a pair such as (10, 14), not {excerpt(empties)}")
        require_int("the range's last empties", empties[1], require_int("empties", empties[0], 1))
    if isinstance(on, str | os.PathLike) and os.path.isdir(on):  # noqa: PTH112
        questions = from_dataset(Path(on), split, empties, limit, note)
        name = f"{on}'s {split} split"
    else:
        source = Reader(on) if isinstance(on, str | os.PathLike) else on
        questions = from_records(as_records(source), empties, limit, note)
        name = source.name if isinstance(source, Reader) else "the list"
    sheet = Scoresheet(require_int("worst", worst, 0))
    with closing(_answers(agent, questions, seed, workers, note)) as results:
        for answers in results:
            sheet.add(answers)
            progress(sheet.positions, limit)
    if not sheet.positions:
        where = f" with {empties[0]}-{empties[1]} empties" if empties else ""
        raise InputError(f"{name} has no position{where} to grade")
    return sheet.report()


def _answers(
    agent: object, questions: Iterable[Questions], seed: int, workers: int | None, note: Note
) -> Generator[Answers, None, None]:
    spec = as_spec(agent) if isinstance(agent, str) or is_table(agent) else None
    idle: queue.SimpleQueue[Player] = queue.SimpleQueue()
    with ExitStack() as made, open_pool(workers) as pool:
        first = as_player(agent) if spec is None else made.enter_context(build_agent(spec))
        if first.wants_history:
            questions = _noting_lack_of_history(questions, note)
        if spec is None or spec.kind.is_user_code:
            # A user's code need not be thread-safe, and only this thread hears Ctrl-C.
            chosen = ((batch, first.choose(_turns(batch, seed))) for batch in questions)
            yield from pool.map(lambda pair: _mark(*pair), chosen)
            return

        def answer(batch: Questions) -> Answers:
            try:
                player = idle.get_nowait()
            except queue.Empty:
                player = made.enter_context(build_agent(spec))
            actions = player.choose(_turns(batch, seed))
            idle.put(player)
            return _mark(batch, actions)

        idle.put(first)
        yield from pool.map(answer, questions)


def _noting_lack_of_history(questions: Iterable[Questions], note: Note) -> Iterator[Questions]:
    noted = False
    for batch in questions:
        if not noted and not any(record.game for record in batch.records):
            note("These positions come without their moves, so act_games is given empty games.")
            noted = True
        yield batch


def _turns(batch: Questions, seed: int) -> Turns:
    streams = game_streams(seed, batch.first + np.arange(len(batch.positions)))
    history = (lambda row: batch.records[row].as_game()) if batch.records else None
    return Turns(batch.positions, streams, history, lenient=True)


def _mark(batch: Questions, actions: Actions) -> Answers:
    """Score the actions, solving no more than the position and the one that was reached."""
    legal = actions != NO_ACTION
    if batch.goal_moves is not None:
        return Answers(batch, actions, legal)
    move_scores, solved = batch.move_scores.copy(), np.zeros(len(actions), np.bool_)
    if not legal.all():
        allowed = batch.positions.masks == 1
        solved = ~legal & (allowed & (move_scores == UNKNOWN)).any(axis=1)
        if solved.any():
            move_scores[solved] = _solve(batch.positions[solved], all_moves=True).move_scores
        actions = np.where(legal, actions, np.where(allowed, move_scores, 127).argmin(axis=1))
    best = batch.scores.astype(np.int64)
    reached = move_scores[np.arange(len(actions)), actions].astype(np.int64)
    if (unknown := (best == UNKNOWN) | (reached == UNKNOWN)).any():
        rows = np.flatnonzero(best == UNKNOWN)
        roots = _solve(batch.positions[rows])
        best[rows] = roots.scores
        agreeing = rows[roots.moves == actions[rows]]
        reached[agreeing] = best[agreeing]
        rows = np.flatnonzero(reached == UNKNOWN)
        reached[rows] = -_solve(batch.positions[rows].play(actions[rows])).scores
    for row in np.flatnonzero(reached > best).tolist():
        place = batch.records[row].place if batch.records else "the dataset"
        raise InputError(
            f"{place}: the scores are wrong, since {MOVE_TEXTS[8][actions[row]]} comes to "
            f"{reached[row]:+} and the position only to {best[row]:+}"
        )
    return Answers(batch, actions, legal, best, reached, int((solved | unknown).sum()))


def _solve(positions: PositionBatch, all_moves: bool = False) -> Any:
    from solvers.endgame.batch import solve_batch  # which a labelled source never needs

    return solve_batch(positions, all_moves)
