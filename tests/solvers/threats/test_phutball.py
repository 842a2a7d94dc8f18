import gzip

import numpy as np
import pytest

from othello_env import IllegalMoveError, InputError, InvalidMoveError
from solvers.threats.phutball import Phutball, Point
from solvers.threats.phutball_files import read_diagrams
from solvers.threats.prover import prove

DIAGRAM = "....\n.X..\n....\n.XX.\nXO..\n....\n...."
POSITION = Phutball("b5", ["b2", "b4", "c4", "a5"], True, 7, 4)


def test_the_default_board():
    rows = str(Phutball()).split()[0].split("/")
    assert (len(rows), len(rows[0]), rows[9]) == (19, 15, ".......O.......")


@pytest.mark.parametrize(
    "text",
    [
        DIAGRAM,
        DIAGRAM.lower() + "\nUP",
        DIAGRAM.replace("\n", "\r\n").replace(".", " + "),
        DIAGRAM.replace("O", "@").replace("X", "O"),
        str(POSITION),
        POSITION.diagram(zone=POSITION.men),
    ],
)
def test_diagrams(text):
    assert Phutball.parse(text) == POSITION
    assert list(read_diagrams([text])) == [POSITION]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (DIAGRAM.replace("O", "."), "one ball \\(O\\), not 0"),
        (DIAGRAM.replace("X", "O"), "one ball \\(O\\), not 5"),
        (DIAGRAM + ".", "row 7 of the diagram has 5 points, not 4"),
        (DIAGRAM.replace("X", "?"), "unexpected '\\?' in row 2"),
        ("O.\n..", "3 to 19 rows"),
        ("..\nO.\n" + "..\n" * 18, "the diagram has 20 and 2"),
        ("." * 16 + "\n" + "O" + "." * 15 + "\n" + "." * 16, "up to 15 columns"),
        (".O.\n...\n...", "the game is over"),
        ("up\n", "the diagram is empty"),
        ("# nothing\n", "holds no usable diagram"),
        ("missing.txt", "no such file"),
    ],
)
def test_bad_diagrams(text, cause):
    with pytest.raises(InputError, match=cause):
        list(read_diagrams([text]))


def test_a_file_of_diagrams(tmp_path):
    path, messages = tmp_path / "problems", []
    text = f"# one\n{DIAGRAM}\n\n\n...\n\n{DIAGRAM}\ndown\n{POSITION}\n{POSITION}"
    path.write_bytes(gzip.compress(text.encode("utf-16")))
    positions = list(read_diagrams([path], messages.append))
    assert [position.upwards for position in positions] == [True, False, True, True]
    assert len(messages) == 1
    assert "problems, line 11: a board has 3 to 19 rows" in messages[0]


def test_moves():
    assert POSITION.play("d1").men == POSITION.men | {Point(1, 3)}
    after = POSITION.play(["b5", "b4", "b2", "b1"])
    assert after == Phutball("b1", ["c4", "a5"], False, 7, 4)
    assert after.is_over
    assert not POSITION.play(["b5", "b4", "b3"]).is_over


@pytest.mark.parametrize(
    ("move", "cause"),
    [
        (["b4"], "not an empty point"),
        (["b5"], "not an empty point"),
        (["e1"], "not an empty point"),
        (["b5", "a5", "a5"], "by the sides"),
        (["b5", "b2", "b1"], "cannot jump"),
        (["b5", "b4", "b4", "b5"], "cannot jump"),
        (["b5", "b4", "b2"], "lands on b3"),
        (["a1", "b4", "b3"], "the ball's point"),
        (["z9"], "not a point"),
    ],
)
def test_illegal_moves(move, cause):
    with pytest.raises((IllegalMoveError, InvalidMoveError), match=cause):
        POSITION.play(move)


@pytest.mark.parametrize(
    ("diagram", "line"),
    [
        (".../.X./.O./.../...", ["b3", "b2", "b1"]),
        (".X./.X./.O./.../...", ["b3", "b2", "b1", "b0"]),
        (".../.../.O./.X./.X. down", ["b3", "b4", "b5", "b6"]),
        # Through its own goal line, and back up the whole board.
        ("..../...X/...X/.O.X/..XX/....", ["b4", "c5", "d5", "d4", "d3", "d2", "d1"]),
        # Over the corner is off the side.
        ("X../.O./.../...", None),
        (".../.../.O./.X./...", None),
    ],
)
def test_scoring(diagram, line):
    verdict = prove(Phutball.parse(diagram), depth=1)
    assert [[str(point) for point in move] for move in verdict.line] == ([line] if line else [])
    assert verdict.result == ("proved" if line else "refuted")


@pytest.mark.parametrize(
    "fields", [{"ball": "a21"}, {"men": ["h10"]}, {"men": ["a0"]}, {"rows": 20}, {"men": [3]}]
)
def test_nothing_off_the_board_reaches_a_kernel(fields):
    with pytest.raises(InputError):
        Phutball(**fields)


def test_numpy_values_make_the_same_position():
    position = Phutball("h17", ["h18"], np.False_, np.int64(19), np.int64(15))
    assert prove(position, depth=1).line == ((Point(17, 7), Point(18, 7), Point(19, 7)),)
    with pytest.raises(InputError, match="upwards must be True or False, not 'down'"):
        Phutball(upwards="down")
