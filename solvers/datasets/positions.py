"""Rows that are positions, with the score of every move: how they are found, stored and loaded."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from othello_env.envs.symmetries import transform_boards, transform_masks
from othello_env.errors import InputError
from othello_env.game.batch import PositionBatch
from othello_env.game.boards import Boards, as_boards, canonical_boards
from othello_env.game.squares import ILLEGAL_SCORE, MAX_SOLVED_EMPTIES
from othello_env.game.symmetry import SYMMETRIES
from othello_env.play.games import Games
from solvers.datasets.columns import array_of, column, list_column, padded, records
from solvers.datasets.plan import Plan
from solvers.datasets.selection import Candidates, keys_of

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


class Batch(NamedTuple):
    """N positions with their labels, all for the side to move. A is `size * size + 1`.

    `scores` and `move_scores` hold proofs alone, and are -128 in a row that is not `exact`.
    `values` and `targets` follow such a row's estimates. `load_dataset` has an example.
    """

    observations: NDArray[np.int8]  # (N, 3, size, size), as the env gives them
    masks: NDArray[np.int8]  # (N, A), 1 where an action is legal
    values: NDArray[np.float32]  # (N,), the score over the board's squares
    targets: NDArray[np.float32]  # (N, A), uniform over the best actions
    scores: NDArray[np.int8]  # (N,), in discs
    move_scores: NDArray[np.int8]  # (N, A), -128 where illegal
    boards: Boards  # (N, 2), the mover's discs first
    black_to_move: NDArray[np.bool_]  # (N,)
    empties: NDArray[np.int8]  # (N,)
    move_estimates: NDArray[np.float32]  # (N, A), NaN where illegal, and in an exact row
    games: NDArray[np.int64]  # (N,), the number of each row's game in the source

    @property
    def size(self) -> int:
        """The squares along a side of the board."""
        return int(self.observations.shape[-1])

    @property
    def positions(self) -> PositionBatch:
        """The boards with their colours and their size, as `solve_batch` takes them."""
        return PositionBatch(self.boards, self.black_to_move, self.size)

    @property
    def exact(self) -> NDArray[np.bool_]:
        """Whether each row was solved, (N,)."""
        return np.not_equal(self.scores, ILLEGAL_SCORE)

    @property
    def estimates(self) -> NDArray[np.float32]:
        """A search's score in discs, (N,); NaN in an exact row."""
        return np.asarray(np.fmax.reduce(self.move_estimates, axis=1))

    @property
    def move_labels(self) -> NDArray[np.float32]:
        """Each action's score in discs, proved or else estimated, (N, A); NaN where illegal."""
        return np.where(self.move_scores == ILLEGAL_SCORE, self.move_estimates, self.move_scores)


class PositionRows:
    """What is particular to a dataset of positions. `GameRows` has the same methods."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.stop_at = plan.empties_range[0] - 1  # games need not be played beyond this
        self._actions = plan.size**2 + 1
        proofs = [("move_scores", pa.list_(pa.int8(), self._actions))]
        labels = proofs if plan.depth is None else _MIXED_FIELDS
        self.schema = pa.schema([*_POSITION_FIELDS, *labels, ("game", pa.int64())])

    def candidates(self, games: Games, first_number: int) -> Candidates:
        """Every row that some consecutive games could give."""
        low, high = self.plan.empties_range
        visits = games.positions(low, high)
        going = ~visits.positions.is_over
        numbers = first_number + visits.rows[going]
        found = _candidates(numbers, visits.positions[going])
        # A game's family is its first position in the range. A game that a file holds twice, or
        # mirrored, then lies in one split even where the two copies give different rows.
        # Many games share an opening, so where the range may reach it, the last one serves.
        if self.plan.size == 8 and high <= MAX_SOLVED_EMPTIES:
            found["family"] = found["key"][np.searchsorted(numbers, numbers)]
        else:
            found["family"] = found["key"][np.searchsorted(numbers, numbers, "right") - 1]
        return found

    def label(self, chosen: Candidates) -> Any:
        """The Arrow table of the chosen rows."""
        positions = self._positions(chosen)
        columns = [*positions.boards.T, positions.black_to_move, chosen["level"].astype(np.int8)]
        arrays = [*map(column, columns), *self._labels(positions), column(chosen["game"])]
        return pa.Table.from_arrays(arrays, schema=self.schema)

    def _labels(self, positions: PositionBatch) -> list[Any]:
        if self.plan.depth is None:
            from solvers.endgame.batch import solve_batch

            solved = solve_batch(positions, all_moves=True)
            assert solved.move_scores is not None
            return [column(solved.scores), column(solved.move_scores)]
        from solvers.estimates import score_moves

        scored = score_moves(positions, self.plan.limit)
        exact = scored.exact
        proofs = np.nan_to_num(scored.move_scores[exact], nan=ILLEGAL_SCORE).astype(np.int8)
        return [
            column(np.where(exact, scored.scores, 0).astype(np.int8), known=exact),
            list_column(column(proofs.reshape(-1)), self._actions * exact),
            column(exact),
            column(scored.scores, known=~exact),
            list_column(column(scored.move_scores[~exact].reshape(-1)), self._actions * ~exact),
        ]

    def unpack(self, table: Any) -> NDArray[Any]:
        """Stored rows as one compact array, from which `batch` decodes any of them."""
        fields = {name: array_of(table, name) for name in ("game", "black_to_move")}
        fields["board"] = np.column_stack([array_of(table, "player"), array_of(table, "opponent")])
        if self.plan.depth is None:
            scores, move_scores = array_of(table, "score"), array_of(table, "move_scores")
            return records(**fields, score=scores, move_scores=move_scores)
        exact, scores = array_of(table, "exact"), array_of(table, "score", nullable=True)
        if (np.isnan(scores) == exact).any():
            raise InputError("a row of the dataset has a score but is not exact, or the reverse")
        move_scores = padded(table, "move_scores", self._actions * exact, self._actions)
        estimates = padded(table, "move_estimates", self._actions * ~exact, self._actions)
        if (np.abs(estimates) > self.plan.size**2).any():
            raise InputError("a row of the dataset has an estimate beyond any score")
        fields["score"] = np.nan_to_num(scores, nan=ILLEGAL_SCORE).astype(np.int8)
        fields["move_scores"] = np.nan_to_num(move_scores, nan=ILLEGAL_SCORE).astype(np.int8)
        return records(**fields, move_estimates=estimates)

    def recover(self, table: Any) -> Candidates:
        """The candidates that stored rows came from, without their families."""
        rows, most = self.unpack(table), self.plan.empties_range[1]
        found = _candidates(rows["game"], self._positions(rows))
        # Solving such a row again could take days.
        if (found["level"] > most).any():
            raise InputError(f"a row has more than the dataset's {most} empties")
        if ((rows["score"] == ILLEGAL_SCORE) != self.is_estimated(found)).any():
            raise InputError(f"its rows are not exact just from {self.plan.solved_from} empties")
        return found

    def is_estimated(self, stored: Candidates) -> NDArray[np.bool_]:
        """Which rows hold an estimate."""
        return np.asarray(stored["level"] > self.plan.solved_from)

    def batch(self, rows: NDArray[Any], augment: np.random.Generator | None = None) -> Batch:
        """Decode unpacked rows. Given a generator, each is shown under a random symmetry."""
        positions, size = self._positions(rows), self.plan.size
        scores, move_scores = rows["score"].copy(), rows["move_scores"].copy()
        estimates = np.full(move_scores.shape, np.nan, np.float32)
        if augment is None:
            symmetries = np.zeros(len(rows), np.int64)
        else:
            symmetries = augment.integers(SYMMETRIES, size=len(rows))
            boards = transform_boards(positions, symmetries)
            positions = PositionBatch(boards, positions.black_to_move, size)
            move_scores = transform_masks(move_scores, symmetries)
        best = scores.astype(np.float32)
        is_best = (move_scores == scores[:, None]) & (move_scores != ILLEGAL_SCORE)
        if self.plan.depth is not None:
            estimates = transform_masks(rows["move_estimates"], symmetries)
            best = np.where(scores == ILLEGAL_SCORE, np.fmax.reduce(estimates, axis=1), best)
            is_best |= estimates == best[:, None]
        ties = is_best.sum(axis=1, keepdims=True, dtype=np.int8)
        if not ties.all():
            raise InputError("a row of the dataset has a score that none of its moves has")
        return Batch(
            observations=positions.observations,
            masks=positions.masks,
            values=best / np.float32(size * size),
            targets=is_best / ties.astype(np.float32),
            scores=scores,
            move_scores=move_scores,
            boards=positions.boards.copy(),
            black_to_move=positions.black_to_move.copy(),
            empties=positions.empties.astype(np.int8),
            move_estimates=estimates,
            games=rows["game"].copy(),
        )

    def items(self, rows: NDArray[Any]) -> dict[str, NDArray[Any]]:
        """Decode unpacked rows into arrays of the types that torch takes."""
        batch = self.batch(rows)
        fields = {name: array for name, array in batch._asdict().items() if name != "boards"}
        return fields | {"exact": batch.exact, "actions": batch.targets.argmax(axis=1)}

    def _positions(self, rows: NDArray[Any]) -> PositionBatch:
        return PositionBatch(rows["board"], rows["black_to_move"], self.plan.size)


def _candidates(numbers: NDArray[np.int64], positions: PositionBatch) -> Candidates:
    keys = keys_of(canonical_boards(as_boards(positions, positions.size), positions.size))
    board = {"board": positions.boards, "black_to_move": positions.black_to_move}
    return records(game=numbers, key=keys, family=keys, level=positions.empties, **board)
