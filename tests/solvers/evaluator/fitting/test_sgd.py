import dataclasses

import numpy as np
import pytest

from othello_env.game.boards import as_boards, empties_of
from solvers import estimate_batch
from solvers.evaluator.fitting.calibration import gains
from solvers.evaluator.fitting.selfplay import TableRound, self_play
from solvers.evaluator.fitting.sgd import FloatNetwork, rows_of, sgd_step
from solvers.evaluator.weights import default_weights
from tests import oracle

BOARDS = as_boards([oracle.random_position(empties, empties) for empties in range(8, 56)])


@pytest.fixture
def learner():
    rng = np.random.default_rng(0)
    learner = FloatNetwork.untrained(rng)
    learner.rows[:] = rng.integers(-12, 13, learner.rows.shape) / 64
    learner.heads[:] = rng.normal(0, 0.1, learner.heads.shape)
    return learner


def outputs(rows, heads):
    """The network on `BOARDS`, each of which has its own head."""
    biases, skip, matrix, hidden_biases, output, offset = np.split(
        heads, [32, 64, 576, 592, 608], 1
    )
    units = rows[rows_of(BOARDS)].sum(axis=1, dtype=float) + biases
    hidden = np.einsum("nu,nuh->nh", units.clip(0), matrix.reshape(-1, 32, 16)) + hidden_biases
    return (hidden.clip(0) * output).sum(axis=1) + (units * skip).sum(axis=1) + offset[:, 0]


def test_quantising_keeps_the_values_and_applies_the_gains(learner):
    assert empties_of(BOARDS, 8).tolist() == list(range(8, 56))
    factors = np.linspace(0.5, 1.5, 48)
    weights = dataclasses.replace(
        default_weights(), network=learner.quantised(default_weights().midgame_spreads, factors)
    )
    expected = 16 * factors * outputs(learner.rows, learner.heads)
    assert estimate_batch(BOARDS, 0, weights=weights).scores == pytest.approx(expected, abs=0.4)


def test_the_heads_gradient_is_that_of_the_squared_error(learner):
    gradient, targets = np.zeros_like(learner.heads), np.ones((48, 1), np.float32)
    sgd_step(rows_of(BOARDS), targets, learner.rows, learner.history, learner.heads, gradient, 0)
    nudge = np.random.default_rng(1).normal(0, 1e-7, gradient.shape)
    before, after = (
        (outputs(learner.rows, learner.heads + k * nudge) - 1) ** 2 / 2 for k in (0, 1)
    )
    assert (gradient * nudge).sum(axis=1) == pytest.approx(after - before, rel=0.01, abs=1e-10)


def test_gains_find_the_labels_scale():
    weights = default_weights()
    games = self_play(50, TableRound(50, 1, 0, 0.0, 1), weights, np.random.default_rng(0))
    boards, labels = games.labelled(0.0)
    live = ~np.isnan(labels)
    labels[live] = 1.25 * estimate_batch(boards[live], 0).scores
    assert gains(weights, boards, labels) == pytest.approx(1.25, abs=1e-3)
