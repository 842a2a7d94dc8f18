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


@pytest.mark.parametrize(
    ("convert", "values", "cause"),
    [
        (actions_to_tokens, [27], "d4 has no token"),
        (actions_to_tokens, PASS, "pass has no token"),
        (actions_to_tokens, [65], "from -1 to 64"),
        (actions_to_tokens, Game(WITH_PASS.final, ()), "standard start"),
        (tokens_to_actions, [[1], [1, 2]], "of one length"),
        (tokens_to_actions, [61], "from 0 to 60"),
        (tokens_to_actions, [1.0], "integers"),
    ],
)
def test_bad_input_is_named(convert, values, cause):
    with pytest.raises(InputError, match=cause):
        convert(values)
