"""Rows that are positions, with the score of every move."""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from othello_env.errors import InputError
from othello_env.game.batch import PositionBatch
from othello_env.game.boards import as_boards, canonical_boards
from othello_env.game.squares import ILLEGAL_SCORE, MAX_SOLVED_EMPTIES
from solvers.datasets.blocks import Block
from solvers.datasets.columns import array_of, column, list_column, matrix_of
from solvers.datasets.estimator import Estimator
from solvers.datasets.selection import CANDIDATE_FIELDS, Candidates, keys_of

_CANDIDATE = np.dtype([*CANDIDATE_FIELDS, ("board", "u8", 2), ("black_to_move", "?")], align=True)
_POSITION_FIELDS = [
    ("player", pa.uint64()),
    ("opponent", pa.uint64()),
    ("black_to_move", pa.bool_()),
    ("empties", pa.int8()),
    ("score", pa.int8()),
]
# Not every reader of Parquet takes a null in place of a list of fixed size.
_MIXED_FIELDS = [
    ("move_scores", pa.list_(pa.int8())),
    ("exact", pa.bool_()),
    ("estimate", pa.float32()),
    ("move_estimates", pa.list_(pa.float32())),
]


class PositionRows:
    """The `Rows` of a dataset of positions."""

    def __init__(self, size: int, empties: tuple[int, int], estimator: Estimator | None) -> None:
        self.size, self.estimator = size, estimator
        self.last_empties, self._first_empties = empties
        proofs = [("move_scores", pa.list_(pa.int8(), size * size + 1))]
        labels = proofs if estimator is None else _MIXED_FIELDS
        self.schema = pa.schema([*_POSITION_FIELDS, *labels, ("game", pa.int64())])

    def candidates(self, block: Block) -> Candidates:
        visits = block.games.positions(self.last_empties, self._first_empties)
        going = ~visits.positions.is_over
        games = block.numbers[visits.rows[going]]
        found = _candidates(games, visits.positions[going])
        # A game's family is its first position in the range. A game that a file holds twice, or
        # mirrored, then lies in one split even where the two copies give different rows.
        # Many games share an opening, so where the range may reach it, the last one serves.
        is_late = self.size == 8 and self._first_empties <= MAX_SOLVED_EMPTIES
        first, last = np.searchsorted(games, games), np.searchsorted(games, games, "right") - 1
        found["family"] = found["key"][first if is_late else last]
        return found

    def label(self, chosen: Candidates) -> Any:
        positions = PositionBatch(chosen["board"], size=self.size)
        columns = [*positions.boards.T, chosen["black_to_move"], chosen["level"].astype(np.int8)]
        arrays = [*map(column, columns), *self._labels(positions), column(chosen["game"])]
        return pa.Table.from_arrays(arrays, schema=self.schema)

    def _labels(self, positions: PositionBatch) -> list[Any]:
        if self.estimator is None:
            from solvers.endgame.batch import solve_batch

            solved = solve_batch(positions, all_moves=True)
            assert solved.move_scores is not None
            return [column(solved.scores), column(solved.move_scores)]
        values = self.estimator.values(positions, all_moves=True)
        assert values.move_scores is not None
        exact, width = values.exact, self.size**2 + 1
        proved = np.nan_to_num(values.move_scores[exact], nan=ILLEGAL_SCORE).astype(np.int8)
        return [
            column(np.where(exact, values.scores, 0).astype(np.int8), known=exact),
            list_column(column(proved.reshape(-1)), width * exact, known=exact),
            column(exact),
            column(values.scores, known=~exact),
            list_column(column(values.move_scores[~exact].reshape(-1)), width * ~exact, ~exact),
        ]

    def recover(self, table: Any) -> Candidates:
        found = _candidates(array_of(table, "game"), positions_of(table, self.size))
        # Solving such a row again could take days.
        if (found["level"] > self._first_empties).any():
            raise InputError(f"a row has more than the dataset's {self._first_empties} empties")
        if self.estimator is not None:
            labels_of(table, self.size)
            if (array_of(table, "exact") != (found["level"] <= self.estimator.exact_at)).any():
                raise InputError(
                    f"its rows are not exact just from {self.estimator.exact_at} empties"
                )
        return found

    def is_estimated(self, stored: Candidates) -> NDArray[np.bool_]:
        return np.array(
            stored["level"] > (64 if self.estimator is None else self.estimator.exact_at)
        )


def positions_of(table: Any, size: int) -> PositionBatch:
    """The checked positions of stored rows."""
    boards = np.column_stack([array_of(table, "player"), array_of(table, "opponent")])
    return PositionBatch(boards, array_of(table, "black_to_move"), size)


def labels_of(
    table: Any, size: int
) -> tuple[NDArray[np.int8], NDArray[np.int8], NDArray[np.float32] | None]:
    """Stored rows' scores and move scores, -128 where unproved, and any moves' estimates."""
    if "exact" not in table.column_names:
        return array_of(table, "score"), array_of(table, "move_scores"), None
    exact, width = array_of(table, "exact"), size * size + 1
    scores = array_of(table, "score", nullable=True)
    if (np.isnan(scores) == exact).any():
        raise InputError("a row of the dataset has a score but is not exact, or the reverse")
    estimates = matrix_of(table, "move_estimates", width, ~exact, np.nan)
    if (np.abs(estimates) > size * size).any():
        raise InputError("a row of the dataset has an estimate beyond any score")
    return (
        np.where(exact, scores, ILLEGAL_SCORE).astype(np.int8),
        matrix_of(table, "move_scores", width, exact, ILLEGAL_SCORE),
        estimates,
    )


def _candidates(games: Any, positions: PositionBatch) -> Candidates:
    found = np.zeros(len(positions), _CANDIDATE)
    found["game"], found["level"] = games, positions.empties
    found["board"], found["black_to_move"] = positions.boards, positions.black_to_move
    found["key"] = keys_of(canonical_boards(as_boards(positions, positions.size), positions.size))
    return found
