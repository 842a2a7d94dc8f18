"""The memory of the threads that search one position to a depth."""

import numpy as np

from othello_env.work.stopping import new_stop_flag
from solvers.midgame.state import ENTRY_BYTES, SEARCHER_FIELDS, equip
from solvers.midgame.table import CLAIMS_BYTES
from solvers.patterns.alignment import aligned_zeros
from solvers.patterns.weights import Weights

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
