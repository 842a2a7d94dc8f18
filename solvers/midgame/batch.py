"""The depth-limited search as Python calls it. It never calls the solver."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from othello_env._compile.jit import prepare
from othello_env._compile.memory import aligned_zeros
from othello_env._runtime.threads import new_stop_flag, supervise
from othello_env.errors import require_int
from othello_env.game.batch import as_batch
from othello_env.game.boards import BoardsLike
from othello_env.game.frame import ACTION_AT, BITS, framed
from othello_env.game.squares import ACTIONS
from solvers.evaluator.weights import Weights, require_weights
from solvers.midgame.entry import search_boards
from solvers.midgame.state import ENTRY_BYTES, SEARCHER_FIELDS, equip
from solvers.midgame.table import CLAIMS_BYTES

# ProbCut's margin, in hundredths of a standard deviation.
CONFIDENCE = 120
_MOST_TABLE_BITS = 20
_ENTRIES_A_SECOND, _NODES_AN_ENTRY = 1.6e6, 8


def table_bits_for(depth: int, seconds: float | None = None, nodes: int | None = None) -> int:
    """The bits of as large a table as a search within all these limits can use."""
    by_time = 2**depth * 32 if seconds is None else _ENTRIES_A_SECOND * min(seconds, 60)
    by_nodes = 2**depth * 32 if nodes is None else nodes // _NODES_AN_ENTRY
    return min(depth + 5, _MOST_TABLE_BITS, int(min(by_time, by_nodes)).bit_length())


class Team:
    """A searcher for each thread, all on one table and one stop flag."""

    def __init__(
        self, threads: int, table_bits: int, weights: Weights, confidence: int = CONFIDENCE
    ) -> None:
        self.searchers, self.stop = np.zeros(threads, SEARCHER_FIELDS), new_stop_flag()
        self._weights, self._table = weights, aligned_zeros(ENTRY_BYTES << table_bits)
        for searcher in self.searchers:
            equip(searcher, weights, self.stop, self._table)
        self.searchers["table_mask"] = (1 << table_bits) - 1
        self.searchers["confidence"] = confidence
        if threads > 1:
            self._claims = aligned_zeros(CLAIMS_BYTES)
            self.searchers["claims"] = self._claims.ctypes.data

    @property
    def nodes(self) -> int:
        """The nodes that the team has visited so far."""
        return int(self.searchers["nodes"].sum())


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
