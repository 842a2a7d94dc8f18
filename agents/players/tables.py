"""Players that give each square a fixed weight.

The three tables are those of Niwakoma's comparison of Othello algorithms
(オセロのアルゴリズム比較 Part5). Weights are integers, so that ties are exact. The study is of 8x8
alone; on a smaller board we take each table's corner quarter of that size.
"""

import math
from collections.abc import Iterable
from decimal import Decimal
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from othello_env._compile.intrinsics import bit, lowest_square, without_lowest
from othello_env._compile.jit import Bitboard, Int, kernel
from othello_env.errors import InputError
from othello_env.game import rules
from othello_env.game.boards import Boards
from othello_env.game.squares import MOVE_TEXTS, SIZES
from othello_env.game.streams import Streams, random_square
from othello_env.play.players import Actions, Player, Turns

SquareWeights: TypeAlias = NDArray[np.int64]  # (size * size,), from a1
RowSums: TypeAlias = NDArray[np.int64]  # (8 * 256,), the weight of each subset of each byte

# No weight is larger, so a whole board of them stays far inside an int64.
MAX_WEIGHT = 10**15
_LOWEST = -128 * MAX_WEIGHT


def _mirrored(*quarter: ArrayLike) -> SquareWeights:
    """A whole table from the rows of its top left quarter."""
    return np.pad(np.array(quarter, np.int64), (0, len(quarter)), mode="symmetric").reshape(-1)


TABLES = {
    "greedy": np.ones(64, np.int64),
    "evaluation1": _mirrored((120, -20, 20, 5), (-20, -40, -5, -5), (20, -5, 15, 3), (5, -5, 3, 3)),
    "evaluation2": _mirrored(
        (30, -12, 0, -1), (-12, -15, -3, -3), (0, -3, 0, -1), (-1, -3, -1, -1)
    ),
    "evaluation3": _mirrored((45, -11, 4, -1), (-11, -16, -1, -3), (4, -1, 2, -1), (-1, -3, -1, 0)),
}


def built_in(name: str, size: int) -> SquareWeights:
    """One of `TABLES` for a board of any size."""
    return _mirrored(*TABLES[name].reshape(8, 8)[: size // 2, : size // 2])


def size_of(weights: SquareWeights) -> int:
    return math.isqrt(len(weights))


def scaled(numbers: Iterable[Decimal]) -> SquareWeights:
    """Only the ratios matter, so the largest weight is given all the digits that fit."""
    numbers = list(numbers)
    shift = Decimal(MAX_WEIGHT).adjusted() - 1 - max(map(abs, numbers)).adjusted()
    return np.array([round(number.scaleb(shift)) for number in numbers], np.int64)


def as_table(table: ArrayLike) -> SquareWeights:
    """A user's square array of weights, with row 1 on top."""
    try:
        array = np.asarray(table)
    except ValueError:
        raise InputError("the rows of a table of weights must be of one length") from None
    if array.shape not in [(size, size) for size in SIZES] or array.dtype.kind not in "iuf":
        raise InputError(
            "a table of weights must be numbers of shape (8, 8), (6, 6) or (4, 4), "
            f"not {array.dtype} of shape {array.shape}"
        )
    for square in np.flatnonzero(~np.isfinite(array))[:1]:
        value = "NaN" if np.isnan(array.flat[square]) else "infinite"
        raise InputError(f"the table's weight for {MOVE_TEXTS[len(array)][square]} is {value}")
    # As it would be printed, so that ties fall as they do in a file of the same numbers.
    return scaled(Decimal(str(weight)) for weight in array.flat)


def row_sums(weights: SquareWeights) -> RowSums:
    """A table in the form that `weight_of` reads."""
    subsets = np.arange(256) >> np.arange(8)[:, None] & 1
    sums: RowSums = (np.pad(weights, (0, 64 - len(weights))).reshape(8, 8) @ subsets).reshape(-1)
    return sums


class TablePlayer(Player):
    """The study's rule: the most weight on the square and the discs it flips; ties at random.

    It has one table for each size that it plays on.
    """

    def __init__(self, *tables: SquareWeights) -> None:
        self._sums = {size_of(table): row_sums(table) for table in tables}
        self.sizes = tuple(self._sums)

    def choose(self, turns: Turns) -> Actions:
        actions = np.empty(len(turns), np.int64)
        _choose_heaviest(turns.boards, turns.streams, self._sums[turns.size], actions, turns.size)
        return actions

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "sizes" not in state:  # The first release's arrays were those of 8x8.
            arrays = {key: {8: state[key]} for key in state if isinstance(state[key], np.ndarray)}
            state = {**state, **arrays, "sizes": (8,)}
        vars(self).update(state)


@kernel("int64(int64[::1], uint64)", inline=True)
def weight_of(sums: RowSums, discs: Bitboard) -> Int:
    """The summed weight of a bitboard's squares.

    Eight look-ups beat a loop over the discs, whose length the processor cannot predict.
    """
    total = 0
    for row in range(8):
        total += sums[np.uint64(256 * row) + (discs >> 8 * row & np.uint64(255))]
    return total


@kernel("void(uint64[:, ::1], uint64[::1], int64[::1], int64[::1], int64)", inline=True)
def _choose_each(
    boards: Boards, streams: Streams, sums: RowSums, actions: Actions, size: Int
) -> None:
    for i in range(len(boards)):
        player, opponent = boards[i, 0], boards[i, 1]
        moves = rules.legal_moves(player, opponent, size)
        best, tied = _LOWEST, rules.NO_SQUARES
        while moves:
            square = lowest_square(moves)
            worth = weight_of(sums, bit(square) | rules.flips(player, opponent, square, size))
            tied = tied * np.uint64(worth <= best) | bit(square) * np.uint64(worth >= best)
            best = max(best, worth)
            moves = without_lowest(moves)
        actions[i] = random_square(streams, i, tied, size)


@kernel("void(uint64[:, ::1], uint64[::1], int64[::1], int64[::1], int64)")
def _choose_heaviest(
    boards: Boards, streams: Streams, sums: RowSums, actions: Actions, size: Int
) -> None:
    if size == 8:  # as a constant, it folds away
        _choose_each(boards, streams, sums, actions, 8)
    else:
        _choose_each(boards, streams, sums, actions, size)
