import json
import re

import pytest

from othello_env import Game, move_text, read_games
from othello_env.formats.ggf import write_game
from solvers import estimate, review, solve
from solvers.estimates import EstimateInterrupted
from solvers.reviews import review_game
from tests.othello_env.formats.examples import BEFORE_PASS, game_of
from tests.stored import games_file, random_game

GAME = random_game(0)
MIDDLE, LATE = (GAME.positions()[ply] for ply in (20, -11))
QUICK = ["--depth", 1, "--exact", 4]


def lines_of(*positions):
    return "".join(f"{position}\n" for position in positions)


@pytest.mark.parametrize(("flag", "value"), [("depth", 4), ("nodes", 20_000)])
def test_a_position_gets_the_librarys_estimate(othello, flag, value):
    (line,) = othello("analyze", MIDDLE, f"--{flag}", value, "--json").json_lines
    found = estimate(MIDDLE, all_moves=True, **{flag: value})
    assert (line["position"], line["exact"], line["depth"]) == (str(MIDDLE), False, found.depth)
    assert (line["score"], line["move"]) == (found.score, move_text(found.move))
    assert line["pv"] == [move_text(action) for action in found.pv]
    assert list(line["moves"].items()) == [(move_text(a), s) for a, s in found.moves.items()]


def test_with_a_budget_a_late_position_is_proved_and_an_early_one_is_not(othello):
    arguments = "analyze", "-", "--time", 600, "--nodes", 50_000, "--json"
    early, late = othello(*arguments, stdin=lines_of(MIDDLE, GAME.positions()[-7])).json_lines
    assert (early["exact"], late["exact"]) == (False, True)
    assert late["score"] == solve(late["position"]).score


def test_finished_passing_and_small_positions(othello):
    positions = GAME.final, game_of(BEFORE_PASS).final, "----/-OX-/-XO-/---- X"
    arguments = "analyze", "-", "--depth", 2, "--workers", 2, "--json"
    over, passing, small = othello(*arguments, stdin=lines_of(*positions)).json_lines
    assert (over["score"], over["move"], over["pv"], over["moves"]) == (
        GAME.final.score,
        None,
        [],
        {},
    )
    assert (passing["move"], list(passing["moves"])) == ("pass", ["pass"])
    assert small["moves"] == dict.fromkeys(["b1", "a2", "d3", "c4"], -10)


def test_last_asks_what_to_play_after_a_transcript(othello):
    (line,) = othello("analyze", "f5d6", "--last", "--depth", 1, "--json").json_lines
    assert (line["position"], len(line["moves"])) == (str(game_of("f5d6").final), 5)


def test_a_position_saved_as_a_game_points_to_last(othello):
    saved = write_game(Game(MIDDLE, ()))
    outcome = othello("analyze", "-", "--json", stdin=saved)
    assert (outcome.status, outcome.out, "--last" in outcome.err) == (0, "", True)
    outcome = othello("analyze", "-", "--last", "--depth", 1, "--json", stdin=saved)
    assert ([line["position"] for line in outcome.json_lines], outcome.err) == ([str(MIDDLE)], "")


def test_depth_0_is_the_static_value(othello):
    (line,) = othello("analyze", MIDDLE, "--depth", 0, "--json").json_lines
    assert (line["score"], line["depth"], line["moves"]) == (estimate(MIDDLE, 0).score, 0, {})


def test_the_table_tells_an_estimate_from_a_proof(othello):
    rows = othello("analyze", "-", "--depth", 4, stdin=lines_of(MIDDLE, LATE)).out.splitlines()
    assert [row.count("~") for row in rows] == [0, 1, len(MIDDLE.legal_moves()), 0, 0]
    assert rows[3].split()[:3] == ["2", str(LATE.empties), f"{solve(LATE).score:+}"]
    assert "exact" in rows[3]


def test_ctrl_c_prints_the_last_finished_depth(othello, monkeypatch):
    def interrupted(position, **_):
        raise EstimateInterrupted(estimate(position, 3, all_moves=True))

    monkeypatch.setattr("solvers.estimates.estimate", interrupted)
    outcome = othello("analyze", "-", "--json", stdin=lines_of(MIDDLE, LATE))
    assert (outcome.status, [line["depth"] for line in outcome.json_lines]) == (130, [3])


def test_a_game_on_a_small_board_is_the_librarys_review(othello):
    game = Game.from_moves(["d3", "d2", "d1"], size=4)
    lines = othello("analyze", game.transcript, "--size", 4, "--json").json_lines
    assert lines == [{"game": 1, **row.as_dict()} for row in review(game)]
    table = othello("analyze", game.transcript, "--size", 4).out
    assert table.splitlines()[2].split()[:4] == ["1", "Black", "d3", "-10"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([MIDDLE, "--time", 0], "--time"),
        ([MIDDLE, "--time", "nan"], "--time"),
        ([MIDDLE, "--depth", -1], "--depth"),
        ([MIDDLE, "--nodes", 0], "--nodes"),
        ([MIDDLE, "--exact", 50], "--exact"),
        ([MIDDLE, "--size", 6], "6x6"),
        (["f5", "--depth", 0], "depth 0"),
        ([MIDDLE, "-o", "new.html"], "is a position"),
        (["f5", "-o", "new.txt"], ".html, .pgn"),
        (["f5\n" * 501, "-o", "new.html"], "at most 500 games"),
        (["f5", "-o", "no/new.html"], "no folder"),
        (["f5", "-o", "old.html"], "--overwrite"),
    ],
)
def test_bad_input_is_refused_by_name(othello, tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "old.html").write_text("mine")
    outcome = othello("analyze", *arguments)
    assert (outcome.status, outcome.out, cause in outcome.err) == (2, "", True)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_ctrl_c_leaves_a_page_of_the_finished_games(othello, tmp_path, monkeypatch):
    def reviews(game, *others, **options):
        if game.transcript == "d3":
            raise KeyboardInterrupt
        return review_game(game, *others, **options)

    monkeypatch.setattr("solvers.reviews.review_game", reviews)
    file = games_file(tmp_path / "games.txt", [game_of("f5"), game_of("d3")])
    (page := tmp_path / "review.html").write_text("old")
    assert othello("analyze", file, *QUICK, "-o", page, "--overwrite").status == 130
    data = (
        page.read_text("utf-8").partition('type="application/json">')[2].partition("</script>")[0]
    )
    assert [game["transcript"] for game in json.loads(data)] == ["f5"]


@pytest.mark.parametrize("format", ["pgn", "sgf", "ggf"])
def test_an_annotated_game_has_the_reviews_scores(othello, tmp_path, format):
    game, path = random_game(3, size=4), tmp_path / f"review.{format}"
    rows = review(game)
    outcome = othello("analyze", game.transcript, "--size", 4, "-o", path)
    assert (outcome.status, "warning" in outcome.err) == (0, False)
    assert next(read_games(path, 4)).moves == game.moves
    as_ggf = othello("convert", path, "--size", 4, "--to", "ggf")
    assert list(map(int, re.findall(r"/([-+]\d+)]", as_ggf.out))) == [row.score for row in rows]
    if format != "ggf":
        mistakes = sum(row.loss >= 4 for row in rows)
        assert f"left out {mistakes} variations" in as_ggf.err
        assert f"left out {mistakes} move marks" in as_ggf.err


def test_a_review_keeps_the_games_own_comments(othello, tmp_path):
    text = '[Size "4"]\n1. d3 {mine} (1. b1) d2 {[%score +99]}'
    othello("analyze", "-", "--size", 4, "-o", tmp_path / "a.pgn", stdin=text)
    assert "1. d3 {[%score -10] mine} (1. b1) 1... d2" in (tmp_path / "a.pgn").read_text()
    assert "99" not in (tmp_path / "a.pgn").read_text()
