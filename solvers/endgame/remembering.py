"""A solver that keeps what it has solved, for an env or an agent that meets openings again."""

import threading
from collections import OrderedDict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from othello_env.game.batch import PositionBatch
from othello_env.game.squares import ILLEGAL_SCORE
from othello_env.game.symmetry import ACTION_IMAGES, SYMMETRIES, transform
from solvers.endgame.batch import solve_batch, solve_ties

# Positions, at under 250 bytes each.
CAPACITY = 100_000
# With fewer empties a solve takes under a millisecond, and the position seldom comes again.
_KEPT_FROM = 15
# An entry is a byte for how much is known, the score, and then the canonical image's move scores.
_SCORE, _BEST_MOVES, _EVERY_MOVE = range(3)

_Rows = NDArray[np.int8]


class RememberingSolver:
    """Exact answers for batches. Symmetric positions share an entry; the least used go first."""

    def __init__(self) -> None:
        self._entries: OrderedDict[int, bytes] = OrderedDict()
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), ()

    def scores(self, batch: PositionBatch) -> NDArray[np.int8]:
        """Each mover's score, (N,)."""
        return self._rows(batch, _SCORE)[:, 1].copy()

    def move_scores(self, batch: PositionBatch) -> NDArray[np.int8]:
        """Every move's score, (N, actions), and -128 where it is illegal."""
        return self._rows(batch, _EVERY_MOVE)[:, 2:].copy()

    def best_moves(self, batch: PositionBatch) -> NDArray[np.bool_]:
        """Which moves reach the best score, (N, actions)."""
        rows = self._rows(batch, _BEST_MOVES)
        return np.asarray(rows[:, 2:] == rows[:, 1:2])

    def _rows(self, batch: PositionBatch, detail: int) -> _Rows:
        rows = np.empty((len(batch), batch.size**2 + 3), np.int8)
        late = batch.empties < _KEPT_FROM
        if late.any():
            rows[late] = _solved(batch[late], detail)
        for row in np.flatnonzero(~late).tolist():
            rows[row] = self._row(batch[row : row + 1], detail)
        return rows

    def _row(self, one: PositionBatch, detail: int) -> _Rows:
        key, images = _key_of(one)
        with self._lock:
            entry = self._entries.get(key)
        if entry is not None and entry[0] >= detail:
            self._keep(key, entry)
            kept = np.frombuffer(entry, np.int8)
            return np.append(kept[:2], kept[2:][images])
        row: _Rows = _solved(one, detail)[0]
        self._keep(key, np.append(row[:2], row[2:][np.argsort(images)]).tobytes())
        # The scores of the children come with it, and the next question is about one of them.
        for move in np.flatnonzero(row[2:] != ILLEGAL_SCORE):
            child = np.full_like(row, ILLEGAL_SCORE)
            child[:2] = _SCORE, -row[2 + move]
            self._keep(_key_of(one.play([move]))[0], child.tobytes())
        return row

    def _keep(self, key: int, entry: bytes) -> None:
        with self._lock:
            # Of two entries for one position, the greater knows more.
            self._entries[key] = max(entry, self._entries.pop(key, b""))
            if len(self._entries) > CAPACITY:
                self._entries.popitem(last=False)


def _key_of(one: PositionBatch) -> tuple[int, NDArray[np.int64]]:
    """A position's canonical image as a number, and what each of its actions becomes there."""
    (player, opponent), size = one.boards[0].tolist(), one.size
    keys = [
        transform(player, k, size) << 64 | transform(opponent, k, size) for k in range(SYMMETRIES)
    ]
    return min(keys) << 4 | size, ACTION_IMAGES[size][keys.index(min(keys))]


def _solved(batch: PositionBatch, detail: int) -> _Rows:
    found = solve_ties(batch) if detail == _BEST_MOVES else solve_batch(batch, detail != _SCORE)
    rows = np.full((len(batch), batch.size**2 + 3), ILLEGAL_SCORE, np.int8)
    rows[:, 0], rows[:, 1] = detail, found.scores
    if found.move_scores is not None:
        rows[:, 2:] = found.move_scores
    return rows
