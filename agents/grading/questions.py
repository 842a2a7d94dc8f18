"""The positions on which an agent is graded, with whatever is already known about them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agents.grading.suites import Suite
from othello_env._runtime.progress import Note
from othello_env.errors import InputError, excerpt
from othello_env.formats.reader import Reader
from othello_env.formats.records import Record
from othello_env.game.batch import PositionBatch
from othello_env.game.position import Position, as_position
from othello_env.game.record import Game
from othello_env.game.squares import require_same_size
from othello_env.play.games import Games

# For each size, where the games of a file are graded, unless a range is given.
GAME_EMPTIES = {8: (10, 14), 6: (10, 14), 4: (1, 12)}
_BATCH = 256
# The solver's work doubles with each empty square. A batch holds about 256 positions' worth at 12.
_BATCH_WORK = _BATCH * 2**12


@dataclass(frozen=True)
class Questions:
    """N unfinished positions."""

    first: int  # the first one's number, which fixes the agent's random streams
    positions: PositionBatch
    scores: NDArray[np.float32]  # (N,), or NaN
    move_scores: NDArray[np.float32]  # (N, actions), or NaN
    estimated: NDArray[np.bool_]  # (N,), true where those are no proofs
    goal_moves: NDArray[np.bool_] | None = None  # (N, actions); in a tactics suite alone
    records: Sequence[Record] = ()  # where they come from a file
    histories: Games | None = None  # where they come from a suite
    games: NDArray[np.intp] | None = None  # (N,), the game's number, in the agent's own games

    @classmethod
    def unscored(cls, first: int, positions: PositionBatch, **others: Any) -> "Questions":
        move_scores = np.full((len(positions), positions.size**2 + 1), np.nan, np.float32)
        estimated = np.zeros(len(positions), np.bool_)
        return cls(first, positions, move_scores[:, 0].copy(), move_scores, estimated, **others)

    @property
    def history(self) -> Callable[[int], Game] | None:
        """From a row to the moves that led to it."""
        if self.histories is not None:
            return self.histories.game
        return (lambda row: self.records[row].as_game()) if self.records else None


def from_suite(
    suite: Suite, empties: tuple[int, int] | None, limit: int | None
) -> Iterator[Questions]:
    """The positions of a suite, with their histories."""
    chosen = _in_range(suite.games.ends.empties, empties)[:limit]
    for first in range(0, len(chosen), _BATCH):
        rows = chosen[first : first + _BATCH]
        games, move_scores = suite.games[rows], suite.move_scores[rows]
        scores = np.nanmax(move_scores, axis=1)
        yield Questions(first, games.ends, scores, move_scores, ~suite.exact[rows], histories=games)


def from_dataset(
    folder: Path, split: str, empties: tuple[int, int] | None, limit: int | None, note: Note
) -> Iterator[Questions]:
    """The positions of one split of a dataset, or those that its games pass through."""
    from solvers.datasets.loader import load_dataset, records_of
    from solvers.datasets.store import Store

    if Store.open(folder).kind == "games":
        yield from from_records(records_of(folder, split), empties, limit, note)
        return
    count = 0
    for batch in load_dataset(folder, split, _BATCH):
        rows = _in_range(batch.empties, empties)[: None if limit is None else limit - count]
        if rows.size:
            move_scores = batch.move_labels[rows]
            scores = np.nanmax(move_scores, axis=1)
            yield Questions(count, batch.positions[rows], scores, move_scores, ~batch.exact[rows])
        count += rows.size
        if count == limit:
            return


def _in_range(levels: NDArray[Any], empties: tuple[int, int] | None) -> NDArray[np.intp]:
    low, high = empties or (0, 64)
    return np.flatnonzero((low <= levels) & (levels <= high))


def from_records(
    records: Iterable[Record],
    empties: tuple[int, int] | None,
    limit: int | None,
    note: Note,
) -> Iterator[Questions]:
    """The positions of a file or a list, and those that its games pass through."""
    held: list[Record] = []
    count = work = 0
    for record in _positions(records, empties, note):
        held.append(record)
        if record.tactic is None and not _is_fully_scored(record):
            work += 2**record.position.empties
        if count + len(held) == limit:
            break
        if len(held) == _BATCH or work >= _BATCH_WORK:
            yield _pack(count, held)
            held, count, work = [], count + len(held), 0
    if held:
        yield _pack(count, held)


def as_records(items: Any, size: int | None) -> Iterator[Record]:
    """Positions, their texts, games or records, or one of them, as a file would give them."""
    if isinstance(items, np.ndarray):
        items = PositionBatch(items, size=size)
    elif isinstance(items, Position | Game | Record):
        items = [items]
    elif not isinstance(items, Iterable):
        raise InputError(
            f"on must be a dataset, a file, or a list of positions or games, not {excerpt(items)}"
        )
    for number, item in enumerate(items, 1):
        place = f"item {number}"
        try:
            if isinstance(item, str) and item[1:2].isdigit():  # a transcript
                (item,) = Reader(f"{item}\n", size=size).games()
            if isinstance(item, Game):
                item = Record(item.final, item, place=place)
            yield item if isinstance(item, Record) else Record(as_position(item), place=place)
        except InputError as error:
            raise type(error)(f"{place}: {error}") from None


def _positions(
    records: Iterable[Record], empties: tuple[int, int] | None, note: Note
) -> Iterator[Record]:
    first, finished = None, 0
    for record in records:
        position, game, first = record.position, record.game, first or record
        if (record.tactic is None) != (first.tactic is None):
            raise InputError(f"{record.place}: tactics and other positions are graded separately")
        require_same_size(
            record.place or "one record", position.size, "the first", first.position.size
        )
        if game is not None and game.moves:
            low, high = empties or GAME_EMPTIES[position.size]
            for ply, earlier in enumerate(game.positions()):
                if low <= earlier.empties <= high and not earlier.is_over:
                    yield Record(earlier, Game(game.start, game.moves[:ply]), place=record.place)
        elif position.is_over:
            finished += 1
        elif empties is None or empties[0] <= position.empties <= empties[1]:
            yield record
    if finished:
        note(f"Left out {finished:,} of the positions: their games are over.")


def _is_fully_scored(record: Record) -> bool:
    return len(record.move_scores) == len(record.position.legal_moves())


def _pack(first: int, records: list[Record]) -> Questions:
    positions = PositionBatch(record.position for record in records)
    goal_moves = None if records[0].tactic is None else np.zeros_like(positions.masks, np.bool_)
    batch = Questions.unscored(first, positions, goal_moves=goal_moves, records=records)
    for row, record in enumerate(records):
        batch.move_scores[row, list(record.move_scores)] = list(record.move_scores.values())
        if goal_moves is not None and record.tactic is not None:
            goal_moves[row, list(record.tactic.moves)] = True
        elif _is_fully_scored(record):
            batch.scores[row] = max(record.move_scores.values())
        # The best of a partial list need not be the position's score.
        elif record.score is not None and record.score not in record.move_scores.values():
            batch.scores[row] = record.score
    return batch
