"""Rows that are whole games, as tokens."""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from othello_env.errors import InputError
from othello_env.game.batch import PositionBatch
from othello_env.game.boards import finished, legal_squares
from othello_env.game.symmetry import ACTION_IMAGES
from othello_env.game.tokens import PADDING, closed_up
from othello_env.play.games import NO_MOVE, Games, play_in_step
from othello_env.play.players import NO_ACTION, Actions, Rows, Turns
from solvers.datasets.blocks import Block
from solvers.datasets.columns import array_of, column, list_column
from solvers.datasets.estimator import Estimator
from solvers.datasets.selection import CANDIDATE_FIELDS, Candidates, keys_of
from solvers.datasets.vocabularies import Vocabulary

_START_SYMMETRIES = [0, 3, 4, 7]  # those that keep the start position
_GAME_FIELDS = [("length", pa.int8()), ("score", pa.int8()), ("game", pa.int64())]
_PLY_FIELDS = [
    ("player", pa.list_(pa.uint64())),
    ("opponent", pa.list_(pa.uint64())),
    ("black_to_move", pa.list_(pa.bool_())),
    ("legal", pa.list_(pa.uint64())),
    ("value", pa.list_(pa.int8())),
]


class GameRows:
    """The `Rows` of a dataset of whole games."""

    last_empties = 0

    def __init__(
        self, words: Vocabulary, plies: bool, solve_at: int, estimator: Estimator | None
    ) -> None:
        self.size, self.estimator = words.size, estimator
        self._words, self._plies, self._solve_at = words, plies, solve_at
        fields = [("tokens", pa.list_(pa.int8(), words.longest)), *_GAME_FIELDS]
        estimates = [] if estimator is None else [("estimate", pa.list_(pa.float32()))]
        self.schema = pa.schema(fields + _PLY_FIELDS + estimates if plies else fields)

    def candidates(self, block: Block) -> Candidates:
        usable = block.games.is_standard & (block.games.moves[:, 0] != NO_MOVE)
        tokens = closed_up(self._words.token_of[block.games.moves[usable]])
        return self._candidates(block.numbers[usable], tokens[:, : self._words.longest])

    def label(self, chosen: Candidates) -> Any:
        tokens, size = chosen["tokens"].copy(), self.size
        games = games_of(tokens, self._words)
        ends = games.ends
        margins = np.where(ends.black_to_move, ends.final_scores, -ends.final_scores)
        lengths = self._words.longest - ends.empties
        columns = [
            column(tokens),
            column(lengths.astype(np.int8)),
            column(margins, known=ends.is_over),
            column(chosen["game"].copy()),
        ]
        if self._plies:
            visits = games.positions()
            kept = visits.positions[visits.actions != size * size]
            boards, black_to_move = kept.boards.copy(), kept.black_to_move
            # An unfinished game may stop just before a forced pass.
            passing = (legal_squares(boards, size) == 0) & ~finished(boards, size)
            boards[passing] = boards[passing, ::-1]
            seen = [
                boards[:, 0],
                boards[:, 1],
                black_to_move ^ passing,
                legal_squares(boards, size),
            ]
            plies = [*map(column, seen), *self._values(PositionBatch(boards, size=size))]
            columns += [list_column(values, lengths + 1) for values in plies]
        return pa.Table.from_arrays(columns, schema=self.schema)

    def recover(self, table: Any) -> Candidates:
        if self._plies:
            self._require_values(table)
        return self._candidates(array_of(table, "game"), tokens_of(table, self._words))

    def is_estimated(self, stored: Candidates) -> NDArray[np.bool_]:
        return np.full(len(stored), self.estimator is not None)

    def _require_values(self, table: Any) -> None:
        """Refuse plies left unsolved, which labelling again could take days to find out."""
        lengths = array_of(table, "length").astype(np.int64)
        due = np.maximum(lengths + 1 - (self._words.longest - self._solve_at), 0).sum()
        values = table["value"].combine_chunks().flatten()
        if len(values) - values.null_count < due:
            raise InputError(f"its games are not all solved from {self._solve_at} empties")

    def _values(self, positions: PositionBatch) -> list[Any]:
        """The column of proved scores, and that of estimates if the dataset has one."""
        over, values = positions.is_over, positions.final_scores
        wanted = ~over & (positions.empties <= self._solve_at)
        if wanted.any():
            from solvers.endgame.batch import solve_batch

            values[wanted] = solve_batch(positions[wanted]).scores
        columns = [column(values, known=over | wanted)]
        if self.estimator is not None:
            early, estimates = ~(over | wanted), np.zeros(len(values), np.float32)
            estimates[early] = self.estimator.values(positions[early], all_moves=False).scores
            columns.append(column(estimates, known=early))
        return columns

    def _candidates(self, games: Any, tokens: NDArray[np.int8]) -> Candidates:
        size, square_of, token_of = self._words
        fields = [*CANDIDATE_FIELDS, ("tokens", "i1", self._words.longest)]
        found = np.zeros(len(tokens), np.dtype(fields, align=True))
        found["game"], found["tokens"] = games, tokens
        # The four first moves are images of each other, so the first token picks the canonical one.
        images = token_of[ACTION_IMAGES[size][_START_SYMMETRIES][:, square_of]]
        symmetries = images[:, tokens[:, 0]].argmin(axis=0)
        canonical = np.zeros((len(tokens), 64), np.int8)
        canonical[:, : self._words.longest] = images[symmetries[:, None], tokens]
        found["key"] = found["family"] = keys_of(canonical.view("<u8"))
        return found


def tokens_of(table: Any, words: Vocabulary) -> NDArray[np.int8]:
    """The checked tokens of stored rows."""
    tokens = array_of(table, "tokens")
    if ((tokens < 0) | (tokens >= len(words.square_of))).any():
        raise InputError(f"a token lies outside 0-{len(words.square_of) - 1}")
    return tokens


def games_of(tokens: NDArray[np.int8], words: Vocabulary) -> Games:
    """The games of rows of tokens, with their passes. One ends at a token that is no legal move."""
    games = Games.at(PositionBatch.initial(len(tokens), words.size))
    squares, placed = words.square_of[np.pad(tokens, ((0, 0), (0, 1)))], np.zeros(len(tokens), int)

    def side(turns: Turns, rows: Rows) -> Actions:
        wanted, legal = squares[rows, placed[rows]], legal_squares(turns.boards, words.size)
        is_legal = (wanted != PADDING) & (legal >> wanted.astype(np.uint64) & 1 != 0)
        placed[rows] += is_legal
        passes = (wanted != PADDING) & (legal == 0)
        return np.where(is_legal, wanted, np.where(passes, words.size**2, NO_ACTION))

    return play_in_step(games, side, side, np.zeros(len(tokens), np.uint64))
