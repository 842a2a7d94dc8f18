"""The scale of the values, and ProbCut's parameters: how far deep searches stray from shallow."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from othello_env.game.batch import PositionBatch
from othello_env.game.boards import Boards
from solvers.endgame.batch import solve_batch
from solvers.estimates import estimate_batch
from solvers.evaluator.fitting.selfplay import plies_of
from solvers.evaluator.network import EMPTIES
from solvers.evaluator.shapes import DISC
from solvers.evaluator.weights import Weights
from solvers.midgame.batch import search_to_depth
from solvers.midgame.search import predictor_depth

MIDGAME_EMPTIES = range(12, 55, 3)
ENDGAME_EMPTIES = range(11, 21)
# Deeper searches cost so much that they use ProbCut, on only a share of the samples.
_CHEAP_DEPTH, _COSTLY_SHARE = 7, 8
# With more empties, many games are still in their noisy opening.
_SETTLED_EMPTIES = 40
Observed = list[tuple[int, int, NDArray[np.float32]]]  # empties, depth, errors in discs


def gains(weights: Weights, boards: Boards, labels: NDArray[np.float32]) -> NDArray[np.float64]:
    """For each of the network's empties, the factor that brings its values to the labels' scale.

    A strong player makes more of a lead than the shallow searches from which the network learns.
    """
    terms, truths = [], []
    for empties in range(EMPTIES.start, _SETTLED_EMPTIES + 1):
        ply = plies_of(8) - empties
        live = ~np.isnan(labels[ply])
        values = estimate_batch(boards[ply, live], 0, weights=weights).scores
        terms.append(np.outer(values, np.vander([empties], 3)))
        truths.append(labels[ply, live])
    parabola = np.linalg.lstsq(np.concatenate(terms), np.concatenate(truths))[0]
    return np.asarray(np.polyval(parabola, np.minimum(EMPTIES, _SETTLED_EMPTIES)).clip(0.5, 2))


def calibrated(weights: Weights, boards: Boards, samples: int, deepest: int) -> Weights:
    """The same tables, with deviations measured on `samples` boards for each count of empties.

    Searches go to `deepest` plies and solves to twice as many empties; a model covers the rest.
    """
    positions = PositionBatch(boards, size=weights.size)
    observed: Observed = []
    for count in ENDGAME_EMPTIES[: max(3, 2 * deepest - 10)]:
        batch = positions[positions.empties == count][:samples]
        exact = solve_batch(batch, weights=weights).scores.astype(np.float32)
        for depth in range(min(deepest, count - 8) + 1):
            values = search_to_depth(batch, depth, weights, confidence=0).scores
            observed.append((count, depth, exact - values))
    midgame = midgame_spreads(weights, boards, samples, deepest)
    return Weights(weights.tables, midgame, _endgame_model(observed), size=weights.size)


def midgame_spreads(
    weights: Weights, boards: Boards, samples: int, deepest: int
) -> NDArray[np.int16]:
    """The deviations of searches to `deepest` plies about their predictors, and a model's after."""
    positions, few = PositionBatch(boards, size=weights.size), max(2, samples // _COSTLY_SHARE)

    def values(batch: PositionBatch, depth: int) -> NDArray[np.float32]:
        if depth <= _CHEAP_DEPTH:
            return search_to_depth(batch, depth, weights, confidence=0).scores
        return search_to_depth(batch[:few], depth, weights).scores

    observed: Observed = []
    for count in MIDGAME_EMPTIES:
        batch = positions[positions.empties == count][:samples]
        at = [values(batch, depth) for depth in range(deepest + 1)]
        for depth in range(2, min(deepest, count) + 1):
            shallow = at[predictor_depth(depth)][: len(at[depth])]
            observed.append((count, depth, at[depth] - shallow))
    return _midgame_model(observed)


def _midgame_model(observed: Observed) -> NDArray[np.int16]:
    def terms(empties: int, depth: int) -> list[float]:
        count = min(max(empties, MIDGAME_EMPTIES[0]), MIDGAME_EMPTIES[-1]) / 30
        shallow = predictor_depth(max(depth, 2))
        gap = max(depth, 2) - shallow
        return [1, count, count**2, count**3, np.log(gap), np.log(shallow + 2)]

    return _log_linear(observed, terms)


def _endgame_model(observed: Observed) -> NDArray[np.int16]:
    def terms(empties: int, depth: int) -> list[float]:
        return [1, np.log(min(max(empties, ENDGAME_EMPTIES[0]), 24)), min(depth, 10)]

    return _log_linear(observed, terms)


def _log_linear(
    observed: Observed, terms_of: Callable[[int, int], list[float]]
) -> NDArray[np.int16]:
    """The deviation for each count of empties and depth, by a linear fit of its logarithm."""
    terms = np.array([[terms_of(empties, depth) for depth in range(65)] for empties in range(65)])
    observed = [each for each in observed if len(each[2])]
    design = np.array([terms[empties, depth] for empties, depth, _ in observed])
    deviations = [max(0.1, np.sqrt(np.mean(errors**2))) for _, _, errors in observed]
    trust = np.sqrt([len(errors) for _, _, errors in observed])
    coefficients = np.linalg.lstsq(trust[:, None] * design, trust * np.log(deviations))[0]
    return np.asarray(DISC * np.clip(np.exp(terms @ coefficients), 0.5, 32), np.int16)
