import numpy as np
import pytest

from othello_env import Position
from solvers import estimate_batch, solve_batch
from solvers.evaluator import network, shapes
from solvers.evaluator.weights import SHIPPED, Weights, default_weights
from tests import oracle
from tests.solvers.made_weights import made_network_weights, made_weights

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


def by_the_network(position, stored):
    waiting = Position(position.opponent, position.player)
    own, other = (set(side.legal_moves()) - {64} for side in (position, waiting))
    discs = [(position.player >> i & 1) + 2 * (position.opponent >> i & 1) for i in range(64)]
    access = [(not discs[i]) + (i in own) + 2 * (i in other) for i in range(64)]
    entries = [
        start + sum(digits[square] * base**place for place, square in enumerate(squares))
        for digits, base, features in (
            (discs, 3, shapes.FEATURES),
            (access, 5, network.ACCESS_FEATURES),
        )
        for start, squares in features
    ]
    entries += np.add(network.MOBILITY_STARTS, [len(own), len(other)]).tolist()
    head = stored.heads[position.empties - 8].astype(int)
    biases, skip, matrix, hidden_biases, output, offset = np.split(head, [32, 64, 576, 592, 608])
    units = stored.rows[network.row_of_entry()[entries]].sum(axis=0) + biases
    sums = np.einsum("pk,phk->h", units.clip(0).reshape(16, 2), matrix.reshape(16, 16, 2))
    hidden = ((sums >> 12) + hidden_biases).clip(0)
    return np.clip((((hidden @ output + units @ skip) >> 7) + offset[0]) / shapes.DISC, -63, 63)


@pytest.mark.parametrize("make", [made_weights, made_network_weights, default_weights])
def test_the_vector_code_computes_the_definition(make):
    def value(position):
        if position.must_pass:
            return -value(position.play("pass"))
        if weights.network and 8 <= position.empties <= 55:
            return by_the_network(position, weights.network)
        return by_definition(position, weights.tables)

    weights = make()
    assert any(position.must_pass for position in POSITIONS)
    expected = list(map(value, POSITIONS))
    assert estimate_batch(POSITIONS, 0, weights=weights).scores.tolist() == expected


def test_the_shipped_network_predicts_exact_scores_better_than_its_tables():
    positions = [oracle.random_position(seed, 12) for seed in range(300)]
    exact = solve_batch(positions).scores
    with_network, without = (
        np.std(estimate_batch(positions, 0, weights=weights).scores - exact)
        for weights in (default_weights(), Weights(default_weights().tables))
    )
    assert with_network < 0.95 * without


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
    assert SHIPPED.stat().st_size < 15_000_000


def test_the_solver_keeps_to_the_tables():
    positions = [oracle.random_position(seed, 16) for seed in range(4)]
    plain, networked = (
        solve_batch(positions, weights=make()) for make in (made_weights, made_network_weights)
    )
    assert np.array_equal(plain.nodes, networked.nodes)
