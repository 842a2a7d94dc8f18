"""The rules on bitboards. `player` is always the side to move. Kernels trust their input."""

import numpy as np

from othello_env.game.intrinsics import bit, lowest_square, popcount, without_lowest
from othello_env.game.jit import Bitboard, Int, kernel
from othello_env.game.squares import PASS
from othello_env.game.vector_rules import emit_flips, emit_legal_moves

NO_SQUARES = np.uint64(0)
CORNERS = np.uint64(0x8100000000000081)


@kernel("uint64(uint64, uint64)", inline=True)
def legal_moves(player: Bitboard, opponent: Bitboard) -> Bitboard:
    """The squares on which the player may place a disc."""
    return emit_legal_moves(player, opponent)


@kernel("uint64(uint64, uint64, int64)", inline=True)
def flips(player: Bitboard, opponent: Bitboard, square: Int) -> Bitboard:
    """The discs flipped from an empty `square`; none if the move is illegal."""
    return emit_flips(player, opponent, square)


@kernel("UniTuple(uint64, 2)(uint64, uint64, int64)", inline=True)
def play(player: Bitboard, opponent: Bitboard, action: Int) -> tuple[Bitboard, Bitboard]:
    """The board after a legal action, the pass included, as the next mover sees it."""
    if action == PASS:
        return opponent, player
    flipped = emit_flips(player, opponent, action)
    return opponent ^ flipped, player | flipped | bit(action)


@kernel("boolean(uint64, uint64)", inline=True)
def is_over(player: Bitboard, opponent: Bitboard) -> bool:
    """Whether neither side can move."""
    return not emit_legal_moves(player, opponent) and not emit_legal_moves(opponent, player)


@kernel("boolean(uint64, uint64, int64)", inline=True)
def is_legal(player: Bitboard, opponent: Bitboard, action: Int) -> bool:
    """Whether any integer is a legal action. Nothing is legal in a finished game."""
    moves = emit_legal_moves(player, opponent)
    if action == PASS:
        return not moves and bool(emit_legal_moves(opponent, player))
    return 0 <= action < PASS and bool(moves & bit(action))


@kernel("int64(uint64, uint64)", inline=True)
def final_score(player: Bitboard, opponent: Bitboard) -> Int:
    """The player's margin in a finished game, with the empty squares going to the winner."""
    own, other = popcount(player), popcount(opponent)
    if own > other:
        return 64 - 2 * other
    return 2 * own - 64 if own < other else 0


@kernel("int64(uint64, uint64, int64)")
def perft(player: Bitboard, opponent: Bitboard, depth: Int) -> Int:
    """The leaves `depth` plies down; a pass is a ply and a finished game a leaf."""
    if depth == 0:
        return 1
    moves = emit_legal_moves(player, opponent)
    if not moves:
        return perft(opponent, player, depth - 1) if emit_legal_moves(opponent, player) else 1
    if depth == 1:
        return popcount(moves)
    leaves = 0
    while moves:
        mover, waiter = play(player, opponent, lowest_square(moves))
        leaves += perft(mover, waiter, depth - 1)
        moves = without_lowest(moves)
    return leaves
