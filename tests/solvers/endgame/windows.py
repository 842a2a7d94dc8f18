"""A way in to the search below the drivers."""

import numpy as np
from numba import int64, uint64

from othello_env import PositionBatch
from othello_env._compile.jit import kernel
from othello_env.game.frame import FRAME, FRAME_FIELDS, frame_of, framed
from solvers.endgame.principal import principal
from solvers.endgame.stability import score_ceiling
from solvers.endgame.state import EXACT, SOLVER


@kernel(int64(SOLVER[::1], uint64, uint64, int64, int64))
def search_window(solvers, player, opponent, low, high):
    solvers[0].level = EXACT
    return principal(solvers[0], player, opponent, low, high)


@kernel(int64(FRAME[::1], uint64, uint64))
def _ceiling(frames, player, opponent):
    return score_ceiling(frames[0], player, opponent)


def ceiling_of(position):
    frames = np.array([frame_of(position.size)], FRAME_FIELDS)
    return _ceiling(frames, *framed(PositionBatch([position]))[0])
