"""How far a search may go: `Limit`, with every default and bound."""

import math
import numbers
from dataclasses import dataclass, replace
from typing import Any

from othello_env.errors import InputError, excerpt, require_int
from othello_env.game.squares import MAX_SOLVED_EMPTIES

MAX_DEPTH = 60
MAX_NODES = 2**60
MAX_THREADS = 256
DEFAULT_MEMORY, MAX_MEMORY = 256, 2**17  # megabytes

# For each use, the depth where the caller sets no limit, and the empties that are solved.
ESTIMATE_DEPTH = 12
PLAY_DEPTH = 6
HINT_DEPTH, HINT_EXACT = 8, 18
REVIEW_DEPTH, REVIEW_EXACT = 8, 20
GRADE_DEPTH, GRADE_EXACT = 10, 20
BOOK_DEPTH, BOOK_EXACT = 16, 20
SUITE_EXACT = 26
DATASET_EXACT = 12  # under a millisecond each
_MOST_SUITED_EMPTIES = 30


@dataclass(frozen=True)
class Limit:
    """The search of a position ends at the first of these limits. None is no limit.

    The solver takes over from `exact_at` empties; by default, from where that suits the search.
    """

    depth: int | None = None
    seconds: float | None = None
    nodes: int | None = None
    exact_at: int | None = None

    def __post_init__(self) -> None:
        if self.depth is not None:
            require_int("depth", self.depth, 0, MAX_DEPTH)
        if self.seconds is not None and not (
            _is_positive(self.seconds) and self.seconds < math.inf
        ):
            raise InputError(f"seconds must be a positive number, not {excerpt(self.seconds)}")
        if self.nodes is not None:
            require_int("nodes", self.nodes, 1, MAX_NODES)
        if self.exact_at is not None:
            require_int("exact_at", self.exact_at, 0, MAX_SOLVED_EMPTIES)

    @property
    def has_budget(self) -> bool:
        """Whether time or nodes may cut the search short."""
        return self.seconds is not None or self.nodes is not None

    def or_depth(self, depth: int) -> "Limit":
        """This limit, with `depth` if nothing else would end the search."""
        return self if self.has_budget or self.depth is not None else replace(self, depth=depth)

    def solving_at_least(self, empties: int) -> "Limit":
        """This limit, with a default `exact_at` that is no less than `empties`."""
        if self.exact_at is not None or self.depth is None or self.has_budget:
            return self
        return replace(self, exact_at=max(empties, suited_empties(self.depth)))

    def solves_from(self, size: int) -> int:
        """The empties from which the solver takes over on a board."""
        if self.exact_at is not None:
            return int(self.exact_at)
        if self.depth is None or (size == 4 and self.depth > 0):  # 4x4 has no evaluator
            return size * size
        return suited_empties(self.depth)

    def as_arguments(self) -> dict[str, Any]:
        """The keyword arguments of `estimate`, `estimate_batch` and `review`."""
        return dict(vars(self))


def suited_empties(depth: int) -> int:
    """The empties from which time spent on solving gains more discs than time spent on depth."""
    if depth == 0:
        return 0
    return min(2 * int(depth) + 3, int(depth) + 8, _MOST_SUITED_EMPTIES)


def require_resources(threads: object, memory: object) -> tuple[int, int]:
    """The checked number of threads and megabytes."""
    threads = require_int("threads", threads, 1, MAX_THREADS)
    return threads, require_int("memory", memory, 1, MAX_MEMORY)


def require_feasible(empties: int, timeout: object, force: bool) -> None:
    """Refuse a bad timeout, and a solve that would run for days without one."""
    if timeout is not None and not _is_positive(timeout):
        raise InputError(f"timeout must be a positive number of seconds, not {excerpt(timeout)}")
    if timeout is None and empties > MAX_SOLVED_EMPTIES and not force:
        raise InputError(
            f"{empties} empties could take days or far longer to solve; "
            f"past {MAX_SOLVED_EMPTIES}, give a timeout or insist with force. "
            "For an estimate, use `estimate` or `othello analyze`"
        )


def _is_positive(number: object) -> bool:
    return isinstance(number, numbers.Real) and not isinstance(number, bool) and float(number) > 0
