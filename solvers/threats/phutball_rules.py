"""Phutball behind the search's protocol.

A point is `16 * row + column`. The board's rows are 1 to `rows`, and rows 0 and `rows + 1` lie
beyond its goal lines; column 15 is always off the side. The attacker plays towards row 1.

A placement is its point. A run of jumps is a negative number that spells its directions. Jumps
are generated one at a time, depth first, by moving the ball about in the next frame.

A move's zone is the points that it changes or lands on. The defender's turn adds every point that
is looked at while generating its jumps, which fixes the set of jumps. Every zone holds the ball, so
all jumps are searched, and only placements outside a threat's zone are passed over.

With some 280 placements a turn, most of the work is the search for a threat, so a failure has a
zone too: the points looked at for the attacker's jumps and, for each move tried, that move and the
zone of whatever defeated it. A placement outside it is no threat, and is not tried.
"""

import numba
import numpy as np
from numba import boolean, int64, void

from othello_env._compile.intrinsics import bit
from othello_env._compile.jit import Int, kernel
from solvers.threats.state import (
    ATTACKER,
    FRAMES,
    MAX_MOVE_LENGTH,
    NO_MOVE,
    STATE,
    UNNAMED_MOVE,
    ZONE_WORDS,
    Board,
    State,
    clear_zone,
    visit,
)

STRIDE = 16
BOARD_FIELDS = np.dtype(
    [
        ("rows", np.int64),
        ("columns", np.int64),
        ("nearest_first", np.int16, (64 * ZONE_WORDS, MAX_MOVE_LENGTH)),  # by the ball's point
        ("men", np.uint64, (FRAMES, ZONE_WORDS)),
        ("ball", np.int64, (FRAMES,)),
        ("jumps", np.int64, (FRAMES,)),  # how many the frame's move has; 0 for a placement
        ("directions", np.int8, (FRAMES, MAX_MOVE_LENGTH)),
        ("takeoffs", np.int16, (FRAMES, MAX_MOVE_LENGTH)),
        ("placements", np.int64, (FRAMES,)),  # how far through nearest_first; -1 while jumping
        ("placed", np.int64, (FRAMES,)),  # the man that the next frame has in addition
    ],
    align=True,
)
BOARD = numba.from_dtype(BOARD_FIELDS)
HAS_FAILURE_ZONES = True

# For the attacker, forwards first. The defender's are the opposite ones.
_STEPS = np.array([-STRIDE, -STRIDE - 1, -STRIDE + 1, -1, 1, STRIDE - 1, STRIDE + 1, STRIDE])
_NAMED_JUMPS = 20


def set_size(board: Board, rows: int, columns: int) -> None:
    """Make `board` one of this size, and order its points by their distance from each other."""
    board["rows"], board["columns"] = rows, columns
    row, column = np.divmod(np.arange(rows * columns), columns)
    points = STRIDE * (row + 1) + column
    distances = np.maximum(abs(row[:, None] - row), abs(column[:, None] - column))
    nearest = np.argsort(distances, axis=1, kind="stable")[:, 1:]
    board["nearest_first"][points, : len(points) - 1] = points[nearest]


@kernel(boolean(BOARD, int64, int64), inline=True)
def _has_man(board: Board, at: Int, point: Int) -> bool:
    return bool(board.men[at, point >> 6] & bit(point & 63))


@kernel(void(BOARD, int64, int64), inline=True)
def _toggle_man(board: Board, at: Int, point: Int) -> None:
    board.men[at, point >> 6] ^= bit(point & 63)


@kernel(void(STATE, int64, int64), inline=True)
def _add_to_zone(state: State, at: Int, point: Int) -> None:
    state.zone[at, point >> 6] |= bit(point & 63)


@kernel(boolean(STATE, int64, int64), inline=True)
def _is_in_focus(state: State, at: Int, point: Int) -> bool:
    return bool(state.focus[at, point >> 6] & bit(point & 63))


@kernel(int64(int64, int64), inline=True)
def _step(side: Int, direction: Int) -> Int:
    return _STEPS[direction] if side == ATTACKER else -_STEPS[direction]


@kernel(boolean(BOARD, int64), inline=True)
def _is_between_goals(board: Board, point: Int) -> bool:
    return bool(1 < point // STRIDE < board.rows)


@kernel(boolean(BOARD, int64), inline=True)
def _is_beyond_goals(board: Board, point: Int) -> bool:
    return not 1 <= point // STRIDE <= board.rows


@kernel(void(BOARD, int64), inline=True)
def _copy_forward(board: Board, at: Int) -> None:
    for word in range(ZONE_WORDS):
        board.men[at + 1, word] = board.men[at, word]
    board.ball[at + 1], board.jumps[at], board.placed[at] = board.ball[at], 0, NO_MOVE


@kernel(boolean(BOARD, int64, int64, int64), inline=True)
def _jump(board: Board, at: Int, side: Int, direction: Int) -> bool:
    """Add one jump to the frame's move, if there is one that way."""
    ball, step = board.ball[at + 1], _step(side, direction)
    landing = ball + step
    while landing % STRIDE < board.columns and _has_man(board, at + 1, landing):
        landing += step
    if landing == ball + step or landing % STRIDE >= board.columns:
        return False
    for point in range(ball + step, landing, step):
        _toggle_man(board, at + 1, point)
    board.directions[at, board.jumps[at]], board.takeoffs[at, board.jumps[at]] = direction, ball
    board.jumps[at] += 1
    board.ball[at + 1] = landing
    return True


@kernel(boolean(BOARD, int64, int64))
def _next_jumps(board: Board, at: Int, side: Int) -> bool:
    """Go on to the next run of jumps: one jump longer if possible, else by turning back."""
    direction: Int = 8 if _is_beyond_goals(board, board.ball[at + 1]) else 0
    while True:
        while direction < 8:
            if _jump(board, at, side, direction):
                return True
            direction += 1
        if not board.jumps[at]:
            return False
        board.jumps[at] -= 1
        takeoff = np.int64(board.takeoffs[at, board.jumps[at]])
        direction = np.int64(board.directions[at, board.jumps[at]])
        step = _step(side, direction)
        for point in range(takeoff + step, board.ball[at + 1], step):
            _toggle_man(board, at + 1, point)
        board.ball[at + 1] = takeoff
        direction += 1


@kernel(void(STATE, BOARD, int64), inline=True)
def _watch_ball(state: State, board: Board, at: Int) -> None:
    """Add the points that settle where the ball can jump from its place in the next frame."""
    ball = board.ball[at + 1]
    for step in _STEPS:
        point = ball + step
        while point % STRIDE < board.columns:
            _add_to_zone(state, at, point)
            if not _has_man(board, at + 1, point):
                break
            point += step


@kernel(void(STATE, BOARD, int64), inline=True)
def _add_move_to_zone(state: State, board: Board, at: Int) -> None:
    for word in range(ZONE_WORDS):
        state.zone[at, word] |= board.men[at, word] ^ board.men[at + 1, word]
    for jump in range(board.jumps[at]):
        _add_to_zone(state, at, np.int64(board.takeoffs[at, jump]))
    _add_to_zone(state, at, board.ball[at + 1])


@kernel(int64(BOARD, int64), inline=True)
def _name_of_jumps(board: Board, at: Int) -> Int:
    if board.jumps[at] > _NAMED_JUMPS:
        return UNNAMED_MOVE
    name = 1
    for jump in range(board.jumps[at] - 1, -1, -1):
        name = 8 * name + board.directions[at, jump]
    return -name


@kernel(boolean(STATE, BOARD, int64, int64))
def wins_now(state: State, board: Board, at: Int, side: Int) -> bool:
    """Try every run of jumps. There can be exponentially many, so each jump counts as a node."""
    _copy_forward(board, at)
    _add_to_zone(state, at, board.ball[at])
    _watch_ball(state, board, at)
    while _next_jumps(board, at, side) and visit(state):
        row = board.ball[at + 1] // STRIDE
        if row <= 1 if side == ATTACKER else row >= board.rows:
            state.move[at] = _name_of_jumps(board, at)
            clear_zone(state, at)
            _add_move_to_zone(state, board, at)
            return True
        if not _is_beyond_goals(board, board.ball[at + 1]):
            _watch_ball(state, board, at)
    return False


@kernel(void(BOARD, int64, int64), inline=True)
def start_moves(board: Board, at: Int, side: Int) -> None:
    """Jumps come first, then placements from the ball outwards."""
    _copy_forward(board, at)
    board.placements[at] = -1


@kernel(int64(STATE, BOARD, int64, int64, boolean), inline=True)
def next_move(state: State, board: Board, at: Int, side: Int, focused: bool) -> Int:
    """Own goals are left out: they lose at once, and a side that cannot score can place a man."""
    while board.placements[at] < 0 and _next_jumps(board, at, side):
        if _is_between_goals(board, board.ball[at + 1]):
            return _name_of_jumps(board, at)
        if not visit(state):
            return NO_MOVE
    if board.placed[at] != NO_MOVE:
        _toggle_man(board, at + 1, board.placed[at])
    for index in range(max(board.placements[at], 0), board.rows * board.columns - 1):
        point = np.int64(board.nearest_first[board.ball[at], index])
        if (not focused or _is_in_focus(state, at, point)) and not _has_man(board, at, point):
            _toggle_man(board, at + 1, point)
            board.placements[at], board.placed[at] = index + 1, point
            return point
    return NO_MOVE


@kernel(boolean(BOARD, int64, int64, int64))
def try_move(board: Board, at: Int, side: Int, move: Int) -> bool:
    """Jumps are tried by their directions, so they may be longer or shorter than before."""
    _copy_forward(board, at)
    if move >= 0:
        if move == board.ball[at] or _has_man(board, at, move):
            return False
        _toggle_man(board, at + 1, move)
        board.placed[at] = move
        return True
    name = -move
    while name > 1:
        if _is_beyond_goals(board, board.ball[at + 1]) or not _jump(board, at, side, name & 7):
            return False
        name >>= 3
    return _is_between_goals(board, board.ball[at + 1])


@kernel(boolean(STATE, BOARD, int64), inline=True)
def touches_focus(state: State, board: Board, at: Int) -> bool:
    """Every zone holds the ball, so every jump touches it."""
    return bool(board.placed[at] == NO_MOVE or _is_in_focus(state, at, board.placed[at]))


@kernel(void(STATE, BOARD, int64), inline=True)
def watch_focus(state: State, board: Board, at: Int) -> None:
    """Nothing is left to add: the defender's failure to score has watched all its jumps."""


@kernel(void(STATE, BOARD, int64, int64), inline=True)
def pull_back(state: State, board: Board, at: Int, side: Int) -> None:
    """A move depends on just the points that it changes or lands on."""
    for word in range(ZONE_WORDS):
        state.zone[at, word] |= state.zone[at + 1, word]
    _add_move_to_zone(state, board, at)


@kernel(void(STATE, BOARD, int64))
def spell_move(state: State, board: Board, at: Int) -> None:
    """A placement is spelled as its point, and jumps as every point that the ball rests on."""
    jumps = board.jumps[at]
    for jump in range(jumps):
        state.opening[at, jump] = board.takeoffs[at, jump]
    state.opening[at, jumps] = board.ball[at + 1] if jumps else board.placed[at]
    state.opening_lengths[at] = jumps + 1
