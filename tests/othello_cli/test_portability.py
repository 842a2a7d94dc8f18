"""Consoles, pipes and ways to start a process that other systems have."""

import errno
import io
import multiprocessing
import os
import subprocess
import sys

import gymnasium as gym
import pytest

from othello_cli.main import main
from othello_env import Game, Position, write_games
from tests.stored import random_game
from tests.support import COMMAND, environment

NAME = "黒 é"
GAME = random_game(0)
LATE = GAME.positions()[-5]


def run_on_console(monkeypatch, encoding, arguments, typed=b""):
    """The exit status and the bytes of standard output, on strict streams in `encoding`."""
    streams = {
        name: io.TextIOWrapper(io.BytesIO(content), encoding, newline="\r\n")
        for name, content in (("stdin", typed), ("stdout", b""), ("stderr", b""))
    }
    with monkeypatch.context() as patch:
        for name, stream in streams.items():
            patch.setattr(sys, name, stream)
        with pytest.raises(SystemExit) as stopped:
            main(arguments)
    return stopped.value.code or 0, streams["stdout"].buffer.getvalue()


@pytest.fixture
def games(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_games([Game(GAME.start, GAME.moves, {"Black": NAME})], f"{NAME}.pgn")
    return tmp_path / f"{NAME}.pgn"


@pytest.mark.parametrize("encoding", ["ascii", "cp1252"])
@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("evaluate {name}=random greedy --games 1 --out {name}", "\\u9ed2"),
        ("grade {name}=random --on {name}.pgn --empties 3", "\\u9ed2"),
        ("analyze {name}.pgn --exact 2 --depth 1", "Black: \\u9ed2"),
        ("dataset {name} --source {name}.pgn --positions all --empties 3 --verify", "\\u9ed2"),
        ("play {name}=random", "against \\u9ed2"),
        ("engine {name}=random", "= othello-env \\u9ed2"),
        ("compare {late}", "Same PV"),
        ("solve {name}.pgn --empties 3", "Best line"),
        ("threats {late}", "nodes:"),
    ],
)
def test_a_console_that_is_not_utf_8(games, monkeypatch, encoding, command, expected):
    arguments = [word.format(name=NAME, late=LATE) for word in command.split()]
    status, out = run_on_console(monkeypatch, encoding, arguments, b"\x81\xff\r\nname\r\n")
    assert (status, expected in out.decode(encoding)) == (0, True)


def test_redirected_games_are_the_bytes_of_a_file(games, monkeypatch):
    converted = run_on_console(monkeypatch, "cp1252", ["convert", games.name, "--to", "pgn"])
    assert converted == (0, games.read_bytes())


@pytest.mark.parametrize("command", ["play", "engine"])
def test_a_process_with_no_console_ends_at_once(monkeypatch, command):
    names = ("stdin", "stdout", "stderr")
    with monkeypatch.context() as patch:
        for name in names:
            patch.setattr(sys, name, None)
        with pytest.raises(SystemExit) as stopped:
            main([command, "greedy"])
        for name in names:
            getattr(sys, name).close()
    assert not stopped.value.code


def test_a_reader_that_has_gone_ends_the_run_quietly():
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing, "wb") as pipe:
        run = subprocess.run(
            [*COMMAND, "--version"], stdout=pipe, stderr=subprocess.PIPE, env=environment()
        )
    assert (run.returncode, run.stderr) == (1, b"")


def test_a_reader_that_has_gone_on_windows(othello, monkeypatch):
    def closed_pipe(**_):
        monkeypatch.setattr(sys, "platform", "win32")
        raise OSError(errno.EINVAL, "Invalid argument")

    monkeypatch.setattr("othello_cli.main.app", closed_pipe)
    outcome = othello("agents")
    monkeypatch.undo()
    assert (outcome.status, outcome.err) == (1, "")


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_results_sent_to_a_full_disk_give_one_line():
    with open("/dev/full", "wb") as full:  # noqa: PTH123
        run = subprocess.run(
            [*COMMAND, "--version"], stdout=full, stderr=subprocess.PIPE, env=environment()
        )
    assert (run.returncode, run.stderr) == (1, b"error: No space left on device\n")


def test_a_game_from_a_position_is_quoted_for_any_shell(othello):
    start = Position.initial().play("f5")
    out = othello("play", "greedy", "--from", start, stdin="d6\nsave ~nobody-here/x\n").out
    assert f'--from="{start}; d6' in out


def test_an_env_goes_on_in_a_spawned_process():
    env = gym.make("Othello-v0", opponent="evaluation1")
    env.reset(seed=0)
    action = env.sample_action()
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        there = pool.apply(env.step, (action,))
    assert (there[0] == env.step(action)[0]).all()
