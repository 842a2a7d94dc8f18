import copy
import pickle
import random

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from othello_env import PASS, IllegalMoveError, InputError, InvalidMoveError, Position
from tests import oracle
from tests.support import run_python

WHITE_TO_MOVE = Position.initial().play("f5")
MUST_PASS = Position.parse("OX" + "-" * 6 + "-" * 48 + "OX" + "-" * 6 + " X")
LAST_MOVE_DRAWS = Position.parse("-O" + "X" * 30 + "O" * 32 + " X")
LAST_MOVE_WIPES_OUT = Position.parse("XO" + "-" * 62 + " X")


def make(**arguments):
    return gym.make("Othello-v0", **arguments)


def finish(env):
    """Play at random to the end, and return every step."""
    steps = [env.step(env.sample_action())]
    while not steps[-1][2]:
        steps.append(env.step(env.sample_action()))
    return steps


def first_move(position):
    return position.legal_moves()[0]


@pytest.mark.parametrize(
    "arguments",
    [{}, {"opponent": None}, {"opponent": "evaluation1", "color": "white", "opening_plies": 5}],
)
def test_gymnasiums_checker_passes(arguments):
    check_env(make(**arguments).unwrapped, skip_render_check=bool(arguments))


def test_the_default_env_imports_neither_solvers_nor_agents():
    code = (
        "import sys, gymnasium; env = gymnasium.make('othello_env:Othello-v0'); env.reset();"
        "env.step(env.sample_action()); print({'solvers', 'agents', 'torch'} & set(sys.modules))"
    )
    assert run_python("-c", code).stdout == "set()\n"


def test_every_step_agrees_with_the_oracle():
    env, passes = make(opponent=None, reward="discs"), 0
    for seed in range(20):
        observation, info = env.reset(seed=seed)
        text, terminated = str(Position.initial()), False
        while not terminated:
            action = env.action_space.sample(info["action_mask"])
            observation, reward, terminated, truncated, info = env.step(action)
            text, passes = oracle.play(text, action), passes + (action == PASS)
            assert str(Position.from_observation(observation, info["black_to_move"])) == text
            assert np.flatnonzero(info["action_mask"]).tolist() == oracle.legal_moves(text)
            assert (observation[2].ravel() == info["action_mask"][:PASS]).all()
            assert (terminated, truncated) == (not oracle.legal_moves(text), False)
            assert reward == (-oracle.final_score(text) / 64 if terminated else 0)
        assert str(env.game.final) == text
    assert passes


@pytest.mark.parametrize("color", ["black", "white"])
@pytest.mark.parametrize("opponent", ["random", "evaluation1", "evaluation2", "evaluation3"])
def test_the_reward_is_the_callers_whoever_moves_last(color, opponent):
    env, last_movers = make(opponent=opponent, color=color), set()
    for seed in range(40):
        _, info = env.reset(seed=seed)
        *earlier, (_, reward, _, _, last) = finish(env)
        colours = {each["black_to_move"] for each in (info, *(step[4] for step in earlier))}
        assert colours == {color == "black"}
        black, white = env.position.black.bit_count(), env.position.white.bit_count()
        assert (last["black_discs"], last["white_discs"]) == (black, white)
        assert reward == np.sign(black - white if color == "black" else white - black)
        assert abs(last["score"]) == abs(env.position.score)
        assert np.sign(last["score"]) == reward
        last_movers.add(last["black_to_move"])
    assert last_movers == {True, False}


@pytest.mark.parametrize(
    ("start", "score", "discs"), [(LAST_MOVE_DRAWS, 0, (32, 32)), (LAST_MOVE_WIPES_OUT, 64, (3, 0))]
)
def test_a_draw_is_zero_and_empty_squares_go_to_the_winner(start, score, discs):
    env = make(reward="discs")
    env.reset(options={"position": start})
    _, reward, terminated, _, info = env.step(first_move(start))
    assert (reward, terminated, info["score"]) == (score / 64, True, score)
    assert (info["black_discs"], info["white_discs"]) == discs


def test_one_seed_fixes_colour_opening_and_replies():
    def episodes(seed):
        env = make(opponent="evaluation1:epsilon=0.3", opening_plies=4)
        env.reset(seed=seed)
        finish(env)
        colour = env.reset()[1]["black_to_move"]
        finish(env)
        return colour, env.game.transcript

    played = [episodes(seed) for seed in range(12)]
    assert played == [episodes(seed) for seed in range(12)]
    assert len(set(played)) == 12
    assert {colour for colour, _ in played} == {True, False}


@pytest.mark.parametrize("start", [WHITE_TO_MOVE, MUST_PASS])
def test_the_caller_takes_the_side_to_move(start):
    env = make(opening_plies=8)
    for seed in range(4):
        _, info = env.reset(seed=seed, options={"position": str(start)})
        assert (env.position, info["black_to_move"]) == (start, start.black_to_move)
        assert np.flatnonzero(env.action_masks()).tolist() == start.legal_moves()


def test_a_named_colour_lets_the_opponent_move_first():
    env = make(color="black", opponent=first_move)
    env.reset(options={"position": WHITE_TO_MOVE})
    assert env.position == WHITE_TO_MOVE.play(first_move(WHITE_TO_MOVE))


def test_the_game_keeps_its_passes_and_outlives_a_reset():
    env = make(opponent=None)
    env.reset(options={"position": MUST_PASS})
    assert env.last_game is None
    env.step(PASS)
    assert env.game.moves == (PASS,)
    finish(env)
    game = env.game
    env.reset()
    assert (env.last_game, env.game.moves) == (game, ())
    assert game.moves in [(PASS, 2, PASS, 58), (PASS, 58, PASS, 2)]


@pytest.mark.parametrize("opponent", [None, "random", first_move])
def test_reset_never_ends_an_episode(opponent):
    env = make(opponent=opponent, opening_plies=59)
    for seed in range(50):
        env.reset(seed=seed)
        assert not env.position.is_over
        assert len(env.game.moves) in (59, 60)


@pytest.mark.parametrize("opponent", ["random", first_move])
def test_a_start_that_always_ends_at_once_is_refused(opponent):
    env = make(color="white", opponent=opponent)
    env.reset(seed=0)
    before = env.game
    with pytest.raises(InputError, match="no episode can begin"):
        env.reset(options={"position": LAST_MOVE_WIPES_OUT})
    assert env.game == before
    assert not env.step(env.sample_action())[2]


def test_start_positions_are_drawn_from_positions_or_boards():
    starts = [oracle.random_position(seed, 20 + seed) for seed in range(4)]
    boards = np.array([(start.player, start.opponent) for start in starts], np.uint64)
    as_black = [Position(start.player, start.opponent) for start in starts]
    for given, expected in ((starts, starts), (map(str, starts), starts), (boards, as_black)):
        env, seen = make(start_positions=given), set()
        for seed in range(40):
            env.reset(seed=seed)
            seen.add(env.position)
        assert seen == set(expected)


def test_start_positions_come_from_a_file(tmp_path):
    from othello_env import Reader, read_games

    (path := tmp_path / "openings.txt").write_text("f5d6c3\n")
    for given in (Reader(path), read_games(path)):
        env = make(start_positions=given)
        env.reset()
        assert env.position == WHITE_TO_MOVE.play("d6").play("c3")


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
@pytest.mark.parametrize("opponent", [None, "random", "evaluation2:epsilon=0.5", first_move])
def test_a_copy_in_mid_game_goes_on_alike_and_apart(clone, opponent):
    env = make(opponent=opponent)
    env.reset(seed=3)
    for _ in range(5):
        env.step(env.sample_action())
    twin, before = clone(env), env.game
    finish(twin)
    assert env.game == before
    finish(env)
    assert env.game == twin.game


def test_a_copy_has_its_own_copy_of_a_users_opponent():
    class Stateful:
        def __init__(self):
            self.rng = random.Random(0)

        def act(self, position):
            return self.rng.choice(position.legal_moves())

    env = make(opponent=Stateful())
    env.reset(seed=0)
    twin = copy.deepcopy(env)
    finish(twin), finish(env)
    assert env.game == twin.game


@pytest.mark.parametrize("reward", ["outcome", "discs"])
@pytest.mark.parametrize("action", [0, 27, PASS])
def test_an_illegal_move_is_the_worst_loss_or_an_error(reward, action):
    env = make(color="black", reward=reward, illegal="lose")
    env.reset(seed=0)
    _, got, terminated, _, info = env.step(action)
    assert (got, terminated, info["illegal_move"], info["score"]) == (-1.0, True, True, -64)
    strict = make(color="black", illegal="raise")
    strict.reset(seed=0)
    with pytest.raises(IllegalMoveError, match="Black can play d3, c4, f5, e6"):
        strict.step(action)
    assert strict.position == env.position == Position.initial()


@pytest.mark.parametrize(
    "action",
    [
        -1,
        65,
        2**70,
        37.0,
        "f5",
        None,
        True,
        np.True_,
        [37],
        np.array([37]),
        np.array(37.0),
        np.int64(99),
    ],
)
def test_a_malformed_action_changes_nothing(action):
    env = make(color="black")
    env.reset(seed=0)
    with pytest.raises(InvalidMoveError):
        env.step(action)
    assert env.position == Position.initial()


@pytest.mark.parametrize("action", [np.int8(37), np.uint64(37), np.int64(37), np.array(37)])
def test_numpy_integers_are_actions(action):
    env = make(opponent=None)
    env.reset()
    env.step(action)
    assert env.position == WHITE_TO_MOVE


def test_a_step_needs_an_episode():
    env = make()
    with pytest.raises(gym.error.ResetNeeded, match="no episode has begun"):
        env.step(37)
    env.reset(seed=0)
    finish(env)
    with pytest.raises(ValueError, match="the episode has ended"):
        env.step(PASS)


@pytest.mark.parametrize(
    ("reply", "error"),
    [
        (lambda _: 0, IllegalMoveError),
        (lambda _: 1.5, InvalidMoveError),
        (lambda _: 1 / 0, ZeroDivisionError),
    ],
)
def test_a_failing_opponent_leaves_the_state_unchanged(reply, error):
    env = make(color="black", opponent=reply)
    env.reset(seed=0)
    with pytest.raises(error):
        env.step(37)
    assert env.game.moves == ()
    env.set_opponent(lambda _: "d6")
    env.step(37)
    assert env.game.transcript == "f5d6"


def test_a_player_cannot_slip_in_an_unchecked_action():
    class Careless:
        def choose(self, turns):
            return np.full(len(turns), 1000)

    with pytest.raises(InvalidMoveError, match="out of range"):
        make(color="white", opponent=Careless()).reset()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"color": "blak"}, "Did you mean 'black'"),
        ({"colour": "black"}, "Did you mean 'color'"),
        ({"reward": "disks"}, "Did you mean 'discs'"),
        ({"illegal": "ignore"}, "lose, raise"),
        ({"opponent": "evaluaton1"}, "Did you mean 'evaluation1'"),
        ({"opponent": 3}, "not a player"),
        ({"opening_plies": 60}, "from 0 to 59"),
        ({"solve_at": 37}, "from 0 to 36"),
        ({"regret_at": 1.5}, "whole number"),
        ({"regret_weight": 1}, "without regret_at"),
        ({"regret_at": 4, "regret_weight": float("nan")}, "at least 0"),
        ({"start_positions": []}, "no position"),
        ({"start_positions": 7}, "boards or positions"),
        ({"start_positions": np.ones((1, 2), np.uint64)}, "both sides"),
        ({"start_positions": np.ones((1, 2))}, "dtype uint64"),
        ({"start_positions": [MUST_PASS, "X" * 64 + " O"]}, "start position 1 is a finished game"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(InputError, match=message):
        make(**arguments)


@pytest.mark.parametrize(
    "arguments",
    [
        {"options": {"position": "X" * 64 + " O"}},
        {"options": {"position": "XO"}},
        {"options": {"positon": WHITE_TO_MOVE}},
        {"seed": -1},
    ],
)
def test_a_bad_reset_changes_nothing(arguments):
    env = make()
    env.reset(options={"position": WHITE_TO_MOVE})
    with pytest.raises(InputError):
        env.reset(**arguments)
    assert env.position == WHITE_TO_MOVE
