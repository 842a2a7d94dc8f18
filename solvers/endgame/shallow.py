"""The tier between the last squares and the deep nodes: fastest first, with a private cache."""

import numpy as np
from numba import int64, uint64

from othello_env._compile.intrinsics import popcount, prefetch, words_at
from othello_env._compile.jit import Bitboard, Int, kernel
from othello_env.game.frame import final_score, legal_moves
from solvers.endgame.last_squares import last_five
from solvers.endgame.ranking import (
    MOST,
    OPPONENTS,
    PLAYERS,
    QUADRANTS,
    REPLIES,
    add_children,
    clear_ranks,
    new_children,
    rank_below,
)
from solvers.endgame.stability import ceiling_for_cut
from solvers.endgame.state import SOLVER, WORST, Solver

# The cache saves over a quarter of all nodes. An entry is a whole board and its two bounds.
CACHE_ENTRY_BYTES = 32
_PLAYER, _OPPONENT, _LOWER, _UPPER = range(4)
_PREFETCHED = 4  # children, as most nodes have no more; this saves 2% of the time


@kernel(int64(SOLVER, uint64, uint64), inline=True)
def _entry_of(solver: Solver, player: Bitboard, opponent: Bitboard) -> Int:
    """An entry's address, by a hash that is cheap enough to work out for every child."""
    mixed = player * np.uint64(0x9E3779B97F4A7C15) + opponent * np.uint64(0xC2B2AE3D27D4EB4F)
    return solver.cache + CACHE_ENTRY_BYTES * np.int64(mixed >> solver.cache_shift)


@kernel(int64(SOLVER, uint64, uint64, uint64, int64, int64, uint64))
def shallow(
    solver: Solver,
    player: Bitboard,
    opponent: Bitboard,
    moves: Bitboard,
    cut: Int,
    empties: Int,
    odd: Bitboard,
) -> Int:
    """Search from six to under DEEP empties. `odd` has the quadrants with an odd number."""
    # Step 1: stable discs, passes and the cache.
    solver.nodes += 1
    ceiling = ceiling_for_cut(solver.frame, player, opponent, cut, empties)
    if ceiling < cut:
        return ceiling
    if not moves:
        moves = legal_moves(solver.frame, opponent, player)
        if not moves:
            return final_score(solver.frame, player, opponent)
        return -shallow(solver, opponent, player, moves, -cut, empties, odd)
    entry = words_at(_entry_of(solver, player, opponent))
    lower, upper = np.int64(-64), np.int64(64)
    if entry[_PLAYER] == player and entry[_OPPONENT] == opponent:
        lower, upper = np.int64(entry[_LOWER]), np.int64(entry[_UPPER])
        if lower > cut or upper < cut:
            return lower if lower > cut else upper

    # Step 2: make and rank the children.
    children, count, made, top = new_children(), popcount(moves), 0, 0
    clear_ranks(children)
    while moves:
        node = player, opponent, moves, odd
        rank, moves, made = add_children(solver.frame, children, made, node)
        top = max(top, rank)
    if empties > 6:
        for each in range(_PREFETCHED):
            index = min(each, count - 1)
            prefetch(_entry_of(solver, children[PLAYERS + index], children[OPPONENTS + index]))

    # Step 3: search them, best first.
    best = WORST
    while True:
        index = top & MOST - 1
        next_player, next_opponent = children[PLAYERS + index], children[OPPONENTS + index]
        replies, left = children[REPLIES + index], odd ^ children[QUADRANTS + index]
        if empties > 6:
            score = shallow(solver, next_player, next_opponent, replies, -cut, empties - 1, left)
        else:
            score = last_five(solver, next_player, next_opponent, replies, -cut, left)
        best, count = max(best, -score), count - 1
        if best > cut or not count:
            break
        top = rank_below(children, top)

    entry[_PLAYER], entry[_OPPONENT] = player, opponent
    entry[_LOWER], entry[_UPPER] = (best, upper) if best > cut else (lower, best)
    return best
