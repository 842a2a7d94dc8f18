import copy
import os
import shlex
import shutil
import signal
import subprocess
import sys

import pytest

from agents import Tournament, make_agent, run_tournament
from agents.engines.process import windows_program
from othello_env import PASS, InputError, Position
from tests import oracle
from tests.agents.helpers import first_move, living, mock_spec, saved_games
from tests.stored import wait_until
from tests.support import COMMAND, environment

RHINO = shutil.which("gtp-rhino") or shutil.which("gtp-rhino", path="/usr/games")


@pytest.mark.parametrize(
    ("protocol", "quirk"), [("gtp", ""), ("gtp", "strict"), ("nboard", ""), ("nboard", "spaces")]
)
def test_an_engine_plays_the_games_that_its_rule_would(tmp_path, protocol, quirk):
    games = []
    for name, player in enumerate([mock_spec(protocol, tmp_path, quirk), first_move]):
        out = tmp_path / str(name)
        run_tournament(Tournament({"a": player, "b": "random"}, games=5), out=out, workers=1)
        games.append([game.moves for game in saved_games(out)])
    assert games[0] == games[1]
    assert any(PASS in moves[:-2] for moves in games[0])
    assert len((tmp_path / "pids").read_text().split()) == 1
    assert (tmp_path / "input").read_text().endswith("quit\n")
    assert not living(tmp_path)


@pytest.mark.parametrize(
    ("protocol", "fault", "reason"),
    [
        ("gtp", "crash", "exited with status 3, after saying 'out of cheese'"),
        ("gtp", "illegal", "made an illegal move: d4 is illegal: the square is taken"),
        ("gtp", "resign", "resigned"),
        ("nboard", "nonsense", "answered 'Z9', which is not a move"),
        ("nboard", "hang", "gave no answer within 2 s"),
        ("gtp", "flood", "gave no answer within 2 s"),
    ],
)
def test_a_fault_costs_one_game_and_leaves_no_process(tmp_path, protocol, fault, reason):
    limit = 2 if "within" in reason else None
    agents = [mock_spec(protocol, tmp_path, fault), "random"]
    results = run_tournament(Tournament(agents, games=2, move_limit=limit), out=tmp_path / "out")
    (forfeit,) = results.forfeits
    assert (forfeit.agent, forfeit.black, forfeit.round) == ("mock", "mock", 1)
    assert forfeit.reason.startswith(reason)
    lost, *others = saved_games(tmp_path / "out")
    assert (lost.tags["Result"], lost.tags["Reason"]) == ("0-64", forfeit.reason)
    assert [game.final.is_over for game in others] == [True] * 3
    wait_until(lambda: not living(tmp_path), 30)


def test_an_engine_that_cannot_restart_ends_the_run_and_leaves_no_forfeit(othello, tmp_path):
    agents, out = ["greedy", "random", mock_spec("gtp", tmp_path, "fatal")], tmp_path / "out"
    command = ["evaluate", *agents, "--games", 1, "--workers", 1, "--json", "--out", out]
    stopped = othello(*command)
    assert (stopped.status, stopped.out) == (1, "")
    assert "the licence has expired" in stopped.err
    assert [game.final.is_over for game in saved_games(out)] == [True] * 2
    (tmp_path / "struck").write_text("")
    assert othello(*command).json_lines[0]["forfeits"] == []
    assert len(saved_games(out)) == 6


@pytest.mark.parametrize(("level", "is_told"), [("-l 1", False), ("-level 60", True)])
def test_edax_hears_a_clock_only_at_the_level_to_which_that_sets_it(tmp_path, level, is_told):
    spec = f"{mock_spec('gtp', tmp_path, 'edax')} {level}"
    assert not run_tournament(Tournament([spec, "random"], 1, clock=600)).forfeits
    assert ("time_" in (tmp_path / "input").read_text()) == is_told


@pytest.mark.parametrize(
    ("protocol", "quirk", "cause"),
    [("gtp", "edax", "Add -l 60 to its command"), ("nboard", "deep", "does not keep to a clock")],
)
def test_an_engine_that_a_clock_would_misrate_is_refused(othello, tmp_path, protocol, quirk, cause):
    spec = mock_spec(protocol, tmp_path, quirk)
    outcome = othello("evaluate", spec, "random", "--clock", 0.1, "--out", tmp_path / "out")
    assert outcome.status == 2
    assert cause in outcome.err
    assert not (tmp_path / "out").exists()
    wait_until(lambda: not living(tmp_path), 30)


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize(("name", "status"), [("SIGINT", 130), ("SIGKILL", -9)])
def test_a_hung_engine_and_its_child_end_with_the_run(tmp_path, name, status):
    command = [*COMMAND, "evaluate", mock_spec("gtp", tmp_path, "hang"), "random", "--games", "1"]
    # A job that a shell put in the background ignores SIGINT, and so would its child.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    run = subprocess.Popen(command, env=environment())
    signal.signal(signal.SIGINT, previous)
    with run:
        wait_until(lambda: (tmp_path / "struck").exists() or run.poll() is not None)
        assert len(living(tmp_path)) == 2
        run.send_signal(getattr(signal, name))
        assert run.wait(120) == status
    wait_until(lambda: not living(tmp_path), 30)


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("gtp:no-such-engine -l 3", "no-such-engine: No such file"),
        ("gtp:engine 'open", "no closing quotation"),
        ("gtp:''", "cannot run"),
        ("nboard:edax -nboard -l 1", "write nboard:depth=N:edax -nboard -l 1"),
        (
            f"nboard:depth=1:{shlex.quote(sys.executable)} -S -c 'print(\"no weights\")'",
            "no weights",
        ),
    ],
)
def test_an_engine_that_cannot_start_is_bad_input(othello, tmp_path, spec, cause):
    outcome = othello("evaluate", spec, "random", "--out", tmp_path / "out")
    assert outcome.status == 2
    assert cause in outcome.err
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(("protocol", "quirk"), [("gtp", ""), ("gtp", "deaf"), ("nboard", "")])
@pytest.mark.parametrize("size", [4, 6])
def test_an_engine_for_8x8_is_refused_on_a_small_board(tmp_path, protocol, quirk, size):
    with pytest.raises(InputError, match=f"cannot play on {size}x{size} in place of 8x8: it "):
        make_agent(mock_spec(protocol, tmp_path, quirk), size=size)
    assert not living(tmp_path)


def test_a_command_is_run_in_its_folder_and_without_a_shell(tmp_path):
    spec = mock_spec("nboard", ".", "").replace("depth=8", f"depth=3,cwd={tmp_path}")
    position = oracle.random_position(0, 21)
    with make_agent(f"{spec} ; touch made") as agent:
        assert agent.act(position) == first_move(position)
    assert "set depth 3\n" in (tmp_path / "input").read_text()
    assert not (tmp_path / "made").exists()


def test_gtp_follows_bare_positions_and_refuses_one_out_of_reach(tmp_path):
    position, other = Position.initial(), make_agent("random", seed=0)
    with make_agent(mock_spec("gtp", tmp_path)) as agent:
        while not position.is_over:
            position = position.play(other.act(position))
            if not position.is_over:
                assert agent.act(position) == first_move(position)
                position = position.play(first_move(position))
        with pytest.raises(InputError, match="cannot be given a position"):
            agent.act(oracle.random_position(0, 20))
        with copy.deepcopy(agent) as twin:
            assert twin.act(Position.initial()) == agent.act(Position.initial()) == 19
    assert not living(tmp_path)


def test_under_a_limit_a_python_player_runs_in_a_child(tmp_path, capfd):
    (tmp_path / "bot.py").write_text(
        "import os, pathlib, time\n"
        "here = pathlib.Path(__file__).parent\n"
        "with (here / 'pids').open('a') as file: print(os.getpid(), file=file)\n"
        "life = len((here / 'pids').read_text().split())\n"
        "def play(position):\n"
        "    print('move a1')\n"
        "    if life == 1: time.sleep(600)\n"
        "    if life == 2: raise KeyError('gone')\n"
        "    return position.legal_moves()[0]\n"
    )
    agents = [f"bot=python:{tmp_path / 'bot.py'}:play", "random"]
    results = run_tournament(Tournament(agents, games=2, move_limit=2))
    assert [each.reason for each in results.forfeits] == [
        "gave no answer within 2 s",
        "raised KeyError at bot.py:8: 'gone'",
    ]
    assert str(os.getpid()) not in (tmp_path / "pids").read_text().split()
    assert not living(tmp_path)
    assert capfd.readouterr().out == ""


@pytest.mark.skipif(RHINO is None, reason="gtp-rhino, from Debian's grhino, is not installed")
def test_a_real_match_against_grhino():
    results = run_tournament(Tournament([f"gtp:{RHINO} -b 0 -l 1", "random"], games=5))
    assert not results.forfeits
    assert results.matches[0].score >= 0.8


def test_on_windows_a_program_is_looked_for_in_its_folder(tmp_path):
    (tmp_path / "my engine.exe").touch()
    found = str(tmp_path / "my engine.exe")
    assert windows_program('"./my engine" -l 3', str(tmp_path)) == found
    assert windows_program(["my engine.exe", "x"], str(tmp_path)) == found
    assert windows_program("on-the-path -l 3", str(tmp_path)) is None
    assert windows_program('"my engine"', None) is None
