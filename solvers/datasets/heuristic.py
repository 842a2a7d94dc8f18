"""The built-in source of games: the classic advice to beginners, one move deep, with noise.

It uses neither learned weights nor a square table, so retraining never changes a dataset, and a
policy trained on one has not met the evaluators that it is tested against. The arithmetic is in
integers, so every machine plays the same games.
"""

import numpy as np

from othello_env.game import rules
from othello_env.game.boards import Boards
from othello_env.game.intrinsics import lowest_square, popcount, without_lowest
from othello_env.game.jit import Bitboard, Int, kernel
from othello_env.game.regions import CORNERS, X_SQUARES, around
from othello_env.game.squares import PASS
from othello_env.game.streams import Streams, random_below
from othello_env.play.players import Actions, Player, Turns

_NOISE = 16


class HeuristicPlayer(Player):
    """Takes corners, keeps away from empty ones, and leaves the other side few moves."""

    def choose(self, turns: Turns) -> Actions:
        actions = np.empty(len(turns), np.int64)
        _choose(turns.boards, turns.streams, actions)
        return actions


@kernel("int64(uint64, uint64)", inline=True)
def _assets(own: Bitboard, other: Bitboard) -> Int:
    empty = ~(own | other)
    exposed = own & around(empty & CORNERS[8], 8)
    return (
        120 * popcount(own & CORNERS[8])
        + 6 * popcount(rules.legal_moves(own, other, 8))
        - 3 * popcount(own & around(empty, 8))
        - 15 * popcount(exposed)
        - 35 * popcount(exposed & X_SQUARES[8])
    )


@kernel("void(uint64[:, ::1], uint64[::1], int64[::1])")
def _choose(boards: Boards, streams: Streams, actions: Actions) -> None:
    for i in range(len(boards)):
        moves = rules.legal_moves(boards[i, 0], boards[i, 1], 8)
        actions[i], best = PASS, -(2**31)
        while moves:
            square = lowest_square(moves)
            other, own = rules.play(boards[i, 0], boards[i, 1], square, 8)
            worth = _assets(own, other) - _assets(other, own) + random_below(streams, i, _NOISE)
            worth -= 80 * popcount(rules.legal_moves(other, own, 8) & CORNERS[8])
            if worth > best:
                actions[i], best = square, worth
            moves = without_lowest(moves)
