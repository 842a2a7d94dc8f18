import numpy as np

from othello_env import Position
from solvers import solve_batch
from solvers.midgame.estimates import estimate_batch
from solvers.patterns import shapes
from solvers.patterns.weights import SHIPPED, default_weights
from tests import oracle

POSITIONS = [oracle.random_position(seed, 1 + seed % 60) for seed in range(240)]


def by_definition(position, tables):
    table = tables[min(position.empties // 4, shapes.PHASES - 1)].astype(int)
    digits = [(position.player >> i & 1) + 2 * (position.opponent >> i & 1) for i in range(64)]
    total = sum(
        table[start + sum(digits[square] * 3**place for place, square in enumerate(squares))]
        for start, squares in shapes.FEATURES
    )
    waiting = Position(position.opponent, position.player)
    for start, side in ((shapes.MOVER_MOBILITY, position), (shapes.WAITER_MOBILITY, waiting)):
        total += table[start + 4 * len(set(side.legal_moves()) - {64}) + position.empties % 4]
    return np.clip(total / shapes.DISC, -63, 63)


def test_the_vector_code_computes_the_definition():
    expected = [by_definition(position, default_weights().tables) for position in POSITIONS]
    assert estimate_batch(POSITIONS, 0).scores.tolist() == expected


def test_the_shipped_weights_are_symmetric():
    values = estimate_batch(POSITIONS, 0).scores
    for index in range(8):
        images = [position.transform(index) for position in POSITIONS]
        assert np.array_equal(estimate_batch(images, 0).scores, values)


def test_the_shipped_weights_predict_exact_scores_and_say_what_made_them():
    positions = [oracle.random_position(seed, 12) for seed in range(200)]
    exact = solve_batch(positions).scores
    assert np.std(estimate_batch(positions, 0).scores - exact) < 0.5 * np.std(exact)
    assert default_weights().provenance["command"].startswith("othello train patterns")
    assert SHIPPED.stat().st_size < 10_000_000
