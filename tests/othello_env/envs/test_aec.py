import numpy as np
import pytest

from othello_env import InputError, InvalidMoveError, Position, aec_env
from tests import oracle

pettingzoo = pytest.importorskip("pettingzoo")


def play(env, seed, **options):
    """Each agent's total reward and last info."""
    env.reset(seed=seed, options=options)
    totals, infos = dict.fromkeys(env.possible_agents, 0.0), {}
    for agent in env.agent_iter():
        observation, reward, terminated, _, infos[agent] = env.last()
        totals[agent] += reward
        env.action_space(agent).seed(seed)
        env.step(None if terminated else env.action_space(agent).sample(observation["action_mask"]))
    return totals, infos


# PettingZoo warns of dict observations in any env that is not on its list of classic games.
@pytest.mark.filterwarnings("ignore:Observation is not a NumPy array")
@pytest.mark.filterwarnings("ignore:Observation space for each agent probably should be")
@pytest.mark.filterwarnings("ignore:The old environment creation API")  # in its own imports
@pytest.mark.parametrize("arguments", [{}, {"opening_plies": 41, "regret_at": 6, "solve_at": 3}])
def test_pettingzoos_own_tests_pass(arguments):
    from pettingzoo.test import api_test, seed_test

    api_test(aec_env(**arguments), num_cycles=200)
    seed_test(lambda: aec_env(**arguments))


def test_final_rewards_are_each_sides_score():
    env = aec_env(reward="discs")
    for seed in range(10):
        totals, infos = play(env, seed)
        final = env.unwrapped.position
        black = final.score if final.black_to_move else -final.score
        assert totals == {"player_0": black / 64, "player_1": -black / 64}
        assert (infos["player_0"]["score"], infos["player_1"]["score"]) == (black, -black)
        assert env.unwrapped.game.final == final


def test_solve_at_gives_both_sides_the_exact_result():
    env = aec_env(reward="discs", solve_at=5)
    totals, infos = play(env, 0, position=oracle.random_position(2, 12))
    final = env.unwrapped.position
    assert totals["player_0" if final.black_to_move else "player_1"] * 64 == oracle.minimax(
        str(final)
    )
    assert sum(totals.values()) == 0
    assert infos["player_0"]["solved"] is infos["player_1"]["solved"] is True


def test_each_agent_sees_its_own_discs_first_and_no_action_while_it_waits():
    env, start = aec_env(), Position.initial().play("f5")
    env.reset(options={"position": start})
    white, black = env.observe("player_1"), env.observe("player_0")
    assert env.agent_selection == "player_1"
    assert np.array_equal(white["observation"].transpose(2, 0, 1), start.observation())
    assert np.array_equal(black["observation"][..., :2], white["observation"][..., 1::-1])
    assert not black["action_mask"].any()
    assert not black["observation"][..., 2].any()


def test_an_illegal_move_is_zero_sum_and_a_malformed_one_an_error():
    env = aec_env()
    env.reset()
    with pytest.raises(InvalidMoveError):
        env.step(65)
    env.step(0)
    assert env.rewards == {"player_0": -1.0, "player_1": 1.0}
    assert not any(env.truncations.values())
    with pytest.raises(InvalidMoveError, match="the game is over"):
        env.step(37)
    with pytest.raises(InputError, match="takes no opponent"):
        aec_env(opponent="random")


def test_it_is_in_pettingzoos_registry():
    import othello_env.envs.aec

    made = pettingzoo.make("aec", "othello-v0", reward="discs")
    assert isinstance(made.unwrapped, othello_env.envs.aec.OthelloAECEnv)
