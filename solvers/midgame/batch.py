"""The depth-limited search as Python calls it. It never calls the solver."""

import numpy as np

from othello_env._compile.intrinsics import aligned_zeros
from othello_env._compile.jit import prepare
from othello_env._runtime.threads import new_stop_flag, supervise
from othello_env.game.batch import PositionBatch
from othello_env.game.frame import ACTION_AT, BITS, framed
from othello_env.game.squares import ACTIONS
from solvers.evaluator.weights import Weights
from solvers.midgame.entry import search_boards
from solvers.midgame.state import CLAIMS_BYTES, ENTRY_BYTES, SEARCHER_FIELDS, init_searcher
from solvers.results import BatchEstimate

# ProbCut's margin, in hundredths of a standard deviation.
CONFIDENCE = 120
_MOST_TABLE_BITS = 20
_ENTRIES_PER_SECOND, _NODES_PER_ENTRY = 1.6e6, 8
_QUICK_NODES = 100_000  # over too soon to need a thread that Ctrl-C can stop


def table_bits_for(depth: int, seconds: float | None = None, nodes: int | None = None) -> int:
    """The bits of as large a table as a search within all these limits can use."""
    by_time = 2**depth * 32 if seconds is None else _ENTRIES_PER_SECOND * min(seconds, 60)
    by_nodes = 2**depth * 32 if nodes is None else nodes // _NODES_PER_ENTRY
    return min(depth + 5, _MOST_TABLE_BITS, int(min(by_time, by_nodes)).bit_length())


class Team:
    """A searcher for each thread, all on one table and one stop flag."""

    def __init__(
        self, threads: int, table_bits: int, weights: Weights, confidence: int = CONFIDENCE
    ) -> None:
        self.searchers, self.stop = np.zeros(threads, SEARCHER_FIELDS), new_stop_flag()
        self._weights, self._table = weights, aligned_zeros(ENTRY_BYTES << table_bits)
        for searcher in self.searchers:
            init_searcher(searcher, weights, self.stop, self._table)
        self.searchers["table_mask"] = (1 << table_bits) - 1
        self.searchers["confidence"] = confidence
        if threads > 1:
            self._claims = aligned_zeros(CLAIMS_BYTES)
            self.searchers["claims"] = self._claims.ctypes.data

    @property
    def nodes(self) -> int:
        """The nodes that the team has visited so far."""
        return int(self.searchers["nodes"].sum())


def search_to_depth(
    batch: PositionBatch,
    depth: int,
    weights: Weights,
    all_moves: bool = False,
    confidence: int = CONFIDENCE,
) -> BatchEstimate:
    """Search each position by itself. A `confidence` of 0 turns ProbCut off."""
    count, size = len(batch), batch.size
    scores, moves = np.zeros(count, np.float32), np.empty(count, np.int8)
    move_scores = np.full((count if all_moves else 0, ACTIONS), np.nan, np.float32)
    nodes = np.zeros(count, np.int64)
    boards, table_bits = framed(batch), table_bits_for(depth)
    team = Team(1, table_bits, weights, confidence)

    def run() -> None:
        search_boards(team.searchers, boards, depth, table_bits, scores, moves, move_scores, nodes)

    prepare(search_boards)
    if count * 3**depth < _QUICK_NODES:
        run()
    else:
        supervise([run], team.stop)
    return BatchEstimate(
        scores=scores,
        moves=ACTION_AT[size][moves].astype(np.int8),
        move_scores=move_scores.take(BITS[size], axis=1) if all_moves else None,
        depths=np.minimum(batch.empties, depth).astype(np.int8),
        exact=np.zeros(count, np.bool_),
        nodes=nodes,
    )
