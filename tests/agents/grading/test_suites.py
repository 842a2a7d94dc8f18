import json
import shutil
from collections import Counter

import numpy as np
import pytest

from agents import grade, load_suite, make_agent, network_agent
from agents.grading.suite_making import make_suite
from othello_env import Game, InputError, Position
from solvers import make_dataset, solve_batch
from solvers.limits import Limit
from tests import oracle
from tests.support import ROOT

RESULT = "suite.safetensors"
SAMPLE = ROOT / "tests" / "samples" / "suite-v1" / RESULT


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("suite")
    make_suite(folder, 4, 60, Limit(2, exact_at=5), workers=1)
    return folder


def assert_even_and_distinct(suite, count, opening):
    positions = suite.positions
    assert len({(p.player, p.opponent) for p in map(Position.canonical, positions)}) == len(
        positions
    )
    assert len(positions) >= count
    assert not positions.masks[:, -1].any()
    levels = Counter(positions.empties.tolist())
    counts = [levels[empties] for empties in range(positions.size**2 - 4, 0, -1)]
    assert counts == opening + [counts[-1]] * (len(counts) - len(opening))


def test_a_made_suite_is_even_and_its_proofs_are_minimax(made):
    suite = load_suite(made / RESULT)
    assert_even_and_distinct(suite, 60, [1, 1, 3])
    assert np.array_equal(suite.exact, suite.positions.empties <= 5)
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
    assert "being made again" in othello("suite", out, *options, "--depth", 2).err
    assert grade("random", out) == grade("random", made)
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

    suite, notes = load_suite(SAMPLE), []
    report = grade(Historian(), SAMPLE, note=notes.append)
    first = suite.move_scores[range(len(suite.exact)), suite.positions.masks.argmax(axis=1)]
    losses = np.nanmax(suite.move_scores, axis=1) - first
    assert report["mean_disc_loss"] == pytest.approx(losses[suite.exact].mean())
    assert report["estimated"]["mean_disc_loss"] == pytest.approx(losses[~suite.exact].mean())
    assert grade(Historian(), suite[suite.exact], note=notes.append)["solved"] == 0
    assert (report["solved"], notes) == (0, [])
    assert all(row["exact"] == (empties <= 5) for empties, row in report["by_empties"].items())
    assert grade("random", SAMPLE, empties=(3, 5), limit=3)["positions"] == 3


@pytest.mark.parametrize("meaning", ["margin", "outcome"])
def test_a_value_head_is_graded_on_its_own_scale(made, meaning):
    def optimist(observations, masks):
        return np.zeros(masks.shape), np.full(len(masks), 0.25)

    suite = load_suite(made)
    best = suite.scores[suite.exact]
    errors = best - 4 if meaning == "margin" else np.sign(best) - 0.25
    report = grade(network_agent(optimist, value=meaning), suite)
    assert report["value_meaning"] == meaning
    assert report["value_error"] == pytest.approx(np.abs(errors).mean())
    assert report["value_sign_rate"] == (best > 0).sum() / (best != 0).sum()
    assert "value_error" not in grade("random", made / RESULT)


def test_a_datasets_estimates_are_marked(tmp_path):
    make_dataset(tmp_path, positions=24, size=4, depth=1, exact_at=4)
    rows = grade("random", tmp_path, split="all")["by_empties"]
    assert [row["exact"] for row in rows.values()] == [True] * 4 + [False] * 8


@pytest.mark.parametrize(
    ("name", "opening"), [("six", [1, 1, 3, 14, 60]), ("eight", [1, 1, 3, 14])]
)
def test_a_shipped_suite_covers_the_game_and_agrees_with_the_solver(name, opening):
    suite = load_suite(name)
    assert_even_and_distinct(suite, 3000, opening)
    empties = suite.positions.empties
    assert np.array_equal(suite.exact, empties <= {"six": 32, "eight": 26}[name])
    assert np.array_equal(np.isnan(suite.move_scores), suite.positions.masks == 0)
    assert np.array_equal(suite.scores, np.nanmax(suite.move_scores, axis=1))
    solved = solve_batch(suite.positions[empties <= 11], all_moves=True).move_scores
    assert np.array_equal(np.nan_to_num(suite.move_scores[empties <= 11], nan=-128), solved)


def test_six_begins_with_the_published_score():
    suite = load_suite("six")
    assert np.nanmax(suite.move_scores[suite.positions.empties == 32]) == -4


@pytest.mark.parametrize(("name", "size"), [("six", 6), ("eight", 8)])
def test_grading_on_a_shipped_suite_needs_no_search(monkeypatch, name, size):
    monkeypatch.delattr("solvers.endgame.batch.solve_batch")
    monkeypatch.delattr("solvers.estimates.score_moves")
    report = grade("random", name)
    assert (report["size"], report["solved"], report["exact"]) == (size, 0, True)
    assert len(report["by_empties"]) == size * size - 4


def test_a_path_comes_before_a_shipped_suite_of_its_name(tmp_path, monkeypatch, othello):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "six").write_text(f"{oracle.random_position(0, 3)};\n")
    assert othello("grade", "random", "--on", "six", "--json").json_lines[0]["positions"] == 1


def test_a_shipped_network_is_graded_with_its_value_head_and_only_on_its_board(othello):
    lines = othello("grade", "distilled", "--on", "eight", "--limit", 200).out.splitlines()
    assert "Value error" in lines[1]
    assert [line.count("~") for line in lines if "game " in line] == [0, 0, 5]
    with make_agent("distilled") as network, pytest.raises(InputError, match=r"8x8.*6x6"):
        grade(network, "six")


def test_a_perfect_players_headline_is_perfect_whatever_the_search_thinks():
    suite = load_suite("eight")
    # It differs from the search wherever nothing is proved.
    scores = np.where(suite.exact[:, None], suite.move_scores, -suite.move_scores)
    moves = dict(zip(suite.positions, np.nanargmax(scores, axis=1).tolist(), strict=True))
    report = grade(moves.get, "eight")
    assert (report["optimal_rate"], report["mean_disc_loss"], report["optimal_high"]) == (1, 0, 1)
    assert report["by_stage"]["midgame"]["optimal_rate"] == 1
    assert report["positions"] == suite.exact.sum()
    estimated = report["estimated"]
    assert estimated["positions"] == (~suite.exact).sum()
    assert estimated["agreement_rate"] < 0.5
    rows = estimated, *estimated["by_stage"].values(), report["by_stage"]["opening"]
    assert not [key for row in rows for key in row if key.endswith(("_low", "_high"))]
    assert not any(row["exact"] for row in rows)


def test_what_is_no_suite_is_refused(tmp_path):
    for source in ("seven", tmp_path, 6):
        with pytest.raises(InputError, match="not a suite: expected six, eight"):
            load_suite(source)


def test_a_suite_of_4x4_needs_no_options(tmp_path, othello):
    assert othello("suite", tmp_path, "--size", 4).status == 0
    suite = load_suite(tmp_path)
    assert len(suite) >= 1000
    assert suite.exact.all()


def test_a_seed_keeps_its_games_and_a_stored_run_resumes(tmp_path, othello):
    stored = SAMPLE.parents[1] / "suite-run-v1"
    for folder in (shutil.copytree(stored, tmp_path / "old"), tmp_path / "new"):
        assert othello("suite", folder, "--size", 4, "--positions", 2).status == 0
    old, new = (json.loads((each / "suite.json").read_text()) for each in (stored, folder))
    assert new["games"][2:4] == ["b1 a1 c4 b4 a4 d4 d2 c1 a2", "a2 c1 d3 c4 d4 a4 b4 a3"]
    kept = load_suite(tmp_path / "old").positions
    assert set(kept) == {Game.from_moves(line.split(), size=4).final for line in old["games"]}
    assert (old["parameters"]["exact_at"], new["parameters"]["exact_at"]) == (22, 26)
