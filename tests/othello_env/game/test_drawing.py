from xml.etree import ElementTree

import numpy as np
import pytest

from othello_env import InvalidPositionError, Position, board_image, board_svg, board_text
from othello_env.game.drawing import CELL, MARGIN, caption

AFTER_F5 = Position.initial().play("f5")
SVG = "{http://www.w3.org/2000/svg}"


def test_text():
    assert board_text(AFTER_F5, 37, {43: "+2"}, highlight=[0]).splitlines() == [
        "   a  b  c  d  e  f  g  h",
        "1 [.] .  .  .  .  .  .  .",
        "2  .  .  .  .  .  .  .  .",
        "3  .  .  .  .  .  .  .  .",
        "4  .  .  .  O  X  *  .  .",
        "5  .  .  .  X  X (X) .  .",
        "6  .  .  . +2  .  *  .  .",
        "7  .  .  .  .  .  .  .  .",
        "8  .  .  .  .  .  .  .  .",
        "Black 4, White 1. White to move.",
    ]


@pytest.mark.parametrize(
    ("text", "ending"),
    [
        ("OX" + "-" * 62, "Black must pass."),
        ("O" * 64, "White wins."),
        ("X" * 32 + "O" * 32, "Draw."),
    ],
)
def test_captions(text, ending):
    assert caption(Position.parse(text + " X")).endswith(ending)


def test_svg_is_well_formed_and_keeps_labels_as_text():
    root = ElementTree.fromstring(board_svg(AFTER_F5, 37, {0: "<b>&"}))
    assert len(root.findall(f"{SVG}circle")) == 5 + 3 + 1  # discs, legal moves, the last move
    assert "<b>&" in [text.text for text in root.findall(f"{SVG}text")]
    assert AFTER_F5._repr_svg_() == board_svg(AFTER_F5)


def test_pixels_show_discs_legal_moves_and_the_last_move():
    image = board_image(AFTER_F5, 37)

    def centre(square):
        row, column = (MARGIN + CELL * index + CELL // 2 for index in divmod(square, 8))
        return image[row, column].astype(int)

    assert image.shape == (448, 448, 3)
    assert centre(28).max() < 40 < 220 < centre(27).min()
    assert centre(37).argmax() == 0
    assert centre(29).sum() < centre(0).sum()


@pytest.mark.parametrize("draw", [board_text, board_svg, board_image])
def test_position_text_is_drawn_and_anything_else_refused(draw):
    assert np.array_equal(draw(str(AFTER_F5)), draw(AFTER_F5))
    with pytest.raises(InvalidPositionError):
        draw(AFTER_F5.observation())


def test_wide_labels_stay_apart_and_under_their_letters():
    letters, first_row = board_text(Position.initial(), marks={1: "-12", 2: "-14"}).split("\n")[:2]
    assert first_row.split()[2:4] == ["-12", "-14"]
    assert first_row.index("14") == letters.index("c")


def test_text_of_a_small_board():
    assert board_text(Position.initial(4).play("b1"), 1, {15: "+2"}).splitlines() == [
        "   a  b  c  d",
        "1  * (X) *  .",
        "2  .  X  X  .",
        "3  *  X  O  .",
        "4  .  .  . +2",
        "Black 4, White 1. White to move.",
    ]


@pytest.mark.parametrize(("size", "side"), [(4, 256), (6, 352)])
def test_pictures_of_a_small_board(size, side):
    position = Position.initial(size)
    image = board_image(position)
    centres = image[MARGIN + CELL // 2 :: CELL, MARGIN + CELL // 2 :: CELL][:size, :size]
    assert image.shape == (side, side, 3)
    assert np.array_equal(centres.max(axis=2) < 40, position.observation()[0])
    assert np.array_equal(centres.min(axis=2) > 220, position.observation()[1])

    root = ElementTree.fromstring(board_svg(position, size=200))
    assert (root.get("width"), root.get("viewBox")) == ("200", f"0 0 {side} {side}")
    places = {(int(disc.get("cy")), int(disc.get("cx"))) for disc in root.findall(f"{SVG}circle")}
    squares = np.argwhere(position.observation().any(axis=0)) * CELL + MARGIN + CELL // 2
    assert places == set(map(tuple, squares.tolist()))
    assert len(root.findall(f"{SVG}text")) == 2 * size + 1


def test_the_longest_caption_fits_the_smallest_picture():
    image = board_image("XXXXXXXXXXOOOOO- O")
    assert (image[-MARGIN:, [*range(8), *range(-8, 0)]] == image[0, 0]).all()


def test_an_estimates_mark_does_not_cut_its_number():
    assert board_text(Position.initial(4), marks={1: "~-12", 4: "~+3"}).splitlines()[:3] == [
        "    a    b    c    d",
        "1   .  ~-12   .    .",
        "2  ~+3   O    X    .",
    ]
