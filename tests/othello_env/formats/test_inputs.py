"""Small files as other programs print them, against the values in `expected.json`."""

import json
from pathlib import Path

import pytest

from othello_env import InputError, Reader, move_text, read_games
from solvers import solve
from tests.support import ROOT

FOLDERS = ROOT / "tests" / "samples" / "inputs", Path(__file__).with_name("inputs")
PATHS = {path.name: path for folder in FOLDERS for path in folder.iterdir()}
EXPECTED = {
    name: expected
    for folder in FOLDERS
    for name, expected in json.loads((folder / "expected.json").read_text()).items()
}
# Othello-GPT's own code numbers the squares by column and others by row, so these are refused.
EXPECTED["gpt_tokens.txt"] = {"refusal_words": ["token"]}
EXPECTED["numbered_grid.txt"] = {"refusal_words": ["move numbers"]}
# The others give no score, so theirs is checked by solving.
SCORED = ("csv_side_before", "numbered_obf", "position_best_move", "semicolon_move_scores")


def having(key):
    return [name for name, expected in EXPECTED.items() if key in expected]


def test_every_file_is_checked():
    checked = [*having("transcripts"), *having("positions"), *having("refusal_words")]
    assert sorted([*checked, "expected.json"]) == sorted(PATHS)


@pytest.mark.parametrize("name", having("transcripts"))
def test_games(name):
    expected, games = EXPECTED[name], list(Reader(PATHS[name]).games())
    assert [game.transcript for game in games] == expected["transcripts"]
    assert [game.tags["Name"] for game in games if "Name" in game.tags] == expected.get("names", [])
    if "black_margins" in expected:
        results = [f"{32 + each // 2}-{32 - each // 2}" for each in expected["black_margins"]]
        assert [game.tags["Result"] for game in games] == results


@pytest.mark.parametrize("name", having("positions"))
def test_positions(name):
    expected, records = EXPECTED[name], list(Reader(PATHS[name]))
    assert [(str(each.position), each.game) for each in records] == [
        (position, None) for position in expected["positions"]
    ]
    scores = [
        each.score if name.startswith(SCORED) else solve(each.position).score for each in records
    ]
    assert scores == expected["scores"]
    if "move_scores" in expected:
        assert [
            {move_text(action): score for action, score in each.move_scores.items()}
            for each in records
        ] == expected["move_scores"]


@pytest.mark.parametrize("name", having("refusal_words"))
def test_refusals(name):
    with pytest.raises(InputError, match="(?=.*line [12]).*" + EXPECTED[name]["refusal_words"][0]):
        list(Reader(PATHS[name]))


@pytest.mark.parametrize("name", having("warning_words"))
def test_warnings(name):
    with pytest.warns(UserWarning, match=EXPECTED[name]["warning_words"][0]):
        list(read_games(PATHS[name]))


@pytest.mark.parametrize(
    ("name", "note"),
    [
        ("board_with_side_panel.txt", "1 side panel"),
        ("csv_side_column.csv", "4 cells ('winner')"),
        ("moves_with_evals.txt", "20 evaluations"),
        ("numbered_obf.txt", "3 labels ('51', '52', '53')"),
        ("othello_quest.json", "1 key ('id')"),
        ("position_caption.pos", "1 caption ('Written by a sample program')"),
    ],
)
def test_what_no_record_keeps_is_told(name, note):
    reader = Reader(PATHS[name])
    list(reader)
    assert reader.summary().startswith(f"passed over {note}")


@pytest.mark.parametrize(
    ("name", "tags"),
    [
        ("sensei_saved_game.txt", {"Event": "Harbour Open", "Date": "2024", "Result": "31-33"}),
        ("egaroucid_saved_game.json", {"Black": "Alder Rowan", "Date": "2025-03-06"}),
        ("moves_then_result_line.txt", {"Result": "0-1"}),
        ("csv_line_break_in_cell.csv", {"White": "Birch Hazel", "notes": "Round 1\nplayed late"}),
        ("cp1252_line_end.csv", {"Site": "CITTÀ"}),
    ],
)
def test_tags(name, tags):
    assert next(Reader(PATHS[name]).games()).tags.items() >= tags.items()


def test_names_are_right_once_the_encoding_is_given():
    games = read_games(PATHS["shift_jis_names.csv"], encoding="shift_jis")
    assert [game.tags["Black"] for game in games] == ["山川", "森田"]


def test_a_six_by_six_game_on_the_inner_squares_reads_with_its_size():
    (game,) = read_games(PATHS["six_in_8x8_names.txt"], size=6)
    assert (game.transcript[:6], game.final.is_over) == ("e4e3c2", True)
