"""Squares, actions and move text."""

import operator
from typing import Any

from othello_env.errors import InvalidMoveError, excerpt

PASS = 64
ACTIONS = 65
# The entry of an illegal action in an array of move scores.
ILLEGAL_SCORE = -128

MOVE_TEXTS = (*(column + row for row in "12345678" for column in "abcdefgh"), "pass")
_ACTION_OF = {text: action for action, text in enumerate(MOVE_TEXTS)}


def parse_move(move: Any) -> int:
    """The action, 0-64, for move text in any case or for an integer of any type."""
    if isinstance(move, str):
        action = _ACTION_OF.get(move.strip().lower())
        if action is None:
            raise InvalidMoveError(f"{excerpt(move)} is not a move: expected a1 to h8, or pass")
        return action
    try:
        action = None if isinstance(move, bool) else operator.index(move)
    except TypeError:
        action = None
    if action is None:
        raise InvalidMoveError(f"{excerpt(move)} is not a move: expected an integer or move text")
    if not 0 <= action <= PASS:
        raise InvalidMoveError(f"action {action} is out of range: 0-63 are squares, 64 is the pass")
    return action


def move_text(action: int) -> str:
    """The text of an action, such as `f5` or `pass`."""
    return MOVE_TEXTS[parse_move(action)]


def squares_of(bits: int) -> list[int]:
    """The squares of a bitboard, in rising order."""
    squares = []
    while bits:
        lowest = bits & -bits
        squares.append(lowest.bit_length() - 1)
        bits ^= lowest
    return squares
