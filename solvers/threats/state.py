"""What a threat search carries along, whichever game it is in, and what it needs of the game.

The positions of the line being searched sit in numbered frames: a move leads from frame `at` to
frame `at + 1`. A zone is a set of squares in `ZONE_WORDS` words, and each frame has its own.
"""

from typing import Any, Protocol, TypeAlias

import numba
import numpy as np

from othello_env._compile.intrinsics import atomic_load, words_at
from othello_env._compile.jit import Int, kernel

MAX_DEPTH = 32
FRAMES = 2 * MAX_DEPTH + 2
ZONE_WORDS = 6
# Enough for a Phutball move that takes every man on the board, one at a time.
MAX_MOVE_LENGTH = 288
ATTACKER, DEFENDER = 0, 1
NO_MOVE = -1
# Stands for any move too long for an integer, which therefore cannot be a killer.
UNNAMED_MOVE = -2
KILLERS = 2

# Why a search stopped early.
RUNNING, OUT_OF_NODES, OUT_OF_CALLS, TOLD_TO_STOP = range(4)

Board: TypeAlias = Any
State: TypeAlias = Any
STATE_FIELDS = np.dtype(
    [
        ("nodes", np.int64),
        ("max_nodes", np.int64),
        ("stop_flag", np.int64),  # its address
        ("stopped", np.int64),
        ("turns", np.int64),  # the attacker's, at the root
        ("limited_order", np.int64),
        ("calls_left", np.int64),  # recursive calls of that order
        ("use_killers", np.bool_),
        ("use_zones", np.bool_),
        ("killers", np.int64, (2, FRAMES, KILLERS)),  # by side and by the moves it has played
        ("threats_renewed", np.int64),  # parries beaten at the first try, by the threat's own move
        ("first_moves", np.int64, (FRAMES, KILLERS)),  # the killers that a frame began with
        ("stage", np.int64, (FRAMES,)),  # how many of them it has tried
        ("move", np.int64, (FRAMES,)),  # the last move made in it
        ("zone", np.uint64, (FRAMES, ZONE_WORDS)),  # what its result depends on
        ("focus", np.uint64, (FRAMES, ZONE_WORDS)),  # what a move must touch to be worth trying
        ("opening", np.int16, (2, MAX_MOVE_LENGTH)),  # the proof's first move and best defence
        ("opening_lengths", np.int64, (2,)),
    ],
    align=True,
)
STATE = numba.from_dtype(STATE_FIELDS)


class GameRules(Protocol):
    """A module of kernels over a `BOARD` record, which holds one position for each frame.

    A position does not say whose turn it is, so the defender passes at no cost. A move is any
    integer but `NO_MOVE`. Two positions *agree* on a zone if its squares hold the same in both.
    """

    BOARD: Any
    # Whether a search that fails gives a zone too, outside which no attack can be a threat.
    HAS_FAILURE_ZONES: bool

    def wins_now(self, state: State, board: Board, at: Int, side: Int) -> bool:
        """Whether one move wins. If so it is the frame's move, and the zone is what it needs.

        With `HAS_FAILURE_ZONES`, a failure adds to the zone what it depends on.
        """

    def start_moves(self, board: Board, at: Int, side: Int) -> None:
        """Prepare for `next_move`."""

    def next_move(self, state: State, board: Board, at: Int, side: Int, focused: bool) -> Int:
        """Play the next move into the next frame and return it, or `NO_MOVE`.

        If `focused`, moves that do not touch the focus may be left out.
        """

    def try_move(self, board: Board, at: Int, side: Int, move: Int) -> bool:
        """Play a move from another position into the next frame, if it is legal here."""

    def touches_focus(self, state: State, board: Board, at: Int) -> bool:
        """Whether the frame's move changed a square of its focus."""

    def watch_focus(self, state: State, board: Board, at: Int) -> None:
        """Widen the zone until it settles which of the defender's moves touch the focus."""

    def pull_back(self, state: State, board: Board, at: Int, side: Int) -> None:
        """Widen the zone until it settles that the frame's move is legal, and what that move
        leaves on the next frame's zone."""

    def spell_move(self, state: State, board: Board, at: Int) -> None:
        """Write the move of frame 0 or 1 to `state.opening`."""


@kernel(numba.boolean(STATE), inline=True)
def visit(state: State) -> bool:
    """Count a node, or return False if the search must unwind. Its result then means nothing."""
    if state.stopped == RUNNING:
        if state.nodes >= state.max_nodes:
            state.stopped = OUT_OF_NODES
        elif atomic_load(words_at(state.stop_flag)):
            state.stopped = TOLD_TO_STOP
        else:
            state.nodes += 1
    return bool(state.stopped == RUNNING)


@kernel(numba.void(STATE, numba.int64), inline=True)
def clear_zone(state: State, at: Int) -> None:
    """Empty a frame's zone."""
    for word in range(ZONE_WORDS):
        state.zone[at, word] = 0


@kernel(numba.void(STATE, numba.int64), inline=True)
def focus_on_zone(state: State, at: Int) -> None:
    """Make a frame's zone its focus."""
    for word in range(ZONE_WORDS):
        state.focus[at, word] = state.zone[at, word]


@kernel(numba.void(STATE, numba.int64, numba.int64, numba.int64), inline=True)
def promote_killer(state: State, side: Int, played: Int, move: Int) -> None:
    """Make `move` the first that `side` tries once it has played that many moves."""
    if state.use_killers and move != UNNAMED_MOVE and state.killers[side, played, 0] != move:
        state.killers[side, played, 1] = state.killers[side, played, 0]
        state.killers[side, played, 0] = move


@kernel(numba.void(STATE, numba.int64, numba.int64, numba.int64), inline=True)
def begin_moves(state: State, at: Int, side: Int, played: Int) -> None:
    """Start a frame's moves with the side's killers, copied because deeper frames change them."""
    state.stage[at] = 0
    for rank in range(KILLERS):
        state.first_moves[at, rank] = state.killers[side, played, rank]
