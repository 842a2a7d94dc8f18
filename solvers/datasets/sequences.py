"""Rows that are whole games, as Othello-GPT's tokens.

Tokens 1-60 number the squares other than the four in the centre, 0 pads, and a pass has no token.
Othello-GPT reads a square's letter as its row, so they run a1, a2, ... a8, b1, ... h8.
"""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from othello_env.errors import InputError
from othello_env.game import rules
from othello_env.game.boards import Boards, empties_of, finished, legal_squares
from othello_env.game.jit import kernel
from othello_env.game.squares import PASS, parse_move
from othello_env.game.symmetry import ACTION_IMAGES
from solvers.datasets.blocks import NO_MOVE, Block, fresh_block, replay
from solvers.datasets.columns import array_of, column, list_column
from solvers.datasets.selection import CANDIDATE_FIELDS, Candidates, keys_of

MAX_TOKENS = 60
_CENTRE = {parse_move(square) for square in ("d4", "e4", "d5", "e5")}
_TRANSPOSED = ACTION_IMAGES[4, :PASS].tolist()
SQUARE_OF_TOKEN = np.array([NO_MOVE, *(s for s in _TRANSPOSED if s not in _CENTRE)], np.int8)
# NO_MOVE, being -1, indexes the last entry.
_TOKEN_OF_SQUARE = np.zeros(PASS + 1, np.int8)
_TOKEN_OF_SQUARE[SQUARE_OF_TOKEN] = np.arange(MAX_TOKENS + 1)
# Row k: the tokens under the k-th of the four symmetries that keep the start position.
_TOKEN_IMAGES = _TOKEN_OF_SQUARE[ACTION_IMAGES[[0, 3, 4, 7]][:, SQUARE_OF_TOKEN]]

_CANDIDATE = np.dtype([*CANDIDATE_FIELDS, ("tokens", "i1", MAX_TOKENS)], align=True)
_GAME_FIELDS = [
    ("tokens", pa.list_(pa.int8(), MAX_TOKENS)),
    ("length", pa.int8()),
    ("score", pa.int8()),
    ("game", pa.int64()),
]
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

    def __init__(self, plies: bool, solve_at: int) -> None:
        self.schema = pa.schema(_GAME_FIELDS + _PLY_FIELDS if plies else _GAME_FIELDS)
        self._plies, self._solve_at = plies, solve_at

    def candidates(self, block: Block) -> Candidates:
        standard = (block.starts == fresh_block(block.numbers).starts).all(axis=1)
        usable = standard & block.black_starts & (block.squares[:, 0] != NO_MOVE)
        tokens = _TOKEN_OF_SQUARE[block.squares[usable, :MAX_TOKENS]]
        return _candidates(block.numbers[usable], tokens)

    def label(self, chosen: Candidates) -> Any:
        tokens = chosen["tokens"].copy()
        block = fresh_block(chosen["game"].copy())
        block.squares[:, :MAX_TOKENS] = SQUARE_OF_TOKEN[tokens]
        visits = replay(block)
        last = visits.actions == NO_MOVE
        ends = visits.boards[last]
        margins = np.where(visits.black_to_move[last], 1, -1) * _final_scores(ends)
        lengths = MAX_TOKENS - empties_of(ends)
        columns = [
            column(tokens),
            column(lengths.astype(np.int8)),
            column(margins.astype(np.int8), known=finished(ends)),
            column(block.numbers),
        ]
        if self._plies:
            kept = visits.actions != PASS
            boards, black_to_move = visits.boards[kept], visits.black_to_move[kept]
            # An unfinished game may stop just before a forced pass.
            passing = (legal_squares(boards) == 0) & ~finished(boards)
            boards[passing] = boards[passing, ::-1]
            sides = [boards[:, 0], boards[:, 1], black_to_move ^ passing]
            plies = [*map(column, sides), column(legal_squares(boards)), self._values(boards)]
            columns += [list_column(values, lengths + 1) for values in plies]
        return pa.Table.from_arrays(columns, schema=self.schema)

    def recover(self, table: Any) -> Candidates:
        if self._plies:
            self._require_values(table)
        return _candidates(array_of(table, "game"), tokens_of(table))

    def _require_values(self, table: Any) -> None:
        """Refuse plies left unsolved, which labelling again could take days to find out."""
        lengths = array_of(table, "length").astype(np.int64)
        due = np.maximum(lengths + 1 - (MAX_TOKENS - self._solve_at), 0).sum()
        values = table["value"].combine_chunks().flatten()
        if len(values) - values.null_count < due:
            raise InputError(f"its games are not all solved from {self._solve_at} empties")

    def _values(self, boards: Boards) -> Any:
        over = finished(boards)
        values = _final_scores(boards)
        wanted = ~over & (empties_of(boards) <= self._solve_at)
        if wanted.any():
            from solvers.endgame.batch import solve_batch

            values[wanted] = solve_batch(boards[wanted]).scores
        return column(values, known=over | wanted)


def tokens_of(table: Any) -> NDArray[np.int8]:
    """The checked tokens of stored rows."""
    tokens = array_of(table, "tokens")
    if ((tokens < 0) | (tokens > MAX_TOKENS)).any():
        raise InputError(f"a token lies outside 0-{MAX_TOKENS}")
    return tokens


def _final_scores(boards: Boards) -> NDArray[np.int8]:
    scores = np.empty(len(boards), np.int8)
    _fill_final_scores(boards, scores)
    return scores


@kernel("void(uint64[:, ::1], int8[::1])")
def _fill_final_scores(boards: Boards, scores: NDArray[np.int8]) -> None:
    for i in range(len(boards)):
        scores[i] = rules.final_score(boards[i, 0], boards[i, 1])


def _candidates(games: Any, tokens: NDArray[np.int8]) -> Candidates:
    found = np.zeros(len(tokens), _CANDIDATE)
    found["game"], found["tokens"] = games, tokens
    # The four first moves are images of each other, so the first token picks the canonical image.
    symmetries = _TOKEN_IMAGES[:, tokens[:, 0]].argmin(axis=0)
    canonical = np.zeros((len(tokens), 64), np.int8)
    canonical[:, :MAX_TOKENS] = _TOKEN_IMAGES[symmetries[:, None], tokens]
    found["key"] = found["family"] = keys_of(canonical.view("<u8"))
    return found
