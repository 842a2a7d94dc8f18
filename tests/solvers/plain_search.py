"""Minimax on the checked rules with nothing else, and positions on which to ask it."""

import numpy as np

from othello_env import Game, Position
from othello_env._compile.intrinsics import lowest_square, without_lowest
from othello_env._compile.jit import kernel
from othello_env.game.rules import final_score, legal_moves, play


@kernel("int64(uint64, uint64, int64, int64, int64)")
def _negamax(player, opponent, alpha, beta, size):
    moves = legal_moves(player, opponent, size)
    if not moves:
        if not legal_moves(opponent, player, size):
            return final_score(player, opponent, size)
        return -_negamax(opponent, player, -beta, -alpha, size)
    while moves and alpha < beta:
        next_player, next_opponent = play(player, opponent, lowest_square(moves), size)
        alpha = max(alpha, -_negamax(next_player, next_opponent, -beta, -alpha, size))
        moves = without_lowest(moves)
    return alpha


def plain_score(position):
    return _negamax(position.player, position.opponent, -64, 64, position.size)


def plain_move_scores(position):
    return {action: -plain_score(position.play(action)) for action in position.legal_moves()}


def scattered(seed, empties, size=8):
    """Discs strewn at random, mostly one side's: rich in passes, wipe-outs and early ends."""
    rng = np.random.default_rng([seed, empties])
    share = rng.choice([0.03, 0.1, 0.3, 0.5, 0.7, 0.9, 0.97])
    squares = np.where(rng.random(size * size) < share, "X", "O")
    squares[rng.choice(size * size, empties, replace=False)] = "-"
    return Position.parse("".join(squares) + " " + rng.choice(["X", "O"]))


def score_of_line(position, line):
    game = Game.from_moves(line, position)
    assert list(game.moves) == line
    return game.final.score * (-1) ** len(line)
