import dataclasses

import numpy as np
import pytest

from agents import make_agent
from othello_env import PASS, PositionBatch
from solvers import estimate_batch, solve_batch
from solvers.evaluator.weights import default_weights
from solvers.midgame.batch import search_to_depth
from tests import oracle
from tests.solvers.plain_search import plain_score, scattered


def without_probcut(positions, depth, all_moves=False, weights=None):
    weights = weights or default_weights()
    return search_to_depth(PositionBatch(positions), depth, weights, all_moves, confidence=0)


def minimax(position, depth):
    if depth == 0 or position.is_over:
        return float(estimate_batch([position], 0).scores[0])
    moves = position.legal_moves()
    return max(-minimax(position.play(move), depth - (move != PASS)) for move in moves)


@pytest.mark.parametrize(("depth", "empties"), [(1, 30), (2, 40), (3, 14), (4, 8)])
def test_without_probcut_the_value_is_that_of_minimax(depth, empties):
    positions = [make(n, empties) for n in range(5) for make in (oracle.random_position, scattered)]
    estimates = without_probcut(positions, depth)
    assert estimates.scores.tolist() == [minimax(position, depth) for position in positions]


def test_a_search_to_the_end_is_exact_and_its_move_is_best():
    positions = [make(n, 9) for n in range(60) for make in (oracle.random_position, scattered)]
    estimates = without_probcut(positions, 12)
    for position, score, move in zip(positions, estimates.scores, estimates.moves, strict=True):
        assert score == plain_score(position)
        assert move == -1 if position.is_over else plain_score(position.play(move)) == -score
    every = without_probcut(positions, 12, True).move_scores
    exact = solve_batch(positions, all_moves=True).move_scores
    assert np.array_equal(np.nan_to_num(every, nan=-128), exact)


@pytest.mark.parametrize(("cheap", "share", "discs"), [(True, 1 / 2, 1), (False, 1 / 4, 1.5)])
def test_probcut_saves_most_nodes_and_keeps_close_to_the_value(cheap, share, discs):
    """On the network it also cuts by the static value, so it saves more and strays further."""
    weights = dataclasses.replace(default_weights(), network=None) if cheap else None
    positions = [oracle.random_position(seed, 34) for seed in range(20)]
    full = without_probcut(positions, 8, weights=weights)
    pruned = estimate_batch(positions, 8, weights=weights)
    assert pruned.nodes.sum() < share * full.nodes.sum()
    assert np.abs(pruned.scores - full.scores).mean() < discs


def test_a_row_does_not_depend_on_its_batch():
    positions = [oracle.random_position(seed, 36) for seed in range(12)]
    forwards, backwards = estimate_batch(positions, 7), estimate_batch(positions[::-1], 7)
    assert np.array_equal(forwards.scores, backwards.scores[::-1])
    assert np.array_equal(forwards.moves, backwards.moves[::-1])


@pytest.mark.parametrize(
    "spec", ["search:time=0.001", "search:depth=1", "search:time=0.01,exact=30"]
)
def test_the_agent_moves_legally_however_short_of_time(spec):
    agent, position = make_agent(spec), oracle.random_position(0, 56)
    while not position.is_over:
        move = agent.act(position)
        assert move in position.legal_moves()
        position = position.play(move)


def test_the_agent_is_exact_near_the_end():
    agent = make_agent("search:depth=6")
    for seed in range(20):
        position = oracle.random_position(seed, 12)
        assert plain_score(position.play(agent.act(position))) == -plain_score(position)
