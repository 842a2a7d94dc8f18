"""Players that give each square a fixed weight, alone or with alpha-beta search.

The three tables are those of Niwakoma's comparison of Othello algorithms
(オセロのアルゴリズム比較 Part5). Weights are integers, so that ties are exact. The study is of 8x8
alone; on a smaller board we take each table's corner quarter of that size.
"""

import math
from collections.abc import Iterable
from decimal import Decimal
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from othello_env._compile.intrinsics import bit, lowest_square, without_lowest
from othello_env._compile.jit import Bitboard, Int, kernel
from othello_env.errors import InputError
from othello_env.game import rules
from othello_env.game.boards import Boards
from othello_env.game.squares import MOVE_TEXTS, SIZES
from othello_env.game.streams import Streams, random_square
from othello_env.play.players import Actions, Player, Turns, practice_turn

SquareWeights: TypeAlias = NDArray[np.int64]  # (size * size,), from a1
RowSums: TypeAlias = NDArray[np.int64]  # (8 * 256,), the weight of each subset of each byte

# No weight is larger, so a whole board of them stays far inside an int64.
MAX_WEIGHT = 10**15
MAX_DEPTH = 12
_WIN = 128 * MAX_WEIGHT  # above any leaf
_INFINITE = 2 * _WIN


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
    if not np.isfinite(array).all():
        square = int(np.isfinite(array).argmin())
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

    def prepare(self, size: int) -> None:
        self.choose(practice_turn(size))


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
        best, tied = -_INFINITE, rules.NO_SQUARES
        while moves:
            square = lowest_square(moves)
            value = weight_of(sums, bit(square) | rules.flips(player, opponent, square, size))
            tied = tied * np.uint64(value <= best) | bit(square) * np.uint64(value >= best)
            best = max(best, value)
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


class TableSearchPlayer(TablePlayer):
    """Looks `depth` plies ahead, a pass being a ply, and breaks ties at random.

    A leaf is worth the mover's weights less the other side's. A won game outranks every leaf and
    a lost one ranks below them all, each by its margin; a draw is worth 0.
    """

    def __init__(self, depth: int, *tables: SquareWeights) -> None:
        super().__init__(*tables)
        self._depth = depth
        self._tiers = {size_of(table): _tiers(table) for table in tables}

    def choose(self, turns: Turns) -> Actions:
        actions = np.empty(len(turns), np.int64)
        sums, tiers = self._sums[turns.size], self._tiers[turns.size]
        boards, size = turns.boards, turns.size
        _choose_by_search(boards, turns.streams, sums, tiers, self._depth, actions, size)
        return actions


def _tiers(weights: SquareWeights) -> NDArray[np.uint64]:
    """Four bitboards, from the heaviest squares to the lightest: the order in which to search."""
    ranked = np.argsort(-weights, kind="stable").astype(np.uint64)
    tiers = np.split(ranked, [4, 7 * len(ranked) // 16, 13 * len(ranked) // 16])
    return np.array([(np.uint64(1) << tier).sum() for tier in tiers], np.uint64)


@kernel("int64(int64[::1], uint64, uint64, int64)", inline=True)
def _leaf(sums: RowSums, player: Bitboard, opponent: Bitboard, size: Int) -> Int:
    if rules.is_over(player, opponent, size):
        margin = rules.final_score(player, opponent, size)
        return margin + _WIN * np.sign(margin)
    return weight_of(sums, player) - weight_of(sums, opponent)


@kernel("int64(int64[::1], uint64[::1], uint64, uint64, int64, int64, int64, int64)")
def _search(
    sums: RowSums,
    tiers: NDArray[np.uint64],
    player: Bitboard,
    opponent: Bitboard,
    depth: Int,
    alpha: Int,
    beta: Int,
    size: Int,
) -> Int:
    """The fail-soft value of a board for its mover."""
    moves = rules.legal_moves(player, opponent, size)
    if depth == 0 or (not moves and not rules.legal_moves(opponent, player, size)):
        return _leaf(sums, player, opponent, size)
    if not moves:
        return -_search(sums, tiers, opponent, player, depth - 1, -beta, -alpha, size)
    best = -_INFINITE
    for tier in range(len(tiers)):
        squares = moves & tiers[tier]
        while squares:
            square = lowest_square(squares)
            after = rules.play(player, opponent, square, size)
            floor = max(alpha, best)
            if depth == 1:
                value = -_leaf(sums, after[0], after[1], size)
            else:
                value = -_search(sums, tiers, after[0], after[1], depth - 1, -beta, -floor, size)
            if value >= beta:
                return value
            best = max(best, value)
            squares = without_lowest(squares)
    return best


@kernel("void(uint64[:, ::1], uint64[::1], int64[::1], uint64[::1], int64, int64[::1], int64)")
def _choose_by_search(
    boards: Boards,
    streams: Streams,
    sums: RowSums,
    tiers: NDArray[np.uint64],
    depth: Int,
    actions: Actions,
    size: Int,
) -> None:
    for i in range(len(boards)):
        moves = rules.legal_moves(boards[i, 0], boards[i, 1], size)
        best, tied = -_INFINITE, rules.NO_SQUARES
        while moves:
            square = lowest_square(moves)
            after = rules.play(boards[i, 0], boards[i, 1], square, size)
            # The window opens just below the best value, so that a tie is told from a worse move.
            value = -_search(sums, tiers, after[0], after[1], depth - 1, -_INFINITE, 1 - best, size)
            if value > best:
                best, tied = value, rules.NO_SQUARES
            if value == best:
                tied |= bit(square)
            moves = without_lowest(moves)
        actions[i] = random_square(streams, i, tied, size)
