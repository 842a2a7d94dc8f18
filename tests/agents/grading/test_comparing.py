import csv
import json
import shutil

import numpy as np
import pytest
from PIL import Image
from scipy import stats

from agents import grade, load_suite, make_agent, network_agent
from othello_env import InputError, RunError, parse_move
from othello_env.play.players import Player
from tests import oracle
from tests.agents.helpers import first_move
from tests.stored import random_game
from tests.support import ROOT

SAMPLE = ROOT / "tests" / "samples" / "grades-v1"
BOT = """
import pathlib
def choose(position):
    log = pathlib.Path(__file__).with_name("asked.log")
    if log.with_name("stop").exists() and log.exists() and log.stat().st_size >= 280:
        raise KeyboardInterrupt
    with log.open("a") as file:
        file.write(".")
    return position.legal_moves()[0]
"""


@pytest.fixture
def no_picture(monkeypatch):
    monkeypatch.setattr("agents.grading.picture.draw_loss_by_stage", lambda *_: None)


def table(folder):
    with (folder / "positions.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def test_agents_are_compared_on_the_same_positions_and_kept_in_a_folder(othello, tmp_path):
    agents = "alphazero-distilled", "+$1$=alphazero-distilled:temperature=0.1"
    command = "grade", *agents, "--on", "six", "--limit", 300, "--out", tmp_path, "--json"
    (result,) = othello(*command).json_lines
    alone = othello("grade", agents[0], "--on", "six", "--limit", 300, "--json").json_lines[0]
    assert result["agents"][0] == alone
    assert json.loads((tmp_path / "report.json").read_text()) == result

    rows, suite = table(tmp_path), load_suite("six")[:300]
    assert [row["agent"] for row in rows] == [agents[0]] * 300 + ["'+$1$"] * 300
    assert [row["position"] for row in rows] == [*map(str, suite.positions)] * 2
    moves = np.reshape([parse_move(row["move"], 6) for row in rows], (2, 300))
    losses = suite.scores - suite.move_scores[np.arange(300), moves]
    assert [int(row["loss"]) for row in rows] == losses.ravel().tolist()
    values = make_agent(agents[0]).evaluate(suite.positions)[1]
    assert [float(row["value"]) for row in rows[:300]] == pytest.approx(values, abs=1e-4)

    (found,) = result["differences"]
    paired = stats.ttest_rel(losses[1], losses[0]).confidence_interval()
    assert (found["agent"], found["baseline"]) == ("+$1$", agents[0])
    assert found["mean_disc_loss"] == pytest.approx((losses[1] - losses[0]).mean())
    # Few of the differences are not zero, so the interval is longer than Student's.
    assert paired.low - 0.15 < found["low"] < paired.low < paired.high < found["high"]
    assert found["high"] - found["low"] < (alone["disc_loss_high"] - alone["disc_loss_low"]) / 2
    with Image.open(tmp_path / "loss-by-stage.png") as picture:
        assert len(picture.getcolors(10**6)) > 50
    assert (tmp_path / "loss-by-stage.pdf").read_bytes().startswith(b"%PDF")


def test_a_comparison_gives_each_agent_its_own_report_whatever_was_solved_before():
    games = [random_game(seed) for seed in range(3)]
    agents = {"first": first_move, "never": lambda _: None, "table": np.ones((8, 8))}
    options = {"empties": (4, 8), "depth": 1, "exact_at": 6}
    result = grade(agents, iter(games), **options)
    assert result["agents"] == [
        {"agent": name, **grade(agent, games, **options)} for name, agent in agents.items()
    ]
    listed = grade(list(agents.values()), games, **options)
    assert [each["agent"] for each in listed["agents"]] == ["agent 1", "agent 2", "agent 3"]
    assert "agents" not in grade(np.ones((8, 8)).tolist(), games, **options)


def test_networks_that_were_given_no_names_are_numbered():
    first, last = (network_agent(lambda _, masks, s=s: s * masks.cumsum(axis=1)) for s in (-1, 1))
    reports = grade([first, last, make_agent("greedy")], "six", limit=20)["agents"]
    assert [each["agent"] for each in reports] == ["network 1", "network 2", "greedy"]
    assert reports[1]["mean_disc_loss"] == grade(last, "six", limit=20)["mean_disc_loss"]


def test_the_table_has_a_line_for_each_agent(othello):
    agents = [f"evaluation1:epsilon={number / 20}" for number in range(20)]
    lines = othello("grade", *agents, "--on", "six", "--limit", 50).out.splitlines()
    assert [line.split()[0] for line in lines[2:22]] == agents
    assert len(lines) == 23
    assert max(len(line.rstrip()) for line in lines) <= 100


def test_own_games_are_paired_by_their_openings():
    result = grade(["a=greedy", "b=greedy", "perfect"], games=12, size=4)
    same, better = result["differences"]
    assert same["low"] < same["mean_disc_loss"] == 0 < same["high"] < 0.3
    assert better["mean_disc_loss"] == -result["agents"][0]["mean_disc_loss"]


@pytest.mark.parametrize(
    ("agents", "cause"),
    [([], "no agent"), (["greedy", "greedy"], "two agents are named"), (["greedy", 1j], "not a")],
)
def test_bad_lists_of_agents_are_refused(agents, cause):
    with pytest.raises(InputError, match=cause):
        grade(agents, "six")


@pytest.mark.usefixtures("no_picture")
def test_a_folder_resumes_takes_more_agents_and_refuses_a_changed_one(othello, tmp_path):
    (tmp_path / "bot.py").write_text(BOT)
    (tmp_path / "stop").touch()
    bot, out, log = f"bot=python:{tmp_path / 'bot.py'}:choose", tmp_path / "out", "asked.log"
    options = "--on", "six", "--limit", 300, "--out", out, "--json"
    stopped = othello("grade", bot, *options)
    assert (stopped.status, "resumes" in stopped.err) == (130, True)
    assert "bot is unfinished" in othello("grade", "greedy", *options).err
    (tmp_path / "stop").unlink()
    (tmp_path / log).unlink()

    (report,) = othello("grade", bot, *options).json_lines
    assert len((tmp_path / log).read_text()) in (300 - 256, 300)
    assert report["mean_disc_loss"] == grade(first_move, "six", limit=300)["mean_disc_loss"]
    (tmp_path / log).unlink()
    (both,) = othello("grade", "greedy", bot, *options).json_lines
    assert not (tmp_path / log).exists()
    assert both["agents"][1] == {**report, "agent": "bot"}
    assert [row["agent"] for row in table(out)[::300]] == ["bot", "greedy"]

    assert "positions was '300, " in othello("grade", "greedy", *options, "--limit", 9).err
    assert "seed was 0" in othello("grade", "greedy", *options, "--seed", 1).err
    assert "spec of 'bot' changed" in othello("grade", "bot=random", *options).err
    (tmp_path / "bot.py").write_text(BOT.replace("[0]", "[-1]"))
    refused = othello("grade", bot, *options)
    assert (refused.status, "of 'bot' changed" in refused.err) == (2, True)


@pytest.mark.usefixtures("no_picture")
def test_a_live_player_is_graded_afresh_since_nothing_shows_a_change(tmp_path):
    positions = [oracle.random_position(seed, 5) for seed in range(5)]
    assert grade(first_move, positions, out=tmp_path)["legal_rate"] == 1
    assert grade(lambda _: "d4", positions, out=tmp_path)["legal_rate"] == 0
    assert [(row["move"], row["legal"]) for row in table(tmp_path)] == [("", "False")] * 5
    with pytest.raises(InputError, match="give opponent as a spec"):
        grade("greedy", games=1, size=4, opponent=first_move, out=tmp_path / "other")


class Paying(Player):
    """Pays for each answer that its journal lacks, until its budget is spent."""

    def __init__(self, budget):
        self.budget = budget

    def choose(self, turns):
        keys = [f"{p} {stream}" for p, stream in zip(turns.positions, turns.streams, strict=True)]
        for key, position in zip(keys, turns.positions, strict=True):
            if key not in turns.journal:
                if not self.budget:
                    raise RunError("the server is down")
                self.budget -= 1
                turns.journal[key] = {"move": first_move(position), "prompt_tokens": 7}
        return np.array([turns.journal[key]["move"] for key in keys])


@pytest.mark.usefixtures("no_picture")
@pytest.mark.parametrize("on", [{"on": "six", "limit": 30}, {"games": 3, "size": 4}])
def test_paid_replies_survive_an_outage_in_the_middle_of_a_batch(tmp_path, on):
    expected = grade(Paying(99), **on)
    count = expected["positions"]
    assert (expected["replies"], expected["tokens"]) == (count, {"prompt_tokens": 7 * count})
    with pytest.raises(RunError, match="down"):
        grade(Paying(11), out=tmp_path, **on)
    with (tmp_path / "agent-1" / "replies.jsonl").open("a") as file:
        file.write('{"key": "cut off by a cra')
    assert grade(Paying(count - 11), out=tmp_path, **on) == expected
    assert grade(Paying(0), out=tmp_path, **on) == expected


@pytest.mark.usefixtures("no_picture")
def test_a_stored_folder_opens_and_resumes_and_damage_is_made_good(tmp_path):
    out = shutil.copytree(SAMPLE, tmp_path / "out")
    suite = SAMPLE.with_name("suite-v1") / "suite.safetensors"
    finished = out / "agent-1" / "moves.safetensors"
    stamp, expected = finished.stat().st_mtime_ns, grade(["greedy", "random"], suite)
    assert grade(["greedy", "random"], suite, out=out) == expected
    assert finished.stat().st_mtime_ns == stamp
    finished.write_bytes(finished.read_bytes()[:-1])
    assert grade(["greedy", "random"], suite, out=out) == expected
