"""A lone agent is rated against opponents whose ratings are fixed."""

import json
import shutil

import pytest

from agents import Tournament, run_tournament
from agents.arena.schedule import REFERENCE_FILE
from agents.registry import fingerprint, parse_spec
from solvers import Weights
from solvers.evaluator.weights import default_file
from tests.agents.helpers import saved_games
from tests.fuzz.harness import SAMPLES

SHIPPED = json.loads(REFERENCE_FILE.read_text())


@pytest.mark.parametrize(
    ("size", "agent"), [(8, "search:depth=1"), (6, "search:depth=2"), (4, "evaluation1:depth=2")]
)
def test_a_reference_opponent_gets_its_own_rating_back(size, agent):
    shipped = SHIPPED[str(size)]
    weights = fingerprint(parse_spec("search"), size).get("pattern weights")
    assert weights == shipped["weights"], "run benchmarks/reference_ratings.py --write"
    results = run_tournament(Tournament([f"new={agent}"], games=32, size=size))
    elos = {each.agent: (each.elo_low, each.elo_high) for each in results.standings}
    low, high = elos.pop("new")
    assert low < shipped["elo"][agent] < high < low + 250
    assert elos == {name: (elo, elo) for name, elo in shipped["elo"].items()}
    assert {each.agent for each in results.matches} == {"new"}


def test_the_rating_names_its_scale_and_an_anchor_shifts_it(othello, tmp_path):
    command = ["evaluate", "greedy", "--games", 2, "--size", 6]
    out = othello(*command, "--out", tmp_path).out
    assert [line.split()[2] for line in out.splitlines() if line.startswith(">")] == ["greedy"]
    page = (tmp_path / "report.html").read_text()
    assert page.count("(being rated)") == 1
    assert all("on the scale of the 6x6 reference opponents" in text for text in (out, page))
    usual, shifted = (
        [each["elo"] for each in othello(*command, "--json", *flags).json_lines[0]["standings"]]
        for flags in ([], ["--anchor", "evaluation1"])
    )
    assert shifted == pytest.approx([elo - SHIPPED["6"]["elo"]["evaluation1"] for elo in usual])


def test_the_opponents_keep_the_shipped_weights(tmp_path, monkeypatch):
    tournament = Tournament(["greedy"], games=1)
    usual = run_tournament(tournament).pairings
    Weights.zeros().save(tmp_path / "weights")
    monkeypatch.setenv("OTHELLO_WEIGHTS", str(tmp_path / "weights"))
    default_file.cache_clear()
    try:
        assert run_tournament(tournament).pairings == usual
    finally:
        default_file.cache_clear()


def test_a_folder_in_which_the_opponents_also_played_each_other_resumes(tmp_path):
    sample = SAMPLES / "ladder-v3"
    shutil.copytree(sample, tmp_path, dirs_exist_ok=True)
    results = run_tournament(Tournament(["greedy"], games=1, size=4), out=tmp_path)
    assert saved_games(tmp_path)[:20] == saved_games(sample)
    assert len(results.matches) == 17
    elos = {each.agent: each.elo for each in results.standings}
    assert elos.items() > SHIPPED["4"]["elo"].items()
