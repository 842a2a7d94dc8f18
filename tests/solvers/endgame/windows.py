"""A way in to the search below the drivers."""

from numba import int64, uint64

from othello_env.game.jit import kernel
from solvers.endgame.principal import principal
from solvers.endgame.state import EXACT, SOLVER


@kernel(int64(SOLVER[::1], uint64, uint64, int64, int64))
def search_window(solvers, player, opponent, low, high):
    solvers[0].level = EXACT
    return principal(solvers[0], player, opponent, low, high)
