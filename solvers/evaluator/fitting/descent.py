"""Fitting the network by stochastic gradient descent, in floating point.

A board touches 60 rows of 170,000, so the rows take an AdaGrad step after every board, while they
are in the cache. The heads take an Adam step after each batch. It needs no torch, which is an
extra.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from othello_env._compile.memory import aligned_zeros
from othello_env._runtime.threads import raise_if_cancelled
from othello_env.game.boards import Boards
from solvers.evaluator import network
from solvers.evaluator.fitting.games import plies_of
from solvers.evaluator.fitting.gradients import FEATURE_COUNT, descend, fill_entries
from solvers.evaluator.network import EMPTIES, HEAD_SIZE, HIDDEN, UNITS, Network
from solvers.evaluator.shapes import DISC

Floats = NDArray[np.float32]

_PLIES = plies_of(8) - np.array(EMPTIES)
_BOARDS_A_HEAD = 64
# Against a rate of 0.1 with a history of 1, these lower the error by 1%; 1 and 100 gain less.
_ROW_RATE, _FIRST_HISTORY = 0.3, 10.0
_HEAD_RATE = 1.5e-3
_WARMING_STEPS = 50


@dataclass(frozen=True)
class Learner:
    """A network under training. The heads have the stored layout, but a matrix (unit, hidden)."""

    rows: Floats
    history: Floats  # for each row, the sum of its squared gradients
    heads: Floats

    @classmethod
    def untrained(cls, rng: np.random.Generator) -> "Learner":
        """Random, with all heads alike, so that they ask the same of the rows."""
        head = np.zeros(HEAD_SIZE, np.float32)
        head[network.SKIP : network.HIDDEN_BIASES] = rng.normal(
            0, UNITS**-0.5, UNITS * (1 + HIDDEN)
        )
        head[network.OUTPUT : network.OFFSET] = rng.normal(0, 0.5 * HIDDEN**-0.5, HIDDEN)
        rows = rng.normal(0, 0.003, (network.row_count(), UNITS)).astype(np.float32)
        history = np.full(len(rows), _FIRST_HISTORY, np.float32)
        return cls(rows, history, np.tile(head, (len(EMPTIES), 1)))

    def learn(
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
                descend(rows_of(boards), targets, rows, self.history, self.heads, gradient, rate)
                # The small terms keep the averages of a dead unit from becoming slow subnormals.
                mean += 0.1 * (gradient - mean) + 1e-20
                square += max(0.005, 1 / steps) * (gradient**2 - square) + 1e-20
                self.heads[:] -= pace * _HEAD_RATE * mean / (np.sqrt(square) + 1e-6)
        self.rows[:] = rows

    def quantised(
        self, spreads: NDArray[np.int16], gains: NDArray[np.float64] | None = None
    ) -> Network:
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
        return Network(rows.astype(np.int8), heads.astype(np.int16), spreads)


def rows_of(boards: Boards) -> NDArray[np.int32]:
    """The rows that each board adds up, (N, FEATURE_COUNT)."""
    entries = np.empty((len(boards), FEATURE_COUNT), np.int32)
    fill_entries(boards, entries)
    return network.row_of_entry().take(entries, mode="clip")


def _batches(
    boards: Boards, labels: Floats, rng: np.random.Generator
) -> Iterable[tuple[Boards, Floats]]:
    """Boards (heads * n, 2) and labels (heads, n). Each ply is shuffled on its own."""
    games = labels.shape[1]
    order = np.stack([ply * games + rng.permutation(games) for ply in _PLIES])
    for first in range(0, games, _BOARDS_A_HEAD):
        chosen = order[:, first : first + _BOARDS_A_HEAD]
        yield boards.reshape(-1, 2).take(chosen.reshape(-1), axis=0), labels.take(chosen)
