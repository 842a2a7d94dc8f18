import shutil
from collections import Counter

import numpy as np
import pytest

from agents import grade, make_agent
from agents.grading.suite_making import RESULT, SuitePlan, make_suite
from agents.grading.suites import SHIPPED, Suite, shipped_suite
from othello_env import InputError, Position
from othello_env.play.players import RandomPlayer
from solvers import make_dataset, solve_batch
from tests import oracle
from tests.support import ROOT

PLAN = SuitePlan(size=4, positions=60, depth=2, exact_at=5)
SAMPLE = ROOT / "tests" / "samples" / "suite-v1" / RESULT


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("suite")
    make_suite(folder, PLAN, workers=1)
    return folder


def assert_even_and_distinct(suite, count, opening):
    positions = suite.games.ends
    assert len({(p.player, p.opponent) for p in map(Position.canonical, positions)}) == len(
        positions
    )
    assert len(positions) >= count
    assert not positions.masks[:, -1].any()
    levels = Counter(positions.empties.tolist())
    counts = [levels[empties] for empties in range(positions.size**2 - 4, 0, -1)]
    assert counts == opening + [counts[-1]] * (len(counts) - len(opening))


def test_a_made_suite_is_even_and_its_proofs_are_minimax(made):
    suite = Suite.load(made / RESULT)
    assert_even_and_distinct(suite, 60, [1, 1, 3])
    assert np.array_equal(suite.exact, suite.games.ends.empties <= 5)
    for row in np.flatnonzero(suite.exact):
        text = str(suite.games.game(row).final)
        for action in oracle.legal_moves(text):
            assert suite.move_scores[row, action] == -oracle.minimax(oracle.play(text, action))


def test_the_command_resumes_to_the_same_suite(made, tmp_path, othello):
    out = shutil.copytree(made, tmp_path / "out")
    parts = sorted(out.glob("part-*"))
    kept = parts[0].stat().st_mtime_ns
    for lost in (out / RESULT, *parts[3:]):
        lost.unlink()
    options = "--size", 4, "--positions", 60, "--exact", 5, "--workers", 2
    assert othello("suite", out, *options, "--depth", 2).status == 0
    assert parts[0].stat().st_mtime_ns == kept
    assert grade("random", out) == grade("random", made / RESULT)
    assert "depth was 2 and is now 3" in othello("suite", out, *options, "--depth", 3).err
    shutil.copy(parts[0], parts[1])
    assert "holds other positions" in othello("suite", out, *options, "--depth", 2).err
    assert "give a depth" in othello("suite", tmp_path / "new").err


def test_a_damaged_suite_is_refused(tmp_path):
    content = bytearray(SAMPLE.read_bytes())
    content[-3] ^= 1
    (tmp_path / RESULT).write_bytes(content)
    with pytest.raises(InputError, match="checksum is wrong"):
        grade("random", tmp_path / RESULT)


def test_a_player_is_given_the_moves_and_graded_by_the_stored_scores():
    class Historian:
        def act_games(self, games):
            assert {game.start for game in games} == {Position.initial(4)}
            return [game.final.legal_moves()[0] for game in games]

    suite, notes = Suite.load(SAMPLE), []
    report = grade(Historian(), SAMPLE, note=notes.append)
    first = suite.move_scores[range(len(suite.exact)), suite.games.ends.masks.argmax(axis=1)]
    losses = np.nanmax(suite.move_scores, axis=1) - first
    assert report["mean_disc_loss"] == pytest.approx(losses.mean())
    assert (report["solved"], notes) == (0, [])
    assert all(row["exact"] == (empties <= 5) for empties, row in report["by_empties"].items())
    assert grade("random", SAMPLE, empties=(3, 6), limit=3)["positions"] == 3


@pytest.mark.parametrize("meaning", ["margin", "outcome"])
def test_a_value_head_is_graded_on_its_own_scale(made, meaning):
    class Optimist(RandomPlayer):
        value_meaning = meaning

        def values(self, positions):
            return np.full(len(positions), 0.25, np.float32)

    best = np.nanmax(Suite.load(made / RESULT).move_scores, axis=1)
    errors = best - 4 if meaning == "margin" else np.sign(best) - 0.25
    report = grade(Optimist(), made / RESULT)
    assert report["value_meaning"] == meaning
    assert report["value_error"] == pytest.approx(np.abs(errors).mean())
    assert report["value_sign_rate"] == (best > 0).sum() / (best != 0).sum()
    assert "value_error" not in grade("random", made / RESULT)


def test_a_datasets_estimates_are_marked(tmp_path):
    make_dataset(tmp_path, positions=24, size=4, depth=1, exact_at=4)
    rows = grade("random", tmp_path, split="all")["by_empties"]
    assert [row["exact"] for row in rows.values()] == [True] * 4 + [False] * 8


@pytest.mark.parametrize(
    ("name", "opening", "exact_at"), [("six", [1, 1, 3, 14, 60], 32), ("eight", [1, 1, 3, 14], 22)]
)
def test_a_shipped_suite_covers_the_game_and_agrees_with_the_solver(name, opening, exact_at):
    suite = shipped_suite(name)
    assert SHIPPED[name].stat().st_size < 200_000
    assert_even_and_distinct(suite, 3000, opening)
    empties = suite.games.ends.empties
    assert np.array_equal(suite.exact, empties <= exact_at)
    solved = solve_batch(suite.games.ends[empties <= 11], all_moves=True).move_scores
    assert np.array_equal(np.nan_to_num(suite.move_scores[empties <= 11], nan=-128), solved)


def test_six_begins_with_the_published_score():
    suite = shipped_suite("six")
    assert np.nanmax(suite.move_scores[suite.games.ends.empties == 32]) == -4


@pytest.mark.parametrize(("name", "size"), [("six", 6), ("eight", 8)])
def test_grading_on_a_shipped_suite_needs_no_search(monkeypatch, name, size):
    monkeypatch.delattr("solvers.endgame.batch.solve_batch")
    monkeypatch.delattr("solvers.estimates.score_moves")
    report = grade("random", name)
    assert (report["size"], report["solved"], report["exact"]) == (size, 0, name == "six")
    assert len(report["by_empties"]) == size * size - 4


def test_a_path_comes_before_a_shipped_suite_of_its_name(tmp_path, monkeypatch, othello):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "six").write_text(f"{oracle.random_position(0, 3)};\n")
    assert othello("grade", "random", "--on", "six", "--json").json_lines[0]["positions"] == 1


def test_a_shipped_network_is_graded_with_its_value_head_and_only_on_its_board(othello):
    lines = othello("grade", "distilled", "--on", "eight", "--limit", 200).out.splitlines()
    assert "Value error" in lines[1]
    assert [line.count("~") for line in lines[3:7]] == [5, 5, 0, 5]
    with make_agent("distilled") as network, pytest.raises(InputError, match=r"8x8.*6x6"):
        grade(network, "six")
