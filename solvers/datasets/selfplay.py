"""Games in which one player takes both sides, many in step."""

import itertools
from contextlib import closing

import numpy as np

from othello_env._compile.intrinsics import popcount
from othello_env._compile.jit import Int, kernel
from othello_env.envs.opponents import resolve_player
from othello_env.game import rules
from othello_env.game.batch import PositionBatch
from othello_env.game.boards import Boards
from othello_env.game.streams import Streams, game_streams, random_fraction, random_square
from othello_env.play.games import Games, play_in_step
from othello_env.play.players import NO_ACTION, Actions, Rows, Turns, choose_for
from solvers.datasets.blocks import Block
from solvers.datasets.heuristic import HeuristicPlayer
from solvers.datasets.plan import Plan

_PLAY_STREAMS = 0
_UNDECIDED = -2


def play_games(plan: Plan, numbers: range, last_empties: int) -> Block:
    """Play the numbered games until they end or have fewer than `last_empties` empty squares."""
    player = HeuristicPlayer() if plan.source is None else resolve_player(plan.source, plan.size)
    plies = itertools.count()

    def side(turns: Turns, _: Rows) -> Actions:
        chance = 1.0 if next(plies) < plan.opening_plies else float(plan.explore)
        actions = np.empty(len(turns), np.int64)
        _decide_without_player(
            turns.boards, turns.streams, chance, last_empties, actions, plan.size
        )
        if len(rows := np.flatnonzero(actions == _UNDECIDED)):
            actions[rows] = choose_for(player, turns, rows)
        return actions

    numbered = np.arange(numbers.start, numbers.stop, dtype=np.int64)
    streams = game_streams(plan.seed, numbered, _PLAY_STREAMS)
    starts = Games.at(PositionBatch.initial(len(numbers), plan.size))
    with closing(player):
        games = play_in_step(starts, side, side, streams)
    return Block(numbered, games)


@kernel("void(uint64[:, ::1], uint64[::1], float64, int64, int64[::1], int64)")
def _decide_without_player(
    boards: Boards, streams: Streams, chance: float, last_empties: Int, actions: Actions, size: Int
) -> None:
    """Fill in stops, forced passes and exploring moves."""
    for i in range(len(boards)):
        moves = rules.legal_moves(boards[i, 0], boards[i, 1], size)
        if size * size - popcount(boards[i, 0] | boards[i, 1]) < last_empties:
            actions[i] = NO_ACTION
        elif not moves or random_fraction(streams, i) < chance:
            actions[i] = random_square(streams, i, moves, size)
        else:
            actions[i] = _UNDECIDED
