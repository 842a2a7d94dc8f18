"""The positions on which an agent is graded, with whatever is already known about them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from othello_env.envs.resolve import MAX_SOLVED_EMPTIES
from othello_env.errors import InputError, excerpt
from othello_env.formats.reader import Reader
from othello_env.formats.records import Record
from othello_env.game.batch import PositionBatch
from othello_env.game.position import Position, as_position
from othello_env.game.record import Game
from othello_env.game.squares import ACTIONS, ILLEGAL_SCORE
from othello_env.work.progress import Note

UNKNOWN = ILLEGAL_SCORE
# Whole games are graded where a dataset's positions lie, unless a range is given.
GAME_EMPTIES = (10, 14)
_BATCH = 256
# The solver's work doubles with each empty square. A batch holds about 256 positions' worth at 12.
_BATCH_WORK = _BATCH * 2**12


@dataclass(frozen=True)
class Questions:
    """N unfinished positions."""

    first: int  # the first one's number, which fixes the agent's random streams
    positions: PositionBatch
    scores: NDArray[np.int8]  # (N,), or UNKNOWN
    move_scores: NDArray[np.int8]  # (N, 65), or UNKNOWN
    goal_moves: NDArray[np.bool_] | None = None  # (N, 65); in a tactics suite alone
    records: Sequence[Record] = ()  # where they come from a file


def from_dataset(
    folder: Path, split: str, empties: tuple[int, int] | None, limit: int | None, note: Note
) -> Iterator[Questions]:
    """The positions of one split of a dataset, or those that its games pass through."""
    from solvers.datasets.loader import load_dataset, records_of
    from solvers.datasets.store import Store

    if Store.open(folder).kind == "games":
        yield from from_records(records_of(folder, split), empties, limit, note)
        return
    low, high = empties or (0, 64)
    count = 0
    for batch in load_dataset(folder, split, _BATCH):
        rows = np.flatnonzero((low <= batch.empties) & (batch.empties <= high))
        rows = rows if limit is None else rows[: limit - count]
        if rows.size:
            yield Questions(
                count, batch.positions[rows], batch.scores[rows], batch.move_scores[rows]
            )
        count += rows.size
        if count == limit:
            return


def from_records(
    records: Iterable[Record],
    empties: tuple[int, int] | None,
    limit: int | None,
    note: Note,
) -> Iterator[Questions]:
    """The positions of a suite, and those that games pass through."""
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


def as_records(items: Any) -> Iterator[Record]:
    """Positions, their texts, games or records, or one of them, as a file would give them."""
    if isinstance(items, np.ndarray):
        items = PositionBatch(items)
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
                (item,) = Reader(f"{item}\n").games()
            if isinstance(item, Game):
                item = Record(item.final, item, place=place)
            yield item if isinstance(item, Record) else Record(as_position(item), place=place)
        except InputError as error:
            raise type(error)(f"{place}: {error}") from None


def _positions(
    records: Iterable[Record], empties: tuple[int, int] | None, note: Note
) -> Iterator[Record]:
    kinds, finished = set(), 0
    for record in records:
        kinds.add(record.tactic is None)
        if len(kinds) > 1:
            raise InputError(f"{record.place}: tactics and other positions are graded separately")
        position, game = record.position, record.game
        if game is not None and game.moves:
            low, high = empties or GAME_EMPTIES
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
    scores = np.full(len(records), UNKNOWN, np.int8)
    move_scores = np.full((len(records), ACTIONS), UNKNOWN, np.int8)
    goal_moves = None if records[0].tactic is None else np.zeros(move_scores.shape, np.bool_)
    for row, record in enumerate(records):
        move_scores[row, list(record.move_scores)] = list(record.move_scores.values())
        if goal_moves is not None and record.tactic is not None:
            goal_moves[row, list(record.tactic.moves)] = True
        elif _is_fully_scored(record):
            scores[row] = max(record.move_scores.values())
        elif record.position.empties > MAX_SOLVED_EMPTIES:
            raise InputError(
                f"{record.place}: {record.position.empties} empties are beyond the solver's "
                f"{MAX_SOLVED_EMPTIES}; choose a range of empties"
            )
        # The best of a partial list need not be the position's score.
        elif record.score is not None and record.score not in record.move_scores.values():
            scores[row] = record.score
    positions = PositionBatch(record.position for record in records)
    return Questions(first, positions, scores, move_scores, goal_moves, records)
