import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence

from othello_env import InputError, Position, sb3_vec_env

pytest.importorskip("sb3_contrib")
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.evaluation import evaluate_policy
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecMonitor

ID = "othello_env:Othello-v0"
LAST_MOVE = f"python:{__name__}:last_move"


def last_move(position):
    return position.legal_moves()[-1]


def test_sb3s_checker_passes():
    check_env(gym.make(ID, opponent="evaluation1"))


@pytest.mark.parametrize(
    "arguments", [{"opponent": None}, {"opponent": "greedy", "regret_at": 8, "solve_at": 4}]
)
def test_it_equals_a_dummy_vec_env(arguments):
    native = sb3_vec_env(4, seed=3, opening_plies=46, **arguments)
    dummy = DummyVecEnv([lambda: gym.make(ID, opening_plies=46, **arguments)] * 4)
    dummy.seed(3)
    assert np.array_equal(native.reset(), dummy.reset())
    for _ in range(30):
        masks = [np.stack(each.env_method("action_masks")) for each in (native, dummy)]
        assert np.array_equal(*masks)
        actions = native.sample_actions()
        ours, theirs = native.step(actions), dummy.step(actions)
        assert data_equivalence(ours, theirs, exact=True)
        assert data_equivalence(tuple(native.reset_infos), tuple(dummy.reset_infos), exact=True)
    assert native.get_attr("last_game") == dummy.get_attr("last_game") != [None] * 4


@pytest.mark.parametrize("kind", ["native", DummyVecEnv, SubprocVecEnv])
def test_maskable_ppo_makes_no_illegal_move_and_meets_a_swapped_opponent(kind):
    arguments = {"illegal": "raise", "color": "black"}
    if kind == "native":
        envs = VecMonitor(sb3_vec_env(2, **arguments))
    else:
        envs = make_vec_env(
            ID, 2 if kind is DummyVecEnv else 1, env_kwargs=arguments, vec_env_cls=kind
        )
    try:
        model = MaskablePPO("MlpPolicy", envs, n_steps=64, n_epochs=1, seed=0).learn(64)
        assert model.ep_info_buffer
        envs.env_method("set_opponent", LAST_MOVE)
        assert -1 <= evaluate_policy(model, envs, n_eval_episodes=2)[0] <= 1
        for game in envs.get_attr("last_game"):
            replies = list(zip(game.positions(), game.moves, strict=False))[1::2]
            assert all(move == last_move(position) for position, move in replies)
    finally:
        envs.close()


def test_options_attributes_and_pictures():
    envs, start = (
        sb3_vec_env(2, render_mode="rgb_array", color="random"),
        Position.initial().play("f5"),
    )
    envs.set_options([{"position": start}, {}])
    envs.reset()
    assert envs.get_attr("position", 0) == [start]
    assert envs.render().shape == (2 * 448, 448, 3)
    assert envs.has_attr("action_masks")
    assert not envs.has_attr("note")
    envs.set_attr("note", 3, indices=[1])
    assert envs.get_attr("note") == [None, 3]
    with pytest.raises(InputError, match="solve_at cannot be set"):
        envs.set_attr("solve_at", 8)
    with pytest.raises(AttributeError, match="Did you mean 'set_opponent'"):
        envs.env_method("set_oponent", "random")
