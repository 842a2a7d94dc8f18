import functools
from collections import Counter

import numpy as np
import pytest

from agents import Tournament, run_tournament
from agents.arena.openings import BALANCED_FILES
from agents.players.tables import built_in
from othello_env import InputError, Position, read_games
from tests import oracle
from tests.agents.helpers import first_move, saved_games, untimed


@pytest.mark.parametrize("size", [4, 6])
def test_the_results_are_those_of_the_naive_rules_and_resume(tmp_path, size):
    tournament = Tournament(["evaluation1", "random"], games=25, size=size)
    results = run_tournament(tournament, out=tmp_path)
    games, margins = saved_games(tmp_path), []
    assert {game.transcript[: 2 * (size // 2 + 3)] for game in games} <= {
        *BALANCED_FILES[size].read_text().split()
    }
    for game in games:
        margins.append(oracle.final_score(str(game.final)[:-1] + "X"))
        black, white = map(int, game.tags["Result"].split("-"))
        assert (black + white, black - white) == (size * size, margins[-1])
    assert results.pairings[0].mean_margin == pytest.approx(np.mean(margins[::2]))
    assert results.settings["size"] == size
    assert untimed(run_tournament(tournament, out=tmp_path)) == untimed(results)


def test_forfeits_adjudication_and_mirror_images_follow_the_size(tmp_path):
    players = {"a": lambda _: "b2", "b": "random", "c": "random"}
    results = run_tournament(Tournament(players, 40, "none", adjudicate=11, size=4), out=tmp_path)
    endings = {(game.tags["Termination"], game.tags["Result"]) for game in saved_games(tmp_path)}
    # White wins 4x4 by 11 discs to 3, with the two empty squares, after any first move.
    assert endings == {("forfeit", "0-16"), ("adjudicated", "3-13")}
    assert {each.distinct_games for each in results.pairings} == {1}


@functools.cache
def chances(text, black, white):
    """Of each sign of Black's margin, exactly, when the study's rule plays from a position."""
    (squares, side), moves = text.split(), oracle.legal_moves(text)
    if not moves:
        return {np.sign(oracle.final_score(f"{squares} X")): 1.0}
    if moves != [16]:
        weights = built_in(black if side == "X" else white, 4)
        worth = [weights[[move, *oracle.flipped(squares, side, move)]].sum() for move in moves]
        moves = [move for move, each in zip(moves, worth, strict=True) if each == max(worth)]
    total = Counter()
    for move in moves:
        after = chances(oracle.play(text, move), black, white)
        total.update({sign: chance / len(moves) for sign, chance in after.items()})
    return total


def test_the_study_on_4x4_has_the_exact_chances_and_no_published_counts(othello):
    (results,) = othello("evaluate", "--size", 4, "--json").json_lines
    assert len(results["pairings"]) == 6
    for each in results["pairings"]:
        exact = chances(str(Position.initial(4)), each["black"], each["white"])
        rates = [each[key] / 10_000 for key in ("black_wins", "draws", "white_wins")]
        assert rates == pytest.approx([exact[sign] for sign in (1, 0, -1)], abs=0.02)
        assert exact == pytest.approx({1: 7 / 72, -1: 65 / 72})
    assert not results["warnings"]
    shown = othello("evaluate", "--size", 4).out
    assert "60,000 games on 4x4" in shown
    assert "It may be chance" in shown
    assert "study" not in shown.lower()
    assert "It may be chance" not in othello("evaluate", "--size", 6, "--games", 500).out


def test_a_sweep_of_few_distinct_games_is_as_sure_as_those_games():
    tournament = Tournament(["perfect", "evaluation1"], 400, "none", size=4)
    results = run_tournament(tournament)
    distinct, (match,) = sum(each.distinct_games for each in results.pairings), results.matches
    assert (match.wins, distinct < 30) == (800, True)
    assert match.elo == pytest.approx(400 * np.log10(2 * distinct + 1))
    assert 0.6 < match.score_low < 0.9


def test_mixed_sizes_are_refused_by_name(tmp_path):
    (tmp_path / "six.obf").write_text(f"{Position.initial(6)};\n")
    (tmp_path / "eight.obf").write_text(f"{Position.initial()};\n")
    for agents, settings in (
        (["perfect", "random"], {}),
        ([np.ones((6, 6)), "random"], {}),
        ([np.ones((8, 8)), "random"], {"size": 6, "openings": "none"}),
        (["greedy", "random"], {"openings": tmp_path / "six.obf"}),
        (["greedy", "random"], {"openings": tmp_path / "eight.obf", "size": 6}),
    ):
        with pytest.raises(InputError, match=r"6x6.*8x8|8x8.*6x6"):
            run_tournament(Tournament(agents, **settings), out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_file_of_transcripts_is_read_for_the_tournaments_size(tmp_path):
    (tmp_path / "lines.txt").write_text("e4e5\n")
    players = {"a": first_move, "b": "random"}
    run_tournament(Tournament(players, 2, tmp_path / "lines.txt", size=6), out=tmp_path / "out")
    assert {(game.size, game.transcript[:4]) for game in saved_games(tmp_path / "out")} == {
        (6, "e4e5")
    }


@pytest.mark.parametrize("size", [4, 6])
def test_the_shipped_openings_are_what_the_command_makes(othello, size):
    assert othello("openings", "--size", size).out == BALANCED_FILES[size].read_text()
    finals = [game.final for game in read_games(BALANCED_FILES[size], size=size)]
    assert len({position.canonical() for position in finals}) == len(finals)
    if size == 4:
        assert max(abs(oracle.minimax(str(position))) for position in finals) <= 2
