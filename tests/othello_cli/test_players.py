"""No player can break a command."""

import json
import signal
import subprocess

import pytest

from othello_env import Position
from tests.stored import games_file, random_game, wait_until
from tests.support import COMMAND, environment, run_python

PLAYERS = """
import asyncio, atexit, concurrent.futures, errno, os, pathlib, sys, threading, time
from othello_env import InputError

class Unprintable(Exception):
    def __str__(self):
        raise TypeError

def raising(error):
    def player(position):
        raise error
    return player

exits = raising(SystemExit(0))
is_cancelled = raising(concurrent.futures.CancelledError())
is_cancelled_in_asyncio = raising(asyncio.CancelledError())
is_unprintable = raising(Unprintable())
blames_the_input = raising(InputError("bad"))
blames_the_disk = raising(OSError(errno.ENOSPC, "No space left on device"))
blames_the_pipe = raising(BrokenPipeError())
is_illegal = lambda position: "d4"

def sound(position):
    return position.legal_moves()[0]

def chatter():
    while True:
        print("from a thread")
        time.sleep(0.005)

class Loud:
    def __init__(self):
        atexit.register(print, "at exit")
        threading.Thread(target=chatter, daemon=True).start()

    def act(self, position):
        print("through Python")
        print("through the first stream", file=sys.__stdout__)
        os.write(1, b"straight to 1\\n")
        return sound(position)

def hangs(position):
    pathlib.Path("hung").touch()
    time.sleep(600)
"""
FAULTS = [
    "exits",
    "is_cancelled",
    "is_cancelled_in_asyncio",
    "is_unprintable",
    "blames_the_input",
    "blames_the_disk",
    "blames_the_pipe",
]
TINY_RUN = "--steps 64 --set envs=8 --set rollout=8 --set batch_size=32 --set reports=1"
COMMANDS = {
    "grade": "grade {} --on games.txt --empties 3",
    "dataset": "dataset out --positions 4 --empties 3 --source {}",
    "train": f"train --out out --opponent {{}} {TINY_RUN} --set games=2 --set ladder=random",
    "evaluate": "evaluate {} random --games 8",
    "play": "play {} --color white",
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "bots.py").write_text(PLAYERS)
    games_file(tmp_path / "games.txt", [random_game(0)])


def words(command, player):
    if command == "train":
        pytest.importorskip("sb3_contrib")
    return COMMANDS[command].format(f"bot=python:bots.py:{player}").split()


@pytest.mark.parametrize(
    ("command", "fault"),
    [
        *((command, fault) for command in ("grade", "dataset", "play") for fault in FAULTS),
        *((command, "is_illegal") for command in ("dataset", "play")),
        ("train", "exits"),
        ("train", "blames_the_disk"),
    ],
)
def test_a_failure_names_the_player_and_the_position(othello, command, fault):
    outcome = othello(*words(command, fault))
    message = outcome.err.splitlines()[-1]
    assert outcome.status == 1
    assert message.startswith(("error: bot raised", "error: bot made an illegal move"))
    assert not Position.parse(message[-66:]).is_over


def test_a_dataset_takes_the_corrected_spec(othello):
    assert [othello(*words("dataset", each)).status for each in ("exits", "sound")] == [1, 0]


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("options", [[], ["--workers", 2]])
def test_in_a_tournament_a_failure_is_a_forfeit(othello, fault, options):
    outcome = othello(*words("evaluate", fault), "--json", *options)
    assert outcome.status == 0
    assert [each["agent"] for each in outcome.json_lines[0]["forfeits"]] == ["bot"] * 16


@pytest.mark.parametrize("fault", FAULTS)
def test_an_engine_reports_a_failure_and_goes_on(othello, fault):
    spec = f"bot=python:bots.py:{fault}"
    failure, name, _ = othello("engine", spec, stdin="genmove b\nname\n").out.split("\n\n")
    assert failure.startswith("? bot raised")
    assert failure.endswith(str(Position.initial()))
    assert name == "= othello-env bot"
    lines = othello("engine", spec, "--protocol", "nboard", stdin="go\nping 1\n").out.splitlines()
    assert lines == [f"status error: {failure[2:]}", "pong 1"]


def test_nothing_that_a_player_prints_reaches_the_json():
    run = run_python(*COMMAND[1:], *words("evaluate", "Loud"), "--json")
    assert json.loads(run.stdout)
    for line in ("through Python", "first stream", "straight to 1", "at exit", "from a thread"):
        assert line in run.stderr


def test_nothing_that_a_player_prints_reaches_a_protocol():
    run = run_python(*COMMAND[1:], "engine", "python:bots.py:Loud", stdin="genmove b\n")
    assert (run.stdout, "straight to 1" in run.stderr) == ("= d3\n\n", True)


@pytest.mark.parametrize("command", ["dataset", "evaluate", "grade"])
def test_one_ctrl_c_ends_a_run_whose_player_hangs(tmp_path, command):
    arguments = [*COMMAND, *words(command, "hangs"), "--workers", "2"]
    with subprocess.Popen(arguments, env=environment(), stderr=subprocess.PIPE, text=True) as run:
        try:
            wait_until((tmp_path / "hung").exists)
            run.send_signal(signal.SIGINT)
            complaints = run.communicate(timeout=120)[1]
        finally:
            run.kill()
    assert (run.returncode, "Traceback" in complaints) == (130, False)


def test_a_users_agents_py_is_named_with_the_remedy(tmp_path):
    (tmp_path / "agents.py").write_text("class Mine: pass")
    code = (
        "import runpy, sys, gymnasium, othello_env\n"
        "try: gymnasium.make('Othello-v0', opponent='greedy')\n"
        "except othello_env.InputError as error: print(error)\n"
        "sys.argv[1:] = ['evaluate', 'greedy', 'random']\n"
        "runpy.run_module('othello_cli', run_name='__main__')"
    )
    run = run_python("-c", code)
    assert run.stdout.startswith(f"{tmp_path / 'agents.py'} hides the `agents` package")
    assert run.stdout.endswith("rename it, for example to my_agents.py\n")
    assert (run.returncode, run.stderr) == (2, f"error: {run.stdout}")
