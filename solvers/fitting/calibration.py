"""ProbCut's parameters: how far deep searches and exact scores stray from shallow searches."""

import numpy as np
from numpy.typing import NDArray

from othello_env.game.boards import Boards, empties_of
from solvers.endgame.batch import solve_batch
from solvers.midgame.estimates import estimate_batch
from solvers.midgame.search import predictor_depth
from solvers.patterns.shapes import DISC
from solvers.patterns.weights import Weights

MIDGAME_EMPTIES = range(12, 55, 3)
ENDGAME_EMPTIES = range(11, 21)
Observed = list[tuple[int, int, float]]  # empties, depth, standard deviation in discs


def calibrated(weights: Weights, boards: Boards, samples: int, deepest: int) -> Weights:
    """The same tables, with deviations measured on `samples` boards for each count of empties.

    Searches go to `deepest` plies and solves to twice as many empties; a model covers the rest.
    """
    empties = empties_of(boards)

    def values(batch: Boards, depth: int) -> NDArray[np.float32]:
        return estimate_batch(batch, depth, confidence=0, weights=weights).scores

    midgame: Observed = []
    for count in MIDGAME_EMPTIES:
        batch = boards[empties == count][:samples]
        at = [values(batch, depth) for depth in range(deepest + 1)]
        for depth in range(3, deepest + 1):
            midgame.append((count, depth, _deviation(at[depth], at[predictor_depth(depth)])))

    endgame: Observed = []
    for count in ENDGAME_EMPTIES[: max(3, 2 * deepest - 10)]:
        batch = boards[empties == count][:samples]
        exact = solve_batch(batch, weights=weights).scores.astype(np.float32)
        for depth in range(min(deepest, count - 8) + 1):
            endgame.append((count, depth, _deviation(exact, values(batch, depth))))

    return Weights(weights.tables, _midgame_model(midgame), _endgame_model(endgame))


def _deviation(deep: NDArray[np.float32], shallow: NDArray[np.float32]) -> float:
    return max(0.1, float(np.sqrt(np.mean((deep - shallow) ** 2))))


def _midgame_model(observed: Observed) -> NDArray[np.int16]:
    def terms(empties: int, depth: int) -> list[float]:
        count = min(max(empties, MIDGAME_EMPTIES[0]), MIDGAME_EMPTIES[-1]) / 30
        shallow = predictor_depth(max(depth, 3))
        gap = max(depth, 3) - shallow
        return [1, count, count**2, count**3, np.log(gap), np.log(shallow + 2)]

    return _log_linear(observed, np.array([[terms(e, d) for d in range(65)] for e in range(65)]))


def _endgame_model(observed: Observed) -> NDArray[np.int16]:
    def terms(empties: int, depth: int) -> list[float]:
        return [1, np.log(min(max(empties, ENDGAME_EMPTIES[0]), 24)), min(depth, 10)]

    return _log_linear(observed, np.array([[terms(e, d) for d in range(65)] for e in range(65)]))


def _log_linear(observed: Observed, terms: NDArray[np.float64]) -> NDArray[np.int16]:
    """Fit the deviations' logarithm to `terms[empties, depth]`, and give every cell's."""
    design = np.array([terms[empties, depth] for empties, depth, _ in observed])
    coefficients = np.linalg.lstsq(design, np.log([row[2] for row in observed]))[0]
    return np.asarray(DISC * np.clip(np.exp(terms @ coefficients), 0.5, 32), np.int16)
