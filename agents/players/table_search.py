"""Alpha-beta search over a table of square weights."""

import numpy as np
from numpy.typing import NDArray

from agents.players.tables import (
    MAX_WEIGHT,
    RowSums,
    SquareWeights,
    TablePlayer,
    size_of,
    weight_of,
)
from othello_env._compile.intrinsics import bit, lowest_square, without_lowest
from othello_env._compile.jit import Bitboard, Int, kernel
from othello_env.game import rules
from othello_env.game.boards import Boards
from othello_env.game.streams import Streams, random_square
from othello_env.play.players import Actions, Turns

MAX_DEPTH = 12
_WIN = 128 * MAX_WEIGHT  # above any leaf
_INFINITE = 2 * _WIN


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
        _choose(turns.boards, turns.streams, sums, tiers, self._depth, actions, turns.size)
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
            mover, waiter = rules.play(player, opponent, square, size)
            floor = max(alpha, best)
            if depth == 1:
                value = -_leaf(sums, mover, waiter, size)
            else:
                value = -_search(sums, tiers, mover, waiter, depth - 1, -beta, -floor, size)
            if value >= beta:
                return value
            best = max(best, value)
            squares = without_lowest(squares)
    return best


@kernel("void(uint64[:, ::1], uint64[::1], int64[::1], uint64[::1], int64, int64[::1], int64)")
def _choose(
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
            mover, waiter = rules.play(boards[i, 0], boards[i, 1], square, size)
            # The window opens just below the best value, so that a tie is told from a worse move.
            value = -_search(sums, tiers, mover, waiter, depth - 1, -_INFINITE, 1 - best, size)
            if value > best:
                best, tied = value, rules.NO_SQUARES
            if value == best:
                tied |= bit(square)
            moves = without_lowest(moves)
        actions[i] = random_square(streams, i, tied, size)
