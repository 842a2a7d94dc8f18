"""Rows that are whole games, as tokens: how they are found, stored and loaded."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from othello_env.errors import InputError
from othello_env.game.batch import PositionBatch, unchecked_batch
from othello_env.game.boards import as_boards, finished, legal_squares, observations_of
from othello_env.game.symmetry import ACTION_IMAGES
from othello_env.play.games import NO_MOVE, Games
from solvers.datasets.columns import array_of, column, list_column, padded, records
from solvers.datasets.plan import Plan
from solvers.datasets.selection import Candidates, keys_of

_START_SYMMETRIES = [0, 3, 4, 7]  # those that keep the start position
_GAME_FIELDS = [("length", pa.int8()), ("score", pa.int8()), ("game", pa.int64())]
_PLY_FIELDS = [
    ("player", pa.list_(pa.uint64())),
    ("opponent", pa.list_(pa.uint64())),
    ("black_to_move", pa.list_(pa.bool_())),
    ("legal", pa.list_(pa.uint64())),
    ("value", pa.list_(pa.int8())),
]


class GameBatch(NamedTuple):
    """N whole games. Step t is the position after t tokens; steps beyond a game's end are padding.

    The fields with 61 steps are None unless the dataset was made with `plies`, `solve_at` or
    `depth`. The shapes are those of Othello-GPT's tokens. `load_games` has an example.
    """

    tokens: NDArray[np.int8]  # (N, 60): 1-60, then 0
    lengths: NDArray[np.int8]  # (N,)
    scores: NDArray[np.float32]  # (N,), Black's final margin; NaN if unfinished
    observations: NDArray[np.int8] | None = None  # (N, 61, 3, 8, 8), as the env gives them
    black_to_move: NDArray[np.bool_] | None = None  # (N, 61)
    legal_tokens: NDArray[np.int8] | None = None  # (N, 61, 61), 1 where a token may come next
    ply_scores: NDArray[np.float32] | None = None  # (N, 61), exact, for the mover; NaN if unsolved
    ply_estimates: NDArray[np.float32] | None = None  # (N, 61), where unsolved; only with `depth`
    flips: NDArray[np.int8] | None = None  # (N, 61, 8, 8), 1 where the last move flipped a disc
    games: NDArray[np.int64] | None = None  # (N,), each game's number in the source


class GameRows:
    """What is particular to a dataset of whole games. `PositionRows` explains the methods."""

    stop_at = 0

    def __init__(self, plan: Plan) -> None:
        self.plan, self._vocabulary = plan, plan.vocabulary
        self._longest = plan.vocabulary.longest
        fields = [("tokens", pa.list_(pa.int8(), self._longest)), *_GAME_FIELDS]
        if plan.has_plies:
            fields += _PLY_FIELDS
        if plan.depth is not None:
            fields.append(("estimate", pa.list_(pa.float32())))
        self.schema = pa.schema(fields)

    def candidates(self, games: Games, first_number: int) -> Candidates:
        usable = np.flatnonzero(games.is_standard & (games.moves[:, 0] != NO_MOVE))
        tokens = self._vocabulary.encode(games.moves[usable])[:, : self._longest]
        return self._candidates(first_number + usable, tokens)

    def label(self, chosen: Candidates) -> Any:
        games = self.games_of(chosen["tokens"])
        columns = [
            column(chosen["tokens"]),
            column(games.discs_placed.astype(np.int8)),
            column(games.black_scores, known=games.ends.is_over),
            column(chosen["game"]),
        ]
        if self.plan.has_plies:
            steps = _steps(games)
            legal = legal_squares(as_boards(steps, games.size), games.size)
            boards = map(column, [*steps.boards.T, steps.black_to_move, legal])
            counts = games.discs_placed + 1
            columns += [list_column(each, counts) for each in (*boards, *self._labels(steps))]
        return pa.Table.from_arrays(columns, schema=self.schema)

    def _labels(self, steps: PositionBatch) -> list[Any]:
        """The column of proved scores, and that of estimates if the dataset has one."""
        scores = steps.final_scores.astype(np.float32)
        exact = steps.is_over | (steps.empties <= self.plan.solved_from)
        wanted = ~steps.is_over & (exact | (self.plan.depth is not None))
        if wanted.any():
            from solvers.estimates import estimate_batch

            scores[wanted] = estimate_batch(steps[wanted], **self.plan.limit.as_arguments()).scores
        proofs = column(np.where(exact, scores, 0).astype(np.int8), known=exact)
        return [proofs] if self.plan.depth is None else [proofs, column(scores, known=~exact)]

    def unpack(self, table: Any) -> NDArray[Any]:
        # The boards are left out: replaying the tokens is as quick, and saves 1.5 KB per game.
        fields = {name: array_of(table, name) for name in ("game", "tokens", "length")}
        fields["score"] = array_of(table, "score", nullable=True).astype(np.float32)
        tokens, highest = fields["tokens"], len(self._vocabulary.square_of) - 1
        if ((tokens < 0) | (tokens > highest)).any():
            raise InputError(f"a token lies outside 0-{highest}")
        counts, steps = fields["length"].astype(np.int64) + 1, self._longest + 1
        if self.plan.has_plies:
            fields["value"] = padded(table, "value", counts, steps).astype(np.float16)
        if self.plan.depth is not None:
            fields["estimate"] = padded(table, "estimate", counts, steps)
        return records(**fields)

    def recover(self, table: Any) -> Candidates:
        rows, solved_from = self.unpack(table), self.plan.solved_from
        if self.plan.has_plies:
            # Labelling the rows again could take days to find this out.
            steps = np.arange(self._longest + 1)
            is_due = (steps >= self._longest - solved_from) & (steps <= rows["length"][:, None])
            if np.isnan(rows["value"][is_due]).any():
                raise InputError(f"its games are not all solved from {solved_from} empties")
        return self._candidates(rows["game"], rows["tokens"])

    def is_estimated(self, stored: Candidates) -> NDArray[np.bool_]:
        return np.full(len(stored), self.plan.depth is not None)

    def batch(self, rows: NDArray[Any]) -> GameBatch:
        tokens, size = rows["tokens"].copy(), self.plan.size
        lengths, scores = rows["length"].copy(), rows["score"].copy()
        batch = GameBatch(tokens, lengths, scores, games=rows["game"].copy())
        if not self.plan.has_plies:
            return batch
        games = self.games_of(tokens)
        steps, shape = _steps(games), (len(rows), self._longest + 1)
        is_played = np.arange(shape[1]) <= games.discs_placed[:, None]
        boards, black_to_move = np.zeros((*shape, 2), np.uint64), np.zeros(shape, np.bool_)
        boards[:, :, 0][is_played], boards[:, :, 1][is_played] = steps.boards.T
        black_to_move[is_played] = steps.black_to_move

        planes = observations_of(boards.reshape(-1, 2), size).reshape(*shape, 3, size * size)
        legal_tokens = planes[:, :, 2][:, :, self._vocabulary.square_of]
        legal_tokens[:, :, 0] = 0
        black = np.where(black_to_move, boards[:, :, 0], boards[:, :, 1])
        white = np.where(black_to_move, boards[:, :, 1], boards[:, :, 0])
        flipped = np.zeros((*shape, 1), "<u8")
        flipped[:, 1:, 0] = (black[:, :-1] & white[:, 1:]) | (white[:, :-1] & black[:, 1:])
        flips = np.unpackbits(flipped.view(np.uint8), axis=2, count=size * size, bitorder="little")
        return batch._replace(
            observations=planes.reshape(*shape, 3, size, size),
            black_to_move=black_to_move,
            legal_tokens=legal_tokens,
            ply_scores=rows["value"].astype(np.float32),
            ply_estimates=None if self.plan.depth is None else rows["estimate"].copy(),
            flips=flips.view(np.int8).reshape(*shape, size, size),
        )

    def items(self, rows: NDArray[Any]) -> dict[str, NDArray[Any]]:
        batch = self.batch(rows)
        fields = {name: array for name, array in batch._asdict().items() if array is not None}
        fields |= {name: fields[name].astype(np.int64) for name in ("tokens", "lengths")}
        return fields | {"actions": self._vocabulary.square_of[batch.tokens]}

    def games_of(self, tokens: NDArray[np.int8]) -> Games:
        """The games of stored tokens, with their passes."""
        games = Games.from_squares(self._vocabulary.square_of[tokens], self.plan.size)
        if games.discs_placed.sum() != np.count_nonzero(tokens):
            raise InputError("a game of the dataset has an illegal move")
        return games

    def _candidates(self, numbers: NDArray[np.int64], tokens: NDArray[np.int8]) -> Candidates:
        _, size, square_of, token_of = self._vocabulary
        # The four first moves are images of each other, so the first token picks the canonical one.
        images = token_of[ACTION_IMAGES[size][_START_SYMMETRIES][:, square_of]]
        symmetries = images[:, tokens[:, 0]].argmin(axis=0)
        canonical = np.zeros((len(tokens), 64), np.int8)
        canonical[:, : self._longest] = images[symmetries[:, None], tokens]
        keys, levels = keys_of(canonical.view("<u8")), np.zeros_like(numbers)
        return records(game=numbers, key=keys, family=keys, level=levels, tokens=tokens)


def _steps(games: Games) -> PositionBatch:
    """Each game's start, and the position after each of its tokens and any forced pass."""
    visits, size = games.positions(), games.size
    steps = visits.positions[visits.actions != size * size]
    boards = steps.boards.copy()
    # An unfinished game may stop just before a forced pass.
    passing = (legal_squares(boards, size) == 0) & ~finished(boards, size)
    boards[passing] = boards[passing, ::-1]
    return unchecked_batch(boards, steps.black_to_move ^ passing, size)
