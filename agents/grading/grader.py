"""An agent's moves against perfect play."""

import os
import queue
from collections.abc import Callable, Generator, Iterable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import numpy as np

from agents.grading.questions import UNKNOWN, Questions, from_dataset, from_records
from agents.grading.scoresheet import Answers, Scoresheet
from agents.specs import build_agent, parse_spec
from othello_env.errors import InputError, require_int
from othello_env.formats.reader import Reader
from othello_env.game.boards import played
from othello_env.game.squares import MOVE_TEXTS
from othello_env.game.streams import game_streams
from othello_env.play.players import Actions, Player, Turns, as_player
from othello_env.work.executors import open_pool


def grade(
    agent: object,
    on: str | os.PathLike[str] | Reader,
    *,
    split: str = "test",
    empties: tuple[int, int] | None = None,
    limit: int | None = None,
    worst: int = 0,
    seed: int = 0,
    workers: int | None = None,
    progress: Callable[[int, int | None], None] = lambda done, total: None,
    note: Callable[[str], None] = lambda message: None,
) -> dict[str, Any]:
    """Grade a spec, an agent or a function on a dataset's split, or on a file.

    Returns `positions`, `optimal_rate`, `mean_disc_loss`, `thrown_rate` and `by_empties`, with the
    `worst` mistakes if asked; for a tactics suite, `positions`, `found_rate` and `by_empties`.
    What the file does not score is solved. Only the first `limit` positions are used.
    `progress` hears the positions done and `limit`; `note` hears of any that were left out.
    """
    limit = None if limit is None else require_int("limit", limit, 1)
    if empties is not None:
        require_int("the range's last empties", empties[1], require_int("empties", empties[0], 1))
    if not isinstance(on, Reader) and os.path.isdir(on):  # noqa: PTH112
        questions, name = from_dataset(Path(on), split, empties, limit), f"{on}'s {split} split"
    else:
        reader = on if isinstance(on, Reader) else Reader(on)
        questions, name = from_records(reader, empties, limit, note), reader.name

    sheet = Scoresheet(require_int("worst", worst, 0))
    with closing(_answers(agent, questions, seed, workers)) as results:
        for answers in results:
            sheet.add(answers)
            progress(sheet.positions, limit)
    if not sheet.positions:
        where = f" with {empties[0]}-{empties[1]} empties" if empties else ""
        raise InputError(f"{name} has no position{where} to grade")
    return sheet.report()


def _answers(
    agent: object, questions: Iterable[Questions], seed: int, workers: int | None
) -> Generator[Answers, None, None]:
    spec = parse_spec(agent) if isinstance(agent, str) else None
    idle: queue.SimpleQueue[Player] = queue.SimpleQueue()
    with ExitStack() as made, open_pool(workers) as pool:
        first = as_player(agent) if spec is None else made.enter_context(build_agent(spec))
        if spec is None or spec.name == "python":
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


def _turns(batch: Questions, seed: int) -> Turns:
    streams = game_streams(seed, batch.first + np.arange(len(batch.boards)))
    history = (lambda row: batch.records[row].as_game()) if batch.records else None
    return Turns(batch.boards.copy(), batch.black_to_move, streams, history)


def _mark(batch: Questions, actions: Actions) -> Answers:
    """Score the actions, solving no more than the position and the one that was reached."""
    if batch.goal_moves is not None:
        return Answers(batch, actions)
    best = batch.scores.astype(np.int64)
    reached = batch.move_scores[np.arange(len(actions)), actions].astype(np.int64)
    solved = int(np.count_nonzero((best == UNKNOWN) | (reached == UNKNOWN)))
    if solved:
        from solvers.endgame.batch import solve_batch

        rows = np.flatnonzero(best == UNKNOWN)
        roots = solve_batch(batch.boards[rows])
        best[rows] = roots.scores
        agreeing = rows[roots.moves == actions[rows]]
        reached[agreeing] = best[agreeing]
        rows = np.flatnonzero(reached == UNKNOWN)
        children = played(batch.boards[rows], actions[rows])
        reached[rows] = -solve_batch(children).scores
    for row in np.flatnonzero(reached > best).tolist():
        place = batch.records[row].place if batch.records else "the dataset"
        raise InputError(
            f"{place}: the scores are wrong, since {MOVE_TEXTS[actions[row]]} comes to "
            f"{reached[row]:+} and the position only to {best[row]:+}"
        )
    return Answers(batch, actions, best, reached, solved)
