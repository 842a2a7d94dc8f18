"""What one thread's exact search carries along. Addresses point into live arrays."""

from typing import Any, TypeAlias

import numba
import numpy as np

from othello_env.game.frame import FRAME_FIELDS
from solvers.endgame.tuning import TUNING_FIELDS
from solvers.midgame.state import SEARCHER_FIELDS

Solver: TypeAlias = Any
SOLVER_FIELDS = np.dtype(
    [
        ("nodes", np.int64),  # those of `midgame` are counted there
        ("frame", FRAME_FIELDS),
        ("tuning", TUNING_FIELDS),
        ("table", np.int64),  # shared by a team
        ("table_capacity", np.int64),  # in buckets
        ("table_buckets", np.int64),  # in use
        ("cache", np.int64),  # this thread's own table for shallow nodes
        ("cache_capacity", np.int64),  # in entries, a power of two
        ("cache_shift", np.int64),  # 64, less the bits of the entries in use
        ("spreads", np.int64),
        ("level", np.int64),  # of the running pass: EXACT, or a selective one below it
        ("guesses", np.int64),  # cut-offs so far that were no proof
        ("team", np.int64),
        ("team_size", np.int64),
        ("member", np.int64),
        # The root's proved bounds and best move so far, which a stopped search reports.
        ("lower", np.int64),
        ("upper", np.int64),
        ("move", np.int64),
        ("first_stage_nodes", np.int64),
        ("best_move", np.int64),  # of the `principal` search that returned last
        ("square_priorities", np.int16, (64,)),  # at shallow nodes
        ("midgame", SEARCHER_FIELDS),
    ],
    align=True,
)
SOLVER = numba.from_dtype(SOLVER_FIELDS)

EXACT = 7
# A search that was told to unwind returns this, or its negation, in place of a score.
ABORTED = 100
WORST = -66

# Nodes with at least this many empties belong to the deep tier.
DEEP = 11
