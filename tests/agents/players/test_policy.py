"""Network agents with tree search."""

import pickle

import numpy as np
import pytest

from agents import make_agent, tree_search
from agents.networks.features import boards_in
from othello_env import PositionBatch
from othello_env.game.streams import game_streams
from othello_env.play.players import Turns
from solvers import solve_batch
from tests import oracle
from tests.agents.helpers import choices

LATE = PositionBatch(oracle.random_position(seed, 9) for seed in range(100))


def moves_of(spec, batch=LATE):
    agent = pickle.loads(pickle.dumps(make_agent(spec)))
    return agent.choose(Turns(batch, game_streams(0, range(len(batch)))))


def test_simulations_lose_fewer_discs_than_the_network_alone():
    truth = solve_batch(LATE, all_moves=True)
    alone, zero, searched = (
        np.mean(truth.scores - truth.move_scores[range(len(LATE)), moves_of(spec)])
        for spec in ("ppo", "ppo:simulations=0", "ppo:simulations=100")
    )
    assert alone == zero > 1.5 * searched


def test_an_agent_searches_as_tree_search_does_however_it_is_batched(monkeypatch):
    monkeypatch.setattr("agents.players.network._ROWS_AT_ONCE", 30)
    assessed = make_agent("ppo").network.predict

    def evaluate(observations, masks):
        return assessed(boards_in(observations.reshape(-1, 3, 64)), size=8, prior_temperature=2)

    found = tree_search(LATE, evaluate, 16, noise=False, value="margin")
    assert moves_of("ppo:simulations=16").tolist() == found.actions.tolist()


@pytest.mark.parametrize(("temperature", "varies"), [(0, False), (50, True)])
def test_a_temperature_draws_from_the_searchs_policy(temperature, varies):
    agent = make_agent(f"ppo:simulations=8,temperature={temperature}")
    position = oracle.random_position(0, 30)
    played = set(choices(agent, position, 30))
    assert played <= set(position.legal_moves())
    assert (len(played) > 1) == varies


def test_a_shipped_value_is_a_margin():
    player = make_agent("ppo")
    truth, guessed = solve_batch(LATE).scores, 64 * player.evaluate(LATE)[1]
    assert player.network.value_meaning == "margin"
    assert np.abs(guessed - truth).mean() < 0.7 * np.abs(truth).mean()
