"""Games in which one player takes both sides, many in step."""

import contextlib
import re
import threading
from collections.abc import Iterator
from concurrent.futures import CancelledError

import numpy as np
from numpy.typing import NDArray

from othello_env.envs.resolve import resolve_player
from othello_env.game import rules
from othello_env.game.boards import Boards, played
from othello_env.game.intrinsics import popcount
from othello_env.game.jit import Int, kernel
from othello_env.game.position import Position
from othello_env.game.record import Game
from othello_env.game.squares import PASS
from othello_env.game.streams import Streams, game_streams, random_fraction, random_square
from othello_env.play.players import Actions, Player, Turns, choose_for
from othello_env.work.stopping import cancellation
from solvers.datasets.blocks import NO_MOVE, Block, fresh_block
from solvers.datasets.heuristic import HeuristicPlayer
from solvers.datasets.plan import Plan

_PLAY_STREAMS = 0
_UNDECIDED = -2
# A user's Python player is promised that no two threads call it at once.
_USER_SPEC = re.compile(r"(?:[^:]*=)?\s*python\s*:")
_USER_TURN = threading.Lock()


@contextlib.contextmanager
def open_player(spec: str | None) -> Iterator[Player]:
    """The agent of a spec, or the built-in player; an outside engine is stopped afterwards."""
    with _USER_TURN if _USER_SPEC.match(spec or "") else contextlib.nullcontext():
        player = HeuristicPlayer() if spec is None else resolve_player(spec)
        try:
            yield player
        finally:
            if hasattr(player, "close"):
                player.close()


def play_games(plan: Plan, numbers: range, last_empties: int) -> Block:
    """Play the numbered games until they end or have fewer than `last_empties` empty squares."""
    block = fresh_block(np.arange(numbers.start, numbers.stop, dtype=np.int64))
    boards = block.starts.copy()
    streams = game_streams(plan.seed, block.numbers, _PLAY_STREAMS)
    history: list[Actions] = []
    cancel = cancellation()

    def game_so_far(row: int) -> Game:
        return Game(Position.initial(), tuple(int(ply[row]) for ply in history))

    with open_player(plan.source) as player:
        while not cancel.is_set():
            chance = 1.0 if len(history) < plan.opening_plies else float(plan.explore)
            actions = np.empty(len(boards), np.int64)
            if not _decide_without_player(boards, streams, chance, last_empties, actions):
                return block
            rows = np.flatnonzero(actions == _UNDECIDED)
            if rows.size:
                black_to_move = np.full(len(boards), len(history) % 2 == 0)
                turns = Turns(boards, black_to_move, streams, game_so_far)
                actions[rows] = choose_for(player, turns, rows)
            _record(boards, actions, block.squares)
            # A game that has stopped passes from then on, which keeps every game in step.
            history.append(np.where(actions == NO_MOVE, PASS, actions))
            boards = played(boards, history[-1])
    raise CancelledError


@kernel("int64(uint64[:, ::1], uint64[::1], float64, int64, int64[::1])")
def _decide_without_player(
    boards: Boards, streams: Streams, chance: float, last_empties: Int, actions: Actions
) -> Int:
    """Fill in stops, forced passes and exploring moves. Returns the games still going."""
    going = 0
    for i in range(len(boards)):
        own, other = boards[i, 0], boards[i, 1]
        if 64 - popcount(own | other) < last_empties or rules.is_over(own, other):
            actions[i] = NO_MOVE
            continue
        going += 1
        moves = rules.legal_moves(own, other)
        at_random = not moves or random_fraction(streams, i) < chance
        actions[i] = random_square(streams, i, moves) if at_random else _UNDECIDED
    return going


@kernel("void(uint64[:, ::1], int64[::1], int8[:, ::1])")
def _record(boards: Boards, actions: Actions, squares: NDArray[np.int8]) -> None:
    for i in range(len(boards)):
        if 0 <= actions[i] < PASS:
            squares[i, popcount(boards[i, 0] | boards[i, 1]) - 4] = actions[i]
