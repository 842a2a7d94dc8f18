import copy
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from othello_env import (
    PASS,
    Game,
    IllegalMoveError,
    InvalidMoveError,
    InvalidPositionError,
    Position,
    parse_move,
)
from othello_env.game import boards, rules, streams, symmetry
from tests import oracle


def texts_of(size):
    return st.builds(
        lambda squares, side: f"{''.join(squares)} {side}",
        st.sampled_from(["XO-", "XOOOO-", "XXXXO-", "XXXXOOOO-"]).flatmap(
            lambda letters: st.lists(st.sampled_from(letters), min_size=size**2, max_size=size**2)
        ),
        st.sampled_from("XO"),
    )


texts = st.sampled_from([4, 6, 8]).flatmap(texts_of)
WHITE_MUST_PASS = "XO" + "-" * 62 + " O"


def test_perft_gives_the_published_counts():
    start = Position.initial()
    counts = [rules.perft(start.player, start.opponent, depth, 8) for depth in range(1, 12)]
    assert counts == [4, 12, 56, 244, 1396, 8200, 55092, 390216, 3005288, 24571284, 212258800]


@settings(max_examples=900)
@given(texts)
def test_rules_agree_with_the_oracle(text):
    position = Position.parse(text)
    size = position.size
    assert str(position) == text
    assert position.legal_moves() == oracle.legal_moves(text)
    assert position.is_over == (not oracle.legal_moves(text))
    assert rules.final_score(position.player, position.opponent, size) == oracle.final_score(text)
    for square in range(size**2):
        if text[square] == "-":
            expected = sum(1 << disc for disc in oracle.flipped(text, text[-1], square))
            assert rules.flips(position.player, position.opponent, square, size) == expected
    for action in position.legal_moves():
        assert str(position.play(action)) == oracle.play(text, action)


@given(texts, st.integers(0, 7))
def test_symmetries_commute_with_play(text, index):
    position = Position.parse(text)
    image = position.transform(index)
    assert image.transform(symmetry.INVERSE[index]) == position
    assert image.canonical() == position.canonical()
    assert position.canonical() in {position.transform(k) for k in range(8)}
    for action in position.legal_moves():
        moved = image.play(symmetry.ACTION_IMAGES[position.size][index, action])
        assert moved == position.play(action).transform(index)


@given(st.sampled_from([4, 6, 8]), st.data())
def test_batches_agree_with_positions(size, data):
    batch = data.draw(st.lists(texts_of(size), max_size=3))
    positions = [Position.parse(text) for text in batch]
    array = boards.as_boards(positions, size)
    for row, position in enumerate(positions):
        observation = boards.observations_of(array, size)[row]
        assert np.array_equal(observation, position.observation())
        assert Position.from_observation(observation, position.black_to_move) == position
        assert np.flatnonzero(boards.masks_of(array, size)[row]).tolist() == position.legal_moves()
        assert boards.empties_of(array, size)[row] == position.empties
        assert boards.canonical_boards(array, size)[row, 0] == position.canonical().player


@pytest.mark.parametrize("kind", [int, np.uint64])
def test_h8_survives_every_integer_type(kind):
    position = Position(kind(1 << 63), kind(1 << 62))
    assert position.legal_moves() == [parse_move("f8")]
    assert position.play("F8").opponent == 0b111 << 61
    assert position.play("f8").score == -64


def test_a_position_is_a_value():
    position = Position.initial().play("f5")
    assert pickle.loads(pickle.dumps(position)) == copy.deepcopy(position) == position
    assert len({position, Position.parse(str(position))}) == 1
    with pytest.raises(ValueError, match="not over"):
        _ = position.score


@pytest.mark.parametrize(
    ("text", "cause"),
    [("X" * 64, "found 64"), ("X" * 9 + "Z", "'Z' at square 10"), ("-" * 65, "side to move")],
)
def test_bad_position_text_names_its_cause(text, cause):
    with pytest.raises(InvalidPositionError, match=cause):
        Position.parse(text)


@pytest.mark.parametrize("arguments", [(1, 1), (-1, 0), (1 << 64, 0), (1.0, 2), (1, 2, "X")])
def test_bad_bitboards_are_refused(arguments):
    with pytest.raises(InvalidPositionError):
        Position(*arguments)


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.zeros((1, 2)), "dtype"),
        (np.zeros(2, np.uint64), "shape"),
        (np.array([[1, 2], [3, 1]], np.uint64), "board 1"),
        (np.ma.array(np.array([[3, 1]], np.uint64), mask=True), "board 0"),
    ],
)
def test_bad_boards_are_refused(array, cause):
    with pytest.raises(InvalidPositionError, match=cause):
        boards.as_boards(array)


@pytest.mark.parametrize("move", ["i9", "", 65, -1, 19.0, True, None, np.array([19])])
def test_what_is_no_move_is_invalid(move):
    with pytest.raises(InvalidMoveError):
        Position.initial().play(move)


@pytest.mark.parametrize(("move", "cause"), [("a1", "flips no"), ("d4", "taken"), (64, "not pass")])
def test_an_illegal_move_names_its_cause(move, cause):
    with pytest.raises(IllegalMoveError, match=f"{cause}.*Black can play d3, c4, f5, e6"):
        Position.initial().play(move)


@pytest.mark.parametrize("moves", [["c1"], ["pass", "c1"], ["pass", "c1", "pass", "pass"]])
def test_a_game_holds_exactly_the_forced_passes(moves):
    game = Game.from_moves(moves, Position.parse(WHITE_MUST_PASS))
    assert game.moves == (PASS, parse_move("c1"))
    assert game.transcript == "c1"
    assert game.final.score == -64


def test_a_game_numbers_its_bad_move():
    with pytest.raises(IllegalMoveError, match="move 2: f5 is illegal"):
        Game.from_moves(["f5", "f5"])


def test_streams_depend_on_seed_game_and_purpose_alone():
    first = streams.game_streams(0, range(1000))
    assert np.array_equal(streams.game_streams(0, [7, 3]), first[[7, 3]])
    others = [streams.game_streams(1, range(1000)), streams.game_streams(0, range(1000), 1)]
    assert len(np.unique([first, *others])) == 3000
    draws = [streams.random_square(first, game, 0b10110, 8) for game in range(1000)]
    assert set(draws) == {1, 2, 4}
    assert all(280 < draws.count(square) < 390 for square in (1, 2, 4))
    assert streams.random_square(first, 0, 0, 8) == PASS
