import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence

from othello_env import InputError, InvalidMoveError, move_prompt, move_text


@pytest.mark.parametrize("size", [4, 6, 8])
def test_it_passes_gymnasiums_checker(size):
    check_env(gymnasium.make("OthelloText-v0", size=size), skip_render_check=True)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"opponent": "greedy", "regret_at": 6, "regret_weight": 1.0},
        {"opponent": None, "reward": "discs"},
        {"illegal": "lose", "regret_at": 6, "regret_weight": 1.0},
    ],
)
def test_it_is_the_env_with_an_unreadable_reply_as_an_illegal_move(settings):
    text, plain = (gymnasium.make(n, size=4, **settings) for n in ("OthelloText-v0", "Othello-v0"))
    rng, unreadable = np.random.default_rng(0), 0
    for seed in range(10):
        assert data_equivalence(text.reset(seed=seed)[1], plain.reset(seed=seed)[1])
        terminated = False
        while not terminated:
            is_legal = rng.random() < 0.7
            action = plain.sample_action() if is_legal else 5  # b2 is never empty
            is_readable = is_legal or rng.random() < 0.5
            unreadable += not is_readable
            move = move_text(action, 4) if is_readable else None
            prompt, *result = text.step(rf"Not d4. \boxed{{{move}}}" if move else "a2 or b1 ☺")
            assert result[-1].pop("move") == move
            assert data_equivalence(result, list(plain.step(action)[1:]))
            terminated = result[1]
            assert prompt in text.observation_space
            assert prompt.endswith(move_prompt(plain.position))
            assert ("random one was played" in prompt) == (not is_legal and not terminated)
        assert text.game == plain.game
    assert unreadable


def test_by_default_an_unreadable_reply_costs_a_penalty_and_the_game_goes_on():
    env = gymnasium.make("OthelloText-v0", legal_moves=False)
    env.reset(seed=0)
    prompt, reward, terminated, _, info = env.step("")
    assert (reward, terminated, info["illegal_move"]) == (-0.5, False, True)
    assert "Legal moves" not in prompt


def test_bad_input_is_refused_and_leaves_the_game_as_it_was():
    env = gymnasium.make("OthelloText-v0", illegal="raise", color="black")
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step("f5")
    env.reset(seed=0)
    with pytest.raises(InvalidMoveError, match="names no single move"):
        env.step("Hmm.")
    with pytest.raises(InputError, match="must be text"):
        env.step(37)
    assert env.game.moves == ()
    with pytest.raises(InputError, match="observation"):
        gymnasium.make("OthelloText-v0", observation="box")


def test_it_runs_in_gymnasiums_vector_env():
    envs = gymnasium.make_vec("OthelloText-v0", 2, color="black")
    envs.reset(seed=0)
    _, rewards, _, _, info = envs.step(("no idea", "f5"))
    assert (rewards.tolist(), info["move"].tolist()) == ([-0.5, 0], [None, "f5"])
