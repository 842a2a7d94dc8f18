"""How far an estimate may go."""

import math
import numbers
from dataclasses import dataclass

from othello_env.errors import InputError, excerpt, require_int
from solvers.endgame.limits import MAX_EMPTIES
from solvers.midgame.estimates import MAX_DEPTH

DEFAULT_DEPTH = 12
_MOST_SOLVED_FOR_A_DEPTH = 30


def suited_empties(depth: int) -> int:
    """The empties from which time spent on solving gains more discs than time spent on depth."""
    return min(2 * depth + 3, depth + 8, _MOST_SOLVED_FOR_A_DEPTH) if depth else 0


@dataclass(frozen=True)
class Limits:
    """Checked limits for one position. None is no limit."""

    depth: int | None
    seconds: float | None
    nodes: int | None
    exact_at: int  # the solver may take over from so many empties

    @property
    def is_depth_alone(self) -> bool:
        """Whether nothing cuts the search short."""
        return self.seconds is None and self.nodes is None


def require_limits(
    depth: int | None,
    seconds: float | None,
    nodes: int | None,
    exact_at: int | None,
    all_moves: bool,
    size: int,
) -> Limits:
    """The caller's limits, or with none the default depth."""
    if depth is None and seconds is None and nodes is None:
        depth = DEFAULT_DEPTH
    if depth is not None:
        depth = require_int("depth", depth, 0, MAX_DEPTH)
    if all_moves and depth == 0:
        raise InputError("depth 0 is the static value, which scores no move; all_moves needs 1")
    if seconds is not None:
        is_number = isinstance(seconds, numbers.Real) and not isinstance(seconds, bool)
        if not (is_number and 0 < float(seconds) < math.inf):
            raise InputError(f"seconds must be a positive number, not {excerpt(seconds)}")
        seconds = float(seconds)
    if nodes is not None:
        nodes = require_int("nodes", nodes, 1, 2**60)
    if exact_at is not None:
        exact_at = require_int("exact_at", exact_at, 0, MAX_EMPTIES)
    elif depth is None or (size == 4 and depth):  # 4x4 has no evaluator
        exact_at = size * size
    else:
        exact_at = suited_empties(depth)
    return Limits(depth, seconds, nodes, exact_at)
