import threading

import numpy as np

from agents import Tournament, make_agent, run_tournament
from agents.agent import ask
from agents.players import mcts
from tests import oracle
from tests.agents.helpers import choices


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


def test_a_tree_grown_in_parts_is_the_same_tree(monkeypatch):
    agent, position = make_agent("mcts:playouts=60"), oracle.random_position(1, 40)
    whole = choices(agent, position, 30)
    monkeypatch.setattr(mcts, "_PLAYOUTS_AT_ONCE", 7)
    assert choices(agent, position, 30) == whole
    assert len(set(whole)) > 1


def test_once_stopped_it_answers_from_the_playouts_so_far(monkeypatch):
    monkeypatch.setattr(mcts, "_PLAYOUTS_AT_ONCE", 20)
    positions, stop = [oracle.random_position(seed, 40) for seed in range(12)], threading.Event()

    def moves(playouts):
        agent = make_agent(f"mcts:playouts={playouts}", seed=0)
        return [ask(agent, position, stop=stop) for position in positions]

    short, long = moves(20), moves(200)
    stop.set()
    assert moves(200) == short != long
