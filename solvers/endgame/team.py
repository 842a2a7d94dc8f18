"""How threads share one search without ever waiting for each other.

Every member searches the same tree through one table. Each posts the nodes on its path; the
others put those off and take a sibling first. Whoever finishes a node recalls the members still
inside it, who then find its result in the table. These signals only steer: a lost or stale one
costs time and never changes a result.
"""

import numpy as np
from numba import boolean, int64, uint64, void

from othello_env._compile.intrinsics import WORDS, advanced, atomic_load, atomic_store, words_at
from othello_env._compile.jit import Bitboard, Int, Pointer, kernel
from solvers.endgame.state import SOLVER, Solver
from solvers.midgame.state import board_hash, must_stop

# Smaller nodes are finished sooner than another thread could help.
SHARED = 13

# The team's memory is a desk for the job, then one for each member. A member's desk has a word
# for each number of empties, naming its node there, and a recall on a cache line of its own.
DESK_BYTES = 1024
_RECALL = 96


@kernel(WORDS(SOLVER, int64), inline=True)
def desk(solver: Solver, member: Int) -> Pointer:
    """A member's desk, or the job's for member -1."""
    return words_at(solver.team + DESK_BYTES * (member + 1))


@kernel("uint64(uint64, uint64, int64)", inline=True)
def node_name(player: Bitboard, opponent: Bitboard, cut: Int) -> Bitboard:
    """A hash of a board and the question asked of it."""
    return board_hash(player, opponent) + np.uint64(cut)


@kernel(void(SOLVER, int64, uint64), inline=True)
def post(solver: Solver, empties: Int, name: Bitboard) -> None:
    """Show which node this member is in; zero for none."""
    atomic_store(advanced(desk(solver, solver.member), empties), name)


@kernel(boolean(SOLVER, int64, uint64), inline=True)
def is_taken(solver: Solver, empties: Int, name: Bitboard) -> bool:
    """Whether a member is inside that node."""
    for member in range(solver.team_size):
        if atomic_load(advanced(desk(solver, member), empties)) == name:
            return True
    return False


@kernel(void(SOLVER, int64, int64), inline=True)
def recall(solver: Solver, member: Int, empties: Int) -> None:
    """Ask a member to unwind to its node with that many empties; 0 withdraws the request."""
    atomic_store(advanced(desk(solver, member), _RECALL), np.uint64(empties))


@kernel(int64(SOLVER, int64), inline=True)
def recalled_to(solver: Solver, member: Int) -> Int:
    """The empties of the node to which a member was asked to unwind."""
    return np.int64(atomic_load(advanced(desk(solver, member), _RECALL)))


@kernel(void(SOLVER, int64, uint64), inline=True)
def finish(solver: Solver, empties: Int, name: Bitboard) -> None:
    """Leave a node whose result is stored, and recall those still inside it."""
    post(solver, empties, np.uint64(0))
    for member in range(solver.team_size):
        inside = atomic_load(advanced(desk(solver, member), empties)) == name
        if inside and recalled_to(solver, member) < empties:
            recall(solver, member, empties)


@kernel(boolean(SOLVER, int64), inline=True)
def must_leave(solver: Solver, empties: Int) -> bool:
    """Whether the search was stopped, or this member recalled to above a node."""
    stopped = must_stop(solver.midgame, solver.nodes + solver.midgame.nodes)
    return stopped or recalled_to(solver, solver.member) > empties
