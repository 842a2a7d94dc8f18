"""The built-in source of games: the classic advice to beginners, one move deep, with noise.

It uses neither learned weights nor a square table, so retraining never changes a dataset, and a
policy trained on one has not met the evaluators that it is tested against. The arithmetic is in
integers, so every machine plays the same games.
"""

import numpy as np

from othello_env._compile.intrinsics import lowest_square, popcount, without_lowest
from othello_env._compile.jit import Bitboard, Int, kernel
from othello_env.game import rules
from othello_env.game.boards import Boards
from othello_env.game.regions import CORNERS, X_SQUARES, around
from othello_env.game.streams import Streams, random_below
from othello_env.play.players import Actions, Player, Turns

_NOISE = 16


class HeuristicPlayer(Player):
    """Takes corners, keeps away from empty ones, and leaves the other side few moves."""

    def choose(self, turns: Turns) -> Actions:
        actions = np.empty(len(turns), np.int64)
        _choose(turns.boards, turns.streams, actions, turns.size)
        return actions


@kernel("int64(uint64, uint64, int64)", inline=True)
def _value(player: Bitboard, opponent: Bitboard, size: Int) -> Int:
    empty = rules.empty_squares(player, opponent, size)
    exposed = player & around(empty & CORNERS[size], size)
    return (
        120 * popcount(player & CORNERS[size])
        + 6 * popcount(rules.legal_moves(player, opponent, size))
        - 3 * popcount(player & around(empty, size))
        - 15 * popcount(exposed)
        - 35 * popcount(exposed & X_SQUARES[size])
    )


@kernel("void(uint64[:, ::1], uint64[::1], int64[::1], int64)", inline=True)
def _choose_on(boards: Boards, streams: Streams, actions: Actions, size: Int) -> None:
    for i in range(len(boards)):
        moves = rules.legal_moves(boards[i, 0], boards[i, 1], size)
        actions[i], best = size * size, -(2**31)
        while moves:
            square = lowest_square(moves)
            opponent, player = rules.play(boards[i, 0], boards[i, 1], square, size)
            score = _value(player, opponent, size) - _value(opponent, player, size)
            score += random_below(streams, i, _NOISE)
            score -= 80 * popcount(rules.legal_moves(opponent, player, size) & CORNERS[size])
            if score > best:
                actions[i], best = square, score
            moves = without_lowest(moves)


@kernel("void(uint64[:, ::1], uint64[::1], int64[::1], int64)")
def _choose(boards: Boards, streams: Streams, actions: Actions, size: Int) -> None:
    if size == 8:  # a constant gives the usual board code of its own
        _choose_on(boards, streams, actions, 8)
    else:
        _choose_on(boards, streams, actions, size)
