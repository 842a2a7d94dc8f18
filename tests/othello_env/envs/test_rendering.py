import copy
import sys

import gymnasium as gym
import numpy as np
import pytest

from othello_env import InputError, OthelloEnv, Position, board_image, board_text

AFTER_F5 = Position.initial().play("f5")


def after_f5(render_mode):
    env = gym.make("Othello-v0", opponent=None, render_mode=render_mode)
    env.reset()
    env.step(37)
    return env


def test_text_and_pixels_show_the_last_move():
    assert after_f5("ansi").render() == board_text(AFTER_F5, 37)
    assert np.array_equal(after_f5("rgb_array").render(), board_image(AFTER_F5, 37))
    assert len(after_f5("rgb_array_list").render()) == 2
    with pytest.raises(InputError, match="Did you mean 'ansi'"):
        OthelloEnv(render_mode="ascii")


def test_the_vector_env_renders_each_game():
    envs = gym.make_vec("Othello-v0", 2, opponent=None, render_mode="ansi")
    envs.reset()
    envs.step([37, 19])
    assert envs.render() == (board_text(AFTER_F5, 37), board_text(Position.initial().play(19), 19))


def test_human_is_text_where_there_is_no_window(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "pygame", None)
    after_f5("human").close()
    frames = board_text(Position.initial()), board_text(AFTER_F5, 37)
    assert capsys.readouterr().out == "".join(frame + "\n\n" for frame in frames)


def test_human_fills_a_window(monkeypatch):
    pygame = pytest.importorskip("pygame")
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    env = after_f5("human")
    shown = pygame.surfarray.array3d(pygame.display.get_surface()).swapaxes(0, 1)
    assert np.array_equal(shown, board_image(AFTER_F5, 37))
    assert copy.deepcopy(env).position == AFTER_F5
    env.close()
    assert not pygame.display.get_init()
