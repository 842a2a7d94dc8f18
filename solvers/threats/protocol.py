"""What the search needs of a game."""

from typing import Any, Protocol, TypeAlias

from othello_env._compile.jit import Int
from solvers.threats.state import State

Board: TypeAlias = Any


class Rules(Protocol):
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
