"""Games in which one player takes both sides, many in step."""

from contextlib import closing

import numpy as np

from othello_env.envs.opponents import resolve_player
from othello_env.game.streams import game_streams
from othello_env.play.games import Games, play_games
from solvers.datasets.blocks import Block
from solvers.datasets.heuristic import HeuristicPlayer
from solvers.datasets.plan import Plan

_PLAY_STREAMS = 0


def play_block(plan: Plan, numbers: range, last_empties: int) -> Block:
    """Play the numbered games until they end or have fewer than `last_empties` empty squares."""
    player = HeuristicPlayer() if plan.source is None else resolve_player(plan.source, plan.size)
    numbered = np.arange(numbers.start, numbers.stop, dtype=np.int64)
    with closing(player):
        games = play_games(
            Games.initial(len(numbers), plan.size),
            player,
            streams=game_streams(plan.seed, numbered, _PLAY_STREAMS),
            opening_plies=plan.opening_plies,
            explore=plan.explore,
            stop_at=last_empties - 1,
        )
    return Block(numbered, games)
