"""The one kernel through which Python enters the depth-limited search."""

import numpy as np
from numba import boolean, float32, int8, int64, uint64
from numpy.typing import NDArray

from othello_env._compile.intrinsics import WORDS, stack_buffer
from othello_env._compile.jit import Bitboard, Int, Pointer, kernel
from othello_env.game.boards import Boards
from othello_env.game.frame import count_empties, is_among, is_over, legal_moves, play
from othello_env.game.squares import ACTIONS, PASS
from solvers.evaluator.value import DISC
from solvers.midgame.search import aspire, first_depth
from solvers.midgame.state import (
    INFINITE,
    SEARCHER,
    Searcher,
    board_hash,
    clear_table,
    is_stopped,
    probe,
)

# In place of the table's bits: search to one depth only, from what the last call left.
ONE_STEP = -1

_new_values = stack_buffer(uint64, ACTIONS)


@kernel(boolean(SEARCHER, int64), inline=True)
def _was_cut_short(searcher: Searcher, depth: Int) -> bool:
    """Two plies are never stopped, so there is always an answer."""
    return bool(depth > 2 and is_stopped(searcher))


@kernel(boolean(SEARCHER, WORDS, uint64, uint64, int64, float32[::1]), pasted=True)
def _score_moves(
    searcher: Searcher,
    values: Pointer,
    player: Bitboard,
    opponent: Bitboard,
    depth: Int,
    move_scores: NDArray[np.float32],
) -> bool:
    """Bring every move's score to `depth`, or if stopped none of them."""
    legal = legal_moves(searcher.frame, player, opponent)
    for move in range(ACTIONS):
        if is_among(legal, move):
            next_player, next_opponent = play(player, opponent, move)
            last = 0 if np.isnan(move_scores[move]) else np.int64(move_scores[move] * DISC)
            values[move] = -aspire(
                searcher, next_player, next_opponent, depth - (move != PASS), -last
            )
    if _was_cut_short(searcher, depth - (legal != 0)):
        return False
    best: Int = -INFINITE
    for move in range(ACTIONS):
        if is_among(legal, move):
            move_scores[move] = np.int64(values[move]) / DISC
            if np.int64(values[move]) > best:
                best, searcher.best_move = np.int64(values[move]), move
    return True


@kernel(
    int64(
        SEARCHER[::1],
        uint64[:, ::1],
        int64,
        int64,
        float32[::1],
        int8[::1],
        float32[:, ::1],
        int64[::1],
    )
)
def search_boards(
    searchers: Searcher,
    boards: Boards,
    depth: Int,
    table_bits: Int,
    scores: NDArray[np.float32],
    moves: NDArray[np.int8],
    move_scores: NDArray[np.float32],
    nodes: NDArray[np.int64],
) -> Int:
    """Deepen each board, with all its moves together if `move_scores` has rows.

    Boards and moves are in the frame. The arrays keep the deepest finished search, and `scores`
    starts at zero. Returns how many boards were stopped short of `depth`.
    """
    searcher, values, unfinished = searchers[0], _new_values(), 0
    for row in range(len(boards)):
        player, opponent = boards[row, 0], boards[row, 1]
        before = searcher.nodes
        going = not is_over(searcher.frame, player, opponent)
        must_pass = not legal_moves(searcher.frame, player, opponent)
        each_move = len(move_scores) > 0 and going
        first = last = min(depth, count_empties(searcher.frame, player, opponent))
        if table_bits != ONE_STEP:
            first = first_depth(last - 1) + 1 if each_move and not must_pass else first_depth(last)
            if not is_stopped(searcher):
                clear_table(searcher, table_bits)
        for reach in range(first, last + 1, 2):
            if each_move:
                if not _score_moves(searcher, values, player, opponent, reach, move_scores[row]):
                    unfinished += 1
                    break
                scores[row] = move_scores[row, searcher.best_move]
            else:
                value = aspire(searcher, player, opponent, reach, np.int64(scores[row] * DISC))
                if _was_cut_short(searcher, reach):
                    unfinished += 1
                    break
                scores[row] = value / DISC
            moves[row] = -1 if not (depth and going) else PASS if must_pass else searcher.best_move
        nodes[row] = searcher.nodes - before
    return unfinished


@kernel(int64(SEARCHER[::1], uint64, uint64))
def table_move(searchers: Searcher, player: Bitboard, opponent: Bitboard) -> Int:
    """The table's move for a board, or the pass if it has none."""
    return probe(searchers[0], board_hash(player, opponent), 0)[2]
