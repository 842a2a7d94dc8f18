"""The depth-limited search of many boards, which never calls the solver."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from othello_env.errors import require_int
from othello_env.game.batch import as_batch
from othello_env.game.boards import BoardsLike
from othello_env.game.frame import ACTION_AT, BITS, framed
from othello_env.game.jit import prepare
from othello_env.game.squares import ACTIONS
from othello_env.work.stopping import supervise
from solvers.midgame.entry import search_boards
from solvers.midgame.team import CONFIDENCE, Team, table_bits_for
from solvers.patterns.weights import Weights, require_weights

MAX_DEPTH = 60


@dataclass(frozen=True)
class Estimates:
    """What a depth-limited search thinks of N boards. None of it is exact."""

    scores: NDArray[np.float32]  # (N,), in discs for the mover
    moves: NDArray[np.int8]  # (N,), -1 where the game is over or the depth is 0
    move_scores: NDArray[np.float32] | None  # (N, actions), NaN where illegal
    nodes: int
    nodes_each: NDArray[np.int64]  # (N,)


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
    scores, moves = np.zeros(len(batch), np.float32), np.empty(len(batch), np.int8)
    move_scores = np.full((len(batch) if all_moves else 0, ACTIONS), np.nan, np.float32)

    nodes = np.zeros(len(batch), np.int64)
    table_bits = table_bits_for(depth, seconds)
    team = Team(1, table_bits, weights, confidence)

    def run() -> None:
        search_boards(team.searchers, bits, depth, table_bits, scores, moves, move_scores, nodes)

    prepare(search_boards)
    if seconds is None and len(batch) * 3**depth < 100_000:
        run()
    else:
        supervise([run], team.stop, timeout=seconds)
    by_action = move_scores.take(BITS[size], axis=1) if all_moves else None
    actions = ACTION_AT[size][moves].astype(np.int8)
    return Estimates(scores, actions, by_action, team.nodes, nodes)
