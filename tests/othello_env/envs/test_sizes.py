import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.utils.env_checker import check_env, data_equivalence
from gymnasium.vector.utils import batch_space

from agents import make_agent
from othello_env import (
    Game,
    InputError,
    InvalidMoveError,
    Position,
    PositionBatch,
    aec_env,
    board_image,
    board_text,
    sb3_vec_env,
)
from solvers import load_dataset, make_dataset
from tests import oracle

SMALL = pytest.mark.parametrize("size", [4, 6])
SIX = Position.initial(6)


def make(size, **arguments):
    return gym.make("Othello-v0", size=size, **arguments)


@SMALL
def test_spaces(size):
    env, envs = make(size), gym.make_vec("Othello-v0", 3, size=size, observation="dict")
    assert env.observation_space == spaces.MultiBinary((3, size, size))
    assert env.action_space == spaces.Discrete(size * size + 1)
    assert envs.observation_space == batch_space(envs.single_observation_space, 3)
    assert envs.action_space == batch_space(env.action_space, 3)
    assert envs.reset()[0] in envs.observation_space


@SMALL
@pytest.mark.parametrize("form", ["binary", "box", "dict"])
def test_gymnasiums_checker_passes(size, form):
    check_env(make(size, observation=form, illegal="replace"), skip_render_check=True)


@SMALL
def test_sb3s_checker_passes_and_its_vec_env_equals_a_dummy_one(size):
    checker = pytest.importorskip("stable_baselines3.common.env_checker")
    from stable_baselines3.common.vec_env import DummyVecEnv

    checker.check_env(make(size, opponent="greedy"))
    native, dummy = sb3_vec_env(3, seed=1, size=size), DummyVecEnv([lambda: make(size)] * 3)
    dummy.seed(1)
    assert native.observation_space == dummy.observation_space
    assert np.array_equal(native.reset(), dummy.reset())
    for _ in range(40):
        actions = native.sample_actions()
        assert data_equivalence(native.step(actions), dummy.step(actions), exact=True)
    assert native.get_attr("last_game") == dummy.get_attr("last_game") != [None] * 3


@SMALL
@pytest.mark.filterwarnings("ignore:Observation is not a NumPy array")
@pytest.mark.filterwarnings("ignore:Observation space for each agent probably should be")
@pytest.mark.filterwarnings("ignore:The old environment creation API")
def test_pettingzoos_tests_pass_and_its_rewards_are_zero_sum(size):
    checks = pytest.importorskip("pettingzoo.test")
    checks.api_test(aec_env(size=size), num_cycles=60)
    checks.seed_test(lambda: aec_env(size=size))
    env = aec_env(size=size, reward="discs")
    env.reset()
    while not env.unwrapped.position.is_over:
        env.step(env.unwrapped.position.legal_moves()[len(env.unwrapped.game.moves) % 2 - 1])
    final = env.unwrapped.position
    black = (final.score if final.black_to_move else -final.score) / size**2
    assert env.rewards == {"player_0": black, "player_1": -black} != dict.fromkeys(env.rewards, 0)


@SMALL
def test_games_follow_the_naive_rules(size):
    env, passes = make(size, opponent=None, reward="discs"), 0
    for seed in range(25):
        observation, info = env.reset(seed=seed)
        text, over = str(Position.initial(size)), False
        while not over:
            assert np.flatnonzero(info["action_mask"]).tolist() == oracle.legal_moves(text)
            action = env.sample_action()
            observation, reward, over, _, info = env.step(action)
            text, passes = oracle.play(text, action), passes + (action == size * size)
            assert str(Position.from_observation(observation, info["black_to_move"])) == text
        assert reward == -oracle.final_score(text) / size**2
        assert (info["black_discs"], str(env.game.final)) == (text[:-1].count("X"), text)
    assert passes


@SMALL
@pytest.mark.parametrize(
    "arguments",
    [
        {"opening_plies": 3, "reward": "discs"},
        {"opponent": lambda position: position.legal_moves()[-1], "illegal": "replace"},
        {"opponent": "greedy", "solve_at": 4, "regret_at": 7, "regret_weight": 2},
    ],
)
def test_the_vector_env_equals_single_envs(size, arguments):
    native, singles = (
        gym.make_vec("Othello-v0", 4, mode, size=size, **arguments) for mode in (None, "sync")
    )
    assert data_equivalence(native.reset(seed=7), singles.reset(seed=7), exact=True)
    for step in range(45):
        actions = native.sample_actions()
        actions[0] = size + 1 if step % 11 == 10 else actions[0]
        assert data_equivalence(native.step(actions), singles.step(actions), exact=True)
    assert [native.last_game(i) for i in range(4)] == list(singles.get_attr("last_game"))
    assert native.positions.size == native.last_game(1).size == size


@SMALL
def test_a_forfeit_loses_every_square(size):
    env = make(size, reward="discs", color="black", illegal="lose")
    env.reset()
    _, reward, _, _, info = env.step(size * size)
    assert (reward, info["score"], info["illegal_move"]) == (-1, -size * size, True)


@pytest.mark.parametrize(
    "starts",
    [
        [SIX.play("c2")],
        str(SIX.play("c2")),
        PositionBatch([SIX.play("c2")]),
        [PositionBatch([SIX.play("c2")])] * 2,
        [Game.from_moves(["c2"], size=6)],
        PositionBatch([SIX.play("c2")]).boards,
    ],
)
def test_start_positions(starts):
    observation, _ = make(6, start_positions=starts).reset()
    assert np.array_equal(observation, SIX.play("c2").observation())


def test_a_dataset_gives_starts_of_its_own_size(tmp_path):
    make_dataset(tmp_path, positions=20, empties=(3, 4), size=6)
    env = make(6, start_positions=load_dataset(tmp_path))
    env.reset()
    assert (env.position.size, env.position.empties in (3, 4)) == (6, True)
    with pytest.raises(InputError, match="is for 6x6, but the env is for 8x8"):
        make(8, start_positions=load_dataset(tmp_path))


@pytest.mark.parametrize(
    ("attempt", "cause"),
    [
        (lambda: make(5), "size must be 4, 6 or 8, not 5"),
        (lambda: make("6"), "size must be 4, 6 or 8, not '6'"),
        (lambda: make(4, opening_plies=12), "opening_plies .* from 0 to 11"),
        (lambda: make(8, start_positions=[SIX]), "is for 6x6, but the env is for 8x8"),
        (lambda: make(6, start_positions=[SIX, Position.initial()]), "8x8, but .* 6x6"),
        (lambda: make(6, start_positions=PositionBatch.initial(2).boards), "6x6.* 8x8"),
        (lambda: make(8, start_positions=PositionBatch.initial(2, 6).boards), "size=6"),
        (lambda: make(6, start_positions=[]), "holds no position"),
        (lambda: make(4).reset(options={"position": SIX}), "is for 6x6, but the env is for 4x4"),
        (lambda: make(6, opponent="ppo"), "ppo plays on 8x8, but the board is 6x6"),
        (lambda: make(6, opponent=make_agent("ppo")), "ppo plays on 8x8, but the board is 6x6"),
        (lambda: make(6).set_opponent(np.ones((8, 8))), "8x8, but the board is 6x6"),
    ],
)
def test_other_and_mixed_sizes_are_refused(attempt, cause):
    with pytest.raises(InputError, match=cause):
        attempt()


def test_an_action_of_a_larger_board_is_refused():
    env, envs = make(6), gym.make_vec("Othello-v0", 2, size=6)
    env.reset(), envs.reset()
    for attempt in (lambda: env.step(37), lambda: envs.step([8, 64])):
        with pytest.raises(InvalidMoveError, match="on 6x6: 0-35 are squares, 36 is the pass"):
            attempt()


def test_rendering():
    for mode, draw in (("ansi", board_text), ("rgb_array", board_image)):
        env = make(6, opponent=None, render_mode=mode)
        env.reset()
        env.step(8)
        assert np.array_equal(env.render(), draw(SIX.play(8), 8))


def test_the_window_takes_each_envs_size(monkeypatch):
    pygame = pytest.importorskip("pygame")
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    for size, side in ((6, 352), (4, 256)):
        env = make(size, render_mode="human")
        env.reset()
        assert pygame.display.get_surface().get_size() == (side, side)
    env.close()


@pytest.mark.parametrize("twin_of", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_goes_on_alike(twin_of):
    env = make(4, opponent="greedy:epsilon=0.5", regret_at=12)
    env.reset(seed=0)
    env.step(env.sample_action())
    twin = twin_of(env)
    action = env.sample_action()
    assert data_equivalence(env.step(action), twin.step(action), exact=True)
