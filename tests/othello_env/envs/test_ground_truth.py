import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest

from solvers import solve_batch
from tests import oracle


def make(**arguments):
    return gym.make("Othello-v0", reward="discs", **arguments)


@pytest.mark.parametrize("opponent", [None, "random", "evaluation1"])
def test_solve_at_ends_with_the_minimax_result(opponent):
    env, movers = make(opponent=opponent, solve_at=5), set()
    for seed in range(8):
        _, info = env.reset(seed=seed)
        terminated = False
        while not terminated:
            caller = info["black_to_move"]
            _, reward, terminated, truncated, info = env.step(env.sample_action())
        value = oracle.minimax(str(env.position))
        score = value if info["black_to_move"] == caller else -value
        assert (reward, info["score"], truncated) == (score / 64, score, False)
        assert (info["solved"], env.position.empties) == (True, 5)
        movers.add(info["black_to_move"] == caller)
    assert movers == ({False} if opponent is None else {True, False})


def test_a_start_inside_solve_at_still_gets_one_move():
    start = oracle.random_position(0, 5)
    env = make(solve_at=10)
    env.reset(options={"position": start})
    action = start.legal_moves()[0]
    _, reward, terminated, _, _ = env.step(action)
    assert (reward * 64, terminated) == (-oracle.minimax(str(start.play(action))), True)
    assert env.position == start.play(action)


def test_a_game_that_ends_by_itself_is_not_marked_solved():
    env = make(solve_at=10)
    env.reset(options={"position": "-O" + "X" * 62 + " X"})
    assert env.step(0)[4]["solved"] is False


@pytest.mark.parametrize("opponent", [None, "random"])
def test_regret_is_the_exact_cost_of_the_move(opponent):
    env, total = make(opponent=opponent, regret_at=5, regret_weight=0.5), 0
    for seed in range(8):
        env.reset(seed=seed, options={"position": oracle.random_position(seed, 8)})
        terminated = False
        while not terminated:
            before, action = env.position, env.sample_action()
            _, reward, terminated, _, info = env.step(action)
            assert ("regret" in info) == (before.empties <= 5)
            if before.empties <= 5:
                scores = np.full(65, -128)
                for move in before.legal_moves():
                    scores[move] = -oracle.minimax(str(before.play(move)))
                assert info["move_scores"].tolist() == scores.tolist()
                assert info["value"] == scores.max()
                assert info["regret"] == scores.max() - scores[action]
                total += info["regret"]
            assert reward == (info.get("score", 0) - 0.5 * info.get("regret", 0)) / 64
    assert total > 0


def test_a_replaced_move_is_charged_the_regret_of_the_move_that_was_played():
    start, regrets = oracle.random_position(1, 6), set()
    env = make(opponent=None, regret_at=6, regret_weight=1)
    for seed in range(12):
        env.reset(seed=seed, options={"position": start})
        _, reward, _, _, info = env.step(27)
        regret = oracle.minimax(str(start)) + oracle.minimax(str(env.position))
        assert (reward, info["regret"], info["illegal_move"]) == (-0.5 - regret / 64, regret, True)
        regrets.add(regret)
    assert len(regrets) > 1


@pytest.mark.parametrize("reward", ["outcome", "discs"])
@pytest.mark.parametrize("opponent", [None, "random", "perfect"])
@pytest.mark.parametrize(
    ("regret_at", "weight", "solve_at"), [(12, 1, 0), (12, 50, 0), (4, 3, 0), (12, 1, 6)]
)
def test_a_forfeit_never_pays_more_than_playing_on(reward, opponent, regret_at, weight, solve_at):
    settings = {"regret_at": regret_at, "regret_weight": weight, "solve_at": solve_at}
    envs = gym.make_vec(
        "Othello-v0", 200, size=4, illegal="lose", reward=reward, opponent=opponent, **settings
    )
    envs.reset(seed=0)
    playing, forfeits, rewards = np.ones(200, bool), [], []
    while playing.any():
        forfeits.append(np.where(playing, copy.deepcopy(envs).step(np.full(200, 5))[1], -np.inf))
        _, step_rewards, ended, *_ = envs.step(envs.sample_actions())
        rewards.append(step_rewards * playing)
        playing &= ~ended
    still_to_come = np.cumsum(rewards[::-1], axis=0)[::-1]
    assert (np.array(forfeits) < still_to_come).all()
    assert still_to_come.min() < -1  # so a plain loss would have been the way out


@pytest.mark.parametrize(("size", "empties"), [(4, 7), (6, 6)])
def test_small_boards_are_judged_by_minimax(size, empties):
    env = make(size=size, opponent=None, regret_at=empties, regret_weight=1, solve_at=empties - 1)
    for seed in range(6):
        start = oracle.random_position(seed, empties, size)
        env.reset(seed=seed, options={"position": start})
        scores = np.full(size * size + 1, -128)
        for move in start.legal_moves():
            scores[move] = -oracle.minimax(str(start.play(move)))
        action = env.sample_action()
        _, reward, terminated, _, info = env.step(action)
        assert info["move_scores"].tolist() == scores.tolist()
        assert terminated == (action != start.pass_action)
        assert reward == pytest.approx((terminated * scores[action] - info["regret"]) / size**2)
        assert info["regret"] == scores.max() - scores[action]


@pytest.mark.parametrize(("color", "value"), [("black", -10), ("white", 10)])
def test_against_perfect_the_regrets_add_up_to_the_result(color, value):
    envs = gym.make_vec("Othello-v0", 40, size=4, opponent="perfect", color=color, regret_at=12)
    envs.reset(seed=0)
    lost, results = np.zeros(40, int), []
    for _ in range(20):
        *_, ended, _, info = envs.step(envs.sample_actions())
        lost += info.get("regret", 0)
        if ended.any():
            assert (info["score"][ended] == value - lost[ended]).all()
            results += info["score"][ended].tolist()
            lost[ended] = 0
    assert len(results) > 40
    assert len(set(results)) > 3


def test_what_is_solved_is_kept_while_the_env_lives(monkeypatch):
    from solvers.endgame import remembering

    def first_value(env, symmetry):
        env.reset(options={"position": oracle.random_position(0, 15, 6).transform(symmetry)})
        return env.step(env.sample_action())[4]["value"]

    env = make(size=6, opponent=None, regret_at=32)
    value = first_value(env, 0)
    monkeypatch.setattr(remembering, "solve_batch", None)
    assert first_value(env, 3) == first_value(copy.deepcopy(env), 5) == value
    with pytest.raises(TypeError, match="not callable"):
        first_value(pickle.loads(pickle.dumps(env)), 0)


def test_threads_and_repeated_positions_change_no_answer():
    starts = [oracle.random_position(seed % 7, 9 + seed % 7, 6) for seed in range(12)]
    expected = solve_batch(starts, all_moves=True).move_scores
    for threads in (1, 3):
        envs = gym.make_vec("Othello-v0", 12, size=6, regret_at=32, solver_threads=threads)
        envs.reset(options={"position": starts})
        assert np.array_equal(envs.step(envs.sample_actions())[4]["move_scores"], expected)
