"""Rows that are positions, with the exact score of every move."""

from typing import Any

import numpy as np
import pyarrow as pa

from othello_env.errors import InputError
from othello_env.game.batch import PositionBatch
from othello_env.game.boards import as_boards, canonical_boards
from othello_env.game.squares import ACTIONS
from solvers.datasets.blocks import Block, replay
from solvers.datasets.columns import array_of, column
from solvers.datasets.selection import CANDIDATE_FIELDS, Candidates, keys_of

SCHEMA = pa.schema(
    [
        ("player", pa.uint64()),
        ("opponent", pa.uint64()),
        ("black_to_move", pa.bool_()),
        ("empties", pa.int8()),
        ("score", pa.int8()),
        ("move_scores", pa.list_(pa.int8(), ACTIONS)),
        ("game", pa.int64()),
    ]
)
_CANDIDATE = np.dtype([*CANDIDATE_FIELDS, ("board", "u8", 2), ("black_to_move", "?")], align=True)


class PositionRows:
    """The `Rows` of a dataset of positions."""

    schema = SCHEMA

    def __init__(self, empties: tuple[int, int]) -> None:
        self.last_empties, self._first_empties = empties

    def candidates(self, block: Block) -> Candidates:
        visits = replay(block.games, self.last_empties, self._first_empties)
        going = ~visits.positions.is_over
        games = block.numbers[visits.rows[going]]
        found = _candidates(games, visits.positions[going])
        # A game's family is its first position in the range. A game that a file holds twice, or
        # mirrored, then lies in one split even where the two copies give different rows.
        found["family"] = found["key"][np.searchsorted(games, games)]
        return found

    def label(self, chosen: Candidates) -> Any:
        from solvers.endgame.batch import solve_batch

        boards = chosen["board"].copy()
        solved = solve_batch(boards, all_moves=True)
        assert solved.move_scores is not None
        columns = [
            boards[:, 0],
            boards[:, 1],
            chosen["black_to_move"],
            chosen["level"].astype(np.int8),
            solved.scores,
            solved.move_scores,
            chosen["game"],
        ]
        return pa.Table.from_arrays([column(values) for values in columns], schema=self.schema)

    def recover(self, table: Any) -> Candidates:
        found = _candidates(array_of(table, "game"), positions_of(table))
        # Solving such a row again could take days.
        if (found["level"] > self._first_empties).any():
            raise InputError(f"a row has more than the dataset's {self._first_empties} empties")
        return found


def positions_of(table: Any) -> PositionBatch:
    """The checked positions of stored rows."""
    boards = np.column_stack([array_of(table, "player"), array_of(table, "opponent")])
    return PositionBatch(boards, array_of(table, "black_to_move"))


def _candidates(games: Any, positions: PositionBatch) -> Candidates:
    found = np.zeros(len(positions), _CANDIDATE)
    found["game"], found["level"] = games, positions.empties
    found["board"], found["black_to_move"] = positions.boards, positions.black_to_move
    found["key"] = keys_of(canonical_boards(as_boards(positions), 8))
    return found
