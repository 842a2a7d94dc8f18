"""The positions on which an agent is graded: of a suite, a dataset, a file, or its own games."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agents.grading.suites import Suite, find_suite, load_suite
from othello_env._runtime.progress import Note
from othello_env.errors import InputError, excerpt
from othello_env.formats.reader import Reader
from othello_env.formats.records import Record
from othello_env.game.batch import PositionBatch, joined
from othello_env.game.boards import legal_squares
from othello_env.game.position import Position, as_position
from othello_env.game.record import Game
from othello_env.game.squares import MAX_SOLVED_EMPTIES, require_same_size
from othello_env.game.streams import game_streams
from othello_env.play.games import Games, play_games
from othello_env.play.players import (
    NO_ACTION,
    Actions,
    Player,
    RandomPlayer,
    Rows,
    Turns,
    choose_for,
)
from solvers.results import ScoredPositions

# For each size, where the games of a file are graded, unless a range is given.
GAME_EMPTIES = {8: (10, 14), 6: (10, 14), 4: (1, 12)}
_BATCH = 256
# The solver's work doubles with each empty square. A batch holds about 256 positions' worth at 12.
_BATCH_WORK = _BATCH * 2**12
_AGENT_STREAMS, _OPENING_STREAMS = 1, 2

Empties = tuple[int, int] | None


@dataclass(frozen=True)
class GradingBatch:
    """N unfinished positions. Scoring fills in `scored`, so later agents find that work done."""

    scored: ScoredPositions
    games: NDArray[np.int64]  # (N,), equal for the positions of one game
    history: Callable[[int], Game] | None = None  # from a row to the moves that led to it
    is_open: NDArray[np.bool_] | None = None  # (N, actions): moves whose loss the source lacks
    places: Sequence[str] = ()  # where a file has each, for messages
    goal_moves: NDArray[np.bool_] | None = None  # (N, actions); for tactics alone


def is_dataset(source: str | os.PathLike[str]) -> bool:
    """Whether a path is a dataset's folder, or one split of it, and not a folder of games."""
    if not os.path.isdir(source):  # noqa: PTH112
        return False
    return Path(source, "manifest.json").exists() or any(Path(source).glob("*.parquet"))


def read_source(
    on: Any, split: str, empties: Empties, limit: int | None, size: int | None, note: Note
) -> tuple[str, Iterator[GradingBatch]]:
    """A source's name for messages, and its first `limit` positions in the range."""
    if isinstance(on, ScoredPositions):
        return "the suite", _from_scored(on, empties, limit)
    if isinstance(on, str | os.PathLike):
        if find_suite(on) is not None:
            return f"the suite {on}", _from_scored(load_suite(on), empties, limit)
        if is_dataset(on):
            return f"{on}'s {split} split", _from_dataset(Path(on), split, empties, limit, note)
        on = Reader(on, size=size)
    name = on.name if isinstance(on, Reader) else "the list"
    return name, _from_records(_as_records(on, size), empties, limit, note)


def play_own_games(
    sides: Sequence[tuple[Player, dict[str, Any]]], numbers: range, size: int, plies: int, seed: int
) -> tuple[GradingBatch, Actions]:
    """The positions that an agent meets in the numbered games, and its moves there.

    `sides` has the agent and any opponent, each with its journal. The agent takes both sides, or
    Black in the even games. The first `plies` moves are random, so that the games differ; the
    agent is asked for those too, but its answer is not played. Neither is an illegal one.
    """
    (agent, journal), *opponents = sides
    chance = game_streams(seed, numbers, _OPENING_STREAMS)
    asked: list[tuple[PositionBatch, Rows, Actions]] = []

    def side(turns: Turns, rows: Rows) -> Actions:
        drawing = Turns(turns.positions, chance[rows])
        at_random = RandomPlayer().choose(drawing)
        chance[rows] = drawing.streams
        actions, games = at_random.copy(), rows + numbers.start
        has_move = legal_squares(turns.boards, size) != 0
        is_opening = turns.positions.empties > size * size - 4 - plies
        is_own = (turns.black_to_move == (games % 2 == 0)) | (not opponents)
        if (theirs := np.flatnonzero(has_move & ~is_own & ~is_opening)).size:
            opponent, its_journal = opponents[0]
            actions[theirs] = choose_for(opponent, replace(turns, journal=its_journal), theirs)
        if (own := np.flatnonzero(has_move & is_own)).size:
            actions[own] = choose_for(agent, replace(turns, lenient=True, journal=journal), own)
            asked.append((turns.positions[own], games[own], actions[own]))
        return np.where(is_opening | (actions == NO_ACTION), at_random, actions)

    streams = game_streams(seed, numbers, _AGENT_STREAMS)
    play_games(Games.initial(len(numbers), size), side, streams=streams)
    positions, games, actions = zip(*asked, strict=True)
    scored = _unscored(joined(positions))
    batch = GradingBatch(scored, np.concatenate(games), is_open=scored.positions.masks == 1)
    return batch, np.concatenate(actions)


def _from_scored(
    scored: ScoredPositions, empties: Empties, limit: int | None
) -> Iterator[GradingBatch]:
    """A suite has one position from each game."""
    chosen = _in_range(scored.positions, empties)[:limit]
    for first in range(0, len(chosen), _BATCH):
        rows = chosen[first : first + _BATCH]
        part = scored[rows]
        yield GradingBatch(part, rows, part.games.game if isinstance(part, Suite) else None)


def _from_dataset(
    folder: Path, split: str, empties: Empties, limit: int | None, note: Note
) -> Iterator[GradingBatch]:
    from solvers.datasets.loader import load_dataset, records_of
    from solvers.datasets.store import Store

    if Store.open(folder).kind == "games":
        yield from _from_records(records_of(folder, split), empties, limit, note)
        return
    count = 0
    for batch in load_dataset(folder, split, _BATCH):
        rows = _in_range(batch.positions, empties)[: None if limit is None else limit - count]
        if rows.size:
            scored = ScoredPositions.from_move_scores(
                batch.positions, batch.move_labels, batch.exact
            )
            yield GradingBatch(scored[rows], batch.games[rows])
        count += rows.size
        if count == limit:
            return


def _in_range(positions: PositionBatch, empties: Empties) -> Rows:
    low, high = empties or (0, 64)
    return np.flatnonzero((low <= positions.empties) & (positions.empties <= high))


def _as_records(items: Any, size: int | None) -> Iterator[Record]:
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


def _from_records(
    records: Iterable[Record], empties: Empties, limit: int | None, note: Note
) -> Iterator[GradingBatch]:
    held: list[tuple[int, Record]] = []
    work = 0
    for count, (game, record) in enumerate(_positions_by_game(records, empties, note), 1):
        held.append((game, record))
        if record.tactic is None and not _is_fully_scored(record):
            work += 2**record.position.empties
        if count == limit:
            break
        if len(held) == _BATCH or work >= _BATCH_WORK:
            yield _pack(held)
            held, work = [], 0
    if held:
        yield _pack(held)


def _positions_by_game(
    records: Iterable[Record], empties: Empties, note: Note
) -> Iterator[tuple[int, Record]]:
    """Each position in the range, and the number of its game. A repeated game is left out."""
    first = previous = None
    seen: set[tuple[Position, bytes]] = set()
    number, finished, repeated = -1, 0, 0
    for record in records:
        position, game, first = record.position, record.game, first or record
        if (record.tactic is None) != (first.tactic is None):
            raise InputError(f"{record.place}: tactics and other positions are graded separately")
        require_same_size(
            record.place or "one record", position.size, "the first", first.position.size
        )
        if game is not None and game.moves:
            if (key := (game.start, bytes(game.moves))) in seen:
                repeated += 1
                continue
            seen.add(key)
            number, previous = number + 1, None
            low, high = empties or GAME_EMPTIES[position.size]
            for ply, earlier in enumerate(game.positions()):
                if low <= earlier.empties <= high and not earlier.is_over:
                    so_far = Game(game.start, game.moves[:ply])
                    yield number, Record(earlier, so_far, place=record.place)
        elif position.is_over:
            finished += 1
        elif empties is None or empties[0] <= position.empties <= empties[1]:
            if previous is None or not _may_share_a_game(previous, position):
                number += 1
            previous = position
            yield number, record
    if finished:
        note(f"Left out {finished:,} of the positions: their games are over.")
    if repeated:
        note(f"Left out {repeated:,} of the games: they repeat earlier ones.")


def _may_share_a_game(one: Position, other: Position) -> bool:
    """Bare positions do not name their games, but within a game no square is ever emptied."""
    discs, others = one.player | one.opponent, other.player | other.opponent
    return one.size == other.size and discs & others in (discs, others)


def _is_fully_scored(record: Record) -> bool:
    return len(record.move_scores) == len(record.position.legal_moves())


def _unscored(positions: PositionBatch) -> ScoredPositions:
    move_scores = np.full((len(positions), positions.size**2 + 1), np.nan, np.float32)
    return ScoredPositions.from_move_scores(positions, move_scores, np.ones(len(positions), bool))


def _pack(held: Sequence[tuple[int, Record]]) -> GradingBatch:
    games, records = zip(*held, strict=True)
    scored = _unscored(PositionBatch(record.position for record in records))
    legal = scored.positions.masks == 1
    goal_moves = None if records[0].tactic is None else np.zeros_like(legal)
    for row, record in enumerate(records):
        if goal_moves is not None:
            goal_moves[row, list(record.tactic.moves)] = True
            continue
        scored.move_scores[row, list(record.move_scores)] = list(record.move_scores.values())
        # Whatever a file claims, nobody has solved such a position.
        scored.exact[row] = record.position.empties <= MAX_SOLVED_EMPTIES
        if _is_fully_scored(record):
            scored.scores[row] = max(record.move_scores.values())
        # The best of a partial list need not be the position's score.
        elif record.score is not None and record.score not in record.move_scores.values():
            scored.scores[row] = record.score
    has_moves = any(record.game for record in records)
    return GradingBatch(
        scored,
        np.array(games, np.int64),
        history=(lambda row: records[row].as_game()) if has_moves else None,
        is_open=legal & np.isnan(scored.scores[:, None] - scored.move_scores),
        places=[record.place for record in records],
        goal_moves=goal_moves,
    )
