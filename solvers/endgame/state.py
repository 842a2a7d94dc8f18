"""What one thread's exact search carries along, and its constants for each board size.

Addresses point into live arrays.
"""

from typing import Any, NamedTuple, TypeAlias

import numba
import numpy as np

from othello_env.game.frame import FRAME_FIELDS
from solvers.midgame.state import SEARCHER_FIELDS


class Tuning(NamedTuple):
    """6x6 has fewer moves and a surer evaluator. Its own values save it a quarter of its time."""

    # With fewer empties, a search of the children costs more than its better order saves.
    searched_from: int
    # The cost of a child that offsets a disc of its value.
    per_disc: int
    # The empties from which a selective pass saves more than it costs.
    passes_from: int


TUNING_FIELDS = np.dtype([(name, np.int64) for name in Tuning._fields])
_SMALL = Tuning(searched_from=18, per_disc=32, passes_from=17)
TUNING = {8: Tuning(searched_from=16, per_disc=13, passes_from=15), 6: _SMALL, 4: _SMALL}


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
