"""The depth-limited search for Python callers."""

from dataclasses import dataclass

import numpy as np
from numba import float32, int8, int64, uint64, void
from numpy.typing import NDArray

from othello_env.errors import require_int
from othello_env.game.batch import as_batch
from othello_env.game.boards import Boards, BoardsLike
from othello_env.game.frame import ACTION_AT, BITS, framed, is_among, is_over, legal_moves, play
from othello_env.game.jit import Int, kernel, prepare
from othello_env.game.squares import ACTIONS
from othello_env.work.stopping import new_stop_flag, supervise
from solvers.midgame.search import deepen
from solvers.midgame.state import (
    ENTRY_BYTES,
    SEARCHER,
    SEARCHER_FIELDS,
    Searcher,
    equip,
    is_stopped,
    start_afresh,
)
from solvers.patterns.alignment import aligned_zeros
from solvers.patterns.evaluator import DISC
from solvers.patterns.weights import Weights, require_weights

MAX_DEPTH = 60
CONFIDENCE = 120


@dataclass(frozen=True)
class Estimates:
    """What a depth-limited search thinks of N boards. None of it is exact."""

    scores: NDArray[np.float32]  # (N,), in discs for the mover
    moves: NDArray[np.int8]  # (N,), -1 where the game is over or the depth is 0
    move_scores: NDArray[np.float32] | None  # (N, actions), NaN where illegal
    nodes: int


def estimate_batch(
    boards: BoardsLike,
    depth: int,
    all_moves: bool = False,
    *,
    seconds: float | None = None,
    confidence: int = CONFIDENCE,
    weights: Weights | None = None,
    size: int | None = None,
) -> Estimates:
    """Search each board to `depth`, each independently of the others.

    Once `seconds` have passed, the deepest finished searches stand. `confidence` is ProbCut's
    margin in hundredths of a standard deviation, and 0 turns ProbCut off.
    """
    batch = as_batch(boards, size)
    bits, size = framed(batch), batch.size
    depth = require_int("depth", depth, 1 if all_moves else 0, MAX_DEPTH)
    weights = require_weights(weights, size)
    scores, moves = np.empty(len(batch), np.float32), np.empty(len(batch), np.int8)
    move_scores = np.full((len(batch) if all_moves else 0, ACTIONS), np.nan, np.float32)

    table_bits = min(depth + 5, 20)
    if seconds is not None:
        table_bits = min(table_bits, 4 + int(1e5 * min(seconds, 60)).bit_length())
    searchers, stop = np.zeros(1, SEARCHER_FIELDS), new_stop_flag()
    table = aligned_zeros(ENTRY_BYTES << table_bits)
    equip(searchers[0], weights, stop, table)
    searchers["confidence"] = confidence

    def run() -> None:
        _estimate(searchers, bits, depth, table_bits, scores, moves, move_scores)

    prepare(_estimate)
    if seconds is None and len(batch) * 3**depth < 100_000:
        run()
    else:
        supervise([run], stop, timeout=seconds)
    by_action = move_scores.take(BITS[size], axis=1) if all_moves else None
    actions = ACTION_AT[size][moves].astype(np.int8)
    return Estimates(scores, actions, by_action, int(searchers["nodes"][0]))


@kernel(void(SEARCHER[::1], uint64[:, ::1], int64, int64, float32[::1], int8[::1], float32[:, ::1]))
def _estimate(
    searchers: Searcher,
    boards: Boards,
    depth: Int,
    table_bits: Int,
    scores: NDArray[np.float32],
    moves: NDArray[np.int8],
    move_scores: NDArray[np.float32],
) -> None:
    searcher = searchers[0]
    for row in range(len(boards)):
        player, opponent = boards[row, 0], boards[row, 1]
        if not is_stopped(searcher):
            start_afresh(searcher, table_bits)
        going = not is_over(searcher.frame, player, opponent)
        if len(move_scores) and going:
            legal = legal_moves(searcher.frame, player, opponent)
            best, best_move = -65 * DISC, -1
            for action in range(ACTIONS):
                if is_among(legal, action):
                    mover, waiter = play(player, opponent, action)
                    value = -deepen(searcher, mover, waiter, depth - 1)[0]
                    move_scores[row, action] = value / DISC
                    if value > best:
                        best, best_move = value, action
        else:
            best, best_move = deepen(searcher, player, opponent, depth)
        scores[row] = best / DISC
        moves[row] = best_move if depth and going else -1
