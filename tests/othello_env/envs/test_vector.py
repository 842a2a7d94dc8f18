import copy
import pickle
import tracemalloc

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space

from othello_env import IllegalMoveError, InputError, InvalidMoveError, OthelloVectorEnv, Position
from tests import oracle

STARTS = [oracle.random_position(seed, 3 + seed) for seed in range(8)]


class FirstMoves:
    def __init__(self):
        self.batches = []

    def act_batch(self, observations, masks):
        assert observations.shape == (len(masks), 3, 8, 8)
        self.batches.append(len(masks))
        return masks.argmax(axis=1)


def make(count, **arguments):
    return gym.make_vec("Othello-v0", count, **arguments)


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize(
    "arguments",
    [
        {"opponent": None},
        {"opening_plies": 50, "reward": "discs"},
        {"opening_plies": 50, "illegal": "lose", "regret_at": 5, "regret_weight": 1},
        {"opponent": "evaluation3:epsilon=0.2", "color": "white", "opening_plies": 44},
        {"opponent": FirstMoves(), "start_positions": STARTS, "color": "black"},
        {"start_positions": STARTS, "solve_at": 4, "regret_at": 7, "regret_weight": 2},
    ],
)
def test_it_equals_single_envs_step_for_step(mode, arguments):
    native = make(5, autoreset_mode=mode, **arguments)
    singles = make(
        5, vectorization_mode="sync", vector_kwargs={"autoreset_mode": mode}, **arguments
    )
    assert isinstance(native, OthelloVectorEnv)
    assert native.metadata["autoreset_mode"] is mode
    assert data_equivalence(native.reset(seed=7), singles.reset(seed=7), exact=True)
    rng, ends = np.random.default_rng(0), 0
    for _ in range(70):
        actions = np.where(rng.random(5) < 0.01, 27, native.sample_actions())
        ours, theirs = native.step(actions), singles.step(actions)
        assert data_equivalence(ours, theirs, exact=True)
        ends += ours[2].sum()
        if mode is AutoresetMode.DISABLED and ours[2].any():
            both = [each.reset(options={"reset_mask": ours[2]})[0] for each in (native, singles)]
            assert np.array_equal(*both)
    assert ends >= 5
    assert [native.last_game(i) for i in range(5)] == list(singles.get_attr("last_game"))
    assert [native.game(i) for i in range(5)] == list(singles.get_attr("game"))


def test_the_spaces_are_gymnasiums_batched_ones():
    envs = make(3)
    assert envs.observation_space == batch_space(envs.single_observation_space, 3)
    assert envs.action_space == batch_space(envs.single_action_space, 3)
    assert envs.reset()[0] in envs.observation_space
    assert envs.observation_space.sample() in envs.observation_space


def test_lanes_differ_and_unseeded_envs_differ():
    boards = []
    for _ in range(2):
        envs = make(64, opening_plies=12)
        envs.reset()
        boards += envs.boards.tolist()
    assert len(set(map(tuple, boards))) == 128


def test_sampled_actions_are_uniform_and_leave_the_games_alone():
    envs, twin = make(4000, color="black"), make(4000, color="black")
    envs.reset(seed=0), twin.reset(seed=0)
    actions = envs.sample_actions()
    squares, counts = np.unique(actions, return_counts=True)
    assert squares.tolist() == Position.initial().legal_moves()
    assert counts.min() > 900
    assert np.array_equal(envs.step(actions)[0], twin.step(actions)[0])


def test_no_array_is_shared_between_steps():
    envs = make(8, opening_plies=56, autoreset_mode="SameStep")
    envs.reset(seed=0)
    kept = [(step := envs.step(envs.sample_actions()), copy.deepcopy(step)) for _ in range(6)]
    assert all(data_equivalence(step, snapshot, exact=True) for step, snapshot in kept)


def test_opponents_are_asked_in_batches_and_can_be_swapped_by_lane():
    first, second = FirstMoves(), FirstMoves()
    envs = make(100, opponent=first, color="black")
    envs.reset(seed=0)
    envs.step(envs.sample_actions())
    envs.set_opponent(second, indices=range(30))
    envs.set_opponent("random", indices=[99])
    envs.step(envs.sample_actions())
    assert (first.batches, second.batches) == ([100, 69], [30])
    with pytest.raises(InputError, match="from 0 to 99"):
        envs.set_opponent("random", indices=[100])
    with pytest.raises(InputError, match="having none"):
        envs.set_opponent(None)


def test_reset_takes_a_position_and_a_seed_for_each_env():
    envs, single = make(3, opening_plies=9), gym.make("Othello-v0", opening_plies=9)
    envs.reset(seed=[5, 11, None], options={"position": [STARTS[0], None, str(STARTS[1])]})
    single.reset(seed=11)
    assert [envs.position(i) for i in range(3)] == [STARTS[0], single.position, STARTS[1]]
    envs.reset(options={"position": STARTS[2], "reset_mask": np.array([False, False, True])})
    assert [envs.position(i) for i in range(3)] == [STARTS[0], single.position, STARTS[2]]


@pytest.mark.parametrize(
    ("actions", "error", "message"),
    [
        ([37, 37], InvalidMoveError, r"shape \(3,\)"),
        ([[37], [37], [37]], InvalidMoveError, r"shape \(3,\)"),
        ([37, [37], 37], InvalidMoveError, "do not make an array"),
        ([37.0, 37, 37], InvalidMoveError, "float64"),
        ([37, 37, 65], InvalidMoveError, "env 2: action 65 is out of range"),
        (np.array([37, 2**64 - 1, 37], np.uint64), InvalidMoveError, "env 1"),
        ([37, 0, 37], IllegalMoveError, "env 1: a1 is illegal"),
    ],
)
def test_one_bad_action_moves_no_game(actions, error, message):
    envs = make(3, color="black", illegal="raise")
    envs.reset(seed=0)
    with pytest.raises(error, match=message):
        envs.step(actions)
    assert {envs.position(i) for i in range(3)} == {Position.initial()}


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
def test_steps_that_failed_in_the_opponent_leave_no_trace(mode):
    rng = np.random.default_rng(0)

    def flaky(position):
        return 27 if rng.random() < 0.1 else position.legal_moves()[0]

    envs = make(4, opponent=flaky, opening_plies=54, autoreset_mode=mode)
    sound = make(4, opponent=FirstMoves(), opening_plies=54, autoreset_mode=mode)
    envs.reset(seed=0), sound.reset(seed=0)
    failures = 0
    for _ in range(100):
        actions = envs.sample_actions()
        try:
            step = envs.step(actions)
        except IllegalMoveError:
            failures += 1
        else:
            assert data_equivalence(step, sound.step(actions), exact=True)
        assert [envs.last_game(i) for i in range(4)] == [sound.last_game(i) for i in range(4)]
    assert failures > 10


def test_with_autoreset_disabled_an_ended_env_must_be_reset():
    envs = make(2, color="black", illegal="lose", autoreset_mode=AutoresetMode.DISABLED)
    with pytest.raises(InputError, match="call reset first"):
        envs.reset(options={"reset_mask": np.array([True, False])})
    envs.reset()
    envs.step([37, 0])
    with pytest.raises(InputError, match="env 1: the episode has ended"):
        envs.step(envs.sample_actions())
    with pytest.raises(InputError, match="reset_mask must be a bool array"):
        envs.reset(options={"reset_mask": np.array([0, 1])})


@pytest.mark.parametrize("arguments", [{"num_envs": 0}, {"num_envs": 10**9}, {"autoreset_mode": 1}])
def test_bad_arguments_are_refused(arguments):
    with pytest.raises(InputError):
        gym.make_vec("Othello-v0", **arguments)


def test_it_survives_pickling_and_works_under_wrappers():
    envs = make(4, opponent="evaluation1", opening_plies=50)
    envs.reset(seed=0)
    twin = pickle.loads(pickle.dumps(envs))
    assert np.array_equal(*(each.step(each.sample_actions())[0] for each in (envs, twin)))
    recorded = gym.wrappers.vector.RecordEpisodeStatistics(envs)
    recorded.reset()
    for _ in range(10):
        recorded.step(envs.sample_actions())
    assert len(recorded.return_queue) >= 4


def test_a_game_takes_under_a_kilobyte():
    def play(count):
        envs = make(count, opponent=None)
        envs.reset(seed=0)
        envs.step(envs.sample_actions())

    play(1)
    tracemalloc.start()
    play(50_000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50_000 * 1000
