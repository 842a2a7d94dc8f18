"""An agent's moves against perfect play."""

import os
import queue
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agents.arena.questions import UNKNOWN, Questions, from_dataset, from_records
from agents.arena.ratings import wilson
from agents.specs import build_agent, parse_spec
from othello_env.envs.players import Actions, Player, Turns, as_player
from othello_env.errors import InputError, require_int
from othello_env.formats.reader import Reader
from othello_env.game.boards import empties_of, legal_squares, played
from othello_env.game.position import Position
from othello_env.game.squares import MOVE_TEXTS
from othello_env.game.streams import game_streams
from solvers.datasets.executors import open_pool


@dataclass(frozen=True)
class _Answers:
    """The agent's actions and, outside tactics suites, their exact scores and the best ones."""

    questions: Questions
    actions: Actions
    best: NDArray[np.int64] | None = None
    reached: NDArray[np.int64] | None = None
    solved: int = 0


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
    progress: Callable[[int], None] = lambda graded: None,
    note: Callable[[str], None] = lambda message: None,
) -> dict[str, Any]:
    """Grade a spec, an agent or a function on a dataset's split, or on a file.

    Returns `positions`, `optimal_rate`, `mean_disc_loss`, `thrown_rate` and `by_empties`, with the
    `worst` mistakes if asked; for a tactics suite, `positions`, `found_rate` and `by_empties`.
    What the file does not score is solved. Only the first `limit` positions are used.
    """
    limit = None if limit is None else require_int("limit", limit, 1)
    if empties is not None:
        require_int("the range's last empties", empties[1], require_int("empties", empties[0], 1))
    if not isinstance(on, Reader) and os.path.isdir(on):  # noqa: PTH112
        questions, name = from_dataset(Path(on), split, empties, limit), f"{on}'s {split} split"
    else:
        reader = on if isinstance(on, Reader) else Reader(on)
        questions, name = from_records(reader, empties, limit, note), reader.name

    sheet = _Sheet(require_int("worst", worst, 0))
    with _players(agent) as borrow, open_pool(workers) as pool:

        def answer(batch: Questions) -> _Answers:
            with borrow() as player:
                actions = player.choose(_turns(batch, seed))
            return (
                _Answers(batch, actions) if batch.goal_moves is not None else _mark(batch, actions)
            )

        with closing(pool.map(answer, questions)) as results:
            for answers in results:
                sheet.add(answers)
                progress(sheet.positions)
    if not sheet.positions:
        where = f" with {empties[0]}-{empties[1]} empties" if empties else ""
        raise InputError(f"{name} has no position{where} to grade")
    return sheet.report()


def is_thrown(best: Any, reached: Any) -> Any:
    """Whether a move gave away a win or a draw."""
    return np.sign(reached) < np.sign(best)


@contextmanager
def _players(agent: object) -> Iterator[Callable[[], Any]]:
    """Yield a way to borrow a player. Each thread gets its own, where a spec can make more."""
    spec = parse_spec(agent) if isinstance(agent, str) else None
    idle: queue.SimpleQueue[Player] = queue.SimpleQueue()
    if spec is None:
        idle.put(as_player(agent))
    with ExitStack() as made:

        @contextmanager
        def borrow() -> Iterator[Player]:
            try:
                player = idle.get(block=spec is None)
            except queue.Empty:
                assert spec is not None
                player = made.enter_context(build_agent(spec))
            try:
                yield player
            finally:
                idle.put(player)

        yield borrow


def _turns(batch: Questions, seed: int) -> Turns:
    streams = game_streams(seed, batch.first + np.arange(len(batch.boards)))
    history = (lambda row: batch.records[row].as_game()) if batch.records else None
    return Turns(batch.boards.copy(), batch.black_to_move, streams, history)


def _mark(batch: Questions, actions: Actions) -> _Answers:
    """Score the actions, solving no more than the position and the one that was reached."""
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
    return _Answers(batch, actions, best, reached, solved)


class _Sheet:
    """Sums by empties, and the worst mistakes so far."""

    def __init__(self, worst: int) -> None:
        self.positions = 0
        self._solved = self._forced = 0
        self._counts = np.zeros(65, np.int64)
        self._sums: dict[str, NDArray[np.int64]] = {}
        self._kept = worst
        self._worst: list[dict[str, Any]] = []

    def add(self, answers: _Answers) -> None:
        batch, best, reached = answers.questions, answers.best, answers.reached
        measures: dict[str, Any]
        if best is None or reached is None:
            assert batch.goal_moves is not None
            rows = np.arange(len(answers.actions))
            measures = {"found_rate": batch.goal_moves[rows, answers.actions]}
        else:
            measures = {
                "optimal_rate": reached == best,
                "mean_disc_loss": best - reached,
                "thrown_rate": is_thrown(best, reached),
            }
            self._keep_worst(batch, answers.actions, best, reached)
        empties = empties_of(batch.boards)
        np.add.at(self._counts, empties, 1)
        for name, values in measures.items():
            np.add.at(self._sums.setdefault(name, np.zeros(65, np.int64)), empties, values)
        self.positions += len(empties)
        self._solved += answers.solved
        self._forced += int((np.bitwise_count(legal_squares(batch.boards)) <= 1).sum())

    def _keep_worst(self, batch: Questions, actions: Actions, best: Any, reached: Any) -> None:
        losses = best - reached
        for row in np.argsort(-losses, kind="stable")[: min(self._kept, np.count_nonzero(losses))]:
            own, other = batch.boards[row].tolist()
            self._worst.append(
                {
                    "position": str(Position(own, other, batch.black_to_move[row])),
                    "move": MOVE_TEXTS[actions[row]],
                    "score": int(reached[row]),
                    "best_score": int(best[row]),
                    "loss": int(losses[row]),
                }
            )
        self._worst = sorted(self._worst, key=lambda mistake: -mistake["loss"])[: self._kept]

    def report(self) -> dict[str, Any]:
        def means(levels: Any) -> dict[str, Any]:
            count = int(self._counts[levels].sum())
            rates = {name: int(sums[levels].sum()) / count for name, sums in self._sums.items()}
            return {"positions": count, **rates}

        levels = np.flatnonzero(self._counts).tolist()
        success = "found" if "found_rate" in self._sums else "optimal"
        interval = wilson(int(self._sums[f"{success}_rate"].sum()), self.positions)
        return {
            **means(levels),
            f"{success}_low": interval.low,
            f"{success}_high": interval.high,
            "by_empties": {level: means(level) for level in levels},
            "forced": self._forced,
            "solved": self._solved,
            **({"worst": self._worst} if self._kept else {}),
        }
