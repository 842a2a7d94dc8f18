"""Squares, actions and move text."""

import operator
from typing import Any

from othello_env.errors import InvalidMoveError, excerpt
from othello_env.game.sizes import SIZES, board_name, require_size

# These two are those of 8x8. In general the pass is `size * size`, and is the last action.
PASS = 64
ACTIONS = 65
# The entry of an illegal action in an array of move scores.
ILLEGAL_SCORE = -128

# For each size, the text of each action.
MOVE_TEXTS = {
    size: (*(column + row for row in "12345678"[:size] for column in "abcdefgh"[:size]), "pass")
    for size in SIZES
}
_ACTION_OF = {
    size: {text: action for action, text in enumerate(texts)} for size, texts in MOVE_TEXTS.items()
}


def parse_move(move: Any, size: int = 8) -> int:
    """The action, 0 to `size * size`, for move text in any case or for an integer of any type."""
    size = size if size.__class__ is int and size == 8 else require_size(size)
    if isinstance(move, str):
        action = _ACTION_OF[size].get(move.strip().lower())
        if action is None:
            raise InvalidMoveError(
                f"{excerpt(move)} is not a move{_on(size)}: "
                f"expected a1 to {MOVE_TEXTS[size][-2]}, or pass"
            )
        return action
    try:
        action = None if isinstance(move, bool) else operator.index(move)
    except TypeError:
        action = None
    if action is None:
        raise InvalidMoveError(f"{excerpt(move)} is not a move: expected an integer or move text")
    if not 0 <= action <= size * size:
        raise InvalidMoveError(
            f"action {action} is out of range{_on(size)}: "
            f"0-{size * size - 1} are squares, {size * size} is the pass"
        )
    return action


def _on(size: int) -> str:
    return "" if size == 8 else f" on {board_name(size)}"


def move_text(action: int, size: int = 8) -> str:
    """The text of an action, such as `f5` or `pass`."""
    action = parse_move(action, size)
    return MOVE_TEXTS[size][action]


def squares_of(bits: int) -> list[int]:
    """The squares of a bitboard, in rising order."""
    squares = []
    while bits:
        lowest = bits & -bits
        squares.append(lowest.bit_length() - 1)
        bits ^= lowest
    return squares
