"""Clocks in the arena. Time is pretended, so that nothing here depends on the machine's speed."""

import gc
import json
import shutil
import types

import pytest

from agents import Tournament, run_tournament
from othello_env import InputError, read_games
from othello_env.play.players import RandomPlayer, as_time_control
from tests.agents.helpers import living, mock_spec, saved_games, untimed
from tests.fuzz.harness import SAMPLES
from tests.stored import wait_until
from tests.support import run_python


class Thinker(RandomPlayer):
    """Takes the same time over every move, and keeps the clocks that it was shown."""

    def __init__(self, now, seconds):
        self.now, self.seconds, self.clocks = now, seconds, []

    def choose(self, turns):
        self.clocks.append(turns.clock)
        self.now[0] += self.seconds
        return super().choose(turns)

    def prepare(self, size):
        pass


@pytest.fixture
def now(monkeypatch):
    time = [1.0]
    monkeypatch.setattr(
        "agents.arena.match.time", types.SimpleNamespace(perf_counter=lambda: time[0])
    )
    return time


@pytest.mark.parametrize(
    ("clock", "expected"),
    [("60", (60, 0)), ("1.5 + 0.25", (1.5, 0.25)), (3, (3, 0)), ((3, 1), (3, 1)), ([2.0], (2, 0))],
)
def test_the_ways_to_give_a_clock(clock, expected):
    assert as_time_control(clock) == expected


@pytest.mark.parametrize(
    "clock",
    ["", "0", "0+1", "-1", "1+", "1+-1", "1+2+3", "nan", "inf", "1:00", True, (), ("1",), 10**400],
)
def test_a_bad_clock_is_refused(clock):
    with pytest.raises(InputError, match="clock must be SECONDS or SECONDS"):
        run_tournament(Tournament(["random", "greedy"], clock=clock))


def test_time_runs_down_gains_the_increment_and_runs_out(now, tmp_path):
    slow, quick = Thinker(now, 3), Thinker(now, 0.5)
    tournament = Tournament({"slow": slow, "quick": quick}, 1, "none", clock="8+1")
    results = run_tournament(tournament, out=tmp_path, workers=1)
    assert [each[1:] for each in slow.clocks[:4]] == [(8, 8), (6, 8.5), (4, 9), (2, 9.5)]
    assert [each[1:] for each in quick.clocks[:3]] == [(8, 6), (8.5, 4), (9, 2)]
    assert [each.left for each in slow.clocks[4:]] == [8, 6, 4, 2]
    assert [(each.agent, each.reason) for each in results.forfeits] == [
        ("slow", "ran out of time")
    ] * 2
    assert {each.agent: each.time_losses for each in results.standings} == {"slow": 2, "quick": 0}
    assert [each.time_losses for each in results.pairings] == [1, 1]
    assert results.warnings == ["slow forfeited 2 of its 2 games, 2 of them on time"]
    tags = [game.tags for game in read_games(tmp_path / "games.jsonl")]
    assert [(each["Result"], each["Termination"]) for each in tags] == [
        ("0-64", "time"),
        ("64-0", "time"),
    ]
    document = results.as_json()
    assert (document["version"], document["settings"]["clock"]) == (
        2,
        {"seconds": 8, "increment": 1},
    )
    assert run_tournament(tournament, out=tmp_path) == results
    assert len(slow.clocks) == 8


@pytest.mark.parametrize(("limit", "on_time"), [(1, 0), (2.5, 2)])
def test_the_limit_that_is_passed_first_is_the_one_recorded(now, limit, on_time):
    players = {"slow": Thinker(now, 3), "b": "random"}
    results = run_tournament(Tournament(players, 1, clock=2, move_limit=limit), workers=1)
    assert (results.standings[1].forfeits, results.standings[1].time_losses) == (2, on_time)


def test_time_is_charged_to_the_side_that_spent_it(now):
    players = {"slow": Thinker(now, 3), "quick": Thinker(now, 1)}
    results = run_tournament(Tournament(players, 1, move_limit=4), workers=1)
    assert {each.agent: each.seconds_per_move for each in results.standings} == {
        "slow": 3,
        "quick": 1,
    }
    late = run_tournament(Tournament(players, 1, move_limit=0.5), workers=1)
    assert [each.agent for each in late.forfeits] == ["slow", "quick"]
    assert late.standings[0].mean_margin is None


def test_no_full_garbage_collection_starts_on_an_agents_time():
    class Litterer(RandomPlayer):
        def choose(self, turns):
            before = gc.get_stats()[2]["collections"]
            if not full:
                self.litter = [[] for _ in range(2 * len(gc.get_objects()))]
            full.append(gc.get_stats()[2]["collections"] - before)
            return super().choose(turns)

        def prepare(self, size):
            pass

    full = []
    run_tournament(Tournament({"litterer": Litterer(), "other": "random"}, 1, clock=600), workers=1)
    assert set(full) == {0}


def test_a_hung_engine_loses_on_time_and_is_restarted(tmp_path):
    agents = [mock_spec("nboard", tmp_path, "hang"), "random"]
    results = run_tournament(Tournament(agents, games=1, clock="1"))
    assert results.forfeits[0].reason == "ran out of time"
    assert (tmp_path / "input").read_text().count("nboard 2") == 2
    wait_until(lambda: not living(tmp_path), 30)


def test_a_folder_records_its_board_and_its_clock(othello, tmp_path):
    def versions(name, *flags):
        out = tmp_path / name
        assert (
            othello("evaluate", "greedy", "random", "--games", 1, "--out", out, *flags).status == 0
        )
        return [
            json.loads((out / f"{each}.json").read_text())["version"]
            for each in ("tournament", "results")
        ]

    assert versions("plain") == [3, 1]
    assert versions("timed", "--clock", "600+1") == versions("small", "--size", 4) == [3, 2]
    for name, flags, cause in (
        ("plain", ["--size", 4], "size was 8 and is now 4"),
        ("timed", ["--clock", 600], "clock was [600.0, 1.0] and is now [600.0, 0.0]"),
    ):
        command = ["evaluate", "greedy", "random", "--games", 1, "--out", tmp_path / name]
        assert cause in othello(*command, *flags).err


def test_a_folder_of_version_3_resumes(tmp_path):
    sample = SAMPLES / "agents-v3" / "tournament"
    shutil.copytree(sample, tmp_path / "resumed")
    tournament = Tournament(["greedy", "random"], 3, "none", size=6, clock="600+1")
    resumed = run_tournament(tournament, out=tmp_path / "resumed")
    assert saved_games(tmp_path / "resumed")[:4] == saved_games(sample)
    assert untimed(resumed) == untimed(run_tournament(tournament))


LOADING = """
import sys
from agents import Tournament, make_agent, run_tournament
from agents.arena import match
from othello_env._compile import jit

ask, turns, cache, loaded = match.choose_for, [], jit.KernelCache, []
jit.KernelCache = lambda function: loaded.append(function.__name__) or cache(function)

def watched(agent, *question):
    modules = set(sys.modules)
    loaded.clear()
    answer = ask(agent, *question)
    turns.append(agent.name)
    assert not loaded and modules == set(sys.modules), (agent, loaded, set(sys.modules) - modules)
    return answer

match.choose_for = watched
for size, player in (
    (8, lambda position: position.legal_moves()[0]),
    (8, make_agent("evaluation1:depth=2,exact=9")),
    (6, "mcts:playouts=3"),
    (6, "search:nodes=3000"),
    (8, "search:depth=3"),
    (4, "perfect"),
    (8, "ppo:simulations=2"),
):
    players = {"a": player, "b": "random"}
    run_tournament(Tournament(players, 1, "none", size=size, clock=600), workers=1)
print(turns.count("a"))
"""


def test_no_code_is_loaded_while_a_clock_runs():
    run = run_python("-c", LOADING)
    assert run.returncode == 0, run.stderr
    assert int(run.stdout) > 200
