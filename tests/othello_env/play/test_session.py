import pytest

from othello_env import PASS, Game, IllegalMoveError, parse_move
from othello_env.play.session import Session

BEFORE_A_PASS = Game.from_moves(["d3", "c3", "b3", "b2", "f5", "a3", "a1", "c1"])


def test_a_forced_pass_may_be_left_out_and_a_refused_move_adds_none():
    session = Session(BEFORE_A_PASS)
    with pytest.raises(IllegalMoveError):
        session.play("h8")
    assert session.game == BEFORE_A_PASS
    session.play("e3")
    assert session.game.moves[-2:] == (PASS, parse_move("e3"))
    assert session.position == session.game.final


def test_taking_back_skips_forced_passes():
    session = Session(BEFORE_A_PASS)
    session.play(PASS)
    assert session.last_square == parse_move("c1")
    assert session.take_back(black=True) == parse_move("a1")
    assert (session.plies, session.position) == (6, BEFORE_A_PASS.positions()[6])
    session.rewind(1)
    assert session.take_back(black=False) is None
