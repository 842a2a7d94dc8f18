"""Small files as other programs print them, against the values in `expected.json`."""

import json

import pytest

from othello_env import InputError, Reader, move_text, read_games
from solvers import solve
from tests.support import ROOT

FOLDER = ROOT / "tests" / "samples" / "inputs"
EXPECTED = json.loads((FOLDER / "expected.json").read_text())
# The others give no score, so theirs is checked by solving.
SCORED = ("csv_side_before", "numbered_obf", "position_best_move", "semicolon_move_scores")


def having(key):
    return [name for name, expected in EXPECTED.items() if key in expected]


def test_every_file_is_checked():
    checked = [*having("transcripts"), *having("positions"), *having("refusal_words")]
    assert sorted([*checked, "expected.json"]) == sorted(path.name for path in FOLDER.iterdir())


@pytest.mark.parametrize("name", having("transcripts"))
def test_games(name):
    expected, games = EXPECTED[name], list(Reader(FOLDER / name).games())
    assert [game.transcript for game in games] == expected["transcripts"]
    assert [game.tags["Name"] for game in games if "Name" in game.tags] == expected.get("names", [])
    if "black_margins" in expected:
        results = [f"{32 + each // 2}-{32 - each // 2}" for each in expected["black_margins"]]
        assert [game.tags["Result"] for game in games] == results


@pytest.mark.parametrize("name", having("positions"))
def test_positions(name):
    expected, records = EXPECTED[name], list(Reader(FOLDER / name))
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
    with pytest.raises(InputError, match="line 1: .*" + EXPECTED[name]["refusal_words"][0]):
        list(Reader(FOLDER / name))


@pytest.mark.parametrize("name", having("warning_words"))
def test_warnings(name):
    with pytest.warns(UserWarning, match=f"belies the {EXPECTED[name]['warning_words'][0]}"):
        list(read_games(FOLDER / name))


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
    reader = Reader(FOLDER / name)
    list(reader)
    assert reader.summary().startswith(f"passed over {note}")
