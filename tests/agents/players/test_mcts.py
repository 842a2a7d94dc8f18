import numpy as np

from agents import Tournament, make_agent, run_tournament
from tests import oracle


def test_it_never_throws_away_a_short_endgame():
    agent = make_agent("mcts:playouts=3000", seed=0)
    for seed in range(40):
        position = oracle.random_position(seed, 4, (8, 8, 6, 4)[seed % 4])
        chosen = -oracle.minimax(str(position.play(agent.act(position))))
        assert np.sign(chosen) == np.sign(oracle.minimax(str(position)))


def test_more_playouts_are_stronger():
    match = run_tournament(Tournament(["mcts:playouts=200", "mcts:playouts=1"], games=12)).matches[
        0
    ]
    assert match.score > 0.85
