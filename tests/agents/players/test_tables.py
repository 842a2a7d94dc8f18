import numpy as np
import pytest

from agents import make_agent
from agents.players.tables import TABLES, built_in
from tests import oracle
from tests.agents.helpers import choices

POSITIONS = [
    *(oracle.random_position(seed, empties) for seed in range(4) for empties in (58, 35, 6, 3)),
    *(oracle.random_position(seed, 3 + seed**2, 6) for seed in range(6)),
    *(oracle.random_position(seed, 2 + 2 * seed, 4) for seed in range(6)),
]


def best_of(values):
    return {move for move, value in values.items() if value == max(values.values())}


@pytest.mark.parametrize("name", TABLES)
def test_a_move_is_worth_its_square_and_each_flip_once(name):
    for position in POSITIONS:
        weights = built_in(name, position.size)
        squares, side = str(position).split()
        worth = {
            move: weights[[move, *oracle.flipped(squares, side, move)]].sum()
            for move in oracle.placements(squares, side)
        }
        assert set(choices(make_agent(name), position)) == (
            best_of(worth) or {position.pass_action}
        )


def test_the_tables_are_symmetric():
    for weights in TABLES.values():
        table = weights.reshape(8, 8)
        assert np.array_equal(table, table.T)
        assert np.array_equal(table, table[::-1])


def test_a_small_board_takes_the_corner_quarter():
    assert built_in("evaluation1", 4)[:8].tolist() == [120, -20, -20, 120, -20, -40, -40, -20]
    assert built_in("evaluation3", 6)[12:24].tolist() == [4, -1, 2, 2, -1, 4] * 2
    assert all(np.array_equal(built_in(name, 8), TABLES[name]) for name in TABLES)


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
    agent = make_agent(f"evaluation3:depth={depth}")
    for position in POSITIONS:
        weights = built_in("evaluation3", position.size).tolist()
        values = {
            move: -table_minimax(oracle.play(str(position), move), weights, depth - 1)
            for move in position.legal_moves()
        }
        assert set(choices(agent, position, 60)) == best_of(values)
