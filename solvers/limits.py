"""What a caller may ask of the exact solver."""

import math
import numbers
from dataclasses import dataclass

from othello_env.errors import InputError, excerpt, require_int
from solvers.midgame.batch import MAX_DEPTH

DEFAULT_MEMORY = 256
MAX_THREADS = 256
MAX_EMPTIES = 36


def require_resources(threads: object, memory: object) -> tuple[int, int]:
    """The checked number of threads and megabytes."""
    return require_int("threads", threads, 1, MAX_THREADS), require_int("memory", memory, 1, 2**17)


def require_feasible(empties: int, timeout: object, force: bool) -> None:
    """Refuse a bad timeout, and a search that would run for days without one."""
    if timeout is None:
        if empties > MAX_EMPTIES and not force:
            raise InputError(
                f"{empties} empties could take days or far longer to solve; "
                f"past {MAX_EMPTIES}, give a timeout or insist with force. "
                "For an estimate, use `estimate` or `othello analyze`"
            )
    elif not isinstance(timeout, numbers.Real) or not float(timeout) > 0:
        raise InputError(f"timeout must be a positive number of seconds, not {excerpt(timeout)}")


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
