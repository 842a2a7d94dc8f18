"""The search that scores the positions that are too early to solve."""

import functools
import hashlib
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from othello_env._runtime.runs import Fingerprints, file_digest
from othello_env.errors import InputError
from othello_env.game.batch import PositionBatch
from othello_env.game.position import Position

if TYPE_CHECKING:
    from solvers.results import BatchEstimate

ESTIMATES = "the estimates"  # their name among a folder's fingerprints
_PROBE_DEPTH = 6


class Estimator(NamedTuple):
    """Solves from `exact_at` empties, and before that searches to `depth`."""

    depth: int
    exact_at: int
    fingerprint: dict[str, str]  # of the search with which the dataset was begun

    def is_available(self, size: int) -> bool:
        """Whether this process would give the same estimates."""
        return self.fingerprint == _fingerprint(size)

    def values(self, positions: PositionBatch, all_moves: bool) -> "BatchEstimate":
        from solvers.estimates import estimate_batch

        # A cluster's worker may have been started with other weights.
        if (positions.empties > self.exact_at).any() and not self.is_available(positions.size):
            raise InputError(
                "a worker has other pattern weights than those behind the dataset's estimates; "
                "give every machine the same OTHELLO_WEIGHTS"
            )
        return estimate_batch(positions, self.depth, exact_at=self.exact_at, all_moves=all_moves)


def estimator_fingerprints(size: int, depth: int | None) -> Fingerprints:
    """What decides the estimates, if there are any, beside their depth."""
    return {} if depth is None else {ESTIMATES: _fingerprint(size)}


@functools.cache
def _fingerprint(size: int) -> dict[str, str]:
    """The weights' digest, and that of a few searches, which shows a change of the code."""
    from solvers.estimates import estimate_batch
    from solvers.evaluator.weights import default_file

    line = [Position.initial(size)]
    while moves := line[-1].legal_moves():
        line.append(line[-1].play(moves[len(line) % len(moves)]))
    scores = estimate_batch(line[:-1:6], _PROBE_DEPTH, exact_at=0, all_moves=True).move_scores
    assert scores is not None
    search = {"search": hashlib.sha256(np.nan_to_num(scores).astype("<f4").tobytes()).hexdigest()}
    weights = default_file(size)
    return search if weights is None else {"pattern weights": file_digest(weights), **search}
