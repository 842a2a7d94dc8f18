"""The rules on bitboards. `player` is always the side to move. Kernels trust their input.

Each takes the board's size. A caller that passes a constant gets code for that size alone.
"""

import numpy as np

from othello_env._compile.intrinsics import bit, lowest_square, popcount, without_lowest
from othello_env._compile.jit import Bitboard, Int, kernel
from othello_env.game.regions import AREA
from othello_env.game.vector_rules import emit_flips, emit_legal_moves

NO_SQUARES = np.uint64(0)


@kernel("uint64(uint64, uint64, int64)", inline=True)
def empty_squares(player: Bitboard, opponent: Bitboard, size: Int) -> Bitboard:
    """The squares with no disc."""
    return AREA[np.uint64(size)] ^ (player | opponent)


@kernel("uint64(uint64, uint64, int64)", inline=True)
def legal_moves(player: Bitboard, opponent: Bitboard, size: Int) -> Bitboard:
    """The squares on which the player may place a disc."""
    return emit_legal_moves(player, opponent, size) & empty_squares(player, opponent, size)


@kernel("uint64(uint64, uint64, int64, int64)", inline=True)
def flips(player: Bitboard, opponent: Bitboard, square: Int, size: Int) -> Bitboard:
    """The discs flipped from an empty `square`; none if the move is illegal."""
    return emit_flips(player, opponent, square, size)


@kernel("UniTuple(uint64, 2)(uint64, uint64, int64, int64)", inline=True)
def play(player: Bitboard, opponent: Bitboard, action: Int, size: Int) -> tuple[Bitboard, Bitboard]:
    """The board after a legal action, the pass included, as the next mover sees it."""
    if action == size * size:
        return opponent, player
    flipped = emit_flips(player, opponent, action, size)
    return opponent ^ flipped, player | flipped | bit(action)


@kernel("boolean(uint64, uint64, int64)", inline=True)
def is_over(player: Bitboard, opponent: Bitboard, size: Int) -> bool:
    """Whether neither side can move."""
    return not legal_moves(player, opponent, size) and not legal_moves(opponent, player, size)


@kernel("boolean(uint64, uint64, int64, int64)", inline=True)
def is_legal(player: Bitboard, opponent: Bitboard, action: Int, size: Int) -> bool:
    """Whether any integer is a legal action. Nothing is legal in a finished game."""
    moves = legal_moves(player, opponent, size)
    if action == size * size:
        return not moves and bool(legal_moves(opponent, player, size))
    return 0 <= action < size * size and bool(moves & bit(action))


@kernel("int64(uint64, uint64, int64)", inline=True)
def final_score(player: Bitboard, opponent: Bitboard, size: Int) -> Int:
    """The player's margin in a finished game, with the empty squares going to the winner."""
    own, other = popcount(player), popcount(opponent)
    if own > other:
        return size * size - 2 * other
    return 2 * own - size * size if own < other else 0


@kernel("int64(uint64, uint64, int64, int64)")
def perft(player: Bitboard, opponent: Bitboard, depth: Int, size: Int) -> Int:
    """The leaves `depth` plies down; a pass is a ply and a finished game a leaf."""
    if depth == 0:
        return 1
    moves = legal_moves(player, opponent, size)
    if not moves:
        going = legal_moves(opponent, player, size)
        return perft(opponent, player, depth - 1, size) if going else 1
    if depth == 1:
        return popcount(moves)
    leaves = 0
    while moves:
        next_player, next_opponent = play(player, opponent, lowest_square(moves), size)
        leaves += perft(next_player, next_opponent, depth - 1, size)
        moves = without_lowest(moves)
    return leaves
