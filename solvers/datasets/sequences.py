"""Rows that are whole games, as Othello-GPT's tokens."""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from othello_env.errors import InputError
from othello_env.game.batch import PositionBatch
from othello_env.game.boards import Boards, empties_of, final_scores, finished, legal_squares
from othello_env.game.squares import PASS
from othello_env.game.symmetry import ACTION_IMAGES
from othello_env.game.tokens import MAX_TOKENS, PADDING, SQUARE_OF_TOKEN, TOKEN_OF_ACTION, closed_up
from othello_env.play.games import NO_MOVE, Games, play_in_step
from othello_env.play.players import NO_ACTION, Actions, Rows, Turns
from solvers.datasets.blocks import Block, replay
from solvers.datasets.columns import array_of, column, list_column
from solvers.datasets.selection import CANDIDATE_FIELDS, Candidates, keys_of

# Row k: the tokens under the k-th of the four symmetries that keep the start position.
_TOKEN_IMAGES = TOKEN_OF_ACTION[ACTION_IMAGES[8][[0, 3, 4, 7]][:, SQUARE_OF_TOKEN]]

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
        usable = block.games.is_standard & (block.games.moves[:, 0] != NO_MOVE)
        tokens = closed_up(TOKEN_OF_ACTION[block.games.moves[usable]])
        return _candidates(block.numbers[usable], tokens[:, :MAX_TOKENS])

    def label(self, chosen: Candidates) -> Any:
        tokens = chosen["tokens"].copy()
        games = games_of(tokens)
        ends = games.ends
        margins = np.where(ends.black_to_move, ends.final_scores, -ends.final_scores)
        lengths = MAX_TOKENS - ends.empties
        columns = [
            column(tokens),
            column(lengths.astype(np.int8)),
            column(margins, known=ends.is_over),
            column(chosen["game"].copy()),
        ]
        if self._plies:
            visits = replay(games)
            kept = visits.positions[visits.actions != PASS]
            boards, black_to_move = kept.boards.copy(), kept.black_to_move
            # An unfinished game may stop just before a forced pass.
            passing = (legal_squares(boards, 8) == 0) & ~finished(boards, 8)
            boards[passing] = boards[passing, ::-1]
            sides = [boards[:, 0], boards[:, 1], black_to_move ^ passing]
            plies = [*map(column, sides), column(legal_squares(boards, 8)), self._values(boards)]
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
        over = finished(boards, 8)
        values = final_scores(boards, 8)
        wanted = ~over & (empties_of(boards, 8) <= self._solve_at)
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


def games_of(tokens: NDArray[np.int8]) -> Games:
    """The games of rows of tokens, with their passes. One ends at a token that is no legal move."""
    games = Games.at(PositionBatch.initial(len(tokens)))
    squares, placed = SQUARE_OF_TOKEN[np.pad(tokens, ((0, 0), (0, 1)))], np.zeros(len(tokens), int)

    def side(turns: Turns, rows: Rows) -> Actions:
        wanted, legal = squares[rows, placed[rows]], legal_squares(turns.boards, 8)
        is_legal = (wanted != PADDING) & (legal >> wanted.astype(np.uint64) & 1 != 0)
        placed[rows] += is_legal
        passes = (wanted != PADDING) & (legal == 0)
        return np.where(is_legal, wanted, np.where(passes, PASS, NO_ACTION))

    return play_in_step(games, side, side, np.zeros(len(tokens), np.uint64))


def _candidates(games: Any, tokens: NDArray[np.int8]) -> Candidates:
    found = np.zeros(len(tokens), _CANDIDATE)
    found["game"], found["tokens"] = games, tokens
    # The four first moves are images of each other, so the first token picks the canonical image.
    symmetries = _TOKEN_IMAGES[:, tokens[:, 0]].argmin(axis=0)
    canonical = np.zeros((len(tokens), 64), np.int8)
    canonical[:, :MAX_TOKENS] = _TOKEN_IMAGES[symmetries[:, None], tokens]
    found["key"] = found["family"] = keys_of(canonical.view("<u8"))
    return found
