"""The keys of `info`, in each interface."""

import gymnasium as gym
import pytest

import othello_env

ALWAYS = {"action_mask", "black_to_move"}
AT_THE_END = {"black_discs", "white_discs", "score", "solved", "illegal_move"}
REGRET = {"regret", "value", "move_scores"}
# One move ends this game.
LAST_MOVE = {"opponent": None, "start_positions": ["-O" + "X" * 62 + " X"]}


@pytest.mark.parametrize(("regret_at", "extra"), [(0, set()), (1, REGRET)])
def test_the_single_envs_info_is_pinned(regret_at, extra):
    env = gym.make("Othello-v0", regret_at=regret_at, **LAST_MOVE)
    assert set(env.reset(seed=0)[1]) == ALWAYS
    assert set(env.step(0)[-1]) == ALWAYS | AT_THE_END | extra
    env.reset(options={"position": othello_env.Position.initial()})
    assert set(env.step(othello_env.parse_move("f5"))[-1]) == ALWAYS | {"illegal_move"}


def test_the_vector_envs_info_is_pinned():
    def masked(keys):
        return keys | {f"_{key}" for key in keys}

    def last_info(mode):
        envs = gym.make_vec("Othello-v0", 2, regret_at=1, autoreset_mode=mode, **LAST_MOVE)
        assert set(envs.reset(seed=0)[1]) == masked(ALWAYS)
        return envs.step([0, 0])[-1]

    everything = masked(ALWAYS | AT_THE_END | REGRET)
    assert set(last_info("NextStep")) == everything
    info = last_info("SameStep")
    assert set(info) == masked(ALWAYS | {"final_obs", "final_info"})
    assert set(info["final_info"]) == everything


def test_the_sb3_envs_info_is_pinned():
    pytest.importorskip("stable_baselines3")
    envs = othello_env.sb3_vec_env(1, seed=0, regret_at=1, **LAST_MOVE)
    envs.reset()
    (info,) = envs.step([0])[-1]
    theirs = {"terminal_observation", "TimeLimit.truncated"}
    assert set(info) == ALWAYS | AT_THE_END | REGRET | theirs


def test_the_pettingzoo_envs_info_is_pinned():
    pytest.importorskip("pettingzoo")
    env = othello_env.aec_env(regret_at=1, start_positions=LAST_MOVE["start_positions"])
    env.reset(seed=0)
    env.step(0)
    assert {agent: set(info) for agent, info in env.infos.items()} == {
        "player_0": AT_THE_END | REGRET,
        "player_1": AT_THE_END,
    }
