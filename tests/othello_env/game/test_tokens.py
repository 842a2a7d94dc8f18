import numpy as np
import pytest

from othello_env import PASS, Game, InputError, actions_to_tokens, parse_move, tokens_to_actions
from tests.stored import random_game

WITH_PASS = Game.from_moves(["d3", "c3", "b3", "b2", "f5", "a3", "a1", "c1", "e3"])


def test_the_letter_is_read_as_the_row():
    squares = [parse_move(name) for name in ("a1", "a2", "b1", "d3", "d6", "f5", "h8")]
    assert actions_to_tokens(squares).tolist() == [1, 2, 9, 27, 28, 41, 60]
    assert actions_to_tokens(squares[1]) == 2
    assert sorted(actions_to_tokens(tokens_to_actions(np.arange(1, 61)))) == list(range(1, 61))
    assert tokens_to_actions([[0, 1]]).tolist() == [[-1, 0]]


def test_passes_are_left_out_and_come_back():
    games = [WITH_PASS, *map(random_game, range(20))]
    for game, row in zip(games, actions_to_tokens(iter(games)), strict=True):
        assert row.tolist() == [*actions_to_tokens(game), *[0] * game.final.empties]
        assert Game.from_moves(tokens_to_actions(row[row > 0])) == game
    assert actions_to_tokens([[0, PASS, 8], [0, -1, -1]]).tolist() == [[1, 2, 0], [1, 0, 0]]


@pytest.mark.parametrize(("size", "vocabulary"), [(4, None), (6, None), (8, "squares")])
def test_on_any_board_a_token_can_be_the_square_plus_one(size, vocabulary):
    games = [random_game(seed, size) for seed in range(20)]
    rows = actions_to_tokens(games, vocabulary=vocabulary)
    assert rows.shape == (20, size**2 - 4)
    for game, row in zip(games, rows, strict=True):
        assert row[row > 0].tolist() == [move + 1 for move in game.moves if move != size**2]
        assert (actions_to_tokens(game.moves, size, vocabulary) == row[row > 0]).all()
        actions = tokens_to_actions(row[row > 0], size, vocabulary)
        assert Game.from_moves(actions, size=size) == game


@pytest.mark.parametrize(
    ("convert", "values", "cause"),
    [
        (actions_to_tokens, [27], "d4 has no token"),
        (actions_to_tokens, PASS, "pass has no token"),
        (actions_to_tokens, [65], "from -1 to 64"),
        (actions_to_tokens, Game(WITH_PASS.final, ()), "standard start"),
        (tokens_to_actions, [[1], [1, 2]], "of one length"),
        (actions_to_tokens, [WITH_PASS, random_game(0, 6)], "is for 6x6"),
        (lambda tokens: tokens_to_actions(tokens, 6), [37], "from 0 to 36"),
        (lambda tokens: tokens_to_actions(tokens, 6, "othello-gpt"), [1], "are for 8x8"),
        (tokens_to_actions, [61], "from 0 to 60"),
        (tokens_to_actions, [1.0], "integers"),
    ],
)
def test_bad_input_is_named(convert, values, cause):
    with pytest.raises(InputError, match=cause):
        convert(values)
