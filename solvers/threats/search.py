"""Lambda search and full-width search, written once and compiled for each game.

Both return how many of the attacker's turns their proof needs, or 0 if they find none.
Each game's rules say why its zones are sound.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numba
import numpy as np
from numba import int64

from othello_env._compile.jit import Int, kernel
from solvers.threats import othello_rules, phutball_rules
from solvers.threats.state import (
    ATTACKER,
    DEFENDER,
    KILLERS,
    NO_MOVE,
    OUT_OF_CALLS,
    RUNNING,
    STATE,
    Board,
    GameRules,
    State,
    begin_moves,
    clear_zone,
    focus_on_zone,
    promote_killer,
    visit,
)

FULL_WIDTH = -1


class Searches(NamedTuple):
    """One game's kernels. Python calls only `run`."""

    advance: Callable[..., bool]
    lambda_search: Callable[..., Int]
    full_width: Callable[..., Int]
    run: Callable[..., Int]


def _compile_for(game: GameRules, name: str) -> Searches:
    board_type = game.BOARD
    has_failure_zones = game.HAS_FAILURE_ZONES

    def game_kernel(signature: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
        def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
            # The cache files a kernel under this name, and finds those that it calls by theirs.
            function.__qualname__ = f"{name}.{function.__name__}"
            return kernel(signature)(function)

        return decorate

    @game_kernel(numba.boolean(STATE, board_type, int64, int64, numba.boolean))
    def advance(state: State, board: Board, at: Int, side: Int, focused: bool) -> bool:
        """Play the next move, killers first. If `focused`, only those that touch the focus."""
        while state.stopped == RUNNING:
            # The line needs a defence to the first move, even if every one is futile.
            needs_defence = at == 1 and side == DEFENDER and not state.opening_lengths[1]
            stage = state.stage[at]
            state.stage[at] += 1
            if stage < KILLERS:
                move = state.first_moves[at, stage]
                if move == NO_MOVE or not game.try_move(board, at, side, move):
                    continue
            else:
                if stage == KILLERS:
                    game.start_moves(board, at, side)
                move = game.next_move(state, board, at, side, focused and not needs_defence)
                if move == NO_MOVE:
                    break
                if move == state.first_moves[at, 0] or move == state.first_moves[at, 1]:
                    continue
            state.move[at] = move
            if needs_defence:
                game.spell_move(state, board, at)
            if not focused or game.touches_focus(state, board, at):
                return True
        return False

    @game_kernel(int64(STATE, board_type, int64, int64, int64, int64))
    def lambda_search(
        state: State, board: Board, at: Int, side: Int, order: Int, turns: Int
    ) -> Int:
        """A search of `order` in which the attacker has `turns` left; sets the frame's zone.

        The defender is called only just after a threat's proof in the same frame, whose zone and
        first move it takes over.
        """
        attacker, defender = np.int64(ATTACKER), np.int64(DEFENDER)
        if not visit(state):
            return 0
        attacks = state.turns - turns

        if side == ATTACKER:
            clear_zone(state, at)
            if game.wins_now(state, board, at, attacker):
                return 1
            if order == 0 or turns == 1:
                return 0
            # A move away from all that a lower search's failure depends on can be no threat.
            focused = has_failure_zones and state.use_zones
            if focused:
                state.turns -= 1  # That search has a turn less, though none has been played.
                needed = lambda_search(state, board, at, attacker, order - 1, turns - 1)
                state.turns += 1
                if needed:
                    return needed
                focus_on_zone(state, at)
            begin_moves(state, at, attacker, attacks)
            while advance(state, board, at, attacker, focused):
                threat = lambda_search(state, board, at + 1, attacker, order - 1, turns - 1)
                needed = threat and lambda_search(state, board, at + 1, defender, order, turns - 1)
                if needed:
                    promote_killer(state, attacker, attacks, state.move[at])
                    clear_zone(state, at)
                    game.pull_back(state, board, at, attacker)
                    return 1 + max(threat, needed)
                if focused:
                    game.pull_back(state, board, at, attacker)
            return 0

        threat_move = state.move[at]
        focus_on_zone(state, at)
        if game.wins_now(state, board, at, defender):
            return 0
        game.watch_focus(state, board, at)
        if at == 1:
            state.opening_lengths[1] = 0
        longest = 0
        begin_moves(state, at, defender, at - attacks)
        while advance(state, board, at, defender, state.use_zones):
            promote_killer(state, attacker, attacks, threat_move)
            needed = lambda_search(state, board, at + 1, attacker, order - 1, turns)
            if needed > 1 and state.stage[at + 1] == 1 and state.move[at + 1] == threat_move:
                state.threats_renewed += 1
            if not needed and order == state.limited_order and state.stopped == RUNNING:
                state.calls_left -= 1
                if state.calls_left < 0:
                    state.stopped = OUT_OF_CALLS
            # With no more turns than this, the higher order would repeat the lower one.
            if not needed and turns > order:
                needed = lambda_search(state, board, at + 1, attacker, order, turns)
            if not needed:
                promote_killer(state, defender, at - attacks, state.move[at])
                clear_zone(state, at)
                if has_failure_zones:
                    game.pull_back(state, board, at, defender)
                return 0
            if game.touches_focus(state, board, at):
                game.pull_back(state, board, at, defender)
            if needed > longest and at == 1:
                game.spell_move(state, board, at)
            longest = max(longest, needed)
        return max(longest, 1)

    @game_kernel(int64(STATE, board_type, int64, int64, int64))
    def full_width(state: State, board: Board, at: Int, side: Int, turns: Int) -> Int:
        """Every move of both sides, with no zone and no pretended pass."""
        attacker, defender = np.int64(ATTACKER), np.int64(DEFENDER)
        if not visit(state):
            return 0
        if game.wins_now(state, board, at, side):
            return 1 if side == ATTACKER else 0
        attacks = state.turns - turns

        if side == ATTACKER:
            begin_moves(state, at, attacker, attacks)
            while turns > 1 and advance(state, board, at, attacker, False):
                needed = full_width(state, board, at + 1, defender, turns - 1)
                if needed:
                    promote_killer(state, attacker, attacks, state.move[at])
                    return 1 + needed
            return 0

        if at == 1:
            state.opening_lengths[1] = 0
        longest = 0
        begin_moves(state, at, defender, at - attacks)
        while advance(state, board, at, defender, False):
            needed = full_width(state, board, at + 1, attacker, turns)
            if not needed:
                promote_killer(state, defender, at - attacks, state.move[at])
                return 0
            if needed > longest and at == 1:
                game.spell_move(state, board, at)
            longest = max(longest, needed)
        return longest

    @game_kernel(int64(STATE[::1], board_type[::1], int64, int64, int64))
    def run(states: Any, boards: Any, side: Int, order: Int, turns: Int) -> Int:
        """Search frame 0 at `order`, or at `FULL_WIDTH`, and spell the winning move."""
        state, board, root = states[0], boards[0], np.int64(0)
        state.turns = turns
        if order == FULL_WIDTH:
            needed = full_width(state, board, root, side, turns)
        else:
            needed = lambda_search(state, board, root, side, order, turns)
        if needed and side == ATTACKER and state.stopped == RUNNING:
            game.spell_move(state, board, root)
        return needed

    return Searches(advance, lambda_search, full_width, run)


OTHELLO = _compile_for(othello_rules, "OTHELLO")
PHUTBALL = _compile_for(phutball_rules, "PHUTBALL")
