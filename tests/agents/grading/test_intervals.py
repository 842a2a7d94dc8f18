import numpy as np
import pytest

from agents import grade
from agents.grading.intervals import Clusters, difference_interval, loss_interval, rate_interval
from othello_env import Game
from othello_env.formats.jsonl import write_tactic
from othello_env.formats.records import Tactic
from solvers import make_dataset
from tests.agents.helpers import first_move
from tests.stored import random_game, rows_in

ENDS = ("optimal_low", "optimal_high", "disc_loss_low", "disc_loss_high")


def ends(report):
    return [report[name] for name in ENDS]


@pytest.mark.parametrize(("games", "per_game"), [(20, 5), (40, 10), (200, 1)])
def test_intervals_cover_where_the_moves_of_a_game_err_together(games, per_game):
    rng, held = np.random.default_rng(0), []
    index = np.repeat(np.arange(games), per_game)
    clusters = Clusters(index, games, len(index))
    paired = clusters._replace(labels=np.tile(index, 2))
    for _ in range(500):
        chance = rng.beta(1, 1, games)[index]  # of a mistake, whose mean size is 10
        losses = 2.0 * rng.geometric(0.2, len(index)) * (rng.random(len(index)) < chance)
        better = losses * (rng.random(games) < 0.6)[index]
        found = (
            (rate_interval(losses == 0, clusters), 0.5),
            (loss_interval(losses, clusters, 128), 5),
            (difference_interval(better, losses, paired, 128), -2),
        )
        held.append([interval.low <= truth <= interval.high for interval, truth in found])
    coverage = np.mean(held, axis=0)
    assert ((coverage > 0.93) & (coverage < 0.99)).all(), coverage


def test_losses_that_are_all_zero_still_leave_doubt():
    assert loss_interval(np.zeros(10), Clusters(np.arange(10), 10, 10), 128).high > 0.5


def test_a_repeated_game_counts_once():
    games, notes = [random_game(seed) for seed in range(6)], []
    report = grade("greedy", games, empties=(3, 6))
    assert grade("greedy", games + games[:1] * 200, empties=(3, 6), note=notes.append) == report
    assert notes == ["Left out 200 of the games: they repeat earlier ones."]
    late = [game.positions()[-6] for game in games]
    assert ends(grade(first_move, late * 50)) == pytest.approx(ends(grade(first_move, late)))


@pytest.mark.parametrize("opponent", [None, "random:exact=12"])
def test_an_own_game_played_many_times_narrows_nothing(opponent):
    few, many = (
        grade(first_move, games=games, size=4, opening_plies=0, opponent=opponent)
        for games in (2, 64)
    )
    assert ends(many) == pytest.approx(ends(few))
    assert many["discs_lost_per_game_high"] == pytest.approx(few["discs_lost_per_game_high"])


def test_mirrored_games_are_one_game():
    game = random_game(0)
    mirrored = Game.from_moves([63 - move for move in game.moves if move != 64])
    report = grade("random", [game, mirrored], empties=(3, 6))
    assert (report["disc_loss_low"], report["disc_loss_high"]) == (0, 128)


def test_the_tactics_of_one_game_are_one_piece_of_evidence(tmp_path):
    positions = [each for each in random_game(0).positions()[:40] if not each.must_pass]
    lines = [write_tactic(each, Tactic("corner", 3, (first_move(each),))) for each in positions]
    (tmp_path / "tactics.jsonl").write_text("\n".join(lines))
    report = grade(first_move, tmp_path / "tactics.jsonl")
    assert report["found_rate"] == 1
    assert report["found_low"] == pytest.approx(0.207, abs=1e-3)  # Wilson's, for one of one


def test_a_datasets_rows_are_clustered_by_their_games(tmp_path):
    make_dataset(tmp_path, positions=40, empties=(1, 5), per_game=5)
    games = len({row["game"] for row in rows_in(tmp_path)})
    assert games < 12
    # With no mistake, nothing shows that a game's rows are worth more than one.
    assert grade("random:exact=5", tmp_path, split="all")["optimal_low"] <= games / (games + 3.84)
