"""What the env offers to learners that know nothing of Othello."""

import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space

from othello_env import InputError, Position, aec_env, board_image, read_games, sb3_vec_env
from solvers import load_dataset, make_dataset
from tests.agents.helpers import mock_spec
from tests.stored import games_file, random_game

TAKEN = 27  # d4 is never legal
FORMS = ["binary", "box", "dict"]


def make(**arguments):
    return gym.make("Othello-v0", **arguments)


def test_an_illegal_move_is_replaced_at_a_price():
    env, firsts = make(illegal="replace", illegal_penalty=0.25, color="black"), []
    for seed in range(40):
        env.reset(seed=seed)
        _, reward, ended, _, info = env.step(TAKEN)
        assert (reward, ended, info["illegal_move"]) == (-0.25, False, True)
        firsts.append(env.game.moves[0])
    assert set(firsts) == set(Position.initial().legal_moves())
    _, reward, _, _, info = env.step(env.sample_action())
    assert (reward, info["illegal_move"]) == (0, False)
    while not ended:
        _, reward, ended, _, info = env.step(TAKEN)
    assert env.position.is_over
    assert (reward, info["illegal_move"]) == (np.sign(info["score"]) - 0.25, True)
    env.reset(seed=7)
    env.step(TAKEN)
    assert env.game.moves[0] == firsts[7]


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("form", FORMS)
def test_the_vector_env_equals_single_ones(mode, form):
    settings = {"illegal": "replace", "observation": form, "opening_plies": 50, "regret_at": 3}
    native = gym.make_vec("Othello-v0", 4, autoreset_mode=mode, **settings)
    singles = gym.make_vec("Othello-v0", 4, "sync", {"autoreset_mode": mode}, **settings)
    assert native.observation_space == batch_space(native.single_observation_space, 4)
    assert data_equivalence(native.reset(seed=1), singles.reset(seed=1), exact=True)
    rng = np.random.default_rng(0)
    for _ in range(30):
        actions = np.where(rng.random(4) < 0.5, TAKEN, native.sample_actions())
        ours = native.step(actions)
        assert data_equivalence(ours, singles.step(actions), exact=True)
        assert ours[0] in native.observation_space
        if mode is AutoresetMode.DISABLED and ours[2].any():
            both = (each.reset(options={"reset_mask": ours[2]}) for each in (native, singles))
            assert data_equivalence(*both, exact=True)


@pytest.mark.parametrize("form", FORMS)
def test_the_sb3_env_equals_single_ones(form):
    vec_env = pytest.importorskip("stable_baselines3.common.vec_env")
    settings = {"illegal": "replace", "observation": form, "opening_plies": 50}
    both = sb3_vec_env(3, **settings), vec_env.DummyVecEnv([lambda: make(**settings)] * 3)
    for envs in both:
        envs.seed(2)
        envs.reset()
    for _ in range(15):
        ours, theirs = (envs.step(np.full(3, TAKEN)) for envs in both)
        np.testing.assert_equal(ours, theirs)


def test_in_the_aec_env_the_penalty_is_the_movers_alone():
    pytest.importorskip("pettingzoo")
    env = aec_env(illegal="replace", opening_plies=58)
    env.reset(seed=0)
    while not any(env.terminations.values()):
        mover = env.agent_selection
        env.step(TAKEN)
        assert sum(env.rewards.values()) == -0.5
        assert env.infos[mover]["illegal_move"]
    assert not env.infos[env.agent_selection]["illegal_move"]
    with pytest.raises(InputError, match="no observation"):
        aec_env(observation="box")


@pytest.mark.parametrize("form", FORMS)
def test_each_form_passes_the_checker_and_shows_the_same_planes(form):
    env = make(observation=form, illegal="replace")
    check_env(env, skip_render_check=True)
    shown, info = env.reset(seed=0)
    if form == "dict":
        assert np.array_equal(shown["action_mask"], info["action_mask"])
        shown = shown["observations"]
    assert np.array_equal(shown, env.position.observation())
    assert shown.dtype == (np.int8 if form == "binary" else np.float32)


def test_observation_wrappers_take_a_box():
    wrappers = gym.wrappers
    for wrap in (
        wrappers.NormalizeObservation,
        wrappers.FlattenObservation,
        lambda env: wrappers.FrameStackObservation(env, 2),
        lambda env: wrappers.RescaleObservation(env, np.float32(-1), np.float32(1)),
        lambda env: wrappers.ReshapeObservation(env, (24, 8)),
    ):
        env = wrap(make(observation="box"))
        env.reset(seed=0)
        assert env.step(env.unwrapped.sample_action())[0] in env.observation_space


def test_a_learner_without_masks_plays_whole_games_by_default():
    sb3 = pytest.importorskip("stable_baselines3")
    model = sb3.PPO("MlpPolicy", "Othello-v0", n_steps=128, n_epochs=1, seed=0).learn(128)
    assert min(episode["l"] for episode in model.ep_info_buffer) > 20
    assert model.get_env().get_attr("last_game")[0].final.is_over


def test_every_env_but_pettingzoos_replaces_an_illegal_move_by_default():
    pytest.importorskip("stable_baselines3"), pytest.importorskip("pettingzoo")
    for env, action in ((make(), TAKEN), (gym.make_vec("Othello-v0", 1), [TAKEN])):
        env.reset(seed=0)
        assert env.step(action)[1:3] == (-0.5, False)
    envs = sb3_vec_env(1)
    envs.reset()
    assert envs.step(np.array([TAKEN]))[1:3] == (-0.5, False)
    env = aec_env()
    env.reset()
    env.step(TAKEN)
    assert all(env.terminations.values())


def test_an_unknown_argument_is_worded_as_torchrl_expects():
    with pytest.raises(TypeError, match="unexpected keyword argument 'frameskip'") as caught:
        make(frameskip=1)
    assert isinstance(caught.value, InputError)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"illegal": "replce"}, "Did you mean 'replace'"),
        ({"illegal": "replace", "illegal_penalty": -1}, "illegal_penalty must be"),
        ({"illegal": "replace", "illegal_penalty": np.nan}, "illegal_penalty must be"),
        ({"illegal": "lose", "illegal_penalty": 0.1}, "no effect without illegal='replace'"),
        ({"observation": "image"}, "unknown observation 'image'"),
    ],
)
def test_bad_arguments_are_named(arguments, cause):
    with pytest.raises(InputError, match=cause):
        make(**arguments)


def test_a_frame_shows_the_move_and_the_reply():
    env = make(render_mode="rgb_array", color="black")
    env.reset(seed=0)
    env.step(19)
    assert np.array_equal(
        env.render(), board_image(env.position, env.game.moves[1], highlight=[19])
    )


def test_an_outside_engine_may_have_the_very_first_move(tmp_path):
    with make(opponent=mock_spec("gtp", tmp_path), color="white") as env:
        env.reset()
        assert env.game.transcript == "d3"


@pytest.mark.parametrize("source", ["games", "dataset"])
def test_start_positions_from_disk_serve_many_envs_and_pickle(tmp_path, source):
    if source == "games":
        short = [type(g)(g.start, g.moves[:9]) for g in map(random_game, range(5))]
        starts = read_games(games_file(tmp_path / "games.txt", short))
    else:
        make_dataset(tmp_path, positions=20, empties=(3, 4))
        starts = load_dataset(tmp_path, shuffle=True, augment=True)
    native = gym.make_vec("Othello-v0", 3, start_positions=starts)
    singles = gym.make_vec("Othello-v0", 3, "sync", start_positions=starts)
    expected = native.reset(seed=0)[0]
    assert np.array_equal(singles.reset(seed=0)[0], expected)
    env = make(start_positions=starts)
    for twin in (pickle.loads(pickle.dumps(env)), copy.deepcopy(env), gym.make(env.spec)):
        assert np.array_equal(twin.reset(seed=0)[0], expected[0])
    assert list(starts)
    assert not list(starts)


@pytest.mark.parametrize("lanes", [None, 3])
def test_an_assigned_generator_decides_the_games_at_any_time(lanes):
    settings = {"opening_plies": 20}
    env = make(**settings) if lanes is None else gym.make_vec("Othello-v0", lanes, **settings)
    seen = []
    for seed in (5, 5, 6):
        env.np_random = np.random.default_rng(seed)
        seen.append(env.reset()[0].tobytes())
    assert seen[0] == seen[1] != seen[2]
