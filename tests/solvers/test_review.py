import itertools

from othello_env import PASS, Game, Position, move_text, read_games
from solvers import review
from tests import oracle
from tests.stored import games_file, random_game
from tests.support import outside_data

WITH_A_PASS = next(g for g in map(random_game, itertools.count()) if PASS in g.moves[-5:])
QUICK = ["--exact", 6, "--depth", 2]


def test_every_move_has_a_line_and_the_exact_ones_agree_with_minimax(othello):
    lines = othello("analyze", WITH_A_PASS.transcript, *QUICK, "--json").json_lines
    assert [line["move"] for line in lines] == [move_text(move) for move in WITH_A_PASS.moves]
    for line, position in zip(lines, WITH_A_PASS.positions(), strict=False):
        assert Position.parse(line["position"]) == position
        assert line["exact"] == (position.empties <= 6)
        assert line["loss"] >= 0
        assert (line["loss"] == 0) == (line["best"] == line["move"])
        if line["exact"]:
            best = oracle.minimax(str(position))
            score = -oracle.minimax(str(position.play(line["move"])))
            assert (line["score"], line["best_score"], line["loss"]) == (score, best, best - score)
            assert -oracle.minimax(str(position.play(line["best"]))) == best
            assert line["thrown"] == (score <= 0 < best or score < 0 == best)
        else:
            assert line["thrown"] is None


def test_exact_losses_account_for_the_result(othello):
    game = random_game(1)
    lines = othello("analyze", game.transcript, "--exact", 12, "--depth", 1, "--json").json_lines
    solved = [(1 if line["color"] == "black" else -1, line) for line in lines if line["exact"]]
    promised = solved[0][0] * solved[0][1]["best_score"]
    result = game.final.score * (1 if game.final.black_to_move else -1)
    assert promised - sum(sign * line["loss"] for sign, line in solved) == result


def test_an_estimate_sees_a_wipe_out_coming(othello):
    lines = othello("analyze", "d3c3b3d2e1d6d7e3f4", *QUICK, "--json").json_lines
    assert (lines[7]["move"], lines[7]["score"], lines[7]["exact"]) == ("e3", -64, False)
    assert lines[7]["loss"] > 20


def test_the_table_marks_estimates_and_one_game_can_be_chosen(tmp_path, othello):
    file = games_file(tmp_path / "games.txt", [Game.from_moves(["f5"]), random_game(1)])
    table = othello("analyze", file, *QUICK, "--game", 2).out
    rows = {row.split()[0]: row for row in table.splitlines()}
    assert table.startswith("Game 2")
    assert "~" in rows["54"]
    assert "~" not in rows["55"]
    assert "holds 2" in othello("analyze", file, "--game", 3).err


def test_a_moves_score_and_the_best_replys_sum_to_zero():
    rows = review(random_game(2), 4, exact_at=10)
    assert [row.score for row in rows[:-1]] == [-row.best_score for row in rows[1:]]


def test_the_losses_account_for_the_whole_change_of_the_games_value():
    game = random_game(3)
    rows = review(game, 2, exact_at=10)
    lost_by_black = sum(row.loss if row.position.black_to_move else -row.loss for row in rows)
    result = game.final.score * (1 if game.final.black_to_move else -1)
    assert round(rows[0].best_score - lost_by_black) == result


def test_the_fall_where_exact_scores_begin_is_charged_to_a_move():
    game = next(iter(read_games(outside_data("wthor/WTH_2025.wtb"))))
    (row,) = (row for row in review(game) if row.position.empties == 22)
    assert (move_text(row.move), row.exact) == ("f7", False)
    assert row.loss >= 4


def test_the_default_depth_may_be_spelt_out():
    game = Game(WITH_A_PASS.positions()[39], WITH_A_PASS.moves[39:])
    rows = review(game, 8)
    assert rows == review(game)
    assert [row.exact for row in rows] == [row.position.empties <= 20 for row in rows]


def test_a_row_stands_for_its_dictionary():
    (row,) = review(Game.from_moves(["f5"]), 1)
    assert "loss" in row
    assert "gain" not in row
    assert dict(row) == row.as_dict()


def test_a_first_move_loses_nothing_since_all_four_are_alike():
    assert review(Game.from_moves(["d3", "c5"]))[0].loss == 0
