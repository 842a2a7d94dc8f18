import numpy as np
import pytest

from agents import make_agent
from agents.players.tables import TABLES
from tests import oracle
from tests.agents.helpers import choices

POSITIONS = [
    oracle.random_position(seed, empties) for seed in range(4) for empties in (58, 35, 6, 3)
]


def best_of(values):
    return {move for move, value in values.items() if value == max(values.values())}


@pytest.mark.parametrize("name", TABLES)
def test_a_move_is_worth_its_square_and_each_flip_once(name):
    weights = TABLES[name]
    for position in POSITIONS:
        squares, side = str(position).split()
        worth = {
            move: weights[[move, *oracle.flipped(squares, side, move)]].sum()
            for move in oracle.placements(squares, side)
        }
        assert set(choices(make_agent(name), position)) == (best_of(worth) or {64})


def test_the_tables_are_symmetric():
    for weights in TABLES.values():
        table = weights.reshape(8, 8)
        assert np.array_equal(table, table.T)
        assert np.array_equal(table, table[::-1])


def table_minimax(text, weights, depth):
    squares, side = text.split()
    moves = oracle.legal_moves(text)
    if not moves:
        return oracle.final_score(text) * 10**6
    if depth == 0:
        return sum(
            w if s == side else -w for w, s in zip(weights, squares, strict=True) if s != "-"
        )
    return max(-table_minimax(oracle.play(text, move), weights, depth - 1) for move in moves)


@pytest.mark.parametrize("depth", [1, 2, 3])
def test_the_search_plays_exactly_the_moves_that_minimax_ties(depth):
    agent, weights = make_agent(f"evaluation3:depth={depth}"), TABLES["evaluation3"].tolist()
    for position in POSITIONS:
        values = {
            move: -table_minimax(oracle.play(str(position), move), weights, depth - 1)
            for move in position.legal_moves()
        }
        assert set(choices(agent, position, 60)) == best_of(values)
