import numpy as np
import pytest

from othello_env import Game
from othello_env.game.streams import game_streams
from othello_env.play.games import Games, play_games
from othello_env.play.players import NO_ACTION, RandomPlayer


def first_move(turns, rows):
    return turns.positions.masks.argmax(axis=1)


def recording(asked):
    def side(turns, rows):
        asked.append(turns.positions)
        return first_move(turns, rows)

    return side


@pytest.mark.parametrize("size", [4, 6, 8])
def test_games_are_legal_and_scored_for_black(size):
    games = play_games(Games.initial(20, size), RandomPlayer())
    for row in range(len(games)):
        game = Game.from_moves(games.game(row).moves, size=size)
        end = game.final
        assert end.is_over
        assert (end, len(game.moves)) == (games.ends[row], games.lengths[row])
        assert games.black_scores[row] == end.score * (1 if end.black_to_move else -1)


@pytest.mark.parametrize("settings", [{"opening_plies": 5}, {"explore": 0.3}])
def test_a_game_depends_on_its_stream_alone(settings):
    def played(numbers, **more):
        streams = game_streams(1, numbers)
        starts = Games.initial(len(numbers), 6)
        return play_games(starts, first_move, streams=streams, **settings, **more).moves

    together = played(range(12))
    assert len(np.unique(together, axis=0)) > 6
    assert (together[5:8] == played(range(5, 8), one_at_a_time=True)).all()


def test_each_side_is_asked_for_its_own_moves_between_the_opening_and_the_stop():
    black, white = [], []
    sides = recording(black), recording(white)
    play_games(Games.initial(9), *sides, opening_plies=3, stop_at=54)
    assert [batch.empties[0] for batch in black] == [56]
    assert [batch.empties[0] for batch in white] == [57, 55]


def test_passes_can_be_made_without_asking():
    asked = []
    starts = play_games(Games.initial(200, 4), RandomPlayer(), stop_at=4)
    assert starts.ends.masks[:, -1].any()
    unasked = play_games(starts, recording(asked), ask_passes=False)
    assert (unasked.moves == play_games(starts, first_move).moves).all()
    assert not any(batch.masks[:, -1].any() for batch in asked)
    assert [set(batch.empties) for batch in asked] == [{4}, {3}, {2}, {1}]


def test_a_side_can_end_a_game():
    def side(turns, rows):
        return np.where(rows == 1, NO_ACTION, first_move(turns, rows))

    assert play_games(Games.initial(3, 4), side).ends.is_over.tolist() == [True, False, True]
