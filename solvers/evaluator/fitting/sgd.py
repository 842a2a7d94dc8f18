"""Fitting the network by stochastic gradient descent, in floating point.

A board touches 60 rows of 170,000, so the rows take an AdaGrad step after every board, while they
are in the cache. The heads take an Adam step after each batch. It needs no torch, which is an
extra.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numba import float32, int32, void
from numpy.typing import NDArray

from othello_env._compile.intrinsics import advanced, aligned_zeros, pointer_to, prefetch
from othello_env._compile.jit import Int, Pointer, kernel
from othello_env._compile.lanes import FLOATS, vector_operations
from othello_env._runtime.threads import raise_if_cancelled
from othello_env.game.boards import Boards
from othello_env.game.rules import legal_moves
from solvers.evaluator import network
from solvers.evaluator.access import ACCESS_STARTS, new_access, set_access
from solvers.evaluator.features import FEATURE_ROWS, new_indices, set_indices
from solvers.evaluator.network import EMPTIES, HEAD_SIZE, HIDDEN, UNITS, PatternNetwork
from solvers.evaluator.shapes import DISC, FEATURES

Floats = NDArray[np.float32]

_PLIES = 60 - np.array(EMPTIES)
_BOARDS_PER_HEAD = 64
# Against a rate of 0.1 with a history of 1, these lower the error by 1%; 1 and 100 gain less.
_ROW_RATE, _FIRST_HISTORY = 0.3, 10.0
_HEAD_RATE = 1.5e-3
_WARMING_STEPS = 50

_PATTERNS = len(FEATURES)
_STARTS = np.array([*(start for start, _ in FEATURES), *ACCESS_STARTS], np.int32)
_FEATURE_COUNT = len(_STARTS)

_ZERO, _ONE = np.float32(0), np.float32(1)
_new_units, _add_units, _dot_units = vector_operations(UNITS)
_new_hidden, _add_hidden, _dot_hidden = vector_operations(HIDDEN)
_MATRIX = float32[:, ::1]


@dataclass(frozen=True)
class FloatNetwork:
    """A network under training. The heads have the stored layout, but a matrix (unit, hidden)."""

    rows: Floats
    history: Floats  # for each row, the sum of its squared gradients
    heads: Floats

    @staticmethod
    def shapes() -> dict[str, tuple[int, ...]]:
        rows = network.row_count()
        return {"rows": (rows, UNITS), "history": (rows,), "heads": (len(EMPTIES), HEAD_SIZE)}

    @classmethod
    def untrained(cls, rng: np.random.Generator) -> "FloatNetwork":
        """Random, with all heads alike, so that they ask the same of the rows."""
        head = np.zeros(HEAD_SIZE, np.float32)
        head[network.SKIP : network.HIDDEN_BIASES] = rng.normal(
            0, UNITS**-0.5, UNITS * (1 + HIDDEN)
        )
        head[network.OUTPUT : network.OFFSET] = rng.normal(0, 0.5 * HIDDEN**-0.5, HIDDEN)
        rows = rng.normal(0, 0.003, (network.row_count(), UNITS)).astype(np.float32)
        history = np.full(len(rows), _FIRST_HISTORY, np.float32)
        return cls(rows, history, np.tile(head, (len(EMPTIES), 1)))

    def fit(
        self, blocks: Iterable[tuple[Boards, Floats]], games: int, rng: np.random.Generator
    ) -> None:
        """Go through blocks of labelled games, `games` in all, at a rate that falls to zero."""
        rows = aligned_zeros(self.rows.nbytes).view(np.float32).reshape(-1, UNITS)
        rows[:] = self.rows
        # The labels have moved since the last fit, so its gradients count for less.
        self.history[:] = (self.history + _FIRST_HISTORY) / 2
        mean, square = np.zeros_like(self.heads), np.zeros_like(self.heads)
        seen = steps = 0
        for block in blocks:
            for boards, labels in _batches(*block, rng):
                raise_if_cancelled()
                steps += 1
                pace = min(1, 1.5 * (1 - seen / games), steps / _WARMING_STEPS)
                seen += labels.shape[1]
                gradient = np.zeros_like(self.heads)
                targets = labels / np.float32(network.OUTPUT_DISCS)
                rate = pace * _ROW_RATE
                sgd_step(rows_of(boards), targets, rows, self.history, self.heads, gradient, rate)
                # The small terms keep the averages of a dead unit from becoming slow subnormals.
                mean += 0.1 * (gradient - mean) + 1e-20
                square += max(0.005, 1 / steps) * (gradient**2 - square) + 1e-20
                self.heads[:] -= pace * _HEAD_RATE * mean / (np.sqrt(square) + 1e-6)
        self.rows[:] = rows

    def quantised(
        self, spreads: NDArray[np.int16], gains: NDArray[np.float64] | None = None
    ) -> PatternNetwork:
        """The network to store, with each head's value multiplied by its gain."""
        unit, weight = 2**network.UNIT_BITS, 2**network.WEIGHT_BITS
        rows = np.clip(np.rint(unit * self.rows), -128, 127)

        starts = [network.SKIP, network.MATRIX, network.HIDDEN_BIASES, network.OUTPUT]
        biases, skip, matrix, hidden_biases, output, offset = np.split(
            self.heads, [*starts, network.OFFSET], axis=1
        )
        paired = matrix.reshape(-1, UNITS // 2, 2, HIDDEN).swapaxes(2, 3).reshape(matrix.shape)
        gain = 1 if gains is None else gains[:, None]
        parts = [
            unit * biases,
            weight * gain * skip,
            weight * paired,
            unit * hidden_biases,
            weight * gain * output,
            network.OUTPUT_DISCS * DISC * gain * offset,
        ]
        heads = np.clip(np.rint(np.hstack(parts)), -(2**15), 2**15 - 1)
        return PatternNetwork(rows.astype(np.int8), heads.astype(np.int16), spreads)


def rows_of(boards: Boards) -> NDArray[np.int32]:
    """The rows that each board adds up, (N, _FEATURE_COUNT)."""
    entries = np.empty((len(boards), _FEATURE_COUNT), np.int32)
    _fill_entries(FEATURE_ROWS[8].ctypes.data, boards, entries)
    return network.row_of_entry().take(entries, mode="clip")


def _batches(
    boards: Boards, labels: Floats, rng: np.random.Generator
) -> Iterator[tuple[Boards, Floats]]:
    """Boards (heads * n, 2) and labels (heads, n). Each ply is shuffled on its own."""
    games = labels.shape[1]
    order = np.stack([ply * games + rng.permutation(games) for ply in _PLIES])
    for first in range(0, games, _BOARDS_PER_HEAD):
        chosen = order[:, first : first + _BOARDS_PER_HEAD]
        yield boards.reshape(-1, 2).take(chosen.reshape(-1), axis=0), labels.take(chosen)


@kernel("void(int64, uint64[:, ::1], int32[:, ::1])")
def _fill_entries(rows: Int, boards: Boards, entries: NDArray[np.int32]) -> None:
    indices, access = new_indices(), new_access()
    for board in range(len(boards)):
        player, opponent = boards[board, 0], boards[board, 1]
        set_indices(rows, indices, player, opponent)
        moves, waiting = legal_moves(player, opponent, 8), legal_moves(opponent, player, 8)
        set_access(access, ~(player | opponent), moves, waiting)
        for lane in range(_PATTERNS):
            entries[board, lane] = _STARTS[lane] + indices[lane]
        for lane in range(_PATTERNS, _FEATURE_COUNT):
            entries[board, lane] = _STARTS[lane] + access[lane - _PATTERNS]


@kernel(void(FLOATS, FLOATS, float32, FLOATS, FLOATS), inline=True)
def _backward(
    head: Pointer, units: Pointer, target: np.float32, gradient: Pointer, unit_gradient: Pointer
) -> None:
    """Add up the squared error's gradients: the head's in `gradient`, and the units'."""
    active, hidden = _new_units(), _new_hidden()
    _add_hidden(hidden, advanced(head, network.HIDDEN_BIASES), _ONE)
    for unit in range(UNITS):
        active[unit] = max(units[unit], _ZERO)
    for unit in range(UNITS):
        _add_hidden(hidden, advanced(head, network.MATRIX + HIDDEN * unit), active[unit])
    for unit in range(HIDDEN):
        hidden[unit] = max(hidden[unit], _ZERO)
    value = _dot_hidden(hidden, advanced(head, network.OUTPUT)) + _dot_units(
        units, advanced(head, network.SKIP)
    )
    error = value + head[network.OFFSET] - target

    hidden_gradient = _new_hidden()
    for unit in range(HIDDEN):
        hidden_gradient[unit] = error * head[network.OUTPUT + unit] * np.float32(hidden[unit] > 0)
    for unit in range(UNITS):
        at = network.MATRIX + HIDDEN * unit
        unit_gradient[unit] = _dot_hidden(hidden_gradient, advanced(head, at)) * np.float32(
            units[unit] > 0
        )
        _add_hidden(advanced(gradient, at), hidden_gradient, active[unit])
    _add_units(unit_gradient, advanced(head, network.SKIP), error)
    gradient[network.OFFSET] += error
    _add_hidden(advanced(gradient, network.OUTPUT), hidden, error)
    _add_hidden(advanced(gradient, network.HIDDEN_BIASES), hidden_gradient, _ONE)
    _add_units(advanced(gradient, network.SKIP), units, error)
    _add_units(advanced(gradient, network.BIASES), unit_gradient, _ONE)


@kernel(void(int32[:, ::1], _MATRIX, _MATRIX, float32[::1], _MATRIX, _MATRIX, float32))
def sgd_step(
    picked: NDArray[np.int32],
    targets: NDArray[np.float32],
    rows: NDArray[np.float32],
    history: NDArray[np.float32],
    heads: NDArray[np.float32],
    gradients: NDArray[np.float32],
    rate: float,
) -> None:
    """Step the rows that each board picked, and add up the heads' gradients.

    `targets` is (heads, boards for each), and NaN where a game had ended.
    """
    first_row, address = pointer_to(rows), np.int64(rows.ctypes.data)
    for board in range(len(picked)):
        number, column = divmod(board, targets.shape[1])
        if np.isnan(targets[number, column]):
            continue
        head = advanced(pointer_to(heads), HEAD_SIZE * number)
        units, unit_gradient = _new_units(), _new_units()
        _add_units(units, advanced(head, network.BIASES), _ONE)
        following = min(board + 1, len(picked) - 1)
        for feature in range(_FEATURE_COUNT):
            for line in range(0, 4 * UNITS, 64):
                prefetch(address + 4 * UNITS * picked[following, feature] + line)
            _add_units(units, advanced(first_row, UNITS * picked[board, feature]), _ONE)

        gradient = advanced(pointer_to(gradients), HEAD_SIZE * number)
        _backward(head, units, targets[number, column], gradient, unit_gradient)
        size = _dot_units(unit_gradient, unit_gradient)
        for feature in range(_FEATURE_COUNT):
            row = np.uint32(picked[board, feature])
            history[row] += size
            _add_units(
                advanced(first_row, UNITS * row), unit_gradient, -rate / np.sqrt(history[row])
            )
