import functools

import numpy as np
import pytest

from agents import grade
from othello_env import InputError, Position
from solvers import estimate_batch, solve
from tests import oracle
from tests.agents.helpers import mock_spec


@functools.cache
def scores_in(position):
    return solve(position, all_moves=True).moves


class Diarist:
    """Plays the first legal move, and keeps the games that it was shown."""

    def __init__(self):
        self.games = []

    def act_games(self, games):
        self.games += games
        return [game.final.legal_moves()[0] for game in games]


def test_every_move_that_the_agent_is_asked_for_is_graded():
    agent = Diarist()
    report = grade(agent, games=6, size=4)
    asked = [game.final for game in agent.games]
    losses = np.array([max(s.values()) - s[min(s)] for s in map(scores_in, asked)])
    assert {game.start for game in agent.games} == {Position.initial(4)}
    assert (report["positions"], report["games"], report["exact"]) == (len(asked), 6, True)
    assert report["discs_lost_per_game"] == losses.sum() / 6
    assert report["discs_lost_per_game_low"] < losses.sum() / 6 < report["discs_lost_per_game_high"]
    empties = np.array([position.empties for position in asked])
    for level, row in report["by_empties"].items():
        assert row["mean_disc_loss"] == losses[empties == level].mean()
        assert (row["exact"], row["legal_rate"]) == (True, 1)
    stages = report["by_stage"]
    assert [row["empties"] for row in stages.values()] == [[9, 12], [5, 8], [1, 4]]
    assert stages["opening"]["discs_lost_per_game"] == losses[empties >= 9].sum() / 6
    assert len({position for position in asked if position.empties == 10}) > 1


def test_against_perfect_play_the_losses_add_up_to_the_result():
    def best(position):
        return max(scores_in(position), key=scores_in(position).get)

    def first(position):
        return position.legal_moves()[0]

    position = start = Position.initial(4)
    while not position.is_over:
        position = position.play((first if position.black_to_move else best)(position))
    result = position.score if position.black_to_move else -position.score
    report = grade(first, games=1, size=4, opponent=best, opening_plies=0)
    assert report["discs_lost_per_game"] == solve(start).score - result > 0
    both = grade(first, games=2, size=4, opponent="perfect")["by_empties"]
    assert both[12]["positions"] == both[11]["positions"] == 1
    assert grade("perfect", games=4, size=4)["discs_lost_per_game"] == 0


def test_an_illegal_move_is_the_worst_one_and_the_game_goes_on():
    asked = []
    report = grade(lambda p: asked.append(p) or 5, games=3, size=4)  # b2 is never empty
    assert report["legal_rate"] == 0
    assert min(report["by_empties"]) <= 2
    spreads = [max(s.values()) - min(s.values()) for s in map(scores_in, asked)]
    assert report["discs_lost_per_game"] == sum(spreads) / 3


def test_on_8x8_early_moves_are_estimated_and_marked(othello):
    command = "grade", "random", "--games", 3, "--depth", 2, "--exact", 6, "--worst", 30
    report = othello(*command, "--json", "--workers", 1).json_lines[0]
    assert report == othello(*command, "--json", "--workers", 3).json_lines[0]
    assert {int(e): row["exact"] for e, row in report["by_empties"].items()} == {
        empties: empties <= 6 for empties in range(1, 61)
    }
    late = [row for empties, row in report["by_empties"].items() if int(empties) <= 6]
    assert (report["exact"], report["positions"]) == (True, sum(row["positions"] for row in late))
    lost = sum(row["discs_lost_per_game"] for row in late)
    assert report["discs_lost_per_game"] == pytest.approx(lost)
    assert {mistake["exact"] for mistake in report["worst"]} == {True}
    for mistake in report["worst"] + report["estimated"]["worst"]:
        position = Position.parse(mistake["position"])
        assert mistake["exact"] == (position.empties <= 6) == isinstance(mistake["loss"], int)
        best = estimate_batch([position], 2, exact_at=6, all_moves=True).scores[0]
        assert mistake["best_score"] == pytest.approx(best, abs=0.006)
    exact, estimated = othello(*command).out.split("Too early to solve")
    assert "optimal {optimal_low:.1%} to {optimal_high:.1%}, ".format_map(report) in exact
    assert ("endgame 1-6" in exact, "~" in exact) == (True, False)
    assert ("endgame 7-20" in estimated, "95%" in estimated) == (True, False)
    assert [line.count("~") for line in estimated.splitlines() if "opening" in line] == [4]
    rows = [line.split() for line in othello(*command, "--by-empties").out.splitlines()]
    marks = {int(row[0]): row[2].startswith("~") for row in rows if row and row[0].isdigit()}
    assert marks == {empties: empties > 6 for empties in range(1, 61)}


def test_a_depth_lets_a_file_hold_positions_of_any_stage():
    positions = [oracle.random_position(0, 45), oracle.random_position(0, 4)]
    rows = grade("greedy", positions, depth=2)["by_empties"]
    assert (rows[45]["exact"], rows[4]["exact"]) == (False, True)


def test_an_engine_plays_its_own_games(tmp_path):
    report = grade(mock_spec("gtp", tmp_path), games=2, depth=1, exact_at=2, workers=1)
    assert (report["legal_rate"], report["by_empties"][30]["positions"]) == (1, 2)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({}, "give either on"),
        ({"games": 1, "on": "six"}, "give either on"),
        ({"games": 0}, "games must be"),
        ({"games": 1, "size": 5}, "size must be 4, 6 or 8"),
        ({"games": 1, "depth": 0}, "depth must be"),
        ({"games": 1, "exact_at": 37}, "exact_at must be"),
        ({"games": 1, "size": 4, "opening_plies": 13}, "from 0 to 12"),
        ({"games": 1, "limit": 5}, "limit belongs to positions"),
        ({"on": "six", "opponent": "greedy"}, "opponent belongs to own games"),
        ({"games": 1, "size": 6, "opponent": "ppo"}, "8x8.*6x6"),
        ({"on": [Position.initial(4), Position.initial(6)]}, "item 2 is for 6x6, but .* 4x4"),
        ({"on": [Position.initial(4)], "size": 6}, "4x4.*6x6"),
    ],
)
def test_bad_arguments_are_named(arguments, cause):
    with pytest.raises(InputError, match=cause):
        grade("greedy", **arguments)
