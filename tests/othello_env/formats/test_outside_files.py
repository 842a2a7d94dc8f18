"""Real files of other programs. These tests skip where the files are absent."""

import pytest

from othello_env import PASS
from othello_env.formats.reader import Reader, read_games
from tests.othello_env.formats.examples import plays
from tests.support import outside_data


def black_margin(position):
    return position.score if position.black_to_move else -position.score


@pytest.mark.parametrize(
    ("name", "count", "skipped"),
    [
        ("ggf/ggs-games.ggf", 12, 0),
        ("ggf/mixed-sizes.ggf", 2, 1),
        ("ggf/synchro.ggf", 4, 0),
        ("ggf/unfinished.ggf", 1, 0),
        ("pgn/WTH_2025.pgn", 2010, 0),
        ("pgn/flyordie.pgn", 1, 0),
        ("pgn/playok-xot.pgn", 1, 0),
        ("pgn/playok.pgn", 1, 0),
        ("transcripts/games.csv", 2000, 0),
        ("transcripts/xot-small.txt", 3623, 0),
        ("transcripts/zebra-openings.txt", 76, 0),
        ("wthor/WTH_2001.wtb", 5575, 0),
        ("wthor/WTH_2025.wtb", 2920, 0),
        ("wthor/test.WTB", 1, 0),
    ],
)
def test_every_game_is_read_and_ends_as_its_file_says(name, count, skipped):
    reader = Reader(outside_data(name))
    records = list(reader)
    assert (len(records), reader.skipped.total()) == (count, skipped)
    for record in records:
        if record.position.is_over and "Result" in record.game.tags:
            black, white = map(int, record.game.tags["Result"].split("-"))
            assert black - white == black_margin(record.position), record.place


@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("fforum-1-19", 19),
        ("fforum-20-39", 20),
        ("fforum-40-59", 20),
        ("fforum-60-79", 20),
        ("hard-20", 276),
    ],
)
def test_every_legal_move_of_the_suites_has_its_score(name, count):
    records = list(Reader(outside_data(f"positions/{name}.obf")))
    assert len(records) == count
    assert all(sorted(each.move_scores) == each.position.legal_moves() for each in records)


def test_wthor_and_its_pgn_give_the_same_games():
    binary = list(read_games(outside_data("wthor/WTH_1977.wtb")))
    text = list(read_games(outside_data("pgn/WTH_1977.pgn")))
    assert len(binary) == 12
    assert plays(binary) == plays(text)
    assert [game.tags["Result"] for game in binary] == [game.tags["Result"] for game in text]
    assert any(PASS in game.moves for game in binary)
    assert binary[0].tags["Event"] == "World Championship"
