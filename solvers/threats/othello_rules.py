"""Othello behind the search's protocol. A move is an action, and a zone is one bitboard.

A small board lies in the middle of 8x8, as the `area` at which moves and rays stop.

Why the zones are sound, by induction on the proof. The *reach* of a square in one direction is the
run of discs that a move there would flip, and the square that ends it; whether the run is flipped
depends on the reach alone.

- A move, followed by a proof with zone Z, has the zone: Z, its square, one reach that it flips, and
  its reach in each direction in which Z has a disc of the other side. It then stays legal, and
  flips the same discs of Z. A move on the goal is the case of an empty Z.
- The defender's turn, against a threat with zone T, has: T; all eight reaches of each empty square
  of T; for each attacker's disc in T, the run through it along each line, with both ends (of a run
  that reaches the edge, only that side, since it cannot be flanked); and the zone of each reply
  that touches T. A move changes T only by taking an empty square of it or by flipping such a run,
  so the same replies touch T wherever the zone is the same, and any other leaves T alone.

No proof depends on a pass. The defender's changes no square, so the threat's own proof answers it.
Each of the attacker's moves has a flipped reach in the zone, so the game cannot end early. The
attacker's forced pass is never a threat, since after the defender's the attacker is stuck again.
"""

import numba
import numpy as np
from numba import boolean, int64, uint64, void

from othello_env._compile.intrinsics import bit, lowest_square, popcount, without_lowest
from othello_env._compile.jit import Bitboard, Int, kernel
from othello_env.game import rules
from othello_env.game.squares import PASS
from othello_env.game.vector_rules import ray
from solvers.threats.state import ATTACKER, DEFENDER, FRAMES, NO_MOVE, STATE, Board, State

BOARD_FIELDS = np.dtype(
    [
        ("area", np.uint64),
        ("targets", np.uint64),  # the attacker wins by playing on one of these
        ("wipeout", np.bool_),  # or, with this, by taking every disc
        ("discs", np.uint64, (FRAMES, 2)),  # by side
        ("untried", np.uint64, (FRAMES,)),
        ("may_pass", np.uint8, (FRAMES,)),
    ],
    align=True,
)
BOARD = numba.from_dtype(BOARD_FIELDS)
# That a side has no good move depends on nearly every square, so such a zone would prune nothing.
HAS_FAILURE_ZONES = False

_NOWHERE, _EVERYWHERE = np.uint64(0), np.uint64(2**64 - 1)
# Opposite directions are four apart; the first four run towards higher squares.
_STEPS = ((0, 1), (1, -1), (1, 0), (1, 1), (0, -1), (-1, 1), (-1, 0), (-1, -1))
_RAYS = np.array([[ray(square, c, r, 8) for r, c in _STEPS] for square in range(64)], np.uint64)


@kernel(uint64(BOARD, uint64, uint64), inline=True)
def _moves(board: Board, player: Bitboard, opponent: Bitboard) -> Bitboard:
    return rules.legal_moves(player, opponent, 8) & board.area


@kernel(uint64(BOARD, int64, int64, uint64), inline=True)
def _reach(board: Board, square: Int, direction: Int, discs: Bitboard) -> Bitboard:
    """The run of `discs` beside a square, and the square that ends it if the edge does not."""
    line = _RAYS[square, direction] & board.area
    ends = line & ~discs
    if not ends:
        return line
    while direction >= 4 and without_lowest(ends):
        ends = without_lowest(ends)
    return line & ~_RAYS[lowest_square(ends), direction]


@kernel(uint64(BOARD, uint64, uint64, int64, uint64))
def _move_zone(
    board: Board, player: Bitboard, opponent: Bitboard, square: Int, after: Bitboard
) -> Bitboard:
    """The squares that settle that a move is legal, and what it leaves on `after`."""
    zone, witness = after | bit(square), _EVERYWHERE
    for direction in range(8):
        reach = _reach(board, square, direction, opponent)
        if _RAYS[square, direction] & after & opponent:
            zone |= reach
    # One flanked run shows that the move is legal: take the one that adds least.
    for direction in range(8):
        reach = _reach(board, square, direction, opponent)
        is_flanked = reach & player and reach & opponent
        if is_flanked and (witness == _EVERYWHERE or popcount(reach & ~zone) < popcount(witness)):
            witness = reach & ~zone
    return zone | witness


@kernel(boolean(STATE, BOARD, int64, int64), inline=True)
def wins_now(state: State, board: Board, at: Int, side: Int) -> bool:
    """Only the attacker has a goal."""
    if side == DEFENDER:
        return False
    player, opponent = board.discs[at, ATTACKER], board.discs[at, DEFENDER]
    moves = _moves(board, player, opponent)
    if moves & board.targets:
        state.move[at] = lowest_square(moves & board.targets)
        state.zone[at, 0] = _move_zone(board, player, opponent, state.move[at], _NOWHERE)
        return True
    while board.wipeout and moves:
        if rules.flips(player, opponent, lowest_square(moves), 8) == opponent:
            # One more disc anywhere would spoil it.
            state.move[at], state.zone[at, 0] = lowest_square(moves), _EVERYWHERE
            return True
        moves = without_lowest(moves)
    return False


@kernel(void(BOARD, int64, int64), inline=True)
def start_moves(board: Board, at: Int, side: Int) -> None:
    """A side with no square passes, even in a finished game, where the attacker then fails."""
    player, opponent = board.discs[at, side], board.discs[at, 1 - side]
    board.untried[at] = _moves(board, player, opponent)
    board.may_pass[at] = not board.untried[at]
    if side == ATTACKER and not (board.wipeout or board.targets & ~(player | opponent)):
        board.untried[at], board.may_pass[at] = _NOWHERE, False


@kernel(void(BOARD, int64, int64, int64), inline=True)
def _play(board: Board, at: Int, side: Int, action: Int) -> None:
    opponent, player = rules.play(board.discs[at, side], board.discs[at, 1 - side], action, 8)
    board.discs[at + 1, side], board.discs[at + 1, 1 - side] = player, opponent


@kernel(int64(STATE, BOARD, int64, int64, boolean), inline=True)
def next_move(state: State, board: Board, at: Int, side: Int, focused: bool) -> Int:
    """The goal's squares come first, since taking one is the likeliest defence."""
    untried = board.untried[at]
    if untried:
        action = lowest_square(untried & board.targets if untried & board.targets else untried)
        board.untried[at] = untried ^ bit(action)
    elif board.may_pass[at]:
        action, board.may_pass[at] = PASS, False
    else:
        return NO_MOVE
    _play(board, at, side, action)
    return action


@kernel(boolean(BOARD, int64, int64, int64), inline=True)
def try_move(board: Board, at: Int, side: Int, move: Int) -> bool:
    """The pass is legal here whenever `start_moves` would offer it."""
    moves = _moves(board, board.discs[at, side], board.discs[at, 1 - side])
    is_legal = not moves if move == PASS else bool(moves & bit(move))
    if is_legal:
        _play(board, at, side, move)
    return is_legal


@kernel(boolean(STATE, BOARD, int64), inline=True)
def touches_focus(state: State, board: Board, at: Int) -> bool:
    """The defender's move touches the square it takes and the discs it flips."""
    return bool((board.discs[at, DEFENDER] ^ board.discs[at + 1, DEFENDER]) & state.focus[at, 0])


@kernel(void(STATE, BOARD, int64))
def watch_focus(state: State, board: Board, at: Int) -> None:
    """Watch every line along which an empty square can be taken or an attacker's disc flipped."""
    attacker, zone = board.discs[at, ATTACKER], state.zone[at, 0]
    changeable = state.focus[at, 0] & ~board.discs[at, DEFENDER]
    while changeable and zone != _EVERYWHERE:
        square = lowest_square(changeable)
        changeable = without_lowest(changeable)
        for axis in range(4):
            ahead = _reach(board, square, axis, attacker)
            behind = _reach(board, square, axis + 4, attacker)
            # A run that reaches the edge cannot be flanked, whatever lies at its other end.
            if attacker & bit(square) and not ahead & ~attacker:
                zone |= ahead
            elif attacker & bit(square) and not behind & ~attacker:
                zone |= behind
            else:
                zone |= ahead | behind
    state.zone[at, 0] = zone


@kernel(void(STATE, BOARD, int64, int64), inline=True)
def pull_back(state: State, board: Board, at: Int, side: Int) -> None:
    """Never for a pass: the attacker's is no threat, and the defender's touches nothing."""
    player, opponent = board.discs[at, side], board.discs[at, 1 - side]
    state.zone[at, 0] |= _move_zone(board, player, opponent, state.move[at], state.zone[at + 1, 0])


@kernel(void(STATE, BOARD, int64), inline=True)
def spell_move(state: State, board: Board, at: Int) -> None:
    """A move is spelled as its action."""
    state.opening[at, 0], state.opening_lengths[at] = state.move[at], 1
