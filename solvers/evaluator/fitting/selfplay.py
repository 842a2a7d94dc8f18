"""Games of the search against itself, with a value for every position.

All games of a batch make each move together, so Python's share of the time is small, and the
weights of one phase stay in the processor's cache.
"""

from dataclasses import dataclass
from typing import ClassVar, TypeAlias

import numpy as np
from numpy.typing import NDArray

from othello_env.game.boards import Boards, legal_squares, masks_of, played
from solvers.estimates import estimate_batch
from solvers.evaluator.fitting.games import Games, first_boards, plies_of
from solvers.evaluator.shapes import DISC
from solvers.evaluator.weights import Weights

_OPENING_PLIES = {8: (6, 20), 6: (4, 12)}
# In discs: how far from the best an opening move may stray. Each game draws one.
_TEMPERATURES = (1.5, 3.0, 8.0)
# A search mostly sees positions that follow a blunder, so the games must have some too.
# The side that leads makes most of them, which keeps games close.
_BLUNDER_RATE_AHEAD, _BLUNDER_RATE_BEHIND = 0.09, 0.02


@dataclass(frozen=True)
class Round:
    """A round of play, after which the tables are fitted."""

    games: int
    depth: int  # of the search that moves and labels
    exact: int  # the solver moves and labels from this many empties
    carry: float  # the share of a label that comes from the next position's: TD's lambda
    iterations: int  # of the fit that follows
    blunders: ClassVar[float] = 1.0


@dataclass(frozen=True)
class NetworkRound:
    """A round after which the network learns. The first four fields are those of `Round`."""

    games: int
    depth: int
    exact: int
    carry: float
    window: int  # it goes once through the games of so many rounds, up to this one
    blunders: float = 1.0  # multiplies their rates


@dataclass(frozen=True)
class TrialRound:
    """Strong games after a `NetworkRound`. They set its scale, and then ProbCut is measured."""

    games: int
    depth: int
    exact: int
    deepest: int  # of the searches that measure ProbCut
    carry: ClassVar[float] = 1.0
    blunders: ClassVar[float] = 0.0


AnyRound: TypeAlias = Round | NetworkRound | TrialRound


def play_games(count: int, plan: AnyRound, weights: Weights, rng: np.random.Generator) -> Games:
    """Play from noisy openings to the end."""
    size = weights.size
    shape = (plies_of(size), count)
    games = Games(np.full(shape, -1, np.int8), np.zeros(shape, np.int16), np.zeros(shape, bool))
    opening = rng.integers(*_OPENING_PLIES[size], count, endpoint=True)
    temperatures = rng.choice(_TEMPERATURES, count)
    boards, live = first_boards(count, size), np.arange(count)

    for ply in range(plies_of(size)):
        distinct, copies = _distinct(boards) if ply < 8 else (boards, np.arange(len(boards)))
        values = estimate_batch(
            distinct, plan.depth, exact_at=plan.exact, weights=weights, size=size
        )
        scores, best = values.scores[copies], values.moves[copies]

        squares = best.astype(np.int64)
        early = np.flatnonzero(ply < opening[live])
        squares[early] = _noisy_squares(boards[early], temperatures[live[early]], weights, rng)
        if plan.blunders:
            rates = plan.blunders * np.where(scores > 4, _BLUNDER_RATE_AHEAD, _BLUNDER_RATE_BEHIND)
            astray = np.flatnonzero(rng.random(len(live)) < rates)
            masks = masks_of(boards[astray], size)
            squares[astray] = (masks * (1 + rng.random(masks.shape))).argmax(axis=1)

        games.squares[ply, live], games.values[ply, live] = squares, DISC * scores
        games.followed[ply, live] = (squares == best) & ~values.exact[copies]
        boards = played(boards, squares, size)
        passes = legal_squares(boards, size) == 0
        boards[passes] = boards[passes, ::-1]
        going = legal_squares(boards, size) != 0
        boards, live = boards[going], live[going]
    return games


def _noisy_squares(
    boards: Boards, temperatures: NDArray[np.float64], weights: Weights, rng: np.random.Generator
) -> NDArray[np.intp]:
    """A sample from the softmax of each board's evaluations after one move."""
    guesses = estimate_batch(
        boards, 1, all_moves=True, exact_at=0, weights=weights, size=weights.size
    ).move_scores
    assert guesses is not None
    rows, squares = np.nonzero(~np.isnan(guesses))
    noisy = np.full(guesses.shape, -np.inf, np.float32)
    noisy[rows, squares] = guesses[rows, squares] + rng.gumbel(size=len(rows)) * temperatures[rows]
    return np.asarray(noisy.argmax(axis=1))


def _distinct(boards: Boards) -> tuple[Boards, NDArray[np.intp]]:
    distinct, copies = np.unique(boards, axis=0, return_inverse=True)
    return np.ascontiguousarray(distinct), copies.reshape(-1)
