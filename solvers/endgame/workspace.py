"""The memory that exact searches work in, and how much of it a position gets."""

import numpy as np
from numba import int64, void
from numpy.typing import NDArray

from othello_env._compile.intrinsics import aligned_zeros, clear_bytes, popcount
from othello_env._compile.jit import Int, kernel
from othello_env.errors import InputError
from solvers.endgame.shallow import CACHE_ENTRY_BYTES
from solvers.endgame.state import SOLVER, SOLVER_FIELDS, TUNING, Solver
from solvers.endgame.table import BUCKET_BYTES
from solvers.endgame.team import DESK_BYTES
from solvers.evaluator.weights import Weights
from solvers.midgame.state import ENTRY_BYTES, clear_table, init_searcher

# 512 KB: 2% quicker than a quarter of that, or than four times it.
_CACHE_BITS = 14
_ORDERING_CONFIDENCE = 100


@kernel("int64(int64)", inline=True)
def _buckets_for(empties: Int) -> Int:
    """Enough for a hard position with that many empties: each one more doubles the tree."""
    return 1 << max(0, min(empties - 6, 32))


class Workspace:
    """The tables and records of one team, for positions of up to `empties` empty squares."""

    def __init__(
        self,
        empties: int,
        threads: int,
        memory: float,
        weights: Weights,
        stop: NDArray[np.uint64],
    ) -> None:
        self.weights = weights
        self.stop = stop
        self.solvers = np.zeros(threads, SOLVER_FIELDS)
        budget = int(memory * 2**20)
        # The threads' own tables take an eighth of the budget at most.
        own = max(1, budget // 16 // threads)
        cache_bits = min(_CACHE_BITS, empties, (own // CACHE_ENTRY_BYTES).bit_length() - 1)
        caches = 1 << max(1, cache_bits)
        entries = 1 << min(20, max(0, empties - 7), (own // ENTRY_BYTES | 1).bit_length() - 1)
        left = budget - threads * (caches * CACHE_ENTRY_BYTES + entries * ENTRY_BYTES)
        buckets = max(1, min(_buckets_for(empties), left // BUCKET_BYTES))
        try:
            table = aligned_zeros(buckets * BUCKET_BYTES)
        except MemoryError:
            raise InputError(f"{memory:g} MB of memory is more than the system grants") from None
        desks = aligned_zeros(DESK_BYTES * (threads + 1))
        self._arrays = [table, desks]
        for member, solver in enumerate(self.solvers):
            cache = aligned_zeros(caches * CACHE_ENTRY_BYTES)
            midgame_table = aligned_zeros(entries * ENTRY_BYTES)
            self._arrays += [cache, midgame_table]
            init_searcher(solver["midgame"], self.weights, self.stop, midgame_table, cheap=True)
            solver["midgame"]["table_mask"] = entries - 1
            solver["midgame"]["confidence"] = _ORDERING_CONFIDENCE
            solver["frame"] = solver["midgame"]["frame"]
            solver["tuning"] = TUNING[weights.size]
            solver["table"] = table.ctypes.data
            solver["table_capacity"] = solver["table_buckets"] = buckets
            solver["cache"] = cache.ctypes.data
            solver["cache_capacity"], solver["cache_shift"] = caches, 65 - caches.bit_length()
            solver["spreads"] = self.weights.endgame_spreads.ctypes.data
            solver["team"] = desks.ctypes.data
            solver["team_size"], solver["member"] = threads, member

    def restart(self) -> None:
        """Lower the stop flag, and count nodes from zero."""
        self.stop[0] = self.solvers["nodes"] = self.solvers["midgame"]["nodes"] = 0

    @property
    def nodes(self) -> int:
        """The nodes that the team has visited so far."""
        return int(self.solvers["nodes"].sum() + self.solvers["midgame"]["nodes"].sum())


@kernel(void(SOLVER, int64))
def clear_tables(solver: Solver, empties: Int) -> None:
    """Make a lone thread's tables as new, clearing only the part that such a position uses."""
    solver.table_buckets = min(_buckets_for(empties), solver.table_capacity)
    clear_bytes(solver.table, BUCKET_BYTES * solver.table_buckets)
    caches = min(1 << max(1, empties - 1), solver.cache_capacity)
    solver.cache_shift = 64 - popcount(caches - 1)
    clear_bytes(solver.cache, CACHE_ENTRY_BYTES * caches)
    clear_table(solver.midgame, empties - 7)
